/* Runs a search against a scripted device, with no worker and no simulated GPU. The device answers
 * each action from a few numbers, and its answers reach the ledger as transcript events. */
#ifndef SONDE_SCRIPTED_SEARCH_H
#define SONDE_SCRIPTED_SEARCH_H

#include "agent/planner/search.h"
#include "test/unit/fixtures.h"

/* What is measured. Each has a quantity and a probe in SUBJECTS. */
typedef enum {
    LATENCY,    /* reads 100 cycles */
    CLOCK,      /* reads 1,000 MHz once it is warm; each launch takes 10 ms */
    RATE,       /* peaks at 100 GB/s, with block=256 and unroll=4 */
    CACHE_SIZE, /* reads 200 cycles, and 200 more for each cache that the footprint exceeds */
    LIMIT,      /* is refused if its footprint exceeds the device's limit */
} Subject;

/* Each subject's quantity has the id "subject". A rate's launch takes about 1 ms. */
static const struct {
    const char *quantity, *manifest;
} SUBJECTS[] = {
    [LATENCY] = {"{'quantity': 'subject'}", "{}"},
    [CLOCK] = {"{'quantity': 'subject', 'unit': 'MHz', 'pick': 'settled', 'hold_s': 0.1}",
               "{'reducer': {'per': 'time'}}"},
    [RATE] = {"{'quantity': 'subject', 'unit': 'GB/s', 'pick': 'highest'}",
              "{'reducer': {'of': 'operations', 'per': 'time'}, 'parameters': {"
              " 'work': {'default': 100000000}, 'block': {'default': 64},"
              " 'unroll': {'default': 1}}}"},
    [CACHE_SIZE] = {"{'quantity': 'subject', 'unit': 'bytes', 'reducer': 'steps',"
                    " 'sizes': [1024, 16384]}",
                    "{'reducer': {'kind': 'steps'}, 'parameters': {"
                    " 'bytes': {'default': 1024, 'multiple_of': 16, 'max': 65536}}}"},
    [LIMIT] = {"{'quantity': 'subject', 'unit': 'bytes', 'reducer': 'limit', 'tolerance_pct': 0}",
               "{'reducer': {'kind': 'limit', 'of': null, 'per': null},"
               " 'parameters': {'bytes': {'default': 1, 'max': 256}}}"},
};

/* As a device's `noisy_experiments`, this is more than any search runs. */
enum { ALWAYS = 1000 };

/* A number that is 0 means that the device has no such trait. */
typedef struct {
    double memory_bytes;   /* a larger footprint runs out of memory */
    double limit_bytes;    /* a larger footprint is refused */
    double cache_bytes[2]; /* the latency rises past each of these */
    double ramp;           /* the rise is spread over this fraction of the cache's size */
    double warm_up_s;      /* the clock falls from 1,500 to 1,000 MHz over this time under load */
    size_t noisy_experiments; /* in so many first experiments, every second repeat reads more */
    double scatter;           /* by this fraction, or by 20% if it is 0 */
} Device;

typedef struct {
    Subject subject;
    const char *quantity, *manifest; /* changes to the subject's own, or NULL */
    const char *method;              /* changes to a "repeat" search with 3 repeats, or NULL */
    const char *start;               /* changes to the transcript's "start" event, or NULL */
    int attempt;                     /* 0 for the first */
    double other_value;              /* what another method has found before the search, or 0 */
    double own_value;                /* what this method's first attempt has found, or 0 */
    bool is_time_sliced;             /* another process takes the GPU for 2 ms in every 4 */
    Device device;
} Scene;

/* The `method` of a scene, for each kind of search other than "repeat". */
#define SETTLE_METHOD .method = "{'search': 'settle', 'repeats': 4}"
#define TUNE_METHOD                                                                                \
    .method = "{'search': 'maximise', 'tune': {'block': [128, 256, 512], 'unroll': [2, 4, 8]}}"
#define STEPS_METHOD .method = "{'search': 'steps'}"
#define BISECT_METHOD .method = "{'search': 'bisect', 'repeats': 1}"

/* How one experiment departs from what the device would answer. */
typedef struct {
    Outcome outcome;      /* every point ends like this, unless it is OUTCOME_OK */
    bool only_last_point; /* the outcome applies only to the last point of a sweep */
    bool is_rejected;
    bool has_wrong_checksum;
    bool is_copied; /* it is recorded as the copy of an experiment on another GPU */
} Mishap;

typedef struct {
    const Scene *scene;
    Fixtures fixtures;
    Ledger ledger;
    json_t *method_json;
    Method method;
    SearchRequest request;
    const Probe *probe;
    size_t experiment_count;
    double loaded_s; /* how long the device has been under load */
} ScriptedSearch;

