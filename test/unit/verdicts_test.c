/* Tests the verdicts on quantities that have no probes of their own: formulas, the highest of
 * several quantities, and reported values. Each row measures two parts, "a" and "b", in a ledger,
 * and then concludes the quantity "result". */
#include "test/unit/fixtures.h"
#include "test/unit/table.h"

typedef struct {
    const char *name;
    const char *result; /* the keys that define it */
    /* What the methods of each part read. Two equal readings verify a part, two different ones
     * dispute it, one measures it, and none fails it. */
    double a[2], b[2];
    const char *device; /* what the driver and NVML report */
    bool a_is_lower_bound;

    bool is_lower_bound;
    Status status;
    VerdictReason reason;
    double value;
} Row;

#define EXPECT(status_, reason_, value_)                                                           \
    .status = STATUS_##status_, .reason = REASON_##reason_, .value = (value_)
#define RESULT(keys) "{'quantity': 'result', " keys "}"
#define RATIO_WITH(keys) RESULT("'formula': 'a / b', 'needs': ['a', 'b']" keys)
#define RATIO RATIO_WITH("")
#define HIGHEST RESULT("'highest_of': ['a', 'b']")
#define RATED_CLOCK                                                                                \
    RESULT("'reported': {'scale': 0.001, 'vet': 'rating', 'by': ["                                 \
           "{'source': 'driver', 'name': 'clock_rate_khz'},"                                       \
           "{'source': 'nvml', 'name': 'max_clock_khz'}]}")

/* clang-format off */
static const Row DERIVED[] = {
    {"a formula of verified parts is verified", RATIO, .a = {300, 300}, .b = {100, 100},
     EXPECT(VERIFIED, DERIVED, 3)},
    {"a formula has the status of its weakest part", RATIO, .a = {300}, .b = {100, 100},
     EXPECT(MEASURED, DERIVED, 3)},
    {"a formula of a disputed part is disputed", RATIO, .a = {300}, .b = {100, 200},
     EXPECT(DISPUTED, DERIVED, 3)},
    {"a formula of a failed part fails", RATIO, .a = {300, 300},
     EXPECT(FAILED, DERIVED, NAN)},
    {"a formula that divides by zero fails", RESULT("'formula': 'a / (b - 100)', 'needs': ['a', 'b']"),
     .a = {300}, .b = {100},
     EXPECT(FAILED, DERIVED, NAN)},
    {"a formula of nothing measured fails", RESULT("'formula': 3"),
     EXPECT(FAILED, DERIVED, NAN)},
    {"a formula that passes its check",
     RATIO_WITH(", 'checks': [{'holds': 'value <= 3', 'why': 'a bound'}]"), .a = {300}, .b = {100},
     EXPECT(MEASURED, DERIVED, 3)},
    {"a formula that breaks its check fails",
     RATIO_WITH(", 'checks': [{'holds': 'value <= 3', 'why': 'a bound'}]"), .a = {301}, .b = {100},
     EXPECT(FAILED, PHYSICAL_CHECK, NAN)},
    {"a formula that rises with a lower bound is a lower bound", RATIO,
     .a = {300}, .b = {100}, .a_is_lower_bound = true,
     EXPECT(MEASURED, DERIVED, 3), .is_lower_bound = true},
    {"a formula that falls with a lower bound is not one",
     RESULT("'formula': 'b / a', 'needs': ['a', 'b']"),
     .a = {100}, .b = {300}, .a_is_lower_bound = true,
     EXPECT(MEASURED, DERIVED, 3)},
    {"the highest part gives the value and the status", HIGHEST, .a = {100}, .b = {300, 300},
     EXPECT(VERIFIED, DERIVED, 300)},
    {"the highest is only a measured lower bound if a part failed", HIGHEST, .a = {300, 300},
     EXPECT(MEASURED, DERIVED, 300), .is_lower_bound = true},
    {"the highest of failed parts fails", HIGHEST,
     EXPECT(FAILED, DERIVED, NAN)},
};

static const Row REPORTED[] = {
    {"the first source gives a reported value", RATED_CLOCK,
     .device = "{'claims': {'clock_rate_khz': 1500000}, 'nvml': {'max_clock_khz': 1510000}}",
     EXPECT(REPORTED, REPORTED, 1500)},
    {"an implausible source gives way to the next", RATED_CLOCK,
     .device = "{'claims': {'clock_rate_khz': 3000000}, 'nvml': {'max_clock_khz': 1510000}}",
     EXPECT(REPORTED, REPORTED, 1510)},
    {"an implausible source with no other is disputed", RATED_CLOCK,
     .device = "{'claims': {'clock_rate_khz': 9000000}}",
     EXPECT(DISPUTED, REPORTED, 9000)},
    {"a value that no source reports fails", RATED_CLOCK,
     EXPECT(FAILED, REPORTED, NAN)},
};
/* clang-format on */

static void measure_part(Fixtures *fixtures, Ledger *ledger, const Quantity *part,
                         const double readings[2]) {
    for (size_t i = 0; i < 2 && readings[i] > 0; i++) {
        Observation *observation = fixture_observation(fixtures, part, fixtures->probes[i]);
        fixture_point(observation, (PointSpec){.readings = THREE_TIMES(readings[i])});
        fixture_ledger_observe(ledger, observation);
    }
    fixture_ledger_conclude(ledger, part->id);
}

static void check_verdict(void **state) {
    const Row *row = *state;
    Fixtures fixtures = {0};
    fixture_probe(&fixtures, "first", NULL);
    fixture_probe(&fixtures, "second", NULL);
    const char *outdone =
        "{'quantity': 'a', 'methods': [{'probe': 'first', 'hypothesis': '', 'outdone_from': 1}]}";
    const Quantity *a =
        fixture_quantity(&fixtures, row->a_is_lower_bound ? outdone : "{'quantity': 'a'}");
    const Quantity *b = fixture_quantity(&fixtures, "{'quantity': 'b'}");
    fixture_quantity(&fixtures, row->result);
    Ledger ledger = fixture_ledger(&fixtures, NULL, row->device);
    measure_part(&fixtures, &ledger, a, row->a);
    measure_part(&fixtures, &ledger, b, row->b);

    const Verdict *verdict = fixture_ledger_conclude(&ledger, "result");

    assert_string_equal(reason_id(verdict->reason), reason_id(row->reason));
    assert_string_equal(STATUS_NAMES[verdict->status], STATUS_NAMES[row->status]);
    assert_number(verdict->value, row->value);
    assert_int_equal(verdict->is_lower_bound, row->is_lower_bound);
    ledger_free(&ledger);
    fixtures_free(&fixtures);
}

int main(void) {
    int failures = RUN_TABLE(DERIVED, check_verdict);
    failures += RUN_TABLE(REPORTED, check_verdict);
    return failures != 0;
}
