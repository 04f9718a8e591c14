/* The table of tools, and the smaller tools themselves. tool_run.c holds run_probe and write_probe,
 * and tool_conclude.c holds conclude. A model's mistake never ends the run: it becomes the error of
 * that call, which the model is given as its result. */
#include "agent/model/tools.h"

#include <string.h>

#include "agent/common/embedded.h"
#include "agent/ledger/claims.h"
#include "agent/ledger/verdicts.h"
#include "agent/model/prompt.h"
#include "agent/model/save_templates.h"
#include "agent/planner/ncu_counters.h"
#include "runtime/base/memory.h"

/* A model may define a new quantity, but may not choose how closely its methods must agree. */
static const double NEW_QUANTITY_TOLERANCE_PCT = 3;

json_t *tool_structured(Fields arguments, const char *key) {
    const char *text = json_string_value(field(arguments, key));
    if (!text)
        return json_incref(field(arguments, key));
    return *text ? parse_json(key, text, strlen(text), arguments.error) : NULL;
}

ProbeName tool_probe_name(const Loop *loop, const char *name) {
    ProbeName stored;
    bool clashes = loop->ledger.settings.templates_hidden && catalogue_probe(loop->catalogue, name);
    snprintf(stored.text, sizeof stored.text, "%s%s", clashes ? "my_" : "", name ? name : "");
    return stored;
}

const Quantity *tool_quantity(Invocation *invocation) {
    const char *name = field_string(invocation->arguments, "quantity");
    const Target *target = ledger_target(&invocation->loop->ledger, name);
    const Quantity *quantity =
        target && target->quantity ? target->quantity : loop_quantity(invocation->loop, name);
    if (!quantity)
        error_set(invocation->arguments.error, "there is no quantity \"%.80s\"%s", name,
                  target ? "; use map_target first" : "");
    return quantity;
}

static bool read_claims(Invocation *invocation) {
    const Ledger *ledger = &invocation->loop->ledger;
    text_add(&invocation->result, "The driver reports these values, which may be wrong: ");
    text_add_json(&invocation->result, claims_of(ledger, SOURCE_DRIVER));
    if (claims_of(ledger, SOURCE_NVML)) {
        text_add(&invocation->result, "\nNVML reports these: ");
        text_add_json(&invocation->result, claims_of(ledger, SOURCE_NVML));
    }
    return true;
}

static bool read_template(Invocation *invocation) {
    const Catalogue *catalogue = invocation->loop->catalogue;
    const char *name = field_string(invocation->arguments, "name");
    const Probe *probe = catalogue_probe(catalogue, name);
    const Quantity *quantity = catalogue_quantity(catalogue, name);
    const char *header = string_in(catalogue->headers, name);
    Text *result = &invocation->result;
    if (invocation->loop->ledger.settings.templates_hidden)
        return FAIL(invocation->arguments.error, "there are no templates in this run");
    if (probe) {
        text_add_json(result, probe->manifest);
        text_add(result, "\n%s", probe->source);
    } else if (quantity) {
        brief_quantity(quantity, NULL, result);
        brief_quantity(quantity, catalogue, result);
    } else if (header || strings_equal(name, "guide")) {
        text_add(result, "%s", header ? header : embedded_text("prompts/writing.md"));
    } else {
        return FAIL(
            invocation->arguments.error,
            "\"%.80s\" is not the name of a template, a header or a quantity, and is not \"guide\"",
            name);
    }
    return true;
}

static bool read_counters(Invocation *invocation) {
    Loop *loop = invocation->loop;
    ProbeName name = tool_probe_name(loop, field_string(invocation->arguments, "probe"));
    const Observation *latest = NULL;
    for (size_t i = 0; i < loop->ledger.observation_count; i++)
        if (strings_equal(loop->ledger.observations[i]->action.probe->name, name.text))
            latest = loop->ledger.observations[i];
    json_t *metrics = tool_structured(invocation->arguments, "metrics");
    bool read = !error_is_set(invocation->arguments.error) &&
                ncu_counters_read(loop, latest, metrics, BY_MODEL, &invocation->result,
                                  invocation->arguments.error);
    json_decref(metrics);
    return read;
}

