/* Converts actions and points to and from the JSON of transcript events, and answers simple
 * questions about them. A point is read in check_run.c, because it is checked as it is read. */
#include "agent/analysis/observation.h"

#include <math.h>

#include "runtime/base/memory.h"

const char *const ACTOR_NAMES[] = {
    [BY_PLANNER] = "planner", [BY_MODEL] = "model", [BY_PERSON] = "person", NULL};
ASSERT_NAMES_END_AT(ACTOR_NAMES, BY_PERSON);

void action_copy(Action *to, const Action *from) {
    *to = *from;
    to->hypothesis = to->changes = (Text){0};
    to->parameters = (Values){0};
    text_add(&to->hypothesis, "%s", text_string(&from->hypothesis));
    text_add(&to->changes, "%s", text_string(&from->changes));
    values_merge(&to->parameters, &from->parameters);
}

void action_free(Action *action) {
    text_free(&action->hypothesis);
    text_free(&action->changes);
    values_free(&action->parameters);
}

void action_describe_parameters(const Action *action, Text *text) {
    values_describe(&action->parameters, text);
    if (!action->swept)
        return;
    text_add(text, "%s%s=[", action->parameters.count ? ", " : "", action->swept->name);
    for (size_t i = 0; i < action->sweep_count; i++)
        text_add(text, "%s%.12g", i ? " " : "", action->sweep[i]);
    text_add(text, "]");
}

json_t *action_sweep_to_json(const Action *action) {
    json_t *values = json_array();
    for (size_t i = 0; i < action->sweep_count; i++)
        json_array_append_new(values, make_number(action->sweep[i]));
    return values;
}

void action_put(json_t *event, const Action *action) {
    put_string(event, "by", ACTOR_NAMES[action->by]);
    put_string(event, "quantity", action->quantity->id);
    put_string(event, "probe", action->probe->name);
    put_string(event, "hypothesis", text_string(&action->hypothesis));
    json_object_set_new(
        event, "expect",
        json_pack("[oo]", make_number(action->expect_low), make_number(action->expect_high)));
    json_object_set_new(event, "parameters", values_to_json(&action->parameters));
    if (action->swept) {
        json_object_set_new(event, "sweep",
                            json_pack("{ss so}", "parameter", action->swept->name, "values",
                                      action_sweep_to_json(action)));
    }
    put_number(event, "repeats", action->repeats);
    put_number(event, "attempt", action->attempt);
    if (action->again)
        put_number(event, "again", action->again);
    if (action->under_contention)
        json_object_set_new(event, "wary", json_true());
    if (action->is_pilot)
        json_object_set_new(event, "pilot", json_true());
    if (action->changes.length)
        put_string(event, "changes", action->changes.data);
}

static double number_at(const json_t *array, size_t index) {
    const json_t *item = json_array_get(array, index);
    return json_is_number(item) ? json_number_value(item) : (double)NAN;
}

static void read_sweep(Fields fields, Action *action) {
    action->swept = probe_parameter(action->probe, field_string(fields, "parameter"));
    json_t *values = field_array(fields, "values", MAX_SWEEP);
    action->sweep_count = json_array_size(values);
    for (size_t i = 0; i < action->sweep_count; i++)
        action->sweep[i] = number_at(values, i);
    if (!action->swept)
        error_set(fields.error, "the \"sweep\" names a parameter that the probe %s does not have",
                  action->probe->name);
}

bool action_read(Fields fields, Action *action) {
    action->by = (Actor)field_choice(fields, "by", ACTOR_NAMES, -1);
    text_add(&action->hypothesis, "%s", field_string(fields, "hypothesis"));
    text_add(&action->changes, "%s", field_string_or(fields, "changes", ""));
    action->expect_low = number_at(field_array(fields, "expect", 2), 0);
    action->expect_high = number_at(field_array(fields, "expect", 2), 1);
    values_from_json(field_object(fields, "parameters"), &action->parameters, fields.error);
    if (field(fields, "sweep"))
        read_sweep(fields_of(field(fields, "sweep"), NULL, fields.error), action);
    action->repeats = (unsigned)field_integer(fields, "repeats", 1, MAX_REPEATS);
    action->again = (int)field_integer_or(fields, "again", 0, INT32_MAX, 0);
    action->under_contention = field_flag(fields, "wary");
    action->is_pilot = field_flag(fields, "pilot");
    action->attempt = (int)field_integer(fields, "attempt", INT32_MIN, INT32_MAX);
    return !error_is_set(fields.error);
}

json_t *point_to_json(const Point *point, const Point *previous) {
    json_t *json = json_pack("{so sI}", "parameters", values_to_json(&point->parameters), "seed",
                             (json_int_t)point->seed);
    if (point->control)
        json_object_set_new(json, "control", json_true());
    job_result_put(json, &point->result);
    bool repeats_listing = previous && strings_equal(previous->code.listing, point->code.listing);
    if (point->code.state != CODE_ABSENT)
        json_object_set_new(json, "code", timed_code_to_json(&point->code, !repeats_listing));
    if (point->counters.count)
        json_object_set_new(json, "counters", values_to_json(&point->counters));
    if (point->counters_problem)
        put_string(json, "counters_problem", point->counters_problem);
    return json;
}

bool point_is_sound(const Point *point) {
    return point->result.outcome == OUTCOME_OK && point->result.run_count && !point->objection;
}

double point_fact(const Point *point, const char *name) { return values_get(&point->facts, name); }

void point_free(Point *point) {
    values_free(&point->parameters);
    values_free(&point->facts);
    job_result_free(&point->result);
    timed_code_free(&point->code);
    values_free(&point->counters);
    free(point->counters_problem);
    free(point->samples);
    free(point->objection);
}

bool observation_has(const Observation *observation, Outcome outcome) {
    for (size_t i = 0; i < observation->point_count; i++)
        if (observation->points[i].result.outcome == outcome)
            return true;
    return false;
}

bool observation_broke(const Observation *observation) {
    return observation_has(observation, OUTCOME_FAULT) ||
           observation_has(observation, OUTCOME_TIMEOUT) ||
           observation_has(observation, OUTCOME_WORKER_DIED);
}

bool observation_is_disturbed(const Observation *observation) {
    for (size_t i = 0; i < observation->point_count; i++)
        if (observation->points[i].disturbed)
            return true;
    return false;
}

void observation_free(Observation *observation) {
    if (!observation)
        return;
    for (size_t i = 0; i < observation->point_count; i++)
        point_free(&observation->points[i]);
    action_free(&observation->action);
    values_free(&observation->inputs);
    free(observation->points);
    free(observation->rejection);
    free(observation->verdict);
    free(observation);
}

void observations_add(Observations *list, const Observation *observation) {
    *PUSH(list->items, list->count) = observation;
}

bool observations_hold(const Observations *list, const Observation *observation) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == observation)
            return true;
    return false;
}

bool observations_have(const Observations *list, Outcome outcome) {
    for (size_t i = 0; i < list->count; i++)
        if (observation_has(list->items[i], outcome))
            return true;
    return false;
}

json_t *observations_to_json(const Observations *list) {
    json_t *ids = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(ids, json_integer(list->items[i]->id));
    return ids;
}

void observations_free(Observations *list) {
    free(list->items);
    *list = (Observations){0};
}
