/* Runs each row of a table as a cmocka test of its own, so that a failure names the row and the
 * other rows still run. A row is a struct whose first member is `const char *name`. */
#ifndef SONDE_TABLE_H
#define SONDE_TABLE_H

#include "test/unit/check.h"

/* Runs `check` on every row of the array, and gives the number of failures. The function finds its
 * row in *state. */
#define RUN_TABLE(rows, check) run_table(#rows, rows, COUNT_OF(rows), sizeof *(rows), check)

static inline int run_table(const char *title, const void *rows, size_t count, size_t row_size,
                            CMUnitTestFunction check) {
    struct CMUnitTest *tests = allocate(count, sizeof *tests);
    for (size_t i = 0; i < count; i++) {
        const void *row = (const char *)rows + i * row_size;
        tests[i] = (struct CMUnitTest){
            .name = *(const char *const *)row, .test_func = check, .initial_state = (void *)row};
    }
    int failures = _cmocka_run_group_tests(title, tests, count, NULL, NULL);
    free(tests);
    return failures;
}

/* Asserts that a number is as expected, to one part in a million. An expected NaN means that the
 * number must be unknown. */
#define assert_number(value, expected)                                                             \
    do {                                                                                           \
        if (isnan(expected))                                                                       \
            assert_true(isnan(value));                                                             \
        else                                                                                       \
            assert_near(value, expected, 1e-6 * fabs(expected));                                   \
    } while (0)

#endif
