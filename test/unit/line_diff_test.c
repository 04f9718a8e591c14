/* Tests the unified diff of two texts. */
#include "agent/common/line_diff.h"
#include "test/unit/check.h"

TEST(a_diff_has_each_change_with_three_lines_around_it) {
    static const struct {
        const char *before, *after, *expected;
    } cases[] = {
        {"a\nb\n", "a\nb\n", ""},
        {"a\nb\nc\n", "a\nx\nc\n", "@@ -1,3 +1,3 @@\n a\n-b\n+x\n c\n"},
        {"1\n2\n3\n4\n5\n6\n7\n8\n9\n", "0\n1\n2\n3\n4\n5\n6\n7\n8\n",
         "@@ -1,3 +1,4 @@\n+0\n 1\n 2\n 3\n@@ -6,4 +7,3 @@\n 6\n 7\n 8\n-9\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *diff = line_diff(cases[i].before, cases[i].after);
        assert_string_equal(diff, cases[i].expected);
        free(diff);
    }
}

RUN_TESTS(CASE(a_diff_has_each_change_with_three_lines_around_it))
