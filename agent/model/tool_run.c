/* The tools run_probe and write_probe. A call's arguments are turned into a Method, as if it were
 * listed in the quantity's file, and that method is run by the same searches as the planner's. */
#include <math.h>

#include "agent/catalogue/cuda_source.h"
#include "agent/model/prompt.h"
#include "agent/model/save_templates.h"
#include "agent/model/tools.h"
#include "agent/planner/planner.h"
#include "agent/planner/search_run.h"
#include "runtime/base/memory.h"

/* Copies the argument `key` into the method, in the form {NAME: VALUE}. The tool's schema asks for
 * [{"name": NAME, value_key: VALUE}] instead, because every provider accepts that schema. Models
 * write either form, so both are read. */
static void copy_pairs(Fields arguments, const char *key, const char *value_key, json_t *method) {
    json_t *given = tool_structured(arguments, key),
           *pairs = json_is_object(given) ? json_incref(given) : json_object();
    for (size_t i = 0; i < json_array_size(given); i++) {
        Fields entry = fields_of(json_array_get(given, i), NULL, arguments.error);
        const char *name = field_identifier(entry, "name");
        if (json_object_set(pairs, name, field(entry, value_key)) != 0)
            error_set(arguments.error, "each entry of \"%s\" needs \"name\" and \"%s\"", key,
                      value_key);
    }
    if (json_object_size(pairs))
        json_object_set(method, key, pairs);
    json_decref(pairs);
    json_decref(given);
}

static json_t *method_asked_for(Fields arguments, const Quantity *quantity, const Probe *probe) {
    json_t *method = json_pack("{ss so sO*}", "probe", probe->name, "hypothesis",
                               make_string(field_string(arguments, "hypothesis")), "repeats",
                               field(arguments, "repeats"));
    copy_pairs(arguments, "parameters", "value", method);
    copy_pairs(arguments, "sweep", "values", method);
    copy_pairs(arguments, "tune", "values", method);
    Search search = search_for_reducer(quantity, probe->reducer.kind);
    if (json_object_get(method, "tune"))
        search = SEARCH_MAXIMISE;
    else if (json_object_get(method, "sweep"))
        search = SEARCH_REPEAT;
    put_string(method, "search", SEARCH_NAMES[search]);
    return method;
}

static const Method *listed_method(const Quantity *quantity, const Probe *probe) {
    for (size_t i = 0; i < quantity->method_count; i++)
        if (strings_equal(quantity->methods[i].probe, probe->name))
            return &quantity->methods[i];
    return NULL;
}

/* Fills in what the model left out from the quantity's listed method for the same probe. If the
 * model changed nothing, the call counts as the planner's first attempt, so the planner does not
 * repeat it. A model that gives parameters of its own gets them as they are, without the listed
 * tuning. */
static void inherit(SearchRequest *request, Method *method, const Method *listed,
                    bool repeats_given) {
    bool chose_search = method->sweep || method->tune;
    if (!chose_search && !method->parameters && !repeats_given)
        request->attempt = ATTEMPT_FIRST;
    if (!chose_search) {
        method->search = listed->search;
        method->sweep = listed->sweep;
        method->tune = method->parameters ? NULL : listed->tune;
    }
    if (!method->parameters)
        method->parameters = listed->parameters;
    if (!repeats_given)
        method->repeats = listed->repeats;
}

static bool formulas_are_known(const Ledger *ledger, const Probe *probe, const Values *mentions,
                               Error *error) {
    for (size_t i = 0; i < mentions->count; i++)
        if (!values_have(&ledger->known, mentions->items[i].name))
            return FAIL(error, "the parameters for %s name %s, which is not a concluded quantity",
                        probe->name, mentions->items[i].name);
    return true;
}

static bool has_any_run(const Observations *history) {
    for (size_t i = 0; i < history->count; i++)
        for (size_t point = 0; point < history->items[i]->point_count; point++)
            if (history->items[i]->points[point].result.run_count)
                return true;
    return false;
}

/* A small model takes a failed launch for a broken probe and gives up, unless it is told the cure.
 */
static void suggest_defaults(Invocation *invocation, const Probe *probe) {
    static const char *const changes[] = {"parameters", "sweep", "tune"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (probe->by_model || !field(invocation->arguments, changes[i]))
            continue;
        text_add(&invocation->result,
                 "\nNothing ran with your \"%s\". Call run_probe for %s again without \"%s\", so "
                 "that the template uses its tested defaults.",
                 changes[i], probe->name, changes[i]);
        return;
    }
}

static void search_and_report(Invocation *invocation, SearchRequest request) {
    Loop *loop = invocation->loop;
    search_run(loop, request);
    const Probe *probe = ledger_probe(&loop->ledger, request.method->probe);
    Observations history =
        ledger_search_history(&loop->ledger, request.quantity, probe, request.attempt);
    if (history.count)
        brief_search(&loop->ledger, request.quantity, &history, &invocation->result);
    else
        error_set(invocation->arguments.error,
                  "the search found no value of the size parameter to try; check its range");
    if (!has_any_run(&history))
        suggest_defaults(invocation, probe);
    observations_free(&history);
}

