/* Tests the contention filter. Each row is a sequence of contention checks and measurements, and
 * says of each measurement how many repeats must be kept, or that it must be marked as disturbed.
 */
#include "test/unit/fixtures.h"
#include "test/unit/table.h"

enum { MAX_ROW_EVENTS = 5, DISTURBED = -1 };

typedef enum {
    EVENT_NONE, /* ends a row's sequence */
    EVENT_MEASUREMENT,
    EVENT_TIME_SHARE_CHECK,
    EVENT_SLOWDOWN_CHECK,
    EVENT_RESUME,
} EventKind;

/* What is measured. Each has a quantity and a probe in SUBJECTS. */
typedef enum {
    LATENCY,
    LATENCY_BY_SLOPE,
    RATE,
    BANDWIDTH,
    CACHE_SIZE_WARMED_ONCE,
    CACHE_SIZE_WARMED_EACH_TIME,
    CLOCK,
    SM_COUNT,
} Subject;

#define CACHE_PROBE(once)                                                                          \
    "{'reducer': {'kind': 'steps'}, 'steps': ["                                                    \
    "{'launch': 'warm', 'grid': 1, 'block': 1, 'once': " once "},"                                 \
    "{'launch': 'chase', 'grid': 1, 'block': 1, 'timer': 'kernel'}]}"

static const struct {
    const char *quantity, *manifest;
} SUBJECTS[] = {
    [LATENCY] = {NULL, NULL},
    [LATENCY_BY_SLOPE] = {NULL, "{'reducer': {'kind': 'slope'}}"},
    [RATE] = {"{'unit': 'GB/s'}", "{'reducer': {'of': 'operations', 'per': 'time'}}"},
    [BANDWIDTH] = {"{'unit': 'GB/s'}", "{'reducer': {'of': 'operations', 'per': 'time'},"
                                       " 'workload': {'footprint': 'MiB + 1'}}"},
    [CACHE_SIZE_WARMED_ONCE] = {"{'unit': 'KiB', 'reducer': 'steps'}", CACHE_PROBE("true")},
    [CACHE_SIZE_WARMED_EACH_TIME] = {"{'unit': 'KiB', 'reducer': 'steps'}", CACHE_PROBE("false")},
    [CLOCK] = {"{'unit': 'MHz'}", "{'reducer': {'per': 'time'}}"},
    [SM_COUNT] = {"{'unit': 'count'}", "{'reducer': {'kind': 'distinct'}}"},
};

typedef struct {
    EventKind kind;

    /* For a contention check. */
    double percent, second_percent; /* the second is 0 unless the check has two repeats */
    int64_t slice_us, gap_us;       /* this process runs for a slice, and then waits for a gap */
    bool under_mps, by_model;

    /* For a measurement. */
    Subject subject;
    int64_t repeats_us[4]; /* how long each repeat takes; the list ends at the first 0 */
    int64_t lead_us;       /* how long the untimed steps of each repeat take */
    int64_t mps_clients;
    bool sweeps_work;
    int analysis;       /* 0 for the rules of the first release */
    int kept;           /* how many repeats must be left at the end, or DISTURBED */
    double work_factor; /* what contention_work_factor must give at the end; 0 for NaN */
} Event;

typedef struct {
    const char *name;
    Event events[MAX_ROW_EVENTS];
    bool was_seen; /* whether another process must be on record at the end */
} Row;

#define MEASURE(subject_, ...)                                                                     \
    .kind = EVENT_MEASUREMENT, .subject = (subject_), .repeats_us = {__VA_ARGS__}
#define TIME_SHARE(percent_) .kind = EVENT_TIME_SHARE_CHECK, .percent = (percent_)
#define SLICES(slice, gap) TIME_SHARE(50), .slice_us = (slice), .gap_us = (gap)
#define SLOWDOWN(percent_) .kind = EVENT_SLOWDOWN_CHECK, .percent = (percent_)
#define RESUME .kind = EVENT_RESUME
#define SEEN .was_seen = true
#define NOT_SEEN .was_seen = false

