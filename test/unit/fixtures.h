/* Builds quantities, probes, observations and ledgers for unit tests, with no worker and no
 * simulated GPU. A test says what each repeat should read, and the builders make up the records
 * that a correct kernel would have written. Everything passes through the program's own parsers, so
 * a fixture is checked exactly as a transcript is.
 *
 * JSON is written with single quotes, as in "{'unit': 'GB/s'}". One Fixtures struct owns all that
 * is built from it, and fixtures_free releases it all. */
#ifndef SONDE_FIXTURES_H
#define SONDE_FIXTURES_H

#include "agent/analysis/check_run.h"
#include "agent/catalogue/render.h"
#include "agent/ledger/ledger.h"
#include "test/unit/check.h"

enum {
    FIXTURE_ARCHITECTURE = 90,
    FIXTURE_CLOCK_MHZ = 1000, /* so one cycle takes one nanosecond */
    FIXTURE_SEED = 7,
    FIXTURE_MAX_REPEATS = 24,
};

/* A zeroed Fixtures is empty. */
typedef struct {
    Quantity **quantities;
    size_t quantity_count;
    Probe **probes;
    size_t probe_count;
    Observation **observations; /* in the order built; each one's id is its position plus one */
    size_t observation_count;
} Fixtures;

/* Describes one point of an observation. */
typedef struct {
    const char *parameters; /* a JSON object of the values that replace the defaults, or NULL */
    /* What each repeat reads, in the reducer's own terms: cycles, nanoseconds, bytes and
     * operations. The list ends at the first 0. For the reducer "limit" any number will do. */
    double readings[FIXTURE_MAX_REPEATS];
    Outcome outcome; /* a point that did not end with OUTCOME_OK has no repeats */
    bool control;    /* it is the run at half the work that follows a point of a model's probe */
    int64_t mps_clients; /* how many MPS clients NVML counted, including the worker */
} PointSpec;

#define THREE_TIMES(reading)                                                                       \
    { reading, reading, reading }

/* Compares the kinds by their ids, so that a failure prints both. */
#define assert_flaw(kind, expected)                                                                \
    assert_string_equal(fixture_flaw_id(kind), fixture_flaw_id(expected))

static inline const char *fixture_flaw_id(FlawKind kind) {
    return kind == FLAW_NONE ? "none" : flaw_id(kind);
}

static inline void fixture_expect_no_error(const Error *error) {
    if (error_is_set(error))
        fail_msg("the fixture is not valid: %s", error->message);
}

/* Parses JSON that is written with single quotes. NULL gives an empty object. */
static inline json_t *fixture_json(const char *text) {
    char *quoted = copy_string(text ? text : "{}");
    for (char *at = quoted; (at = strchr(at, '\''));)
        *at = '"';
    Error error = {0};
    json_t *json = parse_json("fixture", quoted, strlen(quoted), &error);
    free(quoted);
    fixture_expect_no_error(&error);
    return json;
}

/* Merges `changes` into `base` as a template's "like" key does, so a null removes a key. */
static inline json_t *fixture_json_with(const char *base, const char *changes) {
    json_t *json = fixture_json(base), *changed = fixture_json(changes);
    merge_object(json, changed, 1);
    json_decref(changed);
    return json;
}

/* The caller frees the values. */
static inline Values fixture_values(const char *text) {
    json_t *json = fixture_json(text);
    Values values = {0};
    Error error = {0};
    values_from_json(json, &values, &error);
    json_decref(json);
    fixture_expect_no_error(&error);
    return values;
}

/* Builds a latency named "latency", in cycles and with a tolerance of 2%. `changes` may be NULL. */
static inline Quantity *fixture_quantity(Fixtures *fixtures, const char *changes) {
    json_t *json = fixture_json_with("{'quantity': 'latency', 'definition': 'For a test.',"
                                     " 'unit': 'cycles', 'tolerance_pct': 2, 'expect': [1, 1000]}",
                                     changes);
    Error error = {0};
    Quantity *quantity = quantity_parse(json, &error);
    json_decref(json);
    fixture_expect_no_error(&error);
    return *PUSH(fixtures->quantities, fixtures->quantity_count) = quantity;
}

