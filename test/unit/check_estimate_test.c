/* Tests how one method's points become an estimate: which points are left out, when the result is
 * stable, and when it is refused. Each row gives the points of one observation, and the state, flaw
 * and value that must come of them. Rows come in pairs, one on each side of a threshold. */
#include "test/unit/fixtures.h"
#include "test/unit/table.h"

enum { MAX_ROW_POINTS = 3 };

typedef struct {
    const char *name;
    const char *quantity, *manifest; /* changes to the fixture's quantity and probe */
    const char *known;               /* the measured quantities */
    PointSpec points[MAX_ROW_POINTS];
    bool last_checksum_is_wrong, last_is_disturbed;
    bool is_rejected; /* the experiment could not be run at all */

    bool disturbed;
    EstimateState state;
    FlawKind flaw;
    double value;
} Row;

#define STABLE(reading) .readings = THREE_TIMES(reading)
#define EXPECT(state_, flaw_, value_)                                                              \
    .state = ESTIMATE_##state_, .flaw = FLAW_##flaw_, .value = (value_)

#define RULE(key, formula) "'" key "': [{'holds': '" formula "', 'why': 'a test says so'}]"
#define COVERS_L2 .quantity = "{" RULE("preconditions", "footprint >= 2 * l2") "}"
#define AT_LEAST_8 .quantity = "{" RULE("checks", "value >= 8") "}"
#define MODELS_PROBE .manifest = "{'author': 'model'}"
#define HALF_THE_WORK .parameters = "{'work': 5000}", .control = true
#define CLOCK_IS_KNOWN .known = "{'" CLOCK_QUANTITY "': 1000}"
#define SM_COUNT_WITH_RECORDS(count)                                                               \
    .quantity = "{'unit': 'count', 'tolerance_pct': 0}",                                           \
    .manifest = "{'records': " #count ", 'reducer': {'kind': 'distinct'}}"
/* The launch's dynamic shared memory is its footprint. */
#define LIMIT_WITH_BLOCK(block)                                                                    \
    .quantity = "{'unit': 'bytes', 'tolerance_pct': 0, 'reducer': 'limit'}",                       \
    .manifest = "{'reducer': {'kind': 'limit'}, 'steps': [{'launch': 'kernel', 'grid': 1,"         \
                " 'block': '" block "', 'shared': 'bytes', 'timer': 'kernel'}]}"
#define BRACKET                                                                                    \
    .points = {{"{'bytes': 4096}", .readings = {1}},                                               \
               {"{'bytes': 4097}", .outcome = OUTCOME_REFUSED}}

/* clang-format off */
static const Row SCREENING[] = {
    {"a correct point", .points = {{STABLE(100)}}, EXPECT(STABLE, NONE, 100)},
    {"the experiment was rejected", .is_rejected = true, EXPECT(NONE, NOT_RUN, NAN)},
    {"the kernel did not compile", .points = {{.outcome = OUTCOME_COMPILE_ERROR}},
     EXPECT(NONE, NOT_RUN, NAN)},
    {"a refused launch is no reading for a ratio", .points = {{.outcome = OUTCOME_REFUSED}},
     EXPECT(NONE, NOT_RUN, NAN)},
    {"a fault does not affect another point", .points = {{.outcome = OUTCOME_FAULT}, {STABLE(100)}},
     EXPECT(STABLE, NONE, 100)},
    {"the only point has a wrong checksum", .points = {{STABLE(100)}}, .last_checksum_is_wrong = true,
     EXPECT(REFUSED, WRONG_CHECKSUM, NAN)},
    {"a point with a wrong checksum is left out", .points = {{STABLE(100)}, {STABLE(10)}},
     .last_checksum_is_wrong = true,
     EXPECT(STABLE, NONE, 100)},
    {"a wrong checksum is reported rather than an earlier fault",
     .points = {{.outcome = OUTCOME_FAULT}, {STABLE(100)}}, .last_checksum_is_wrong = true,
     EXPECT(REFUSED, WRONG_CHECKSUM, NAN)},
    {"the only point counts cycles at 6 GHz", .quantity = "{'unit': 'MHz'}",
     .manifest = "{'reducer': {'per': 'time'}}", .points = {{STABLE(6)}},
     EXPECT(REFUSED, IMPLAUSIBLE_TIMING, NAN)},
    {"a disturbed point is left out", .points = {{STABLE(100)}, {STABLE(300)}},
     .last_is_disturbed = true,
     EXPECT(STABLE, NONE, 100)},
    {"a disturbed point alone gives a best guess", .points = {{STABLE(300)}},
     .last_is_disturbed = true,
     EXPECT(NOISY, NONE, 300), .disturbed = true},
    {"a model's probe with a control", MODELS_PROBE, CLOCK_IS_KNOWN,
     .points = {{STABLE(100)}, {HALF_THE_WORK, STABLE(101)}},
     EXPECT(STABLE, NONE, 100)},
    {"a model's probe without a control", MODELS_PROBE, CLOCK_IS_KNOWN, .points = {{STABLE(100)}},
     EXPECT(REFUSED, NO_CONTROL, NAN)},
    {"a model's probe whose control faults", MODELS_PROBE, CLOCK_IS_KNOWN,
     .points = {{STABLE(100)}, {HALF_THE_WORK, .outcome = OUTCOME_FAULT}},
     EXPECT(REFUSED, NO_CONTROL, NAN)},
    {"a model's probe with a fixed cost", MODELS_PROBE, CLOCK_IS_KNOWN,
     .points = {{STABLE(100)}, {HALF_THE_WORK, STABLE(103)}},
     EXPECT(REFUSED, FIXED_COST, NAN)},
};