static const Quantity *define_quantity(Invocation *invocation, const Target *target) {
    Loop *loop = invocation->loop;
    Fields arguments = invocation->arguments;
    /* The quantity takes its target's name if that is a valid id. The same spec then finds it again
     * when the saved template is loaded. */
    const char *id =
        is_identifier(target->name) ? target->name : field_identifier(arguments, "quantity");
    json_t *json = json_pack(
        "{si ss ss so so sf ss s[i f]}", "format", TEMPLATE_FORMAT, "quantity", id, "author",
        "model", "definition", make_string(field_string(arguments, "definition")), "unit",
        make_string(field_string(arguments, "unit")), "tolerance_pct", NEW_QUANTITY_TOLERANCE_PCT,
        "pick", field_flag(arguments, "peak") ? "highest" : "median", "expect", 0, 1e15);
    /* The only way to measure a new size is as a step in a latency curve. */
    Quantity *checked = quantity_parse(json, arguments.error);
    if (checked && checked->unit->dimension == DIMENSION_BYTES)
        put_string(json, "reducer", "steps");
    quantity_free(checked);
    if (catalogue_quantity(loop->catalogue, id))
        error_set(arguments.error, "%s exists already", id);
    if (!error_is_set(arguments.error) && !ledger_quantity(&loop->ledger, id))
        loop_record(loop, json_pack("{ss sO}", "event", "quantity", "definition", json));
    json_decref(json);
    return error_is_set(arguments.error) ? NULL : ledger_quantity(&loop->ledger, id);
}

static bool map_target(Invocation *invocation) {
    Loop *loop = invocation->loop;
    Fields arguments = invocation->arguments;
    const char *name = field_string(arguments, "target"),
               *id = field_string_or(arguments, "quantity", "");
    const Unit *unit = unit_field(arguments, "unit");
    const Target *target = ledger_target(&loop->ledger, name);
    if (!target || error_is_set(arguments.error))
        return FAIL(arguments.error, "\"%.80s\" is not a target", name);
    if (target_is_understood(target))
        return FAIL(arguments.error, "that target already means %s",
                    target->quantity ? target->quantity->id : target->counter.metric);
    const Quantity *listed = catalogue_quantity(loop->catalogue, id);
    if (!listed)
        listed = ledger_quantity(&loop->ledger, id);
    if (listed && !units_convert(listed->unit, unit))
        return FAIL(arguments.error,
                    "%s is in %s, not %s; define a new quantity in that unit, or give up", id,
                    listed->unit->name, unit->name);
    const Quantity *quantity =
        listed ? loop_quantity(loop, id) : define_quantity(invocation, target);
    if (!quantity)
        return false;
    Meaning meaning = {.quantity = quantity, .unit = unit};
    if (listed)
        text_add(&meaning.reason, "The model took this name to mean %s.", quantity->id);
    else
        text_add(&meaning.reason,
                 "The model did not match this name to a known quantity, and defined one.");
    loop_map(loop, name, &meaning, BY_MODEL);
    meaning_free(&meaning);
    if (quantity->by_model)
        save_quantity(loop, quantity);
    text_add(&invocation->result, "Mapped.\n");
    bool has_templates = !loop->ledger.settings.templates_hidden && !quantity->by_model;
    brief_quantity(quantity, has_templates ? loop->catalogue : NULL, &invocation->result);
    return true;
}

static bool give_up(Invocation *invocation) {
    Loop *loop = invocation->loop;
    const char *name = field_string(invocation->arguments, "target"),
               *reason = field_string(invocation->arguments, "reason");
    const Target *target = ledger_target(&loop->ledger, name);
    if (!target || !ledger_is_open(&loop->ledger, target) || target_is_planners(target) ||
        error_is_set(invocation->arguments.error))
        return FAIL(invocation->arguments.error, "\"%.80s\" is not an open target", name);
    if (target->quantity) {
        /* The evidence puts "The model says: " before this remark. */
        char *remark = format_string("it gives up. %.600s", reason);
        loop_conclude(loop, target->quantity, &(Observations){0}, BY_MODEL, remark);
        free(remark);
    } else {
        Meaning none = {0};
        text_add(&none.reason, "The model gives up on this name: %.600s", reason);
        loop_map(loop, name, &none, BY_MODEL);
        meaning_free(&none);
    }
    text_add(&invocation->result, "Given up.");
    return true;
}

typedef struct {
    const char *name;
    bool (*invoke)(Invocation *);
    bool runs_kernels; /* the number of identical calls to such a tool is limited */
} Tool;

static const Tool TOOLS[] = {
    {"run_probe", tool_run_probe, true}, {"write_probe", tool_write_probe, true},
    {"conclude", tool_conclude, false},  {"map_target", map_target, false},
    {"give_up", give_up, false},         {"read_counters", read_counters, false},
    {"read_claims", read_claims, false}, {"read_template", read_template, false},
};

static const Tool *tool_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(TOOLS); i++)
        if (strings_equal(TOOLS[i].name, name))
            return &TOOLS[i];
    return NULL;
}

bool tool_invoke(const char *name, Invocation *invocation) {
    const Tool *tool = tool_named(name);
    if (!tool)
        return FAIL(invocation->arguments.error, "there is no tool \"%.80s\"", name);
    return tool->invoke(invocation) && !error_is_set(invocation->arguments.error);
}

bool tool_runs_kernels(const char *name) {
    const Tool *tool = tool_named(name);
    return tool && tool->runs_kernels;
}
