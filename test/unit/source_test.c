/* Tests the two checks on a probe's source: that it can include no file but sonde's own headers,
 * and that a renamed copy of a kernel does not count as a second method. */
#include "agent/catalogue/cuda_source.h"
#include "test/unit/check.h"

/* How many headers the source takes, or -1 if it is refused. */
static int headers_taken(const char *source) {
    json_t *headers = json_pack("{ss ss ss}", "a.cuh", "#pragma once\n#include \"b.cuh\"", "b.cuh",
                                "#include \"a.cuh\"", "unused.cuh", "");
    json_t *used = json_object();
    int count = source_gather_headers(source, headers, used, &(Error){0})
                    ? (int)json_object_size(used)
                    : -1;
    json_decref(headers);
    json_decref(used);
    return count;
}

TEST(own_headers_and_ordinary_directives_pass) {
    assert_int_equal(headers_taken("  #  include \"a.cuh\" // both\n"), 2);
    assert_int_equal(
        headers_taken(
            "#define QUOTE(a) #a\n#if 1\n#pragma unroll 4\n#endif\n// step #2 may include more"),
        0);
}

TEST(no_spelling_of_a_file_include_passes) {
    static const char *const cases[] = {
        "#include \"/x/secret\"",
        "#include </x/secret>",
        "#include <a.cuh>",
        "#include \"../a.cuh\"",
        "#include \"a.cuh",
        "#define P \"/x/secret\"\n#include P",
        "%:include \"/x/secret\"",
        "?\?=include \"/x/secret\"",
        "#inc\\\nlude \"/x/secret\"",
        "#inc\\ \r\nlude \"/x/secret\"",
        "%\\\n:include \"/x/secret\"",
        "#inc?\?/\nlude \"/x/secret\"",
        "# /* a\n b */ include \"/x/secret\"",
        "/**/#\f\vinclude/**/\"/x/secret\"",
        "int a;\r#include \"/x/secret\"",
        "char c = '\"';\n#include \"/x/secret\"\n//\"",
        "R\"(/*)\";\n#include \"/x/secret\"\n// */",
        "#include_next \"a.cuh\"",
        "#/* *\\ \n/ x */ include \"/x/secret\"",
        "#/* *\\\r/ x */ include \"/x/secret\"",
        "x\\\r\n# 1 \"/x/secret\"",
        "#\\u0069nclude \"/x/secret\"",
        "#define C(a, b) a##b\n#if C(__has_, include)(\"/x/secret\")",
        "#import \"/x/secret\"",
        "#embed \"/x/secret\"",
        "#line 1 \"/x/secret\"",
        "# 1 \"/x/secret\"",
        "#if __has_include(\"/x/secret\")",
        "#pragma GCC dependency \"/x/secret\"",
        "_Pragma(\"GCC dependency \\\"/x/secret\\\"\")",
        "\xEF\xBB\xBF# 1 \"/x/secret\"",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (headers_taken(cases[i]) != -1)
            fail_msg("let through: %s", cases[i]);
}

TEST(renaming_makes_no_new_method) {
    const char *kernel = "void f(u64 *p) { for (int i = 0; i < 64; i++) p = __ldg(p); }";
    assert_true(sources_alike(kernel, "// other\nvoid g(u64 *at) {\n for (int n = 0; n < 0x80; "
                                      "n++) /* hop */ at = __ldg(at);\n}"));
    assert_false(
        sources_alike(kernel, "void f(u64 *p) { for (int i = 0; i < 64; i++) p = __ldcg(p); }"));
    assert_false(sources_alike("asm(\"ld.global.ca\");", "asm(\"ld.global.nc\");"));
}

RUN_TESTS(CASE(own_headers_and_ordinary_directives_pass),
          CASE(no_spelling_of_a_file_include_passes), CASE(renaming_makes_no_new_method))