static const Row RULES[] = {
    {"a precondition just holds", COVERS_L2, .known = "{'l2': 512}", .points = {{STABLE(100)}},
     EXPECT(STABLE, NONE, 100)},
    {"a precondition just fails", COVERS_L2, .known = "{'l2': 513}", .points = {{STABLE(100)}},
     EXPECT(REFUSED, PRECONDITION, NAN)},
    {"only the point that breaks a precondition is left out", COVERS_L2, .known = "{'l2': 512}",
     .points = {{"{'bytes': 1023}", STABLE(30)}, {STABLE(100)}},
     EXPECT(STABLE, NONE, 100)},
    {"a precondition names an unmeasured quantity", COVERS_L2, .points = {{STABLE(100)}},
     EXPECT(REFUSED, MISSING_INPUT, NAN)},
    {"a parameter cannot stand in for a quantity in a precondition", COVERS_L2,
     .manifest = "{'parameters': {'l2': {'default': 1}}}", .known = "{'l2': 513}",
     .points = {{STABLE(100)}},
     EXPECT(REFUSED, PRECONDITION, NAN)},
    {"a physical check just holds", AT_LEAST_8, .points = {{STABLE(8)}}, EXPECT(STABLE, NONE, 8)},
    {"a physical check just fails", AT_LEAST_8, .points = {{STABLE(7.99)}},
     EXPECT(REFUSED, PHYSICAL_CHECK, 7.99)},
    {"a noisy estimate is checked too", AT_LEAST_8, .points = {{.readings = {6, 7, 8}}},
     EXPECT(REFUSED, PHYSICAL_CHECK, 7)},
    {"a check uses the clock that the kernel saw",
     .quantity = "{" RULE("checks", "mhz > 1000") "}", .known = "{'" CLOCK_QUANTITY "': 2000}",
     .points = {{STABLE(100)}},
     EXPECT(REFUSED, PHYSICAL_CHECK, 100)},
    {"a check on an unmeasured quantity is skipped", .quantity = "{" RULE("checks", "value > l2") "}",
     .points = {{STABLE(100)}},
     EXPECT(STABLE, NONE, 100)},
    {"a check on an unmeasured quantity that is needed refuses the estimate",
     .quantity = "{'needs': ['l2'], " RULE("checks", "value > l2") "}", .points = {{STABLE(100)}},
     EXPECT(REFUSED, MISSING_INPUT, 100)},
    {"a negative value is impossible", .manifest = "{'reducer': {'kind': 'slope'}}",
     .points = {{STABLE(100)}, {"{'work': 20000}", STABLE(40)}},
     EXPECT(REFUSED, PHYSICAL_CHECK, -20)},
    {"the quantity lists the probe's workload", .quantity = "{'workloads': ['chase', 'test']}",
     .points = {{STABLE(100)}},
     EXPECT(STABLE, NONE, 100)},
    {"the quantity does not list the probe's workload", .quantity = "{'workloads': ['chase']}",
     .points = {{STABLE(100)}},
     EXPECT(REFUSED, WRONG_PROBE_KIND, NAN)},
    {"the reducer gives another dimension", .quantity = "{'unit': 'ns'}", .points = {{STABLE(100)}},
     EXPECT(REFUSED, WRONG_PROBE_KIND, NAN)},
    {"the quantity insists on another reducer", .quantity = "{'reducer': 'slope'}",
     .points = {{STABLE(100)}},
     EXPECT(REFUSED, WRONG_PROBE_KIND, NAN)},
    {"the quantity does not ask for the reducer \"rise\"", .manifest = "{'reducer': {'kind': 'rise'}}",
     .points = {{STABLE(100)}},
     EXPECT(REFUSED, WRONG_PROBE_KIND, NAN)},
};