static bool run(Invocation *invocation, const Quantity *quantity, const Probe *probe) {
    Fields arguments = invocation->arguments;
    Loop *loop = invocation->loop;
    Method method;
    Values mentions = {0};
    SearchRequest request = {quantity,
                             &method,
                             BY_MODEL,
                             invocation->attempt,
                             field_number(arguments, "expect_low"),
                             field_number(arguments, "expect_high")};
    json_t *json = method_asked_for(arguments, quantity, probe);
    if (method_parse(json, &method, &mentions, arguments.error) &&
        method_fits(&method, probe, arguments.error) &&
        quantity_accepts(quantity, probe, arguments.error)) {
        const Method *listed = listed_method(quantity, probe);
        if (listed)
            inherit(&request, &method, listed, field(arguments, "repeats") != NULL);
        if (!loop->ledger.settings.templates_hidden)
            planner_prepare(loop, quantity, probe);
        if (formulas_are_known(&loop->ledger, probe, &mentions, arguments.error))
            search_and_report(invocation, request);
    }
    values_free(&mentions);
    json_decref(json);
    return !error_is_set(arguments.error);
}

bool tool_run_probe(Invocation *invocation) {
    Loop *loop = invocation->loop;
    const Quantity *quantity = tool_quantity(invocation);
    const char *name = field_string(invocation->arguments, "probe");
    if (!quantity || error_is_set(invocation->arguments.error))
        return false;
    const Probe *probe;
    if (loop->ledger.settings.templates_hidden)
        probe = ledger_probe(&loop->ledger, tool_probe_name(loop, name).text);
    else
        probe = loop_probe(loop, name);
    if (!probe)
        return FAIL(invocation->arguments.error,
                    "there is no probe \"%.80s\"; name one of the quantity's templates, or one "
                    "that you stored with write_probe",
                    name);
    return run(invocation, quantity, probe);
}

/* Returns the model's manifest with "author" set to "model", which subjects the probe to stricter
 * checks. The keys that only sonde may set are removed. */
static json_t *manifest_marked_as_models(const Loop *loop, Fields arguments) {
    json_t *given = tool_structured(arguments, "manifest");
    if (!json_is_object(given))
        error_set(arguments.error, "\"manifest\" must be a JSON object");
    json_t *manifest = json_pack("{si}", "format", TEMPLATE_FORMAT);
    json_object_update(manifest, given);
    put_number(manifest, "format", TEMPLATE_FORMAT);
    json_decref(given);
    put_string(manifest, "probe", tool_probe_name(loop, string_in(manifest, "probe")).text);
    put_string(manifest, "author", "model");
    static const char *const reserved[] = {"source", "edited", "measures"};
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        json_object_del(manifest, reserved[i]);
    return manifest;
}

static bool may_define(const Loop *loop, json_t *manifest, const char *source, Error *error) {
    const char *name = field_identifier((Fields){manifest, error}, "probe");
    const Probe *recorded = ledger_probe(&loop->ledger, name);
    if (catalogue_probe(loop->catalogue, name) || (recorded && !recorded->by_model))
        return FAIL(error, "the name %s is taken; choose another, such as my_%s", name, name);
    if (error_is_set(error) || !loop->ledger.settings.templates_hidden)
        return !error_is_set(error);
    /* Under --no-templates, sonde.cuh is the only header that the source may include. */
    json_t *only = json_pack("{ss}", "sonde.cuh", ""), *used = json_object();
    bool ok = source_gather_headers(source, only, used, error);
    json_decref(only);
    json_decref(used);
    return ok;
}

/* The catalogue makes this check too, so a probe that fails it would not load as a saved template.
 */
static bool names_only_quantities(const Loop *loop, const Probe *probe, Error *error) {
    for (size_t i = 0; i < probe->needs.count; i++) {
        const char *name = probe->needs.items[i].name;
        if (!catalogue_quantity(loop->catalogue, name) && !ledger_quantity(&loop->ledger, name))
            return FAIL(error, "a formula names %s, which is neither a parameter nor a quantity",
                        name);
    }
    return true;
}

bool tool_write_probe(Invocation *invocation) {
    Loop *loop = invocation->loop;
    Error *error = invocation->arguments.error;
    const Quantity *quantity = tool_quantity(invocation);
    const char *source = field_string(invocation->arguments, "source");
    json_t *manifest = manifest_marked_as_models(loop, invocation->arguments);
    const Probe *probe = NULL;
    if (quantity && may_define(loop, manifest, source, error))
        probe = loop_define_probe(loop, manifest, source, error);
    json_decref(manifest);
    if (!probe || !names_only_quantities(loop, probe, error))
        return false;
    save_probe(loop, probe);
    return run(invocation, quantity, probe) ||
           FAIL_WITHIN(error, "%s is stored, but was not run", probe->name);
}
