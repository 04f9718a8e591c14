/* The tool map_target. It ties a target to a quantity of the catalogue, or defines a new one. A new
 * quantity whose id or definition means one of the catalogue's is taken to be that one, so that the
 * built-in probes measure it. */
#include <math.h>

#include "agent/model/prompt.h"
#include "agent/model/save_templates.h"
#include "agent/model/tools.h"
#include "runtime/base/memory.h"

/* A model chooses the tolerance before it has measured anything, and within these limits. */
static const double DEFAULT_TOLERANCE_PCT = 3, LEAST_TOLERANCE_PCT = 1, MOST_TOLERANCE_PCT = 10;

static bool gives_whole_number(ReducerKind reducer) {
    return reducer == REDUCER_DISTINCT || reducer == REDUCER_MAXIMUM || reducer == REDUCER_LIMIT ||
           reducer == REDUCER_KNEE;
}

static void put_tolerance(json_t *json, Fields arguments, ReducerKind reducer) {
    double tolerance = field_number_or(arguments, "tolerance_pct", DEFAULT_TOLERANCE_PCT);
    if (gives_whole_number(reducer))
        tolerance = 0;
    else if (tolerance < LEAST_TOLERANCE_PCT || tolerance > MOST_TOLERANCE_PCT)
        error_set(arguments.error, "\"tolerance_pct\" must be from %g to %g", LEAST_TOLERANCE_PCT,
                  MOST_TOLERANCE_PCT);
    put_number(json, "tolerance_pct", tolerance);
}

static void put_range(json_t *json, const char *key, Fields arguments, const char *meaning) {
    double from = field_number_or(arguments, "from", NAN),
           to = field_number_or(arguments, "to", NAN);
    if (from >= 1 && to > from)
        json_object_set_new(json, key, json_pack("[oo]", make_number(from), make_number(to)));
    else
        error_set(arguments.error,
                  "this reducer needs \"from\" and \"to\": %s, with 1 <= from < to", meaning);
}

/* A ratio and a slope measure the same thing, so naming either leaves a probe the choice. A size
 * with no reducer is a step in a latency curve. */
static void put_reducer(json_t *json, Fields arguments, const Unit *unit) {
    ReducerKind usual = unit->dimension == DIMENSION_BYTES ? REDUCER_STEPS : REDUCER_RATIO;
    ReducerKind reducer =
        (ReducerKind)field_choice(arguments, "reducer", REDUCER_NAMES, (int)usual);
    if (reducer != REDUCER_RATIO && reducer != REDUCER_SLOPE)
        put_string(json, "reducer", REDUCER_NAMES[reducer]);
    if (reducer == REDUCER_RISE || reducer == REDUCER_KNEE || reducer == REDUCER_GROWTH)
        put_range(json, "ways", arguments, "the first and last \"ways\" of the sweep");
    if (reducer == REDUCER_STEPS && (field(arguments, "from") || field(arguments, "to")))
        put_range(json, "sizes", arguments, "the smallest and largest footprint in bytes");
    if (reducer == REDUCER_STEPS && field_flag(arguments, "first_step"))
        json_object_set_new(json, "first_step", json_true());
    put_tolerance(json, arguments, reducer);
}

