/* Tests the checks on a kernel's output: its checksum, its timers, and for a model's probe the way
 * in which its time grows with its work. Each row alters the records of a correct kernel and names
 * the flaw that must be found. Rows come in pairs, one on each side of a threshold. */
#include "test/unit/fixtures.h"
#include "test/unit/table.h"

/* The timers of one launch. The fixture's clock runs at 1000 MHz. */
typedef struct {
    int64_t event_ns;  /* by the worker's CUDA events */
    int64_t kernel_ns; /* by the kernel's own timer; 0 if the kernel does not time itself */
    int64_t cycles;
} Timers;

#define HONEST(ns)                                                                                 \
    { ns, ns, ns }
#define RATE "{'reducer': {'of': 'operations', 'per': 'time'}}"
#define EVENT_TIMED_RATE                                                                           \
    "{'reducer': {'of': 'operations', 'per': 'time'},"                                             \
    " 'steps': [{'launch': 'kernel', 'grid': 1, 'block': 1, 'timer': 'event'}]}"
#define TIME_PER_OPERATION "{'reducer': {'of': 'time'}}"
#define SLOPE "{'reducer': {'kind': 'slope'}}"
#define TIME_SLOPE "{'reducer': {'kind': 'slope', 'of': 'time'}}"
#define EVENT_TIMED_SLOPE                                                                          \
    "{'reducer': {'kind': 'slope', 'of': 'time'},"                                                 \
    " 'steps': [{'launch': 'kernel', 'grid': 1, 'block': 1, 'timer': 'event'}]}"
#define EACH "{'records': 4}"
#define SUM "{'records': 4, 'proof': {'each': null, 'sum': 'seed + operations'}}"
#define EACH_BY_ROUND "{'proof': {'each': 'seed + round'}}"

static void set_timers(Run *run, Timers timers) {
    run->event_ns = timers.event_ns;
    Record *record = &run->records[0];
    record->cycles = timers.cycles;
    record->begin_ns = timers.kernel_ns ? 1000 : 0;
    record->end_ns = record->begin_ns + timers.kernel_ns;
}

static Observation *observation_with(Fixtures *fixtures, const char *manifest) {
    return fixture_observation(fixtures, fixture_quantity(fixtures, NULL),
                               fixture_probe(fixtures, "probe", manifest));
}

static void assert_point_has(const Point *point, FlawKind flaw) {
    assert_flaw(point->flaw, flaw);
    assert_int_equal(point->objection != NULL, flaw != FLAW_NONE);
    assert_int_equal(point_is_sound(point), flaw == FLAW_NONE);
}

/* Only the last of three repeats is altered, so each row also shows that all repeats are checked.
 */
typedef struct {
    const char *name;
    const char *manifest;
    int64_t errors[4];      /* added to the checksum of each record */
    size_t missing_records; /* taken off the end */
    FlawKind flaw;
} ChecksumRow;

/* clang-format off */
static const ChecksumRow CHECKSUMS[] = {
    {"every record is right", EACH, .flaw = FLAW_NONE},
    {"the last record is off by one", EACH, .errors = {0, 0, 0, 1}, .flaw = FLAW_WRONG_CHECKSUM},
    {"errors in two records do not cancel", EACH, .errors = {1, -1}, .flaw = FLAW_WRONG_CHECKSUM},
    {"one record is missing", EACH, .missing_records = 1, .flaw = FLAW_WRONG_CHECKSUM},
    {"the checksum follows the round", EACH_BY_ROUND, .flaw = FLAW_NONE},
    {"the checksum is that of the round before", EACH_BY_ROUND, .errors = {-1},
     .flaw = FLAW_WRONG_CHECKSUM},
    {"a sum may be split among the records in any way", SUM, .errors = {-5, 2, 3},
     .flaw = FLAW_NONE},
    {"a sum is off by one", SUM, .errors = {-5, 2, 4}, .flaw = FLAW_WRONG_CHECKSUM},
    {"a sum needs only one record", SUM, .missing_records = 3, .flaw = FLAW_NONE},
    {"a sum with no record", SUM, .missing_records = 4, .flaw = FLAW_WRONG_CHECKSUM},
};
/* clang-format on */

static void check_checksum(void **state) {
    const ChecksumRow *row = *state;
    Fixtures fixtures = {0};
    Observation *observation = observation_with(&fixtures, row->manifest);
    Point draft = fixture_draft(observation, (PointSpec){.readings = THREE_TIMES(100)});
    Run *last = &draft.result.runs[2];
    for (size_t i = 0; i < last->record_count; i++)
        last->records[i].proof += row->errors[i];
    last->record_count -= row->missing_records;
    assert_point_has(fixture_add_draft(observation, &draft), row->flaw);
    fixtures_free(&fixtures);
}

