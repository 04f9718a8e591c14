/* The launch is rewritten in terms of macros, so that it is then tuned like any other. The grid is
 * scaled to keep at least the same number of threads in each dimension, and dynamic shared memory
 * grows with the block. A kernel that depends on its block size fails the check with any other. */
#include "agent/tune/launch_tuning.h"

#include <math.h>
#include <string.h>

#include "agent/kernel/candidate.h"
#include "runtime/base/memory.h"

static const char *const BLOCK_MACROS[] = {"SONDE_BLOCK_X", "SONDE_BLOCK_Y"};
/* templates/harness/launch_limits.cuh uses these. */
static const char MIN_BLOCKS[] = "SONDE_MIN_BLOCKS", MAX_REGISTERS[] = "SONDE_MAX_REGISTERS";

static void append(json_t *launch, const char *key, json_t *item) {
    if (!json_is_array(member(launch, key)))
        json_object_set_new(launch, key, json_array());
    json_array_append_new(member(launch, key), item);
}

/* `others` is a JSON list of the values to try beside the untuned one. */
static void add_parameter(json_t *launch, const char *name, unsigned untuned, const char *others) {
    json_t *values = json_loads(others, 0, NULL);
    json_array_append_new(values, json_integer(untuned));
    json_object_set_new(member(launch, "tune"), name, values);
    append(launch, "define", json_sprintf("%s=%u", name, untuned));
}

/* A formula is kept, so that the grid follows the cases, if rounding it down gives the same size.
 */
static json_t *scaled_grid(const LaunchConfig *config, const char *formula, size_t axis) {
    const StepConfig *step = &config->steps[0];
    if (floor(launch_config_number(config, formula, &(Error){0})) == step->grid[axis])
        return json_sprintf("ceil(floor(%s) * %u / %s)", formula, step->block[axis],
                            BLOCK_MACROS[axis]);
    return json_sprintf("ceil(%u * %u / %s)", step->grid[axis], step->block[axis],
                        BLOCK_MACROS[axis]);
}

static void tune_block(const KernelSettings *kernel, const LaunchConfig *config, json_t *launch) {
    static const char *const row_sizes = "[32, 64, 96, 128, 192, 256, 384, 512, 768, 1024]";
    static const char *const tile_sizes[] = {"[4, 8, 16, 32, 64, 128, 256]",
                                             "[1, 2, 4, 8, 16, 32]"};
    const uint32_t *block = config->steps[0].block;
    size_t axes = block[1] > 1 ? 2 : 1;
    StringList formulas = split_dimensions(kernel->grid);
    json_t *grid = json_array(), *sizes = json_array();
    for (size_t axis = 0; axis < 3; axis++) {
        const char *formula = axis < formulas.count ? formulas.items[axis] : "1";
        bool is_tuned = axis < axes;
        if (is_tuned)
            add_parameter(launch, BLOCK_MACROS[axis], block[axis],
                          axes == 1 ? row_sizes : tile_sizes[axis]);
        json_array_append_new(grid,
                              is_tuned ? scaled_grid(config, formula, axis) : make_string(formula));
        json_array_append_new(sizes, is_tuned ? json_string(BLOCK_MACROS[axis])
                                              : json_integer(block[axis]));
    }
    string_list_free(&formulas);
    json_object_set_new(launch, "grid", grid);
    json_object_set_new(launch, "block", sizes);
    unsigned threads = block[0] * block[1] * block[2];
    append(launch, "define",
           json_sprintf("SONDE_THREADS=(%s * %s * %u)", BLOCK_MACROS[0],
                        axes == 2 ? BLOCK_MACROS[1] : "1", block[2]));
    append(launch, "require",
           json_sprintf("32 <= SONDE_THREADS <= 1024 or SONDE_THREADS == %u", threads));
    if (config->steps[0].shared_bytes)
        json_object_set_new(
            launch, "shared",
            json_sprintf("(%s) * max(1, SONDE_THREADS / %u)", kernel->shared, threads));
}

static bool sets_own_limits(const Sources *sources) {
    for (size_t i = 0; i < sources->file_count; i++)
        if (strstr(sources->files[i].text, "__launch_bounds__") ||
            strstr(sources->files[i].text, "__maxnreg__"))
            return true;
    return false;
}

/* A kernel cannot have both limits. No SM holds more than 2048 threads. */
static void tune_limits(bool knows_threads, json_t *launch) {
    add_parameter(launch, MAX_REGISTERS, 0, "[32, 40, 48, 64, 80, 96, 128, 168, 255]");
    append(launch, "options", json_string(LAUNCH_LIMITS_OPTION));
    if (!knows_threads)
        return;
    add_parameter(launch, MIN_BLOCKS, 0, "[1, 2, 3, 4, 6, 8]");
    append(launch, "require", json_sprintf("%s == 0 or %s == 0", MIN_BLOCKS, MAX_REGISTERS));
    append(launch, "require", json_sprintf("%s * SONDE_THREADS <= 2048", MIN_BLOCKS));
}

/* The block is left alone if there are several launches, or if it changes from case to case. */
static bool may_tune_block(const LaunchSettings *settings, const LaunchConfig *config) {
    const KernelSettings *kernel = &settings->new_kernel;
    if (kernel->step_count)
        return false;
    for (size_t i = 0; settings->cases.count && i < config->lets.count; i++)
        if (has_identifier(kernel->block, config->lets.items[i].name))
            return false;
    return true;
}

json_t *launch_tuning_make(const LaunchSettings *settings, const Sources *sources, Error *error) {
    LaunchConfig config;
    json_t *launch = NULL;
    if (launch_config_read(settings, false, NULL, &config, error)) {
        launch = launch_settings_to_json(settings);
        json_object_set_new(launch, "tune", json_object());
        bool tunes_block = may_tune_block(settings, &config);
        if (tunes_block)
            tune_block(&settings->new_kernel, &config, launch);
        if (!sets_own_limits(sources))
            tune_limits(tunes_block, launch);
        if (!json_object_size(member(launch, "tune")))
            error_set(error, "there is nothing to tune; give the values of a macro, as in -D "
                             "BM=64,128,256, or under \"tune\" in the launch file");
    }
    launch_config_free(&config);
    if (!error_is_set(error))
        return launch;
    json_decref(launch);
    return NULL;
}

/* Returns 0 if there is no such parameter. */
static double value_named(const TunedParameters *parameters, const Configuration *configuration,
                          const char *name) {
    for (size_t i = 0; i < parameters->count; i++)
        if (strings_equal(parameters->items[i].name, name))
            return parameters->items[i].values[configuration->choices[i]].number;
    return 0;
}

void launch_tuning_describe(const TunedParameters *parameters, const Configuration *configuration,
                            Text *text) {
    double x = value_named(parameters, configuration, BLOCK_MACROS[0]);
    double y = value_named(parameters, configuration, BLOCK_MACROS[1]);
    double blocks = value_named(parameters, configuration, MIN_BLOCKS);
    double registers = value_named(parameters, configuration, MAX_REGISTERS);
    if (y > 0)
        text_join(text, " ", "Launch it in blocks of %.0f by %.0f threads", x, y);
    else if (x > 0)
        text_join(text, " ", "Launch it in blocks of %.0f threads", x);
    if (x > 0)
        text_add(text, ", with a grid that covers as many threads as before.");
    if (blocks > 0)
        text_join(
            text, " ",
            "Declare it with __launch_bounds__(THREADS, %.0f), where THREADS is the number of "
            "threads in a block.",
            blocks);
    if (registers > 0)
        text_join(text, " ", "Declare it with __maxnreg__(%.0f).", registers);
}