static const Quantity *define_quantity(Invocation *invocation, const Target *target,
                                       const Unit *unit) {
    Loop *loop = invocation->loop;
    Fields arguments = invocation->arguments;
    /* The quantity takes its target's name if that is a valid id. The same spec then finds it again
     * when the saved template is loaded. */
    bool keeps_name = is_identifier(target->name);
    const char *id = keeps_name ? target->name : field_identifier(arguments, "quantity");
    bool is_rate = unit->dimension == DIMENSION_RATE || unit->dimension == DIMENSION_PER_CYCLE;
    bool is_peak = field(arguments, "peak") ? field_flag(arguments, "peak") : is_rate;
    if (!field(arguments, "definition"))
        error_set(arguments.error, "%.80s is not a known quantity, so give a \"definition\" for it",
                  id);
    json_t *json =
        json_pack("{si ss ss so ss ss s[i f]}", "format", TEMPLATE_FORMAT, "quantity", id, "author",
                  "model", "definition", make_string(field_string(arguments, "definition")), "unit",
                  unit->name, "pick", is_peak ? "highest" : "median", "expect", 0, 1e15);
    if (!keeps_name)
        put_string(json, "asked_as", target->name);
    put_reducer(json, arguments, unit);
    quantity_free(quantity_parse(json, arguments.error));
    if (catalogue_quantity(loop->catalogue, id))
        error_set(arguments.error, "%s exists already, in another unit; choose another id", id);
    if (!error_is_set(arguments.error) && !ledger_quantity(&loop->ledger, id))
        loop_record(loop, json_pack("{ss sO}", "event", "quantity", "definition", json));
    json_decref(json);
    return error_is_set(arguments.error) ? NULL : ledger_quantity(&loop->ledger, id);
}

static const Quantity *quantity_meant_by(const Loop *loop, const char *words, const Unit *unit) {
    Meaning meaning = resolve(loop->resolver, words, false);
    const Quantity *meant = meaning.quantity;
    meaning_free(&meaning);
    return meant && units_convert(meant->unit, unit) ? meant : NULL;
}

/* Returns the known quantity that the call names or describes, or NULL. */
static const Quantity *known_quantity(const Loop *loop, Fields arguments, const Unit *unit) {
    const char *id = field_string_or(arguments, "quantity", "");
    const Quantity *known = catalogue_quantity(loop->catalogue, id);
    if (!known)
        known = ledger_quantity(&loop->ledger, id);
    if (!known)
        known = quantity_meant_by(loop, id, unit);
    if (!known)
        known = quantity_meant_by(loop, field_string_or(arguments, "definition", ""), unit);
    return known;
}

static bool refuse_target(const Ledger *ledger, const char *name, Error *error) {
    Text open = {0};
    for (size_t i = 0; i < ledger->target_count; i++)
        if (!target_is_understood(&ledger->targets[i]))
            text_join(&open, ", ", "\"%.80s\"", ledger->targets[i].name);
    error_set(error, "\"%.80s\" is not a target; those that need mapping are: %s", name,
              open.length ? open.data : "none");
    text_free(&open);
    return false;
}

bool tool_map_target(Invocation *invocation) {
    Loop *loop = invocation->loop;
    Fields arguments = invocation->arguments;
    const char *name = field_string(arguments, "target");
    const Unit *unit = unit_field(arguments, "unit");
    const Target *target = ledger_target(&loop->ledger, name);
    if (!target || error_is_set(arguments.error))
        return refuse_target(&loop->ledger, name, arguments.error);
    if (target_is_understood(target))
        return FAIL(arguments.error, "that target already means %s, and needs no mapping",
                    target->quantity ? target->quantity->id : target->counter.metric);
    const Quantity *known = known_quantity(loop, arguments, unit);
    if (known && !units_convert(known->unit, unit))
        return FAIL(arguments.error,
                    "%s is in %s, not %s; define a new quantity in that unit, or give up",
                    known->id, known->unit->name, unit->name);
    const Quantity *quantity =
        known ? loop_quantity(loop, known->id) : define_quantity(invocation, target, unit);
    if (!quantity)
        return false;
    Meaning meaning = {.quantity = quantity, .unit = unit};
    if (known)
        text_add(&meaning.reason, "The model took this name to mean %s.", quantity->id);
    else
        text_add(&meaning.reason,
                 "The model did not match this name to a known quantity, and defined one.");
    loop_map(loop, name, &meaning, BY_MODEL);
    meaning_free(&meaning);
    if (quantity->by_model)
        save_quantity(loop, quantity);
    text_add(&invocation->result, "Mapped to %s%s.\n", known ? "the known quantity " : "",
             quantity->id);
    bool has_templates = !loop->ledger.settings.templates_hidden && !quantity->by_model;
    brief_quantity(quantity, has_templates ? loop->catalogue : NULL, &invocation->result);
    return true;
}
