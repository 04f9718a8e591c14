/* Checks each event before it changes anything, since a transcript may have been edited. An
 * "improved" event is merged into its attempt's own, and the attempt is then read again. */
#include "agent/optimize/optimization.h"

#include <math.h>

#include "runtime/base/memory.h"

const char *const SEARCH_END_NAMES[] = {[SEARCH_GOES_ON] = "unfinished",
                                        [STOPPED_WITHOUT_MODEL] = "no_model",
                                        [STOPPED_AT_ROOF] = "at_roof",
                                        [STOPPED_ON_PLATEAU] = "plateau",
                                        [STOPPED_BY_MODEL] = "model_finished",
                                        [STOPPED_OUT_OF_TURNS] = "out_of_turns",
                                        [STOPPED_OUT_OF_TOKENS] = "out_of_tokens",
                                        [STOPPED_OUT_OF_TIME] = "out_of_time",
                                        [STOPPED_AS_MODEL_FAILED] = "model_failed",
                                        NULL};

enum { MOST_TURNS = 10000 };

Times times_from_json(const json_t *json) {
    return (Times){number_in(json, "median_ns"), number_in(json, "lower_quartile_ns"),
                   number_in(json, "upper_quartile_ns")};
}

static OptimizeBudget read_budget(Fields fields) {
    return (OptimizeBudget){.turns = (size_t)field_integer(fields, "turns", 0, MOST_TURNS),
                            .tokens = field_number_or(fields, "tokens", INFINITY),
                            .time_limit_s = field_number_or(fields, "time_limit_s", INFINITY),
                            .sanitizes = field_flag(fields, "sanitize"),
                            .exports_torch = field_flag(fields, "export_torch")};
}

void optimization_put_budget(json_t *event, OptimizeBudget budget) {
    put_number(event, "turns", (double)budget.turns);
    put_number(event, "tokens", budget.tokens);
    put_number(event, "time_limit_s", budget.time_limit_s);
    json_object_set_new(event, "sanitize", json_boolean(budget.sanitizes));
    json_object_set_new(event, "export_torch", json_boolean(budget.exports_torch));
}

static void apply_start(Optimization *run, Fields fields) {
    field_integer(fields, "format", 1, OPTIMIZATION_FORMAT);
    field_string(fields, "kernel");
    json_t *files = field_array(fields, "files", SIZE_MAX);
    bool has_module = string_in(member(field(fields, "launch"), "module"), "source") != NULL;
    bool has_kernel = field_object(fields, "source") && string_in(json_array_get(files, 0), "text");
    if (!field_object(fields, "launch") || !(has_kernel || has_module))
        error_set(fields.error, "it needs a \"launch\", a \"source\" and its \"files\"");
    run->budget = read_budget(fields);
    if (!error_is_set(fields.error))
        run->start = json_incref(fields.object);
}

static Attempt read_attempt(const Optimization *run, size_t number, Fields fields) {
    int64_t latest = number ? (int64_t)number - 1 : 0;
    Attempt attempt = {
        .event = fields.object,
        .number = number,
        .turn = (size_t)field_integer_or(fields, "turn", 0, (int64_t)run->reply_count, 0),
        .based_on = (size_t)field_integer_or(fields, "based_on", 0, latest, 0),
        .hypothesis = field_string_or(fields, "hypothesis", ""),
        .expected_speedup = field_number_or(fields, "expected_speedup", NAN),
        .source = number >= FIRST_REWRITE ? field_string(fields, "source") : NULL,
        .proposal = field_object(fields, "proposal"),
        .was_skipped = field_flag(fields, "skipped"),
        .outcome = (TryOutcome)field_choice(fields, "outcome", TRY_OUTCOME_NAMES, -1),
        .detail = field_string_or(fields, "detail", NULL),
        .launch = field_object(fields, "launch"),
        .parameters = field_object(fields, "parameters"),
        .kernels = field_array(fields, "kernels", SIZE_MAX),
        .findings = field_array(fields, "findings", SIZE_MAX),
        .tries = (size_t)field_integer_or(fields, "tries", 0, INT32_MAX, 0),
        .times = times_from_json(field_object(fields, "times")),
        .rematch_times = times_from_json(NULL)};
    if (attempt.outcome == TRY_OK && !(attempt.launch && attempt.times.median > 0))
        error_set(fields.error, "an attempt that is right needs a \"launch\" and its \"times\"");
    if (number == ORIGINAL_ATTEMPT && attempt.outcome != TRY_OK)
        error_set(fields.error, "the original must be right");
    return attempt;
}

static Attempt *named_attempt(const Optimization *run, Fields fields) {
    int64_t number = field_integer(fields, "attempt", 0, (int64_t)run->attempt_count - 1);
    return error_is_set(fields.error) ? NULL : &run->attempts[number];
}

static void apply_attempt(Optimization *run, Fields fields) {
    Attempt attempt = read_attempt(run, run->attempt_count, fields);
    if (error_is_set(fields.error))
        return;
    json_incref(attempt.event);
    *PUSH(run->attempts, run->attempt_count) = attempt;
}

static void apply_improvement(Optimization *run, Fields fields) {
    Attempt *attempt = named_attempt(run, fields);
    if (!attempt)
        return;
    json_t *merged = json_copy(attempt->event);
    json_object_update(merged, fields.object);
    Attempt improved = read_attempt(run, attempt->number, fields_of(merged, NULL, fields.error));
    if (error_is_set(fields.error)) {
        json_decref(merged);
        return;
    }
    json_decref(attempt->event);
    json_decref(attempt->rematch);
    *attempt = improved;
}