/* clang-format off */
static const Row DETECTION[] = {
    {"with no check, nothing is dropped", {{MEASURE(LATENCY, 1000, 9000, 1000), .kept = 3}}, NOT_SEEN},
    {"a time share of 99.5% is uncontended",
     {{MEASURE(LATENCY, 1000), .kept = 1}, {TIME_SHARE(99.5)}}, NOT_SEEN},
    {"a time share of 99.4% is not, and with no slice recorded no repeat can be kept",
     {{MEASURE(LATENCY, 1000), .kept = DISTURBED}, {TIME_SHARE(99.4)}}, SEEN},
    {"a gap in one repeat of two decides nothing",
     {{MEASURE(LATENCY, 1000), .kept = 1}, {TIME_SHARE(50), .second_percent = 100}}, NOT_SEEN},
    {"nor does it clear what came before",
     {{MEASURE(LATENCY, 1000), .kept = DISTURBED}, {TIME_SHARE(100), .second_percent = 50},
      {TIME_SHARE(50)}}, SEEN},
    {"a gap in both repeats shows another process",
     {{MEASURE(LATENCY, 1000), .kept = DISTURBED}, {TIME_SHARE(50), .second_percent = 99}}, SEEN},
    {"a model's experiment is not a contention check",
     {{MEASURE(LATENCY, 9000), .kept = 1}, {SLICES(2000, 2000), .by_model = true}}, NOT_SEEN},
    {"a slowdown to 105% is uncontended",
     {{MEASURE(LATENCY, 1000), .kept = 1}, {SLOWDOWN(105)}}, NOT_SEEN},
    {"a slowdown to 105.1% is not",
     {{MEASURE(LATENCY, 1000), .kept = DISTURBED}, {SLOWDOWN(105.1)}}, SEEN},
    {"under MPS, a slowdown to 101% is uncontended",
     {{MEASURE(LATENCY, 1000), .kept = 1}, {SLOWDOWN(101), .under_mps = true}}, NOT_SEEN},
    {"under MPS, a slowdown to 101.1% is not",
     {{MEASURE(LATENCY, 1000), .kept = DISTURBED}, {SLOWDOWN(101.1), .under_mps = true}}, SEEN},
    {"the worker is the only MPS client",
     {{MEASURE(LATENCY, 1000), .mps_clients = 1, .kept = 1}}, NOT_SEEN},
    {"another MPS client disturbs only the measurement during which it was counted",
     {{MEASURE(LATENCY, 1000), .kept = 1},
      {MEASURE(LATENCY, 1000), .mps_clients = 2, .kept = DISTURBED},
      {MEASURE(LATENCY, 1000), .kept = 1}}, SEEN},
    {"the clock and the SM count are never disturbed",
     {{SLICES(2000, 2000)}, {SLOWDOWN(200)},
      {MEASURE(CLOCK, 9000, 20000), .kept = 2}, {MEASURE(SM_COUNT, 9000), .kept = 1}}, SEEN},
};