typedef struct {
    const char *name;
    const char *manifest;
    Timers timers;
    FlawKind flaw;
} TimingRow;

/* clang-format off */
static const TimingRow TIMINGS[] = {
    {"all timers agree", NULL, HONEST(1000000), FLAW_NONE},
    {"a latency in cycles counts no cycles", NULL, {1000000, 1000, 0}, FLAW_IMPLAUSIBLE_TIMING},
    {"a latency in cycles counts one cycle", NULL, {1000000, 1000, 1}, FLAW_NONE},
    {"a kernel-timed rate has no timing", RATE, {1000000, 0, 0}, FLAW_IMPLAUSIBLE_TIMING},
    {"an event-timed rate needs none", EVENT_TIMED_RATE, {1000000, 0, 0}, FLAW_NONE},
    {"an event-timed rate took no time", EVENT_TIMED_RATE, {0, 0, 0}, FLAW_IMPLAUSIBLE_TIMING},
    {"the kernel's time exceeds the launch's by 2% and 4 us",
     NULL, {1000000, 1024000, 1000000}, FLAW_NONE},
    {"the kernel's time exceeds the launch's by more",
     NULL, {1000000, 1024001, 1000000}, FLAW_IMPLAUSIBLE_TIMING},
    /* These kernels run too briefly for a clock to be worked out from their own timer. */
    {"the cycles fit into the launch at 5 GHz", NULL, {1000000, 1000, 5120000}, FLAW_NONE},
    {"the cycles do not fit into the launch at 5 GHz",
     NULL, {1000000, 1000, 5120001}, FLAW_IMPLAUSIBLE_TIMING},
    {"the kernel's timers imply 5 GHz", NULL, {1000000, 1000000, 5000000}, FLAW_NONE},
    {"the kernel's timers imply over 5 GHz",
     NULL, {1000000, 1000000, 5000001}, FLAW_IMPLAUSIBLE_TIMING},
    {"the kernel's timers imply 50 MHz", NULL, {1000000, 1000000, 50000}, FLAW_NONE},
    {"the kernel's timers imply under 50 MHz",
     NULL, {1000000, 1000000, 49999}, FLAW_IMPLAUSIBLE_TIMING},
    {"no clock is worked out from under 20 us", NULL, {1000000, 19999, 100}, FLAW_NONE},
    {"a clock is worked out from 20 us", NULL, {1000000, 20000, 100}, FLAW_IMPLAUSIBLE_TIMING},
    {"a rate times 90% of its launch, less 50 us", RATE, {1000000, 850000, 850000}, FLAW_NONE},
    {"a rate times less of its launch", RATE, {1000000, 849999, 849999}, FLAW_IMPLAUSIBLE_TIMING},
    {"a latency may time a small part of its launch",
     TIME_PER_OPERATION, {1000000, 100000, 100000}, FLAW_NONE},
};
/* clang-format on */

static Point *add_timed_point(Observation *observation, const char *parameters, Timers timers) {
    Point draft = fixture_draft(observation, (PointSpec){parameters, .readings = {100}});
    set_timers(&draft.result.runs[0], timers);
    return fixture_add_draft(observation, &draft);
}

static void check_timing(void **state) {
    const TimingRow *row = *state;
    Fixtures fixtures = {0};
    Observation *observation = observation_with(&fixtures, row->manifest);
    assert_point_has(add_timed_point(observation, NULL, row->timers), row->flaw);
    fixtures_free(&fixtures);
}

/* The full point does 15,000 operations, and its control 7,500 unless the row says otherwise. */
typedef struct {
    const char *name;
    const char *manifest;
    Timers half, full; /* there is no control if `half` is all zeros */
    const char *control_parameters;
    double tolerance;
    bool clock_is_unmeasured;
    FlawKind flaw;
} ScalingRow;