static void apply_reply(Optimization *run, Fields fields) {
    Turn turn = {0};
    const char *model = field_string(fields, "model");
    if (!turn_from_json(field(fields, "turn"), &turn, fields.error) || error_is_set(fields.error)) {
        turn_free(&turn);
        return;
    }
    json_decref(run->latest_reply);
    run->latest_reply = json_incref(fields.object);
    run->model = model;
    run->tokens += (double)turn.input_tokens + (double)turn.output_tokens;
    *PUSH(run->replies, run->reply_count) = (Reply){turn, run->elapsed_s, run->elapsed_s};
}

/* An attempt that fails its final check is no longer right. */
static void apply_rematch(Optimization *run, Fields fields) {
    Attempt *attempt = named_attempt(run, fields);
    TryOutcome outcome = (TryOutcome)field_choice(fields, "outcome", TRY_OUTCOME_NAMES, -1);
    const char *detail = field_string_or(fields, "detail", NULL);
    Times times = times_from_json(field_object(fields, "times"));
    if (attempt && (attempt->outcome != TRY_OK || attempt->number == ORIGINAL_ATTEMPT))
        error_set(fields.error, "only a later attempt that is right can have a rematch");
    if (outcome == TRY_OK && !(times.median > 0))
        error_set(fields.error, "a rematch that was passed needs its \"times\"");
    if (!attempt || error_is_set(fields.error))
        return;
    json_decref(attempt->rematch);
    attempt->rematch = json_incref(fields.object);
    attempt->rematch_times = times;
    attempt->outcome = outcome;
    attempt->detail = detail;
}

static void apply_end(Optimization *run, Fields fields) {
    const Attempt *winner = named_attempt(run, fields);
    SearchEnd end = (SearchEnd)field_choice(fields, "reason", SEARCH_END_NAMES, -1);
    if (winner && winner->number && !(winner->outcome == TRY_OK && winner->rematch))
        error_set(fields.error, "the winner has not passed its final check");
    if (winner && !error_is_set(fields.error)) {
        run->winner = winner->number;
        run->end = end;
    }
}

static void apply_export(Optimization *run, Fields fields) {
    field_string(fields, "status");
    json_decref(run->export);
    run->export = json_incref(fields.object);
}

static void apply_resume(Optimization *run, Fields fields) {
    json_decref(run->export);
    run->export = NULL;
    run->budget = read_budget(fields);
    if (run->end != SEARCH_GOES_ON)
        run->replies_at_extension = run->reply_count;
    run->end = SEARCH_GOES_ON;
}

bool optimization_apply(Optimization *run, json_t *event, Error *error) {
    static const struct {
        const char *name;
        void (*apply)(Optimization *run, Fields fields);
        bool is_part_of_turn;
    } events[] = {{"attempt", apply_attempt, true}, {"improved", apply_improvement, true},
                  {"reply", apply_reply, false},    {"rematch", apply_rematch, false},
                  {"resume", apply_resume, false},  {"end", apply_end, false},
                  {"export", apply_export, false}};
    Fields fields = fields_of(event, NULL, error);
    const char *name = field_string(fields, "event");
    if (!run->start && !strings_equal(name, "optimization"))
        return FAIL(error, "it is not the transcript of an optimization");
    run->elapsed_s = fmax(run->elapsed_s, field_number_or(fields, "elapsed_s", 0));
    if (!run->start)
        apply_start(run, fields);
    /* An event that this version does not know is passed over. */
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (!strings_equal(name, events[i].name))
            continue;
        events[i].apply(run, fields);
        if (events[i].is_part_of_turn && run->reply_count)
            run->replies[run->reply_count - 1].ended_s = run->elapsed_s;
    }
    return !error_is_set(error);
}

bool optimization_record(Optimization *run, const RunDir *dir, json_t *event, Error *error) {
    bool ok = optimization_apply(run, event, error) && run_dir_append_event(dir, event, error);
    json_decref(event);
    return ok || error_reclassify(error, ERROR_FAILED);
}

typedef struct {
    EventReader reader;
    Optimization *run;
} RunReader;

static bool take_event(EventReader *self, json_t *event, Error *error) {
    return optimization_apply(((RunReader *)self)->run, event, error);
}

bool optimization_read(const char *path, Transcript *transcript, Optimization *run, Error *error) {
    RunReader reader = {{take_event}, run};
    return transcript_read_events(path, transcript, &reader.reader, error);
}

const json_t *optimization_module(const Optimization *run) {
    return member(member(run->start, "launch"), "module");
}

const char *attempt_source(const Optimization *run, const Attempt *attempt) {
    if (attempt->source)
        return attempt->source;
    if (attempt->number == ORIGINAL_ATTEMPT && optimization_module(run))
        return string_or_empty(optimization_module(run), "source");
    return string_or_empty(json_array_get(member(run->start, "files"), 0), "text");
}

void optimization_free(Optimization *run) {
    json_decref(run->export);
    for (size_t i = 0; i < run->attempt_count; i++) {
        json_decref(run->attempts[i].event);
        json_decref(run->attempts[i].rematch);
    }
    for (size_t i = 0; i < run->reply_count; i++)
        turn_free(&run->replies[i].turn);
    free(run->attempts);
    free(run->replies);
    json_decref(run->latest_reply);
    json_decref(run->start);
    *run = (Optimization){0};
}