static const Row TIME_SLICES[] = {
    {"a repeat as long as a slice fits",
     {{SLICES(2000, 3000)}, {MEASURE(LATENCY_BY_SLOPE, 2000), .kept = 1},
      {MEASURE(LATENCY_BY_SLOPE, 2001), .kept = DISTURBED}}, SEEN},
    {"a repeat must also be no longer than a gap",
     {{SLICES(2000, 1500)}, {MEASURE(LATENCY_BY_SLOPE, 1500), .kept = 1},
      {MEASURE(LATENCY_BY_SLOPE, 1501), .kept = DISTURBED}}, SEEN},
    {"half a slice fits however short the gaps are",
     {{SLICES(2000, 100)}, {MEASURE(LATENCY_BY_SLOPE, 1000), .kept = 1},
      {MEASURE(LATENCY_BY_SLOPE, 1001), .kept = DISTURBED}}, SEEN},
    {"the untimed steps of a repeat must fit too",
     {{SLICES(2000, 3000)}, {MEASURE(LATENCY_BY_SLOPE, 1000), .lead_us = 1000, .kept = 1},
      {MEASURE(LATENCY_BY_SLOPE, 1000), .lead_us = 1001, .kept = DISTURBED}}, SEEN},
    {"repeats that do not fit are dropped",
     {{SLICES(2000, 3000)}, {MEASURE(LATENCY, 4900, 1900, 2001, 2000), .kept = 2}}, SEEN},
    {"today, the limit does not cut through the noise of whole repeats",
     {{SLICES(2000, 3000)},
      {MEASURE(LATENCY, 4900, 1900, 2040, 2000), .analysis = ANALYSIS_VERSION, .kept = 3}}, SEEN},
    {"repeats that are over half a gap slower than the fastest are dropped",
     {{SLICES(2000, 1000)}, {MEASURE(LATENCY, 701, 200, 700), .kept = 2}}, SEEN},
    {"a rate needs a launch of 95% of 0.7 ms",
     {{SLICES(750, 750)}, {MEASURE(RATE, 665), .kept = 1}, {MEASURE(RATE, 664), .kept = DISTURBED, .work_factor = 700.0 / 664}},
     SEEN},
    {"a bandwidth test over more than 1 MiB needs 95% of 1.2 ms",
     {{SLICES(1300, 1300)}, {MEASURE(BANDWIDTH, 1140), .kept = 1},
      {MEASURE(BANDWIDTH, 1139), .kept = DISTURBED, .work_factor = 1200.0 / 1139}}, SEEN},
    {"a cache size needs the cache to be warmed in every repeat",
     {{SLICES(2000, 2000)}, {MEASURE(CACHE_SIZE_WARMED_EACH_TIME, 500), .kept = 1},
      {MEASURE(CACHE_SIZE_WARMED_ONCE, 500), .kept = DISTURBED}}, SEEN},
};

static const Row HISTORY[] = {
    {"time slices bear on what was measured since the last clean check, and no earlier",
     {{MEASURE(LATENCY, 500, 9000), .kept = 2}, {TIME_SHARE(100)},
      {MEASURE(LATENCY, 500, 9000), .kept = 1}, {SLICES(2000, 2000)}}, SEEN},
    {"a slowdown bears on what was measured since the last clean check, and no earlier",
     {{MEASURE(LATENCY, 500), .kept = 1}, {SLOWDOWN(100)},
      {MEASURE(LATENCY, 500), .kept = DISTURBED}, {SLOWDOWN(200)}}, SEEN},
    {"a clean time share does not rule out a slowdown",
     {{MEASURE(LATENCY, 500), .kept = DISTURBED}, {TIME_SHARE(100)}, {SLOWDOWN(200)}}, SEEN},
    {"no slowdown does not rule out time slices",
     {{MEASURE(LATENCY, 500, 9000), .kept = 1}, {SLOWDOWN(100)}, {SLICES(2000, 2000)}}, SEEN},
    {"once time slices were seen, a clean check clears nothing",
     {{SLICES(2000, 2000)}, {TIME_SHARE(100)}, {MEASURE(LATENCY, 500, 9000), .kept = 1},
      {TIME_SHARE(100)}}, SEEN},
    {"once a slowdown was seen, a clean check clears nothing",
     {{SLOWDOWN(200)}, {SLOWDOWN(100)}, {MEASURE(LATENCY, 500), .kept = DISTURBED}, {SLOWDOWN(100)}},
     SEEN},
    {"a resumed run forgets the other process, but keeps its marks",
     {{SLOWDOWN(200)}, {MEASURE(LATENCY, 500), .kept = DISTURBED}, {RESUME},
      {MEASURE(LATENCY, 500), .kept = 1}}, NOT_SEEN},
    {"a resumed run does not reopen what a clean check cleared",
     {{MEASURE(LATENCY, 500), .kept = 1}, {SLOWDOWN(100)}, {RESUME}, {SLOWDOWN(200)}}, SEEN},
};

