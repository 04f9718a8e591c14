/* What every unit test includes: cmocka, the headers that must come before it, and a few macros for
 * declaring tests and comparing values. */
#ifndef SONDE_CHECK_H
#define SONDE_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "runtime/base/memory.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define RUN_TESTS(...)                                                                             \
    int main(void) {                                                                               \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL);                           \
    }
#define CASE cmocka_unit_test

/* Unlike cmocka's float comparison, this works in doubles and never passes NaN. */
#define assert_near(value, expected, margin)                                                       \
    do {                                                                                           \
        double seen = (value);                                                                     \
        if (!(fabs(seen - (expected)) <= (margin)))                                                \
            fail_msg("%s is %.12g, not %.12g", #value, seen, (double)(expected));                  \
    } while (0)

#define assert_mentions(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" lacks \"%s\"", text, part);                                           \
    } while (0)

#endif