static inline double cache_latency(const Device *device, double bytes) {
    double latency = 200;
    for (size_t i = 0; i < COUNT_OF(device->cache_bytes) && device->cache_bytes[i] > 0; i++) {
        double excess = bytes / device->cache_bytes[i] - 1;
        if (excess > 0)
            latency += excess < device->ramp ? 200 * excess / device->ramp : 200;
    }
    return latency;
}

static inline double true_reading(const ScriptedSearch *search, const Values *parameters,
                                  double footprint) {
    const Device *device = &search->scene->device;
    switch (search->scene->subject) {
    case CLOCK:
        if (search->loaded_s < device->warm_up_s)
            return 1.5 - 0.5 * search->loaded_s / device->warm_up_s;
        return 1;
    case RATE:
        return 100 - 10 * fabs(log2(values_get(parameters, "block") / 256)) -
               5 * fabs(log2(values_get(parameters, "unroll") / 4));
    case CACHE_SIZE:
        return cache_latency(device, footprint);
    default:
        return 100;
    }
}

static inline Outcome true_outcome(const Device *device, double footprint) {
    if (device->memory_bytes > 0 && footprint > device->memory_bytes)
        return OUTCOME_OUT_OF_MEMORY;
    if (device->limit_bytes > 0 && footprint > device->limit_bytes)
        return OUTCOME_REFUSED;
    return OUTCOME_OK;
}

static inline void answer_point(ScriptedSearch *search, Observation *observation,
                                const Values *chosen, Mishap mishap) {
    const Device *device = &search->scene->device;
    const Probe *probe = observation->action.probe;
    Point draft = {.seed = FIXTURE_SEED};
    Values scope = {0};
    Error error = {0};
    Job job;
    render_parameters(probe, &search->ledger.known, chosen, &draft.parameters, &error);
    values_merge(&scope, &draft.parameters);
    render_job(probe, &scope, &job, &error);
    fixture_expect_no_error(&error);
    values_set(&scope, "seed", mishap.has_wrong_checksum ? FIXTURE_SEED + 1 : FIXTURE_SEED);
    double footprint = values_get(&scope, "footprint");
    Outcome outcome = mishap.outcome ? mishap.outcome : true_outcome(device, footprint);
    if (outcome != OUTCOME_OK)
        job_result_fail(&draft.result, outcome, "the script says so");
    for (unsigned i = 0; outcome == OUTCOME_OK && i < observation->action.repeats; i++) {
        double reading = true_reading(search, &draft.parameters, footprint);
        if (search->experiment_count < device->noisy_experiments && i % 2 == 1)
            reading *= 1 + (device->scatter > 0 ? device->scatter : 0.2);
        Run run = fixture_run(probe, &scope, reading);
        search->loaded_s += (double)run.event_ns / 1e9;
        *PUSH(draft.result.runs, draft.result.run_count) = run;
    }
    fixture_add_draft(observation, &draft);
    values_free(&scope);
}

/* Has the device answer the action, and records both in the ledger. */
static inline void scripted_run(ScriptedSearch *search, const Action *action, Mishap mishap) {
    Observation *observation = fixture_observation(&search->fixtures, NULL, NULL);
    action_copy(&observation->action, action);
    observation->action.again = mishap.is_copied ? 1 : 0;
    observation->action.under_contention = contention_was_seen(&search->ledger.contention);
    size_t point_count = action->swept ? action->sweep_count : 1;
    if (mishap.is_rejected) {
        observation->rejection = copy_string("the script says so");
        point_count = 0;
    }
    for (size_t i = 0; i < point_count; i++) {
        Values chosen = {0};
        values_merge(&chosen, &action->parameters);
        if (action->swept)
            values_set(&chosen, action->swept->name, action->sweep[i]);
        bool is_spared = mishap.only_last_point && i + 1 < point_count;
        answer_point(search, observation, &chosen, is_spared ? (Mishap){0} : mishap);
        values_free(&chosen);
    }
    fixture_ledger_observe(&search->ledger, observation);
    search->experiment_count++;
}

static inline void scripted_resume(ScriptedSearch *search) {
    fixture_ledger_apply(&search->ledger,
                         json_pack("{ss si}", "event", "resume", "analysis", ANALYSIS_VERSION));
}

