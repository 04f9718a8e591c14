/* Tests the verifier. Each row gives the readings of a few methods of one quantity, and the status,
 * reason and value that they must come to. Unless a row says otherwise, the quantity is a latency
 * with a tolerance of 2%. */
#include "test/unit/fixtures.h"
#include "test/unit/table.h"

enum { MAX_ROW_METHODS = 5 };

typedef enum {
    PLANNED,          /* a template, run as the quantity's method says */
    MODEL_PARAMETERS, /* a template, run with parameters that a model chose */
    MODEL_PROBE,      /* a probe that a model wrote */
} Author;

/* One observation. Entries with the same probe name share one probe. */
typedef struct {
    const char *probe;
    double readings[FIXTURE_MAX_REPEATS];
    Author author;
    const char *manifest, *source, *parameters; /* replace the row's or the fixture's defaults */
    Outcome outcome;
    bool disturbed;
} MethodSpec;

typedef struct {
    const char *name;
    const char *quantity, *manifest; /* changes to the fixture's quantity, and to every probe */
    MethodSpec methods[MAX_ROW_METHODS];

    const char *known; /* the other measured quantities, apart from the clock */
    double reported_dram_gbps, sustain_s;
    int architecture;
    bool no_templates, disturbed_need, clock_drifts;

    Status status;
    VerdictReason reason;
    double value;
    const char *lead; /* the probe that the value must rest on, if the row cares */
    bool is_lower_bound, fails_cross_check;
} Row;

#define STABLE(reading) .readings = THREE_TIMES(reading)
/* The interquartile range of these is 10% of their median. */
#define NOISY(reading) .readings = {0.9 * (reading), (reading), 1.1 * (reading)}
#define EXPECT(status_, reason_, value_)                                                           \
    .status = STATUS_##status_, .reason = REASON_##reason_, .value = (value_)

#define RATE_PROBE                                                                                 \
    "{'parameters': {'work': {'default': 1e9}}, 'reducer': {'of': 'operations', 'per': 'time'}}"
#define PEAK_WITH(keys)                                                                            \
    .quantity = "{'unit': 'GB/s', 'pick': 'highest'" keys "}", .manifest = RATE_PROBE
#define PEAK PEAK_WITH("")
#define SM_COUNT                                                                                   \
    .quantity = "{'unit': 'count', 'tolerance_pct': 0}",                                           \
    .manifest = "{'records': 512, 'reducer': {'kind': 'distinct'}}"
#define LIMIT                                                                                      \
    .quantity = "{'unit': 'bytes', 'tolerance_pct': 0, 'reducer': 'limit'}",                       \
    .manifest = "{'reducer': {'kind': 'limit'}}"
/* Each repeat of a clock probe lasts 10 ms, and reads GHz. */
#define CLOCK                                                                                      \
    .quantity = "{'unit': 'MHz', 'pick': 'settled', 'hold_s': 0.05}",                              \
    .manifest = "{'reducer': {'of': 'cycles', 'per': 'time'}}"
#define HELD(ghz) .readings = {ghz, ghz, ghz, ghz, ghz, ghz, ghz, ghz}
/* The drift is measured within the later half of the repeats. */
#define DRIFTING(from, to) .readings = {from, from, from, from, from, from, to, to}
#define HOST_TIMER                                                                                 \
    "{'reducer': {'of': 'cycles', 'per': 'time'},"                                                 \
    " 'steps': [{'launch': 'kernel', 'grid': 1, 'block': 1, 'timer': 'host'}]}"
#define TWIN "void chase(int *p) { for (int i = 0; i < 64; i++) p = p + 1; }"
#define RENAMED_TWIN "void walk(int *q) { for (int n = 0; n < 128; n++) q = q + 2; } // renamed"
#define SLOWER_THAN_L2 "{'cross_checks': [{'holds': 'value > l2', 'why': 'it is slower than L2'}]}"
#define UNDER_DRAM_PEAK                                                                            \
    PEAK_WITH(", 'cross_checks': [{'holds': 'value <= claimed_pin_gbps', 'why': 'a bound'}]")
