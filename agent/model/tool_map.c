/* The tool map_target. It ties a target to a quantity of the catalogue, or defines a new one. A new
 * quantity whose id or definition means one of the catalogue's is taken to be that one, so that the
 * built-in probes measure it. A target is never tied to a known quantity against its own words. */
#include <math.h>
#include <string.h>

#include "agent/model/prompt.h"
#include "agent/model/save_templates.h"
#include "agent/model/tools.h"
#include "agent/names/name_conflict.h"
#include "agent/names/question.h"
#include "agent/names/unit_key.h"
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

/* What a call says about its target. */
typedef struct {
    const char *name;       /* the target's */
    const char *id;         /* "" if the call gives none */
    const char *definition; /* likewise */
    const Unit *unit;
} Mapping;

/* Rewording a text takes longer the longer it is, and no catalogue quantity needs this many bytes.
 */
static bool is_short(const char *words) { return strlen(words) <= MAX_TARGET_BYTES; }

static const Quantity *quantity_meant_by(const Loop *loop, const char *words, const Unit *unit) {
    return is_short(words) ? resolve_in_unit(loop->resolver, words, unit) : NULL;
}

static bool conflicts(const Loop *loop, const char *words, const Quantity *quantity, Error *why) {
    if (!is_short(words))
        return true;
    return name_conflicts(resolver_lexicon(loop->resolver), words, quantity, why);
}

/* Returns the quantity that the call's id or definition means in other words, unless the other of
 * the two, or the target's own name, asks for something else. */
static const Quantity *quantity_described(const Loop *loop, Mapping mapping) {
    const Quantity *by_id = quantity_meant_by(loop, mapping.id, mapping.unit),
                   *by_definition = quantity_meant_by(loop, mapping.definition, mapping.unit);
    const Quantity *meant = by_id ? by_id : by_definition;
    if (!meant)
        return NULL;
    bool differs =
        conflicts(loop, mapping.name, meant, &(Error){0}) ||
        (by_id != meant && conflicts(loop, mapping.id, meant, &(Error){0})) ||
        (by_definition != meant && conflicts(loop, mapping.definition, meant, &(Error){0}));
    return differs ? NULL : meant;
}

static void refuse_conflict(const Quantity *quantity, const Error *why, Error *error) {
    error_set(
        error,
        "the target does not mean %s, because %.200s. Define a new quantity instead, with an "
        "id of its own in \"quantity\" and a \"definition\", and write probes for it; or give "
        "up",
        quantity->id, why->message);
}

/* A new quantity may not have an id that means a known one. Its saved template would otherwise
 * answer for that name in later runs. */
static void check_new_id(const Loop *loop, Mapping mapping, Error *error) {
    bool id_is_unused = is_identifier(mapping.name) && *mapping.definition;
    const Quantity *meant = id_is_unused ? NULL : quantity_meant_by(loop, mapping.id, mapping.unit);
    Error why = {0};
    if (meant && conflicts(loop, mapping.name, meant, &why))
        refuse_conflict(meant, &why, error);
    else if (meant)
        error_set(error,
                  "the id %.80s means %s, but the definition says more than that. Put %s in "
                  "\"quantity\" if the target means it, and otherwise an id that names the "
                  "difference",
                  mapping.id, meant->id, meant->id);
}

/* Returns the known quantity that the target means, or NULL if a new one is to be defined or the
 * error is set. The target's own words come before anything that the model says of them. */
static const Quantity *known_quantity(const Loop *loop, Mapping mapping, Error *error) {
    const Quantity *named = catalogue_quantity(loop->catalogue, mapping.id);
    if (!named)
        named = ledger_quantity(&loop->ledger, mapping.id);
    QuestionMeaning own = resolve_question(loop->resolver, mapping.name);
    const Quantity *asked = own.meaning.quantity;
    meaning_free(&own.meaning);
    Error why = {0};
    if (asked && named && !strings_equal(asked->id, named->id))
        error_set(error, "the target's own words mean %s, not %s; map it to %s", asked->id,
                  named->id, asked->id);
    else if (!asked && named && units_convert(named->unit, mapping.unit) &&
             conflicts(loop, mapping.name, named, &why))
        refuse_conflict(named, &why, error);
    if (asked || named)
        return asked ? asked : named;
    const Quantity *described = quantity_described(loop, mapping);
    if (!described)
        check_new_id(loop, mapping, error);
    return described;
}

/* The result must be in the unit that the target's name or else its "unit" key asks for, whichever
 * unit the model prefers. A unit of another kind in the name, as in "16 byte load latency", only
 * describes the work. */
static const Unit *unit_of_result(const Loop *loop, const char *name, const Unit *chosen,
                                  Error *error) {
    Phrase phrase = phrase_read_whole_words(resolver_lexicon(loop->resolver).vocabulary, name);
    bool asks_for_one = phrase.unit && !phrase.has_bad_unit && units_convert(chosen, phrase.unit);
    const Unit *unit = asks_for_one ? phrase.unit : chosen;
    phrase_free(&phrase);
    const char *key = string_in(loop->ledger.start.units, name);
    if (asks_for_one || !key)
        return unit;
    const Unit *by_key = unit_spelled(loop->resolver, key);
    if (by_key && units_convert(chosen, by_key))
        return by_key;
    if (!strings_equal(chosen->name, "count"))
        error_set(error,
                  "the spec asks for this target in \"%.80s\", which %s cannot be converted to; "
                  "give a unit that can, or give up",
                  key, chosen->name);
    return unit;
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
    Mapping mapping = {name, field_string_or(arguments, "quantity", ""),
                       field_string_or(arguments, "definition", ""), unit};
    const Quantity *known = known_quantity(loop, mapping, arguments.error);
    const Unit *result_unit = unit_of_result(loop, name, unit, arguments.error);
    if (error_is_set(arguments.error))
        return false;
    if (known && !units_convert(known->unit, unit))
        return FAIL(
            arguments.error,
            "%s is in %s, not %s; give a unit that fits it if the target means it, and otherwise "
            "define a new quantity or give up",
            known->id, known->unit->name, unit->name);
    const Quantity *quantity =
        known ? loop_quantity(loop, known->id) : define_quantity(invocation, target, unit);
    if (!quantity)
        return false;
    Meaning meaning = {.quantity = quantity, .unit = result_unit};
    if (known)
        text_add(&meaning.reason, "The model took this name to mean %s.", quantity->id);
    else
        text_add(&meaning.reason,
                 "The model did not match this name to a known quantity, and defined one.");
    loop_map(loop, name, &meaning, BY_MODEL);
    meaning_free(&meaning);
    /* A quantity with methods came from the user's templates, and its probes are not saved here. */
    if (quantity->by_model && !quantity->method_count)
        save_quantity(loop, quantity);
    text_add(&invocation->result, "Mapped to %s%s.\n", known ? "the known quantity " : "",
             quantity->id);
    bool has_templates = !loop->ledger.settings.templates_hidden &&
                         !meaning_needs_model(&(Meaning){.quantity = quantity});
    brief_quantity(quantity, has_templates ? loop->catalogue : NULL, &invocation->result);
    return true;
}