/* With slices and gaps of 2 ms, the work is resized to take 88% of 2 ms, which is 1760 us. */
static const Row RESIZING[] = {
    {"a launch that is too long is shortened",
     {{SLICES(2000, 2000)}, {MEASURE(LATENCY, 3520, 3900), .kept = DISTURBED, .work_factor = 0.5}},
     SEEN},
    {"the gaps inside a launch do not count as its work",
     {{SLICES(2000, 2000)},
      {MEASURE(LATENCY, 2 * 2000 + 4400), .kept = DISTURBED, .work_factor = 0.4}}, SEEN},
    {"a rate that is too short is lengthened",
     {{SLICES(2000, 2000)}, {MEASURE(RATE, 440), .kept = DISTURBED, .work_factor = 4}}, SEEN},
    {"a launch that fits is not resized",
     {{SLICES(2000, 2000)}, {MEASURE(LATENCY, 1000), .kept = 1}}, SEEN},
    {"a rate is resized if that leaves it over 0.7 ms",
     {{SLICES(800, 800)}, {MEASURE(RATE, 1408), .kept = DISTURBED, .work_factor = 0.5}}, SEEN},
    {"a rate that cannot be accurate is still made to fit, for a better guess",
     {{SLICES(600, 600)}, {MEASURE(RATE, 1056), .kept = DISTURBED, .work_factor = 0.5}}, SEEN},
    {"a rate that fits but cannot be accurate is left alone",
     {{SLICES(600, 600)}, {MEASURE(RATE, 500), .kept = DISTURBED}}, SEEN},
    {"only a ratio is resized",
     {{SLICES(2000, 2000)}, {MEASURE(LATENCY_BY_SLOPE, 3520), .kept = DISTURBED}}, SEEN},
    {"a sweep of the work is not resized",
     {{SLICES(2000, 2000)}, {MEASURE(LATENCY, 3520), .sweeps_work = true, .kept = DISTURBED}}, SEEN},
    {"no size helps against a slowdown",
     {{SLICES(2000, 2000)}, {SLOWDOWN(200)}, {MEASURE(LATENCY, 3520), .kept = DISTURBED}}, SEEN},
    {"no size helps against another MPS client",
     {{SLICES(2000, 2000)}, {MEASURE(LATENCY, 3520), .mps_clients = 2, .kept = DISTURBED}}, SEEN},
};
/* clang-format on */

static Observation *add_measurement(Fixtures *fixtures, const Event *event) {
    const Probe *probe = fixture_probe(fixtures, "probe", SUBJECTS[event->subject].manifest);
    Observation *observation = fixture_observation(
        fixtures, fixture_quantity(fixtures, SUBJECTS[event->subject].quantity), probe);
    if (event->sweeps_work)
        observation->action.swept = probe->work_parameter;
    PointSpec spec = {.mps_clients = event->mps_clients};
    for (size_t i = 0; i < COUNT_OF(event->repeats_us) && event->repeats_us[i]; i++)
        spec.readings[i] = 1;
    Point draft = fixture_draft(observation, spec);
    for (size_t i = 0; i < draft.result.run_count; i++) {
        Run *run = &draft.result.runs[i];
        run->lead_ns = 1000 * event->lead_us;
        run->event_ns = run->records[0].cycles = 1000 * event->repeats_us[i];
        run->records[0].end_ns = run->records[0].begin_ns + run->event_ns;
    }
    assert_true(point_is_sound(fixture_add_draft(observation, &draft)));
    return observation;
}