#define OUTDONE_FROM_90                                                                            \
    PEAK_WITH(", 'methods': [{'probe': 'a', 'hypothesis': '', 'outdone_from': 90},"                \
              " {'probe': 'b', 'hypothesis': ''}]")

/* clang-format off */
static const Row AGREEMENT[] = {
    {"nothing is cited", EXPECT(FAILED, NOT_OBSERVED, NAN)},
    {"every method faults",
     .methods = {{"a", .outcome = OUTCOME_FAULT}, {"b", .outcome = OUTCOME_TIMEOUT}},
     EXPECT(FAILED, NO_ESTIMATE, NAN), .lead = "a"},
    {"the only method fails a physical check",
     .quantity = "{'checks': [{'holds': 'value >= 8', 'why': 'a bound'}]}",
     .methods = {{"a", STABLE(7)}},
     EXPECT(FAILED, NO_ESTIMATE, NAN)},
    {"of noisy methods, the one that scatters least gives the value",
     .methods = {{"a", NOISY(100)}, {"b", .readings = {190, 200, 210}}},
     EXPECT(DISPUTED, NOISY, 200), .lead = "b"},
    {"two repeats are too few to be stable",
     .methods = {{"a", .readings = {100, 100}}},
     EXPECT(DISPUTED, NOISY, 100)},
    {"one stable method",
     .methods = {{"a", STABLE(100)}},
     EXPECT(MEASURED, ONE_METHOD, 100)},
    {"a noisy method does not confirm a stable one",
     .methods = {{"a", NOISY(100)}, {"b", STABLE(100)}},
     EXPECT(MEASURED, ONE_METHOD, 100), .lead = "b"},
    {"a noisy method does not contradict a stable one",
     .methods = {{"a", STABLE(100)}, {"b", NOISY(200)}},
     EXPECT(MEASURED, ONE_METHOD, 100)},
    {"two methods at exactly the tolerance agree, and give their mean",
     .methods = {{"a", STABLE(100)}, {"b", STABLE(98)}},
     EXPECT(VERIFIED, AGREED, 99)},
    {"two methods just past the tolerance conflict",
     .methods = {{"a", STABLE(100)}, {"b", STABLE(97.9)}},
     EXPECT(DISPUTED, CONFLICT, 100), .lead = "a"},
    {"a value that is not exact has five significant digits",
     .methods = {{"a", STABLE(123.4567)}},
     EXPECT(MEASURED, ONE_METHOD, 123.46)},
};

static const Row OUTVOTING[] = {
    {"two methods outvote a third",
     .methods = {{"a", STABLE(150)}, {"b", STABLE(100)}, {"c", STABLE(101)}},
     EXPECT(VERIFIED, AGREED, 100.5), .lead = "b"},
    {"two against two is a conflict",
     .methods = {{"a", STABLE(100)}, {"b", STABLE(100)}, {"c", STABLE(150)}, {"d", STABLE(150)}},
     EXPECT(DISPUTED, CONFLICT, 100)},
    {"three methods outvote two",
     .methods = {{"a", STABLE(150)}, {"b", STABLE(150)},
                 {"c", STABLE(100)}, {"d", STABLE(100)}, {"e", STABLE(100)}},
     EXPECT(VERIFIED, AGREED, 100)},
    {"three different values are a conflict",
     .methods = {{"a", STABLE(100)}, {"b", STABLE(150)}, {"c", STABLE(200)}},
     EXPECT(DISPUTED, CONFLICT, 100)},
};