static const Row REDUCERS[] = {
    {"three repeats may spread by half the tolerance", .points = {{.readings = {99, 100, 101}}},
     EXPECT(STABLE, NONE, 100)},
    {"three repeats spread by more", .points = {{.readings = {99, 100, 101.01}}},
     EXPECT(NOISY, NONE, 100)},
    {"twenty repeats may spread twice as far",
     .points = {{.readings = {99, 99, 99, 99, 99, 99, 99, 99, 99, 99,
                              101, 101, 101, 101, 101, 101, 101, 101, 101, 101}}},
     EXPECT(STABLE, NONE, 100)},
    {"one setting reads just within the tolerance of the rest",
     .points = {{.readings = {100, 100, 100, 100}}, {"{'bytes': 1}", .readings = {98}}},
     EXPECT(STABLE, NONE, 100)},
    {"one setting reads just outside the tolerance of the rest",
     .points = {{.readings = {100, 100, 100, 100}}, {"{'bytes': 1}", .readings = {97.9}}},
     EXPECT(NOISY, NONE, 100)},
    {"a slope over 1.5 times the work cancels a fixed cost",
     .manifest = "{'reducer': {'kind': 'slope'}}",
     .points = {{STABLE(130)}, {"{'work': 15000}", STABLE(120)}},
     EXPECT(STABLE, NONE, 100)},
    {"a slope over less gives nothing", .manifest = "{'reducer': {'kind': 'slope'}}",
     .points = {{STABLE(130)}, {"{'work': 14999}", STABLE(120)}},
     EXPECT(NONE, NONE, NAN)},
    {"a peak comes from a repeated setting, not from a single higher reading",
     .quantity = "{'pick': 'highest'}",
     .points = {{STABLE(90)}, {"{'bytes': 1}", STABLE(100)}, {"{'bytes': 2}", .readings = {120}}},
     EXPECT(STABLE, NONE, 100)},
    {"there are twice as many records as SMs", SM_COUNT_WITH_RECORDS(264), .points = {{STABLE(132)}},
     EXPECT(STABLE, NONE, 132)},
    {"there are fewer than twice as many records as SMs", SM_COUNT_WITH_RECORDS(263),
     .points = {{STABLE(132)}},
     EXPECT(REFUSED, TOO_FEW_RECORDS, 132)},
    {"the launches around a limit differ only in shared memory", LIMIT_WITH_BLOCK("32"), BRACKET,
     EXPECT(STABLE, NONE, 4096)},
    {"the launches around a limit differ in their block size too",
     LIMIT_WITH_BLOCK("bytes - 3072"), BRACKET,
     EXPECT(REFUSED, LAUNCHES_DIFFER, 4096)},
};
/* clang-format on */

static size_t point_count(const Row *row) {
    size_t count = 0;
    while (count < MAX_ROW_POINTS &&
           (row->points[count].readings[0] > 0 || row->points[count].outcome != OUTCOME_OK))
        count++;
    return count;
}

static void add_points(Observation *observation, const Row *row) {
    size_t count = point_count(row);
    for (size_t i = 0; i < count; i++) {
        bool is_last = i + 1 == count;
        Point draft = fixture_draft(observation, row->points[i]);
        if (is_last && row->last_checksum_is_wrong && draft.result.run_count)
            draft.result.runs[0].records[0].proof++;
        Point *point = fixture_add_draft(observation, &draft);
        if (is_last && row->last_is_disturbed)
            point->disturbed = "the test disturbed it";
    }
}

static void check_estimate(void **state) {
    const Row *row = *state;
    Fixtures fixtures = {0};
    const Quantity *quantity = fixture_quantity(&fixtures, row->quantity);
    Observation *observation =
        fixture_observation(&fixtures, quantity, fixture_probe(&fixtures, "probe", row->manifest));
    add_points(observation, row);
    if (row->is_rejected)
        observation->rejection = copy_string("the test rejected it");
    Values known = fixture_values(row->known);
    Observations all = fixture_all_observations(&fixtures);

    Estimate estimate =
        estimate_from(fixture_context(quantity, &known), &observation->action, &all);

    assert_flaw(estimate.flaw, row->flaw);
    assert_string_equal(ESTIMATE_STATE_NAMES[estimate.state], ESTIMATE_STATE_NAMES[row->state]);
    assert_number(estimate.value, row->value);
    assert_int_equal(estimate.disturbed, row->disturbed);
    estimate_free(&estimate);
    observations_free(&all);
    values_free(&known);
    fixtures_free(&fixtures);
}

int main(void) {
    int failures = RUN_TABLE(SCREENING, check_estimate);
    failures += RUN_TABLE(RULES, check_estimate);
    failures += RUN_TABLE(REDUCERS, check_estimate);
    return failures != 0;
}
