/* Each event is checked as it is applied, because a transcript may come from anywhere. */
#include "agent/tune/tuning.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

const char *const TUNING_STATUS_NAMES[] = {"unfinished", "finished", "no_winner", NULL};
ASSERT_NAMES_END_AT(TUNING_STATUS_NAMES, TUNING_NO_WINNER);

/* Each case may be a range, which has two ends. */
enum { MAX_TIMED_CASES = 1 + 2 * MAX_LAUNCH_CASES };

static void read_budget(Tuning *tuning, Fields fields) {
    tuning->budget = (TuningBudget){(size_t)field_integer(fields, "tries", 1, MAX_TRIES),
                                    field_number_or(fields, "time_limit_s", INFINITY)};
    tuning->sanitizes = field_flag(fields, "sanitize");
    tuning->status = TUNING_UNFINISHED;
}

static void read_untuned(Tuning *tuning, json_t *untuned, Error *error) {
    tuning->has_untuned = untuned != NULL;
    for (size_t i = 0; untuned && i < tuning->parameters.count; i++) {
        TunedParameter *parameter = &tuning->parameters.items[i];
        if (member(untuned, parameter->name))
            parameter_place(parameter, member(untuned, parameter->name),
                            &tuning->untuned.choices[i], error);
        else
            error_set(error, "\"untuned\" gives no value for %s", parameter->name);
    }
}

static void apply_start(Tuning *tuning, Fields fields) {
    if (field_number(fields, "format") > TUNING_FORMAT)
        error_set(fields.error, "a newer sonde wrote this transcript; update this one");
    tuning->start = json_incref(fields.object);
    if (error_is_set(fields.error) ||
        !parameters_read(field_object(fields, "parameters"), &tuning->parameters, fields.error))
        return;
    read_untuned(tuning, field_object(fields, "untuned"), fields.error);
    read_budget(tuning, fields);
    json_t *cases = field_array(fields, "cases", MAX_TIMED_CASES);
    if (!json_array_size(cases))
        error_set(fields.error, "\"cases\" is empty");
    tuning->best_ns = allocate(json_array_size(cases), sizeof *tuning->best_ns);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        values_from_json(json_array_get(cases, i), PUSH(tuning->cases.items, tuning->cases.count),
                         fields.error);
        tuning->best_ns[i] = INFINITY;
    }
}

static void free_times(const Tuning *tuning, Series **times) {
    for (size_t i = 0; *times && i < tuning->cases.count; i++)
        series_free(&(*times)[i]);
    free(*times);
    *times = NULL;
}

/* A kernel too short for the timer to see is given its resolution, so that ratios exist. */
static Series *read_times(const Tuning *tuning, Fields fields) {
    const json_t *cases = field_array(fields, "times_ns", MAX_TIMED_CASES);
    Series *times = allocate(tuning->cases.count, sizeof *times);
    for (size_t i = 0; i < tuning->cases.count; i++) {
        const json_t *list = json_array_get(cases, i);
        if (!json_array_size(list))
            error_set(fields.error, "\"times_ns\" needs a list of times for each case");
        for (size_t launch = 0; launch < json_array_size(list); launch++)
            series_add(&times[i], fmax(1, json_number_value(json_array_get(list, launch))));
    }
    return times;
}

static Series *copy_times(const Tuning *tuning, const Series *times) {
    Series *copy = times ? allocate(tuning->cases.count, sizeof *copy) : NULL;
    for (size_t i = 0; times && i < tuning->cases.count; i++)
        for (size_t launch = 0; launch < times[i].count; launch++)
            series_add(&copy[i], times[i].items[launch]);
    return copy;
}

static char *copy_if_given(const char *text) { return text ? copy_string(text) : NULL; }

static void set_outcome(Try *attempt, TryOutcome outcome, const char *reason, const char *detail) {
    free(attempt->reason);
    free(attempt->detail);
    attempt->outcome = outcome;
    attempt->reason = copy_if_given(reason);
    attempt->detail = copy_if_given(detail);
}