/* The kernel of a check reads thousandths, and writes one record for each slice that it ran in. */
static Observation *add_check(Fixtures *fixtures, const Event *event) {
    const char *quantity = event->kind == EVENT_TIME_SHARE_CHECK
                               ? "{'quantity': '" TIME_SHARE_QUANTITY "', 'unit': '%'}"
                               : "{'quantity': '" SLOWDOWN_QUANTITY "', 'unit': '%'}";
    const char *manifest = event->slice_us ? "{'reducer': {'kind': 'maximum'}, 'records': 3}"
                                           : "{'reducer': {'kind': 'maximum'}}";
    Observation *observation = fixture_observation(fixtures, fixture_quantity(fixtures, quantity),
                                                   fixture_probe(fixtures, "check", manifest));
    observation->under_mps = event->under_mps;
    if (event->by_model)
        observation->action.attempt = -1;
    Point draft = fixture_draft(
        observation, (PointSpec){.readings = {10 * event->percent, 10 * event->second_percent}});
    for (size_t i = 0; event->slice_us && i < draft.result.runs->record_count; i++) {
        Record *record = &draft.result.runs->records[i];
        record->cycles = 1000 * event->slice_us;
        record->begin_ns = 1000 + 1000 * (int64_t)i * (event->slice_us + event->gap_us);
        record->end_ns = record->begin_ns + record->cycles;
        draft.result.runs->event_ns = record->end_ns;
    }
    assert_true(point_is_sound(fixture_add_draft(observation, &draft)));
    return observation;
}

static void check_measurement(const Contention *contention, const Event *event,
                              const Observation *observation) {
    const Point *point = &observation->points[0];
    size_t repeats = 0;
    while (repeats < COUNT_OF(event->repeats_us) && event->repeats_us[repeats])
        repeats++;
    /* A disturbed point keeps all its repeats, to give a best guess. */
    size_t kept = event->kept == DISTURBED ? repeats : (size_t)event->kept;
    assert_int_equal(point->disturbed != NULL, event->kept == DISTURBED);
    assert_int_equal(point->result.run_count, kept);
    assert_int_equal(point->interrupted, repeats - kept);
    for (size_t i = 0; i < point->result.run_count; i++)
        assert_near(point->samples[i].event_ns, (double)point->result.runs[i].event_ns, 0);
    double factor = event->work_factor > 0 ? event->work_factor : (double)NAN;
    assert_number(contention_work_factor(contention, observation), factor);
}

static void check_sequence(void **state) {
    const Row *row = *state;
    Fixtures fixtures = {0};
    Contention contention = {0};
    const Observation *measurements[MAX_ROW_EVENTS] = {0};
    for (size_t i = 0; i < MAX_ROW_EVENTS && row->events[i].kind != EVENT_NONE; i++) {
        const Event *event = &row->events[i];
        if (event->kind == EVENT_RESUME) {
            contention_reset(&contention);
            continue;
        }
        if (event->kind == EVENT_MEASUREMENT)
            measurements[i] = add_measurement(&fixtures, event);
        else
            add_check(&fixtures, event);
        fixtures.observations[fixtures.observation_count - 1]->analysis = event->analysis;
        contention_observe(&contention, fixtures.observations, fixtures.observation_count);
    }
    assert_int_equal(contention_was_seen(&contention), row->was_seen);
    for (size_t i = 0; i < MAX_ROW_EVENTS; i++)
        if (measurements[i])
            check_measurement(&contention, &row->events[i], measurements[i]);
    contention_reset(&contention);
    fixtures_free(&fixtures);
}

int main(void) {
    int failures = RUN_TABLE(DETECTION, check_sequence);
    failures += RUN_TABLE(TIME_SLICES, check_sequence);
    failures += RUN_TABLE(HISTORY, check_sequence);
    failures += RUN_TABLE(RESIZING, check_sequence);
    return failures != 0;
}
