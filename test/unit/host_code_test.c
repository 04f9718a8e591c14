/* Checks which declarations blank_host_code removes from a CUDA source text, and which it keeps. */
#include <string.h>

#include "agent/kernel/host_code.h"
#include "runtime/base/text.h"
#include "test/unit/check.h"

/* `expected` is what should be left of the source, with all its spaces taken out. */
static void assert_leaves(const char *source, int line, const char *expected) {
    char *text = copy_string(source), *kept = text;
    blank_host_code(text, line, &(LineSpan){0});
    for (const char *at = text; *at; at++)
        if (*at != ' ')
            *kept++ = *at;
    *kept = '\0';
    assert_string_equal(text, expected);
    free(text);
}

TEST(only_the_declaration_on_the_line_goes) {
    assert_leaves("int a;\nvoid f() {\n if (a) { b; }\n}\nint c;", 3, "inta;\n\n\n\nintc;");
    assert_leaves("struct S {\n S() {}\n};\nint t[] = {1, 2};", 2, "\n\n\nintt[]={1,2};");
    assert_leaves("__global__ void k() { a; } int main() { b; }", 1, "__global__voidk(){a;}");
}

TEST(device_code_stays) {
    assert_leaves("template <int N>\n__device__ int f() { a; }", 1,
                  "template<intN>\n__device__intf(){a;}");
    assert_leaves("struct S {\n__device__ int f();\npublic: V v; int g() { a; }\n};", 3,
                  "structS{\n__device__intf();\npublic:Vv;\n};");
}

TEST(scopes_and_directives_stay) {
    assert_leaves("namespace n {\nvoid f() {}\n}", 2, "namespacen{\n\n}");
    assert_leaves("extern \"C\" { void f() {} }", 1, "extern\"C\"{}");
    assert_leaves("void f() {\n#if A\n a;\n#endif\n}", 3, "\n#ifA\n\n#endif\n");
    assert_leaves("#define M { \\\n {\nvoid f() {}\nint a;", 3, "#defineM{\\\n{\n\ninta;");
}

TEST(braces_in_text_do_not_count) {
    assert_leaves("void f() { \"\\\"}\"; '}'; 1'000; R\"x(\"})x\"; /*}*/ //}\n}\nint a;", 1,
                  "/*}*///}\n\ninta;");
    assert_leaves("void f() { // __device__\n}", 1, "//__device__\n");
    assert_leaves("void f() { \"never ends", 1, "");
}

TEST(callers_of_removed_code_go_at_once) {
    static const char original[] = "int a() { host(); }\n"
                                   "int b() { return a(); }\n"
                                   "namespace n { int c(int x) { return b(); } }\n"
                                   "DEVICE int d() { return b(); }\n"
                                   "__device__ int c(float x);\n"
                                   "int e() { return c(1.f); }\n"
                                   "int f(int a) { return a; } // b()\n";
    char *source = copy_string(original);
    assert_true(blank_host_code(source, 1, &(LineSpan){0}));
    LineSpans callers = blank_callers(original, source);
    assert_int_equal(callers.count, 2);
    assert_int_equal(callers.items[0].first, 2);
    assert_int_equal(callers.items[1].first, 3);
    assert_null(strstr(source, "int c(int"));
    assert_non_null(strstr(source, strstr(original, "DEVICE")));
    free(callers.items);
    free(source);
}

RUN_TESTS(CASE(callers_of_removed_code_go_at_once), CASE(only_the_declaration_on_the_line_goes),
          CASE(device_code_stays), CASE(scopes_and_directives_stay),
          CASE(braces_in_text_do_not_count))