static const Row PEAKS[] = {
    {"a peak is the higher of two that agree", PEAK,
     .methods = {{"a", STABLE(990)}, {"b", STABLE(1000)}},
     EXPECT(VERIFIED, AGREED, 1000), .lead = "b"},
    {"slower methods do not dispute a confirmed peak, however many they are", PEAK,
     .methods = {{"a", STABLE(500)}, {"b", STABLE(500)}, {"c", STABLE(500)},
                 {"d", STABLE(1000)}, {"e", STABLE(1000)}},
     EXPECT(VERIFIED, AGREED, 1000)},
    {"two methods do not outvote a faster third", PEAK,
     .methods = {{"a", STABLE(500)}, {"b", STABLE(500)}, {"c", STABLE(1000)}},
     EXPECT(DISPUTED, CONFLICT, 1000), .lead = "c"},
    {"a slower method disputes an unconfirmed peak", PEAK,
     .methods = {{"a", STABLE(1000)}, {"b", STABLE(500)}},
     EXPECT(DISPUTED, CONFLICT, 1000)},
    {"slower_is_no_doubt leaves an unconfirmed peak measured",
     PEAK_WITH(", 'slower_is_no_doubt': true"),
     .methods = {{"a", STABLE(1000)}, {"b", STABLE(500)}},
     EXPECT(MEASURED, ONE_METHOD, 1000)},
    {"a noisy method far above a peak disputes it", PEAK,
     .methods = {{"a", STABLE(1000)}, {"b", STABLE(1000)}, {"c", NOISY(2000)}},
     EXPECT(DISPUTED, CONFLICT, 1000)},
    {"a noisy method above a peak, but within the tolerance, does not dispute it", PEAK,
     .methods = {{"a", STABLE(1000)}, {"b", STABLE(1000)}, {"c", NOISY(1015)}},
     EXPECT(VERIFIED, AGREED, 1000)},
    {"a noisy method below a peak does not dispute it", PEAK,
     .methods = {{"a", STABLE(1000)}, {"b", NOISY(500)}},
     EXPECT(MEASURED, ONE_METHOD, 1000)},
    {"a peak is a lower bound from the architecture that has a faster instruction", OUTDONE_FROM_90,
     .methods = {{"a", STABLE(1000)}}, .architecture = 90,
     EXPECT(MEASURED, ONE_METHOD, 1000), .is_lower_bound = true},
    {"a peak is no lower bound on an earlier architecture", OUTDONE_FROM_90,
     .methods = {{"a", STABLE(1000)}}, .architecture = 89,
     EXPECT(MEASURED, ONE_METHOD, 1000)},
    {"a peak is no lower bound if the leading method is not outdone", OUTDONE_FROM_90,
     .methods = {{"a", STABLE(990)}, {"b", STABLE(1000)}}, .architecture = 90,
     EXPECT(VERIFIED, AGREED, 1000)},
};

static const Row MODELS[] = {
    {"a template confirms a model's probe",
     .methods = {{"m", STABLE(101), .author = MODEL_PROBE}, {"a", STABLE(100)}},
     EXPECT(VERIFIED, AGREED, 100.5)},
    {"two probes of a model need a template to confirm them",
     .methods = {{"m", STABLE(100), .author = MODEL_PROBE},
                 {"n", STABLE(100), .author = MODEL_PROBE}},
     EXPECT(MEASURED, UNCONFIRMED, 100)},
    {"with --no-templates, two probes of a model verify a value", .no_templates = true,
     .methods = {{"m", STABLE(100), .author = MODEL_PROBE},
                 {"n", STABLE(100), .author = MODEL_PROBE}},
     EXPECT(VERIFIED, AGREED, 100)},
    {"templates that ran with a model's parameters need confirming too",
     .methods = {{"a", STABLE(100), .author = MODEL_PARAMETERS},
                 {"b", STABLE(100), .author = MODEL_PARAMETERS}},
     EXPECT(MEASURED, UNCONFIRMED, 100)},
    {"two probes of a model do not outvote a template",
     .methods = {{"m", STABLE(50), .author = MODEL_PROBE}, {"n", STABLE(50), .author = MODEL_PROBE},
                 {"a", STABLE(100)}},
     EXPECT(DISPUTED, CONFLICT, 100), .lead = "a"},
    {"two templates do not outvote a model's probe",
     .methods = {{"a", STABLE(100)}, {"b", STABLE(100)}, {"m", STABLE(50), .author = MODEL_PROBE}},
     EXPECT(DISPUTED, CONFLICT, 100)},
    {"two templates outvote one that ran with a model's parameters",
     .methods = {{"a", STABLE(100)}, {"b", STABLE(100)},
                 {"a", STABLE(50), .author = MODEL_PARAMETERS}},
     EXPECT(VERIFIED, AGREED, 100)},
    {"a model's faster probe does not replace a template's peak", PEAK,
     .methods = {{"m", STABLE(2000), .author = MODEL_PROBE}, {"a", STABLE(1000)}},
     EXPECT(DISPUTED, CONFLICT, 1000), .lead = "a"},
    {"a noisy template far above the peak of a model's probes disputes it", PEAK,
     .methods = {{"m", STABLE(1000), .author = MODEL_PROBE},
                 {"n", STABLE(1000), .author = MODEL_PROBE}, {"a", NOISY(2000)}},
     EXPECT(DISPUTED, CONFLICT, 1000), .lead = "m"},
};