/* Builds a probe that reads cycles per operation, timed by its own kernel. Its parameter "work"
 * (10,000) sets the operations, and "bytes" (1,024) sets the footprint. `changes` may be NULL. */
static inline Probe *fixture_probe_with_source(Fixtures *fixtures, const char *name,
                                               const char *changes, const char *source) {
    json_t *manifest = fixture_json_with(
        "{'summary': 'a probe for a test',"
        " 'parameters': {'work': {'default': 10000, 'min': 1}, 'bytes': {'default': 1024}},"
        " 'work_parameter': 'work', 'size_parameter': 'bytes',"
        " 'workload': {'kind': 'test', 'operations': 'work', 'footprint': 'bytes'},"
        " 'records': 1,"
        " 'steps': [{'launch': 'kernel', 'grid': 1, 'block': 1, 'timer': 'kernel'}],"
        " 'proof': {'each': 'seed + index + operations'},"
        " 'reducer': {'kind': 'ratio', 'of': 'cycles', 'per': 'operations'}}",
        changes);
    put_string(manifest, "probe", name);
    Error error = {0};
    Probe *probe = probe_parse(manifest, source, &error);
    json_decref(manifest);
    fixture_expect_no_error(&error);
    return *PUSH(fixtures->probes, fixtures->probe_count) = probe;
}

/* Builds a probe as fixture_probe_with_source does. Its source calls an intrinsic that is named
 * after the probe, so the verifier takes probes of different names for independent methods. */
static inline Probe *fixture_probe(Fixtures *fixtures, const char *name, const char *changes) {
    char *source = format_string("void kernel() { __%s(); }", name);
    Probe *probe = fixture_probe_with_source(fixtures, name, changes, source);
    free(source);
    return probe;
}

/* Builds an observation with no points, as the planner's first attempt. The test may change any of
 * its fields. Quantities that the probe's formulas name must be put in `inputs` before points are
 * added. */
static inline Observation *fixture_observation(Fixtures *fixtures, const Quantity *quantity,
                                               const Probe *probe) {
    Observation *observation = NEW(Observation);
    *PUSH(fixtures->observations, fixtures->observation_count) = observation;
    observation->id = (int)fixtures->observation_count;
    observation->action = (Action){.by = BY_PLANNER,
                                   .quantity = quantity,
                                   .probe = probe,
                                   .expect_low = NAN,
                                   .expect_high = NAN,
                                   .repeats = 3,
                                   .attempt = 1};
    return observation;
}

/* Returns how long a launch takes if the probe reads `reading` from it. A launch whose reading does
 * not depend on its duration takes 10 ms. */
static inline double fixture_duration_ns(Reducer reducer, double reading, double operations) {
    if (!reducer_uses(reducer, TERM_OPERATIONS))
        return 1e7;
    return reducer.of == TERM_OPERATIONS ? operations / reading : operations * reading;
}

/* Gives the records the checksums that the probe's manifest demands. */
static inline void fixture_write_checksums(const Probe *probe, Values *scope, Run *run) {
    Error error = {0};
    size_t count = probe->proof_kind == PROOF_SUM ? 1 : run->record_count;
    for (size_t i = 0; i < count; i++) {
        values_set(scope, "index", (double)i);
        values_set(scope, "value", (double)run->records[i].value);
        run->records[i].proof = (int64_t)formula_value(probe->proof, scope, 0, &error);
    }
    fixture_expect_no_error(&error);
}

