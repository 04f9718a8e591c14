/* Tests that the kernels which are compiled ahead are those that the GPU will run. */
#include "agent/planner/forecast.h"

#include <string.h>

#include "test/unit/built_in.h"

static const char WGMMA[] = "#include \"wgmma.cuh\"", TCGEN05[] = "tcgen05 products";

static size_t count_with(const Catalogue *catalogue, int architecture, const char *words) {
    StringList quantities = {0};
    string_list_add(&quantities, "peak_tensor_bf16_tflops");
    CompileUnits units = forecast_compile_units(catalogue, &quantities, 2, architecture);
    size_t count = 0;
    for (size_t i = 0; i < units.count; i++)
        count += strstr(units.items[i]->source, words) != NULL;
    compile_units_free(&units);
    string_list_free(&quantities);
    return count;
}

static void methods_of_other_architectures_take_no_place(void **state) {
    (void)state;
    Catalogue catalogue = built_in();
    assert_int_equal(count_with(&catalogue, 90, WGMMA), 2);
    assert_int_equal(count_with(&catalogue, 90, TCGEN05), 0);
    assert_int_equal(count_with(&catalogue, 100, TCGEN05), 2);
    assert_int_equal(count_with(&catalogue, 80, WGMMA), 0);
    catalogue_free(&catalogue);
}

static void only_what_suits_any_gpu_is_asked_for_before_one_is_open(void **state) {
    (void)state;
    Catalogue catalogue = built_in();
    assert_int_equal(count_with(&catalogue, BEFORE_GPU_IS_OPEN, "void sign_in("), 1);
    assert_int_equal(count_with(&catalogue, 90, "void sign_in("), 1);
    assert_int_equal(count_with(&catalogue, BEFORE_GPU_IS_OPEN, WGMMA), 0);
    catalogue_free(&catalogue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(methods_of_other_architectures_take_no_place),
        cmocka_unit_test(only_what_suits_any_gpu_is_asked_for_before_one_is_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