static const Row TWINS[] = {
    {"kernels that differ only in names and numbers are one method",
     .methods = {{"a", STABLE(100), .source = TWIN}, {"b", STABLE(101), .source = RENAMED_TWIN}},
     EXPECT(MEASURED, SAME_METHOD, 100.5)},
    {"one probe with two sets of parameters is one method",
     .methods = {{"a", STABLE(100)}, {"a", STABLE(100), .author = MODEL_PARAMETERS}},
     EXPECT(MEASURED, SAME_METHOD, 100)},
    {"repeating an experiment gives no second estimate",
     .methods = {{"a", STABLE(100)}, {"a", STABLE(100)}},
     EXPECT(MEASURED, ONE_METHOD, 100)},
    {"twins do not outvote a third method",
     .methods = {{"a", STABLE(100), .source = TWIN}, {"b", STABLE(100), .source = RENAMED_TWIN},
                 {"c", STABLE(150)}},
     EXPECT(DISPUTED, CONFLICT, 100)},
    {"another timer makes a second method for the clock", CLOCK,
     .methods = {{"a", HELD(1.5), .source = TWIN},
                 {"b", HELD(1.5), .source = TWIN, .manifest = HOST_TIMER}},
     EXPECT(VERIFIED, AGREED, 1500)},
    {"another timer makes no second method for a latency",
     .methods = {{"a", STABLE(100), .source = TWIN},
                 {"b", STABLE(100), .source = TWIN,
                  .manifest = "{'steps': [{'launch': 'k', 'grid': 1, 'block': 1, 'timer': 'host'}]}"}},
     EXPECT(MEASURED, SAME_METHOD, 100)},
};

static const Row EXACT_QUANTITIES[] = {
    {"equal counts agree", SM_COUNT,
     .methods = {{"a", STABLE(132)}, {"b", STABLE(132)}},
     EXPECT(VERIFIED, AGREED, 132)},
    {"counts that differ by one conflict", SM_COUNT,
     .methods = {{"a", STABLE(132)}, {"b", STABLE(131)}},
     EXPECT(DISPUTED, CONFLICT, 132)},
    {"a limit bracketed to the byte is verified by one method, and is not rounded", LIMIT,
     .methods = {{"a", .readings = {1}, .parameters = "{'bytes': 232448}"},
                 {"a", .outcome = OUTCOME_REFUSED, .parameters = "{'bytes': 232449}"}},
     EXPECT(VERIFIED, BRACKETED, 232448)},
    {"a limit with one size untried is not settled", LIMIT,
     .methods = {{"a", .readings = {1}, .parameters = "{'bytes': 232448}"},
                 {"a", .outcome = OUTCOME_REFUSED, .parameters = "{'bytes': 232450}"}},
     EXPECT(DISPUTED, NOISY, 232448)},
    {"a limit with no refused launch is not settled", LIMIT,
     .methods = {{"a", .readings = {1}, .parameters = "{'bytes': 232448}"}},
     EXPECT(DISPUTED, NOISY, 232448)},
};