static void read_outcome(Try *attempt, Fields fields) {
    set_outcome(attempt, (TryOutcome)field_choice(fields, "outcome", TRY_OUTCOME_NAMES, -1),
                field_string_or(fields, "reason", NULL), field_string_or(fields, "detail", NULL));
}

static void forget_rematch(Tuning *tuning) {
    for (size_t i = 0; i < tuning->try_count; i++)
        free_times(tuning, &tuning->tries[i].rematch);
}

static void note_times(Tuning *tuning, size_t index) {
    const Try *attempt = &tuning->tries[index];
    if (attempt->outcome != TRY_OK || !attempt->is_searched)
        return;
    for (size_t i = 0; i < tuning->cases.count; i++)
        tuning->best_ns[i] = fmin(tuning->best_ns[i], tuning_score(tuning, attempt->times, i));
    if (!tuning->leader ||
        tuning_score(tuning, attempt->times, ALL_CASES) <
            tuning_score(tuning, tuning->tries[tuning->leader - 1].times, ALL_CASES))
        tuning->leader = index + 1;
}

/* A try whose code an earlier one had takes that one's result. */
static void apply_try(Tuning *tuning, Fields fields) {
    Configuration configuration;
    if (!configuration_from_json(&tuning->parameters, field_object(fields, "parameters"),
                                 &configuration, fields.error))
        return;
    if (tuning_find(tuning, &configuration) || tuning->try_count > MAX_TRIES) {
        error_set(fields.error, "the configuration was tried before, or there are too many tries");
        return;
    }
    size_t index = tuning->try_count;
    Try *attempt = PUSH(tuning->tries, tuning->try_count);
    *attempt = (Try){.configuration = configuration,
                     .is_searched = !field_flag(fields, "outside_space"),
                     .is_allowed = !field_flag(fields, "breaks_conditions"),
                     .was_dropped = field_flag(fields, "dropped"),
                     .registers = field_number_or(fields, "registers", NAN),
                     .spill_bytes = field_number_or(fields, "spill_bytes", NAN),
                     .elapsed_s = tuning->elapsed_s};
    tuning->searched_count += attempt->is_searched;
    name_index_set(&tuning->by_configuration,
                   configuration_key(&tuning->parameters, &configuration).text, index);
    const char *code = field_string_or(fields, "code", NULL);
    if (name_index_find(&tuning->by_code, code, &attempt->original)) {
        const Try *original = &tuning->tries[attempt->original];
        set_outcome(attempt, original->outcome, original->reason, original->detail);
        attempt->times = copy_times(tuning, original->times);
        attempt->was_dropped = original->was_dropped;
        attempt->registers = original->registers;
        attempt->spill_bytes = original->spill_bytes;
    } else {
        attempt->original = index;
        if (code)
            name_index_set(&tuning->by_code, code, index);
        read_outcome(attempt, fields);
        attempt->times = attempt->outcome == TRY_OK ? read_times(tuning, fields) : NULL;
    }
    note_times(tuning, index);
}

static Try *try_named(Tuning *tuning, Fields fields) {
    Configuration configuration;
    if (!configuration_from_json(&tuning->parameters, field_object(fields, "parameters"),
                                 &configuration, fields.error))
        return NULL;
    const Try *found = tuning_find(tuning, &configuration);
    if (!found)
        error_set(fields.error, "the configuration has not been tried");
    return found ? &tuning->tries[found - tuning->tries] : NULL;
}

/* A failure holds for every try with the same code. */
static void apply_check(Tuning *tuning, Fields fields) {
    Try *checked = try_named(tuning, fields);
    if (checked && field_choice(fields, "outcome", TRY_OUTCOME_NAMES, -1) == TRY_OK) {
        json_decref(checked->check);
        checked->check = json_incref(fields.object);
        return;
    }
    if (!checked || error_is_set(fields.error))
        return;
    tuning->leader = 0;
    for (size_t i = 0; i < tuning->cases.count; i++)
        tuning->best_ns[i] = INFINITY;
    for (size_t i = 0; i < tuning->try_count; i++) {
        if (tuning->tries[i].original == checked->original)
            read_outcome(&tuning->tries[i], fields);
        note_times(tuning, i);
    }
}

