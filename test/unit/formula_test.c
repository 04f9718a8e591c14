/* Tests the evaluator of the formulas in templates. The two names in scope start with "or" and
 * "and", which must not be taken for those operators. */
#include "agent/common/formula.h"
#include "test/unit/check.h"

static FormulaStatus evaluate(const char *text, double *value) {
    Values scope = {0};
    values_set(&scope, "order", 6);
    values_set(&scope, "android", 4);
    FormulaStatus status = formula_evaluate((Formula){true, text, 0}, &scope, value, &(Error){0});
    values_free(&scope);
    return status;
}

TEST(arithmetic_follows_the_usual_precedence) {
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1 + 2 * 3", 7},
        {"(1 + 2) * 3", 9},
        {"20 - 5 - 3", 12},
        {"64 / 8 / 2", 4},
        {"7 * 5 % 4", 3},
        {"-2 * -order", 12},
        {"2 * MiB / KiB", 2048},
        {"min(order, android)", 4},
        {"ceil(7 / 2) + floor(7 / 2)", 7},
        {"1 < 2 and 2 <= 2", 1},
        {"0 and 0 or order", 1},
        {"order != 6 or android >= 5", 0},
        {"1 << 2 + 1", 8},
        {"1ull << 40 >> 38", 4},
        {"7 >> 1 < 4", 1},
        {"2u*3L or 0", 1},
        {"7 // 2 + -7 // 2", -1},
        {"2 * 2 ** 3 ** 2", 1024},
        {"!0 && (0 || order)", 1},
        {"3 > 2 > 1", 0},
        {"1e3 + 0.5", 1000.5},
        {"65536 * 16384 * 8191", 8795019280384.0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double value;
        assert_int_equal(evaluate(cases[i].text, &value), FORMULA_OK);
        assert_near(value, cases[i].value, 0);
    }
}

TEST(mistakes_are_invalid) {
    static const char *const cases[] = {
        "",      "1 +",   "(1",    "1)",       "1 2",     "min(1)",   "sqrt(4)", "1 / 0",
        "1 % 0", "1e999", "1 = 1", "nobody +", "1 << 64", "1.5 << 1", "1 <<< 2", "2ux"};
    double value;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(evaluate(cases[i], &value), FORMULA_INVALID);
}

TEST(deep_nesting_is_refused) {
    static char text[100000];
    memset(text, '(', sizeof text - 1);
    double value;
    assert_int_equal(evaluate(text, &value), FORMULA_INVALID);
}

TEST(an_unknown_name_is_never_hidden) {
    double value;
    assert_int_equal(evaluate("max(1, nobody)", &value), FORMULA_UNKNOWN_NAME);
    assert_int_equal(evaluate("1 or nobody", &value), FORMULA_UNKNOWN_NAME);
}

TEST(a_condition_follows_pythons_rules) {
    static const struct {
        const char *text;
        bool holds;
    } cases[] = {
        {"3 > 2 > 1", true},
        {"32 <= notch * 8 <= 40", false},
        {"1 < 2 and 2 < notch < 7 < 8", true},
        {"not notch == 5", true},
        {"not notch == 6 or 1", true},
        {"not (notch and 1)", false},
        {"zero == 0 or 8 % zero == 0", true},
        {"zero != 0 and 8 / zero > 1", false},
        {"8 / zero > 1", false},
        {"not 8 / zero > 1", false},
        {"notch in [2, 3 + 3]", true},
        {"notch + 1 not in (6, 7) or zero", false},
        {"type == 'float4' && type != \"float\"", true},
        {"type in ['half', 'float']", false},
    };
    Values scope = {0};
    values_set(&scope, "notch", 6);
    values_set(&scope, "zero", 0);
    values_set(&scope, "type", formula_word("float4"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(condition_read(cases[i].text, NULL, &(Error){0}));
        assert_int_equal(condition_holds(cases[i].text, &scope), cases[i].holds);
    }
    values_free(&scope);
    static const char *const mistakes[] = {"x in", "x in 3", "x in [1", "x == 'open", "not"};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        assert_false(condition_read(mistakes[i], NULL, &(Error){0}));
}

RUN_TESTS(CASE(a_condition_follows_pythons_rules), CASE(arithmetic_follows_the_usual_precedence),
          CASE(mistakes_are_invalid), CASE(deep_nesting_is_refused),
          CASE(an_unknown_name_is_never_hidden))
