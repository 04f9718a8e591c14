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
        {"('a' == \"a\") + ('a' == 'b')", 1},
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

RUN_TESTS(CASE(arithmetic_follows_the_usual_precedence), CASE(mistakes_are_invalid),
          CASE(deep_nesting_is_refused), CASE(an_unknown_name_is_never_hidden))