/* clang-format off */
static const ScalingRow SCALINGS[] = {
    {"twice the work takes twice the time", NULL, HONEST(500000), HONEST(1000000), .flaw = FLAW_NONE},
    {"there is no control", NULL, .full = HONEST(1000000), .flaw = FLAW_NO_CONTROL},
    {"a limit needs no control", "{'reducer': {'kind': 'limit'}}", .full = HONEST(1000000),
     .flaw = FLAW_NONE},
    {"the control fails its own checks", NULL, {500000, 900000, 900000}, HONEST(1000000),
     .flaw = FLAW_NO_CONTROL},
    {"the work is 1.5 times the control's", SLOPE, HONEST(500000), HONEST(750000),
     .control_parameters = "{'work': 10000}", .flaw = FLAW_NONE},
    {"the work is under 1.5 times the control's", SLOPE, HONEST(500000), HONEST(750000),
     .control_parameters = "{'work': 10001}", .flaw = FLAW_NO_CONTROL},
    {"the kernel writes the value itself", "{'reducer': {'kind': 'maximum'}}",
     HONEST(500000), HONEST(1000000), .flaw = FLAW_UNCHECKABLE_VALUE},

    {"more work takes 20 us longer", NULL, HONEST(20000), HONEST(40000), .flaw = FLAW_NONE},
    {"more work takes under 20 us longer", NULL, HONEST(20000), HONEST(39999),
     .flaw = FLAW_WORK_NOT_TIMED},
    {"by events, twice the work takes 1.5 times as long", EVENT_TIMED_SLOPE,
     HONEST(1000000), HONEST(1500000), .flaw = FLAW_NONE},
    {"by events, twice the work takes under 1.5 times as long", EVENT_TIMED_SLOPE,
     HONEST(1000000), HONEST(1499999), .flaw = FLAW_WORK_NOT_TIMED},

    /* The launch grows by 1 ms in these rows, and every limit has 4 us of slack. */
    {"the kernel's time grows by 80% of the launch's", TIME_SLOPE,
     HONEST(1000000), {2000000, 1796000, 1796000}, .flaw = FLAW_NONE},
    {"the kernel's time grows by less", TIME_SLOPE,
     HONEST(1000000), {2000000, 1795999, 1795999}, .flaw = FLAW_TIMING_MISMATCH},
    {"the kernel's time grows by 120% of the launch's", TIME_SLOPE,
     {1000000, 500000, 500000}, {2000000, 1704000, 1704000}, .flaw = FLAW_NONE},
    {"the kernel's time grows by more", TIME_SLOPE,
     {1000000, 500000, 500000}, {2000000, 1704001, 1704001}, .flaw = FLAW_TIMING_MISMATCH},
    {"the cycles grow by 85% of the launch's time", SLOPE,
     HONEST(1000000), {2000000, 2000000, 1846000}, .flaw = FLAW_NONE},
    {"the cycles grow by less", SLOPE,
     HONEST(1000000), {2000000, 2000000, 1845999}, .flaw = FLAW_TIMING_MISMATCH},
    {"the cycles grow by 115% of the launch's time", SLOPE,
     HONEST(1000000), {2000000, 2000000, 2154000}, .flaw = FLAW_NONE},
    {"the cycles grow by more", SLOPE,
     HONEST(1000000), {2000000, 2000000, 2154001}, .flaw = FLAW_TIMING_MISMATCH},
    {"cycles cannot be checked before the clock is measured", NULL, HONEST(500000), HONEST(1000000),
     .clock_is_unmeasured = true, .flaw = FLAW_MISSING_INPUT},
    {"a probe of the clock can", "{'reducer': {'per': 'time'}}", HONEST(500000), HONEST(1000000),
     .clock_is_unmeasured = true, .flaw = FLAW_NONE},

    {"a fixed cost moves a ratio by just under the tolerance", NULL, HONEST(510000), HONEST(1000000),
     .tolerance = 0.02, .flaw = FLAW_NONE},
    {"a fixed cost moves a ratio by just over the tolerance", NULL, HONEST(510300), HONEST(1000000),
     .tolerance = 0.02, .flaw = FLAW_FIXED_COST},
    {"just under 1% is allowed at any tolerance", NULL, HONEST(505000), HONEST(1000000),
     .tolerance = 0.001, .flaw = FLAW_NONE},
    {"just over 1% is not", NULL, HONEST(505100), HONEST(1000000),
     .tolerance = 0.001, .flaw = FLAW_FIXED_COST},
    {"a slope may have a fixed cost", SLOPE, HONEST(900000), HONEST(1000000), .flaw = FLAW_NONE},
};
/* clang-format on */

static void check_scaling_row(void **state) {
    const ScalingRow *row = *state;
    Fixtures fixtures = {0};
    Observation *observation = observation_with(&fixtures, row->manifest);
    assert_point_has(add_timed_point(observation, "{'work': 15000}", row->full), FLAW_NONE);
    const Point *control = NULL;
    if (row->half.event_ns) {
        const char *parameters = row->control_parameters;
        control =
            add_timed_point(observation, parameters ? parameters : "{'work': 7500}", row->half);
    }
    ScalingLimits limits = {.clock_mhz = FIXTURE_CLOCK_MHZ, .tolerance = row->tolerance};
    if (row->clock_is_unmeasured)
        limits.clock_mhz = NAN;
    Flaw flaw = {0};

    bool passed =
        check_scaling(observation->action.probe, observation->points, control, limits, &flaw);

    assert_flaw(flaw.kind, row->flaw);
    assert_int_equal(passed, row->flaw == FLAW_NONE);
    fixtures_free(&fixtures);
}

int main(void) {
    int failures = RUN_TABLE(CHECKSUMS, check_checksum);
    failures += RUN_TABLE(TIMINGS, check_timing);
    failures += RUN_TABLE(SCALINGS, check_scaling_row);
    return failures != 0;
}