static const Row CROSS_CHECKS[] = {
    {"a cross-check on a measurement that holds", .quantity = SLOWER_THAN_L2,
     .methods = {{"a", STABLE(100)}, {"b", STABLE(100)}}, .known = "{'l2': 99}",
     EXPECT(VERIFIED, AGREED, 100)},
    {"a cross-check on a measurement that fails disputes the value", .quantity = SLOWER_THAN_L2,
     .methods = {{"a", STABLE(100)}, {"b", STABLE(100)}}, .known = "{'l2': 100}",
     EXPECT(DISPUTED, CROSS_CHECK_FAILED, 100), .fails_cross_check = true},
    {"a cross-check on an unmeasured quantity is skipped", .quantity = SLOWER_THAN_L2,
     .methods = {{"a", STABLE(100)}, {"b", STABLE(100)}},
     EXPECT(VERIFIED, AGREED, 100)},
    {"a cross-check on a reported value that holds", UNDER_DRAM_PEAK,
     .methods = {{"a", STABLE(1000)}, {"b", STABLE(1000)}}, .reported_dram_gbps = 1000,
     EXPECT(VERIFIED, AGREED, 1000)},
    {"a cross-check on a reported value that fails leaves the status alone", UNDER_DRAM_PEAK,
     .methods = {{"a", STABLE(1000)}, {"b", STABLE(1000)}}, .reported_dram_gbps = 999,
     EXPECT(VERIFIED, AGREED, 1000), .fails_cross_check = true},
    {"a cross-check on a value that nothing reports is skipped", UNDER_DRAM_PEAK,
     .methods = {{"a", STABLE(1000)}, {"b", STABLE(1000)}},
     EXPECT(VERIFIED, AGREED, 1000)},
};

static const Row CONDITIONS[] = {
    {"a disturbed second method disputes a measured value",
     .methods = {{"a", STABLE(100)}, {"b", STABLE(100), .disturbed = true}},
     EXPECT(DISPUTED, DISTURBED, 100)},
    {"a disturbed third method leaves a verified value alone",
     .methods = {{"a", STABLE(100)}, {"b", STABLE(100)}, {"c", STABLE(300), .disturbed = true}},
     EXPECT(VERIFIED, AGREED, 100)},
    {"disturbed methods that agree give only a best guess",
     .methods = {{"a", STABLE(300), .disturbed = true}, {"b", STABLE(300), .disturbed = true}},
     EXPECT(DISPUTED, NOISY, 300)},
    {"a disturbed input disputes even a verified value", .disturbed_need = true,
     .methods = {{"a", STABLE(100)}, {"b", STABLE(100)}},
     EXPECT(DISPUTED, INPUT_DISTURBED, 100)},
    {"a conflict keeps its reason when an input is disturbed too", .disturbed_need = true,
     .methods = {{"a", STABLE(100)}, {"b", STABLE(200)}},
     EXPECT(DISPUTED, CONFLICT, 100)},
    {"a drifting clock disputes even a verified rate", PEAK, .clock_drifts = true,
     .methods = {{"a", STABLE(1000)}, {"b", STABLE(1000)}},
     EXPECT(DISPUTED, CLOCK_DRIFTING, 1000)},
    {"a method that drifts by more than the tolerance disputes a measured value", CLOCK,
     .methods = {{"a", HELD(1.5)}, {"b", DRIFTING(1.5, 1.47)}},
     EXPECT(DISPUTED, DRIFTING, 1500)},
    {"a method that drifts by less than the tolerance does not", CLOCK,
     .methods = {{"a", HELD(1.5)}, {"b", DRIFTING(1.5, 1.471)}},
     EXPECT(MEASURED, ONE_METHOD, 1500)},
    {"with --sustain, a tenth of the tolerance is too much drift", CLOCK, .sustain_s = 0.06,
     .methods = {{"a", HELD(1.5)}, {"b", DRIFTING(1.5, 1.4969)}},
     EXPECT(DISPUTED, DRIFTING, 1500)},
    {"with --sustain, less than a tenth of the tolerance is stable", CLOCK, .sustain_s = 0.06,
     .methods = {{"a", HELD(1.5)}, {"b", DRIFTING(1.5, 1.4972)}},
     EXPECT(VERIFIED, AGREED, 1499.3)},
    {"a load that was shorter than --sustain asks for is not stable", CLOCK, .sustain_s = 0.09,
     .methods = {{"a", HELD(1.5)}, {"b", HELD(1.5)}},
     EXPECT(DISPUTED, NOISY, 1500)},
    {"methods that agree without sustaining a load only measure a settled quantity",
     .quantity = "{'pick': 'settled', 'hold_s': 0.05}", .manifest = "{'reducer': {'kind': 'slope'}}",
     .methods = {{"a", STABLE(100)}, {"a", STABLE(100), .parameters = "{'work': 20000}"},
                 {"b", STABLE(100)}, {"b", STABLE(100), .parameters = "{'work': 20000}"}},
     EXPECT(MEASURED, NOT_HELD, 100)},
};
/* clang-format on */

