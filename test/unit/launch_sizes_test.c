/* Tests how the sizes of a launch are read, in sonde's own forms and in CUDA's. */
#include "agent/kernel/launch_config.h"
#include "runtime/base/memory.h"
#include "test/unit/check.h"

/* Returns the grid as "X Y Z", or NULL if it is refused. The caller frees it. */
static char *grid_of(const char *text) {
    LaunchSettings settings = {.new_kernel = {.grid = text, .block = "1"}};
    STRING_LIST_ADD(&settings.new_kernel.lets, "N=1000", "BLOCKS=(N+255)/256", "HALF=0.5");
    STRING_LIST_ADD(&settings.new_kernel.defines, "TILE=(1<<4)", "THIRD=10/3");
    LaunchConfig config;
    char *grid = NULL;
    if (launch_config_read(&settings, false, NULL, &config, &(Error){0}))
        grid = format_string("%u %u %u", config.steps[0].grid[0], config.steps[0].grid[1],
                             config.steps[0].grid[2]);
    launch_config_free(&config);
    launch_settings_free(&settings);
    return grid;
}

static void assert_grids(const char *const cases[][2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        char *grid = grid_of(cases[i][0]);
        if (!strings_equal(grid ? grid : "refused", cases[i][1]))
            fail_msg("%s gives %s, not %s", cases[i][0], grid ? grid : "a refusal", cases[i][1]);
        free(grid);
    }
}

TEST(sizes_are_read_as_in_cuda) {
    static const char *const cases[][2] = {
        {"(N+255)/256", "4 1 1"},
        {"1<<20", "1048576 1 1"},
        {"(16, 16, 1)", "16 16 1"},
        {"dim3(8, 4)", "8 4 1"},
        {" { 8, 4, 2 } ", "8 4 2"},
        {"BLOCKS", "4 1 1"},
        {"THIRD", "3 1 1"},
        {"((N+TILE-1)/TILE, (N+31)/32)", "63 32 1"},
        {"(N+15)/16, (N+15)/16", "63 63 1"},
        {"256u", "256 1 1"},
    };
    assert_grids(cases, COUNT_OF(cases));
}

TEST(a_formula_that_is_whole_keeps_its_exact_value) {
    static const char *const cases[][2] = {
        {"N/16*2", "125 1 1"}, {"ceil(N/256)", "4 1 1"},  {"N*HALF", "500 1 1"},
        {"(2)*(3)", "6 1 1"},  {"(N/8)", "125 1 1"},      {"32x8", "32 8 1"},
        {"3*THIRD", "10 1 1"}, {"min(4, 5), 2", "4 2 1"},
    };
    assert_grids(cases, COUNT_OF(cases));
}

TEST(a_size_that_is_fractional_in_c_too_is_refused) {
    static const char *const cases[][2] = {
        {"N/256.0", "refused"},      {"1/2", "refused"},     {"5*HALF", "refused"},
        {"(1, 2, 3, 4)", "refused"}, {"(16, 16", "refused"}, {"()", "refused"},
        {"(16, 16}", "refused"},     {"dim3", "refused"},
    };
    assert_grids(cases, COUNT_OF(cases));
}

RUN_TESTS(CASE(sizes_are_read_as_in_cuda), CASE(a_formula_that_is_whole_keeps_its_exact_value),
          CASE(a_size_that_is_fractional_in_c_too_is_refused))