static void apply_rematch(Tuning *tuning, Fields fields) {
    forget_rematch(tuning);
    json_t *entries = field_array(fields, "entries", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(entries) && !error_is_set(fields.error); i++) {
        Fields entry = fields_of(json_array_get(entries, i), NULL, fields.error);
        Try *attempt = try_named(tuning, entry);
        if (attempt && !attempt->rematch)
            attempt->rematch = read_times(tuning, entry);
    }
}

static void apply_resume(Tuning *tuning, Fields fields) {
    read_budget(tuning, fields);
    forget_rematch(tuning);
}

static void apply_end(Tuning *tuning, Fields fields) {
    tuning->status = (TuningStatus)field_choice(fields, "status", TUNING_STATUS_NAMES, -1);
}

bool tuning_apply(Tuning *tuning, json_t *event, Error *error) {
    static const char *const names[] = {"tuning", "resume", "try", "check", "rematch", "end", NULL};
    static void (*const appliers[])(Tuning *, Fields) = {apply_start, apply_resume,  apply_try,
                                                         apply_check, apply_rematch, apply_end};
    Fields fields = fields_of(event, NULL, error);
    int kind = field_choice(fields, "event", names, -1);
    if (!error_is_set(error) && (kind == 0) != (tuning->start == NULL))
        error_set(error, "the first event, and only that, must be \"tuning\"");
    tuning->elapsed_s = field_number_or(fields, "elapsed_s", tuning->elapsed_s);
    if (!error_is_set(error))
        appliers[kind](tuning, fields);
    return !error_is_set(error);
}

bool tuning_record(Tuning *tuning, const RunDir *dir, json_t *event, Error *error) {
    bool ok = tuning_apply(tuning, event, error) && run_dir_append_event(dir, event, error);
    json_decref(event);
    return ok || error_reclassify(error, ERROR_FAILED);
}

void tuning_put_budget(json_t *event, TuningBudget budget, bool sanitizes) {
    put_number(event, "tries", (double)budget.tries);
    put_number(event, "time_limit_s", budget.time_limit_s);
    json_object_set_new(event, "sanitize", json_boolean(sanitizes));
}

typedef struct {
    EventReader reader;
    Tuning *tuning;
} TuningReader;

static bool take_event(EventReader *self, json_t *event, Error *error) {
    return tuning_apply(((TuningReader *)self)->tuning, event, error);
}

bool tuning_read(const char *path, Transcript *transcript, Tuning *tuning, Error *error) {
    TuningReader reader = {{take_event}, tuning};
    return transcript_read_events(path, transcript, &reader.reader, error);
}

void tuning_free(Tuning *tuning) {
    for (Try *attempt = tuning->tries; attempt < tuning->tries + tuning->try_count; attempt++) {
        free(attempt->reason);
        free(attempt->detail);
        free_times(tuning, &attempt->times);
        free_times(tuning, &attempt->rematch);
        json_decref(attempt->check);
    }
    free(tuning->tries);
    free(tuning->best_ns);
    name_index_free(&tuning->by_configuration);
    name_index_free(&tuning->by_code);
    size_list_free(&tuning->cases);
    parameters_free(&tuning->parameters);
    json_decref(tuning->start);
    *tuning = (Tuning){0};
}

const Try *tuning_find(const Tuning *tuning, const Configuration *configuration) {
    size_t index;
    bool found =
        name_index_find(&tuning->by_configuration,
                        configuration_key(&tuning->parameters, configuration).text, &index);
    return found ? &tuning->tries[index] : NULL;
}

const Try *tuning_baseline(const Tuning *tuning) {
    return tuning->has_untuned ? tuning_find(tuning, &tuning->untuned) : NULL;
}

double tuning_score(const Tuning *tuning, const Series times[], size_t which_case) {
    if (!times)
        return INFINITY;
    if (which_case != ALL_CASES || tuning->cases.count == 1)
        return series_median(times[which_case == ALL_CASES ? 0 : which_case]);
    double sum = 0;
    for (size_t i = 0; i < tuning->cases.count; i++)
        sum += log(series_median(times[i]));
    return exp(sum / (double)tuning->cases.count);
}