static const Probe *probe_for(Fixtures *fixtures, const Row *row, const MethodSpec *method) {
    for (size_t i = 0; i < fixtures->probe_count; i++)
        if (strings_equal(fixtures->probes[i]->name, method->probe))
            return fixtures->probes[i];
    const char *manifest = method->manifest ? method->manifest : row->manifest;
    Probe *probe = method->source ? fixture_probe_with_source(fixtures, method->probe, manifest,
                                                              method->source)
                                  : fixture_probe(fixtures, method->probe, manifest);
    probe->by_model = method->author == MODEL_PROBE;
    return probe;
}

static void observe(Fixtures *fixtures, const Quantity *quantity, const Probe *probe,
                    const MethodSpec *method) {
    Observation *observation = fixture_observation(fixtures, quantity, probe);
    if (method->author != PLANNED)
        observation->action.attempt = -1;
    PointSpec spec = {.parameters = method->parameters, .outcome = method->outcome};
    memcpy(spec.readings, method->readings, sizeof spec.readings);
    Point *point = fixture_point(observation, spec);
    if (method->disturbed)
        point->disturbed = "the test disturbed it";
    if (method->author == MODEL_PROBE) {
        char *half = format_string("{'work': %.0f}", point_fact(point, "work") / 2);
        spec.parameters = half;
        spec.control = true;
        fixture_point(observation, spec);
        free(half);
    }
}

static VerifyContext context_for(const Row *row, const Quantity *quantity, const Values *known) {
    VerifyContext context = fixture_context(quantity, known);
    context.sustain_s = row->sustain_s;
    context.wants_template = !row->no_templates;
    context.disturbed_need = row->disturbed_need;
    context.clock_drifts = row->clock_drifts;
    if (row->architecture)
        context.architecture = row->architecture;
    if (row->reported_dram_gbps > 0)
        context.claimed_dram_peak_gbps = row->reported_dram_gbps;
    return context;
}

static void check_verdict(void **state) {
    const Row *row = *state;
    Fixtures fixtures = {0};
    const Quantity *quantity = fixture_quantity(&fixtures, row->quantity);
    for (size_t i = 0; i < MAX_ROW_METHODS && row->methods[i].probe; i++)
        observe(&fixtures, quantity, probe_for(&fixtures, row, &row->methods[i]), &row->methods[i]);
    Values known = fixture_values(row->known);
    values_set(&known, CLOCK_QUANTITY, FIXTURE_CLOCK_MHZ);
    Observations cited = fixture_all_observations(&fixtures);

    Verdict verdict = verify(context_for(row, quantity, &known), &cited);

    assert_string_equal(reason_id(verdict.reason), reason_id(row->reason));
    assert_string_equal(STATUS_NAMES[verdict.status], STATUS_NAMES[row->status]);
    assert_number(verdict.value, row->value);
    assert_int_equal(verdict.is_lower_bound, row->is_lower_bound);
    assert_int_equal(verdict_failed_check(&verdict) != NULL, row->fails_cross_check);
    if (row->lead)
        assert_string_equal(verdict.lead->probe->name, row->lead);
    verdict_free(&verdict);
    observations_free(&cited);
    values_free(&known);
    fixtures_free(&fixtures);
}

int main(void) {
    int failures = RUN_TABLE(AGREEMENT, check_verdict);
    failures += RUN_TABLE(OUTVOTING, check_verdict);
    failures += RUN_TABLE(PEAKS, check_verdict);
    failures += RUN_TABLE(MODELS, check_verdict);
    failures += RUN_TABLE(TWINS, check_verdict);
    failures += RUN_TABLE(EXACT_QUANTITIES, check_verdict);
    failures += RUN_TABLE(CROSS_CHECKS, check_verdict);
    failures += RUN_TABLE(CONDITIONS, check_verdict);
    return failures != 0;
}