/* Makes up one repeat. All its timers agree, and each record covers the whole launch. */
static inline Run fixture_run(const Probe *probe, Values *scope, double reading) {
    Reducer reducer = probe->reducer;
    int64_t ns = llround(fixture_duration_ns(reducer, reading, values_get(scope, "operations")));
    size_t count = (size_t)values_get(scope, "records");
    Run run = {.event_ns = ns,
               .host_ns = probe->timer == TIMER_HOST ? ns : 0,
               .records = allocate(count, sizeof(Record)),
               .indices = allocate(count, sizeof(int64_t)),
               .record_count = count};
    for (size_t i = 0; i < count; i++) {
        Record *record = &run.records[i];
        run.indices[i] = (int64_t)i;
        *record = (Record){.cycles = ns, .begin_ns = 1000, .end_ns = 1000 + ns};
        if (reducer_dimension(reducer) == DIMENSION_FREQUENCY)
            record->cycles = llround(reading * (double)ns);
        if (reducer.kind == REDUCER_DISTINCT)
            record->sm = (int64_t)i % llround(reading);
        if (reducer.kind == REDUCER_MAXIMUM)
            record->value = llround(reading);
    }
    fixture_write_checksums(probe, scope, &run);
    return run;
}

/* Makes up a point as the worker would return it, before any check has seen it. A test may alter
 * the records, and must then pass the point to fixture_add_draft. */
static inline Point fixture_draft(const Observation *observation, PointSpec spec) {
    const Probe *probe = observation->action.probe;
    Point draft = {.seed = FIXTURE_SEED, .control = spec.control};
    Values chosen = fixture_values(spec.parameters);
    Values scope = probe_inputs(probe, &observation->inputs);
    Error error = {0};
    Job job;
    render_parameters(probe, &observation->inputs, &chosen, &draft.parameters, &error);
    values_merge(&scope, &draft.parameters);
    render_job(probe, &scope, &job, &error);
    fixture_expect_no_error(&error);
    values_set(&scope, "seed", FIXTURE_SEED);
    draft.result.mps_clients = spec.mps_clients;
    if (spec.outcome != OUTCOME_OK)
        job_result_fail(&draft.result, spec.outcome, "the test made it fail");
    for (size_t i = 0; spec.outcome == OUTCOME_OK && i < FIXTURE_MAX_REPEATS; i++) {
        if (spec.readings[i] == 0)
            break;
        values_set(&scope, "round", (double)i);
        *PUSH(draft.result.runs, draft.result.run_count) =
            fixture_run(probe, &scope, spec.readings[i]);
    }
    values_free(&chosen);
    values_free(&scope);
    return draft;
}

/* Checks the draft as a transcript's point is checked, adds it to the observation, and frees the
 * draft. The returned pointer is valid until the observation gains another point. */
static inline Point *fixture_add_draft(Observation *observation, Point *draft) {
    json_t *json = point_to_json(draft, NULL);
    Point *point = PUSH(observation->points, observation->point_count);
    Error error = {0};
    point_read(json, observation, point, &error);
    json_decref(json);
    point_free(draft);
    fixture_expect_no_error(&error);
    return point;
}

/* Adds the point that a correct kernel would give. */
static inline Point *fixture_point(Observation *observation, PointSpec spec) {
    Point draft = fixture_draft(observation, spec);
    return fixture_add_draft(observation, &draft);
}

/* Lists every observation that has been built. Free the list with observations_free. */
static inline Observations fixture_all_observations(const Fixtures *fixtures) {
    Observations all = {0};
    for (size_t i = 0; i < fixtures->observation_count; i++)
        observations_add(&all, fixtures->observations[i]);
    return all;
}

/* Returns the context of an ordinary run: the quantity's own tolerance, and nothing unusual. */
static inline VerifyContext fixture_context(const Quantity *quantity, const Values *known) {
    return (VerifyContext){.quantity = quantity,
                           .tolerance = quantity->tolerance,
                           .architecture = FIXTURE_ARCHITECTURE,
                           .known = known,
                           .claimed_dram_peak_gbps = NAN,
                           .wants_template = true};
}