/* Records a first attempt in which the probe gave a stable value. */
static inline void record_earlier_value(ScriptedSearch *search, const char *probe, double value) {
    Observation *observation = fixture_observation(&search->fixtures, search->request.quantity,
                                                   ledger_probe(&search->ledger, probe));
    if (search->scene->subject == LIMIT) {
        char *fits = format_string("{'bytes': %.0f}", value);
        char *too_large = format_string("{'bytes': %.0f}", value + 1);
        fixture_point(observation, (PointSpec){fits, .readings = {1}});
        fixture_point(observation, (PointSpec){too_large, .outcome = OUTCOME_REFUSED});
        free(fits);
        free(too_large);
    } else {
        fixture_point(observation, (PointSpec){.readings = THREE_TIMES(value)});
    }
    fixture_ledger_observe(&search->ledger, observation);
}

/* Records a contention check that ran in three slices of 2 ms, with gaps of 2 ms between them. */
static inline void record_time_slices(ScriptedSearch *search) {
    enum { SLICE_NS = 2000000, HALF_IN_THOUSANDTHS = 500 };
    Observation *observation = fixture_observation(
        &search->fixtures, ledger_quantity(&search->ledger, TIME_SHARE_QUANTITY),
        ledger_probe(&search->ledger, "check"));
    Point draft = fixture_draft(observation, (PointSpec){.readings = {HALF_IN_THOUSANDTHS}});
    Run *run = &draft.result.runs[0];
    for (size_t i = 0; i < run->record_count; i++) {
        Record *record = &run->records[i];
        record->cycles = SLICE_NS;
        record->begin_ns = 1000 + (int64_t)i * 2 * SLICE_NS;
        run->event_ns = record->end_ns = record->begin_ns + SLICE_NS;
    }
    fixture_add_draft(observation, &draft);
    fixture_ledger_observe(&search->ledger, observation);
    assert_true(search->ledger.contention.sliced);
}

/* Returns the changes of a subject and of a scene as one text, which the caller frees. */
static inline char *both_changes(const char *of_subject, const char *of_scene) {
    json_t *changes = fixture_json_with(of_subject, of_scene);
    char *text = dump_line(changes);
    json_decref(changes);
    return text;
}

static inline void define_subject(Fixtures *fixtures, const Scene *scene) {
    char *quantity = both_changes(SUBJECTS[scene->subject].quantity, scene->quantity);
    fixture_quantity(fixtures, quantity);
    free(quantity);
    /* A null in the scene must reach the fixture's own manifest, so it is copied, not merged. */
    json_t *changes = fixture_json_with(SUBJECTS[scene->subject].manifest, scene->manifest);
    json_t *of_scene = fixture_json(scene->manifest);
    json_object_update_missing_new(changes, of_scene);
    char *manifest = dump_line(changes);
    fixture_probe(fixtures, "searched", manifest);
    fixture_probe(fixtures, "other", manifest);
    free(manifest);
    json_decref(changes);
}

/* The search must stay at its address until scripted_close. */
static inline void scripted_open(ScriptedSearch *search, const Scene *scene) {
    *search = (ScriptedSearch){.scene = scene};
    define_subject(&search->fixtures, scene);
    fixture_quantity(&search->fixtures, "{'quantity': '" TIME_SHARE_QUANTITY "', 'unit': '%'}");
    fixture_probe(&search->fixtures, "check", "{'reducer': {'kind': 'maximum'}, 'records': 3}");
    search->ledger = fixture_ledger(&search->fixtures, scene->start, NULL);
    search->probe = ledger_probe(&search->ledger, "searched");
    search->method_json = fixture_json_with(
        "{'probe': 'searched', 'hypothesis': 'For a test.', 'repeats': 3}", scene->method);
    Error error = {0};
    if (method_parse(search->method_json, &search->method, NULL, &error))
        method_fits(&search->method, search->probe, &error);
    fixture_expect_no_error(&error);
    search->request = (SearchRequest){.quantity = ledger_quantity(&search->ledger, "subject"),
                                      .method = &search->method,
                                      .by = BY_PLANNER,
                                      .attempt = scene->attempt ? scene->attempt : ATTEMPT_FIRST,
                                      .expect_low = NAN,
                                      .expect_high = NAN};
    if (scene->is_time_sliced)
        record_time_slices(search);
    if (scene->other_value > 0)
        record_earlier_value(search, "other", scene->other_value);
    if (scene->own_value > 0)
        record_earlier_value(search, "searched", scene->own_value);
}

static inline SearchStep scripted_next(const ScriptedSearch *search) {
    return search_next(&search->ledger, search->request, search->probe);
}

static inline void scripted_close(ScriptedSearch *search) {
    fixtures_free(&search->fixtures);
    ledger_free(&search->ledger);
    json_decref(search->method_json);
}

#endif