static inline void fixtures_free(Fixtures *fixtures) {
    for (size_t i = 0; i < fixtures->observation_count; i++)
        observation_free(fixtures->observations[i]);
    for (size_t i = 0; i < fixtures->probe_count; i++)
        probe_free(fixtures->probes[i]);
    for (size_t i = 0; i < fixtures->quantity_count; i++)
        quantity_free(fixtures->quantities[i]);
    free(fixtures->observations);
    free(fixtures->probes);
    free(fixtures->quantities);
    *fixtures = (Fixtures){0};
}

/* The functions below copy fixtures into a ledger by applying transcript events. The ledger parses
 * its own quantities and probes, so use ledger_quantity and ledger_probe when querying it. */

/* Applies the event, and releases it. */
static inline void fixture_ledger_apply(Ledger *ledger, json_t *event) {
    Error error = {0};
    ledger_apply(ledger, event, &error);
    json_decref(event);
    fixture_expect_no_error(&error);
}

/* Starts a ledger that defines every quantity and probe built so far. `start` and `device` are
 * changes to those two events, such as "{'sustain_s': 10}", and may be NULL. Free the ledger with
 * ledger_free. */
static inline Ledger fixture_ledger(const Fixtures *fixtures, const char *start,
                                    const char *device) {
    Ledger ledger = {0};
    json_t *event = fixture_json_with("{'event': 'start', 'format': 1, 'targets': ['x']}", start);
    put_number(event, "analysis", ANALYSIS_VERSION);
    fixture_ledger_apply(&ledger, event);
    event = fixture_json_with("{'event': 'device', 'code': 'cubin'}", device);
    if (!member(event, "architecture"))
        put_number(event, "architecture", FIXTURE_ARCHITECTURE);
    fixture_ledger_apply(&ledger, event);
    for (size_t i = 0; i < fixtures->quantity_count; i++)
        fixture_ledger_apply(&ledger, json_pack("{ss sO}", "event", "quantity", "definition",
                                                fixtures->quantities[i]->json));
    for (size_t i = 0; i < fixtures->probe_count; i++)
        fixture_ledger_apply(&ledger, json_pack("{ss sO ss}", "event", "probe", "manifest",
                                                fixtures->probes[i]->manifest, "source",
                                                fixtures->probes[i]->source));
    return ledger;
}

/* Records a copy of the observation under the ledger's next id, and returns that copy. */
static inline const Observation *fixture_ledger_observe(Ledger *ledger,
                                                        const Observation *observation) {
    json_int_t id = (json_int_t)ledger->observation_count + 1;
    json_t *action = json_pack("{ss sI so}", "event", "action", "id", id, "inputs",
                               values_to_json(&observation->inputs));
    action_put(action, &observation->action);
    fixture_ledger_apply(ledger, action);
    json_t *points = json_array();
    for (size_t i = 0; i < observation->point_count; i++)
        json_array_append_new(points, point_to_json(&observation->points[i], NULL));
    fixture_ledger_apply(ledger, json_pack("{ss sI so ss*}", "event", "observation", "id", id,
                                           "points", points, "rejection", observation->rejection));
    return ledger_observation(ledger, id);
}

/* Concludes the quantity from its current observations, and returns the ledger's verdict. */
static inline const Verdict *fixture_ledger_conclude(Ledger *ledger, const char *id) {
    Observations cited = ledger_current_observations(ledger, ledger_quantity(ledger, id));
    /* The ledger works the verdict out itself, whatever status the event records. */
    fixture_ledger_apply(ledger, json_pack("{ss ss ss ss so}", "event", "conclusion", "quantity",
                                           id, "by", "planner", "status", "failed", "observations",
                                           observations_to_json(&cited)));
    observations_free(&cited);
    return &ledger_conclusion_on(ledger, id)->verdict;
}

#endif
