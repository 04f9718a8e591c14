/* Checks a kernel's launch settings, and evaluates their formulas. The macros and the "let" names
 * are read first, because the sizes may use them. */
#include "agent/kernel/launch_config.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "agent/common/formula.h"
#include "agent/kernel/buffer_spec.h"
#include "agent/kernel/confinement.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/name_index.h"

enum { MAX_THREADS = 1024, MOST_CLUSTER_BLOCKS = 64 };

/* Returns the value of one of C's names for a limit, such as -FLT_MAX, or else NaN. */
static double limit_named(const char *text) {
    static const Binding limits[] = {{"FLT_MAX", (double)FLT_MAX}, {"FLT_MIN", (double)FLT_MIN},
                                     {"DBL_MAX", DBL_MAX},         {"INT_MAX", INT32_MAX},
                                     {"INT_MIN", INT32_MIN},       {"UINT_MAX", UINT32_MAX}};
    bool is_negated = *text == '-';
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (strings_equal(text + is_negated, limits[i].name))
            return is_negated ? -limits[i].value : limits[i].value;
    return NAN;
}

/* Returns the formula with sizeof(TYPE) worked out, and with each macro that is a word put in
 * quotes if the formula compares words. The caller frees it. */
static char *with_words(const LaunchConfig *config, const char *formula) {
    Text text = {0};
    for (const char *at = formula; *at;) {
        size_t length = identifier_length(at);
        bool is_size = starts_with(at, "sizeof(") && strchr(at, ')');
        const char *start = is_size ? at + strlen("sizeof(") : at;
        if (is_size)
            length = strcspn(at, ")") + 1;
        else if (strchr("'\"", *at) && strchr(at + 1, *at))
            length = (size_t)(strchr(at + 1, *at) - at) + 1;
        char *name = format_string("%.*s", (int)(at + length - is_size - start), start);
        const char *word = *name ? setting_named(&config->words, name) : NULL;
        size_t bytes = is_size ? type_bytes(word ? word : name) : 0;
        if (bytes)
            text_add(&text, "%zu", bytes);
        else if (word && !is_size && strpbrk(formula, "'\"") && !values_have(&config->names, name))
            text_add(&text, "'%s'", word);
        else
            text_add_bytes(&text, at, length ? length : 1);
        at += length ? length : 1;
        free(name);
    }
    return text_take(&text);
}

static json_t *formula_as_json(const LaunchConfig *config, const char *text) {
    char *formula = with_words(config, text);
    json_t *json = make_string(formula);
    free(formula);
    return json;
}

double launch_config_number(const LaunchConfig *config, const char *text, Error *error) {
    char *end;
    double plain = strtod(text, &end), limit = limit_named(text);
    if (!isnan(limit) && !values_have(&config->names, text))
        return limit;
    if (isinf(plain) && !*end && !values_have(&config->names, text)) {
        error_set(error, "%.40s cannot be given; use a limit such as FLT_MAX or -FLT_MAX", text);
        return NAN;
    }
    if (end > text && (!*end || strings_equal(end, "f")) && isfinite(plain))
        return plain;
    json_t *json = formula_as_json(config, text);
    Formula formula = formula_read(json, NULL, error);
    double value =
        error_is_set(error) ? (double)NAN : formula_value(formula, &config->names, NAN, error);
    json_decref(json);
    return value;
}

/* Works a valid formula out with C's integer division. One with a decimal point keeps its value. */
static double value_as_in_c(const LaunchConfig *config, const char *text, double exact) {
    if (isnan(exact) || strchr(text, '.'))
        return exact;
    Error error = {0};
    json_t *json = formula_as_json(config, text);
    Formula formula = formula_read(json, NULL, &error);
    double value = formula_value_as_in_c(formula, &config->names_as_in_c, &error);
    json_decref(json);
    return error_is_set(&error) ? exact : value;
}

/* Only a size that would be refused as fractional, such as "(N + 255) / 256", divides as C does. */
double launch_config_size(const LaunchConfig *config, const char *text, Error *error) {
    double exact = launch_config_number(config, text, error);
    return exact == floor(exact) ? exact : value_as_in_c(config, text, exact);
}

static void set_name(LaunchConfig *config, const char *name, const char *text, double exact) {
    values_set(&config->names_as_in_c, name, value_as_in_c(config, text, exact));
    values_set(&config->names, name, exact);
}

StringList split_at_commas(const char *text) {
    StringList parts = {0};
    for (const char *at = text; at;) {
        at += strspn(at, " ");
        size_t length = 0;
        for (int depth = 0; at[length] && (depth || at[length] != ','); length++)
            depth += (strchr("([{", at[length]) != NULL) - (strchr(")]}", at[length]) != NULL);
        size_t kept = length;
        while (kept && at[kept - 1] == ' ')
            kept--;
        string_list_add_format(&parts, "%.*s", (int)kept, at);
        at = at[length] ? at + length + 1 : NULL;
    }
    return parts;
}

/* Returns the list inside "(16, 16, 1)", "dim3(16, 16)" or "{16, 16}", or else the whole text. The
 * caller frees it. */
static char *without_brackets(const char *text) {
    const char *start = text + strspn(text, " ");
    if (starts_with(start, "dim3"))
        start += strlen("dim3") + strspn(start + strlen("dim3"), " ");
    size_t length = 0;
    for (int depth = 0; start[length] && (depth || !length); length++)
        depth += (strchr("({", start[length]) != NULL) - (strchr(")}", start[length]) != NULL);
    bool is_enclosed = length >= 2 && !start[length + strspn(start + length, " ")] &&
                       start[length - 1] == (*start == '{' ? '}' : ')');
    return is_enclosed ? format_string("%.*s", (int)length - 2, start + 1) : copy_string(text);
}

/* Returns the length of the first dimension in the text. Dimensions are separated by commas, except
 * for a comma between a function's parentheses. Plain numbers may also be written as in 32x8, but a
 * text that starts with 0 is hexadecimal. */
static size_t dimension_length(const char *text) {
    bool is_plain = *text != '0' && !text[strspn(text, "0123456789x")];
    char separator = is_plain ? 'x' : ',';
    size_t length = 0;
    for (int depth = 0; text[length] && (depth || text[length] != separator); length++)
        depth += (text[length] == '(') - (text[length] == ')');
    return length;
}

StringList split_dimensions(const char *text) {
    StringList formulas = {0};
    char *list = without_brackets(text);
    for (const char *at = list; at;) {
        size_t length = dimension_length(at);
        string_list_add_format(&formulas, "%.*s", (int)length, at);
        at = at[length] ? at + length + 1 : NULL;
    }
    free(list);
    return formulas;
}

size_t launch_config_dimensions(const LaunchConfig *config, const char *text, double dimensions[],
                                size_t most, Error *error) {
    size_t count = 0;
    StringList formulas = split_dimensions(text);
    for (; count < formulas.count && !error_is_set(error); count++) {
        const char *dimension = formulas.items[count];
        double value = launch_config_size(config, dimension, error);
        if (count == most)
            error_set(error, "it may have at most %zu dimensions", most);
        else if (value >= 1 && value == floor(value))
            dimensions[count] = value;
        else
            error_set(error, "\"%.80s\" is %g, but a whole number of 1 or more is needed",
                      dimension, value);
    }
    string_list_free(&formulas);
    return error_is_set(error) ? 0 : count;
}

static bool read_extent(const LaunchConfig *config, const char *key, const char *text,
                        const double limits[3], uint32_t extent[3], Error *error) {
    if (!text)
        return FAIL(error,
                    "the launch needs a --%s, such as --%s 256, or a --launch file that has one",
                    key, key);
    double dimensions[3] = {1, 1, 1};
    launch_config_dimensions(config, text, dimensions, 3, error);
    for (size_t i = 0; i < 3 && !error_is_set(error); i++)
        if (dimensions[i] > limits[i])
            error_set(error, "%c may be at most %.0f", "xyz"[i], limits[i]);
        else
            extent[i] = (uint32_t)dimensions[i];
    return !error_is_set(error) || FAIL_WITHIN(error, "%s", key);
}

/* Returns NaN if the amount is not given. A launch file may say so with a null, to keep the old
 * kernel from taking the amount from the new one. */
static double read_amount(const LaunchConfig *config, const char *key, const char *text,
                          double most, Error *error) {
    if (!text || strings_equal(text, "null") || error_is_set(error))
        return NAN;
    double amount = launch_config_number(config, text, error);
    if (amount >= 0 && amount <= most)
        return amount;
    error_set(error, "it must be from 0 to %g", most);
    error_prefix(error, "%s", key);
    return NAN;
}

/* A macro whose value is a number can be used in formulas. Any other value, such as a type, is
 * still a valid macro, so it is no error here. */
static void offer_to_formulas(LaunchConfig *config, const char *name, const char *text) {
    double value = launch_config_number(config, text, &(Error){0});
    if (!isnan(value) && strlen(name) < NAME_SIZE)
        set_name(config, name, text, value);
    else if (*text)
        string_list_add_format(&config->words, "%s=%s", name, text);
}

/* If a macro is defined several times, NVRTC gets only the last definition. */
static void read_defines(LaunchConfig *config, const StringList *defines, Error *error) {
    NameIndex positions = {0};
    StringList *options = &config->compiler_options;
    for (size_t i = 0; i < defines->count; i++) {
        const char *define = defines->items[i];
        size_t length = identifier_length(define), position;
        char *name = format_string("%.*s", (int)length, define);
        if (!length || !strchr("=(", define[length]))
            error_set(error, "-D takes NAME or NAME=VALUE, not \"%.80s\"", define);
        if (define[length] == '=')
            offer_to_formulas(config, name, define + length + 1);
        if (name_index_find(&positions, name, &position)) {
            free(options->items[position]);
            options->items[position] = format_string("-D%s", define);
        } else {
            name_index_set(&positions, name, options->count);
            string_list_add_format(options, "-D%s", define);
        }
        free(name);
    }
    name_index_free(&positions);
}

/* A name that `sizes` has takes its value from there, and the names after it follow from that. */
static void read_names(LaunchConfig *config, const StringList *lets, const Values *sizes,
                       Error *error) {
    for (size_t i = 0; i < lets->count && !error_is_set(error); i++) {
        const char *pair = lets->items[i];
        char *name = format_string("%.*s", (int)strcspn(pair, "="), pair);
        const char *equals = pair + strlen(name);
        if (!is_identifier(name) || !*equals) {
            error_set(error, "--let takes NAME=NUMBER, not \"%.80s\"", pair);
        } else if (sizes && values_have(sizes, name)) {
            values_set(&config->names, name, values_get(sizes, name));
            values_set(&config->names_as_in_c, name, values_get(sizes, name));
        } else {
            set_name(config, name, equals + 1, launch_config_number(config, equals + 1, error));
        }
        if (!error_is_set(error))
            values_set(&config->lets, name, values_get(&config->names, name));
        free(name);
    }
}

static void read_named_arguments(const char *what, const StringList *pairs, size_t most,
                                 StringList *copy, Error *error) {
    string_list_extend(copy, pairs);
    if (pairs->count > most)
        error_set(error, "there may be at most %zu %ss", most, what);
    for (size_t i = 0; i < pairs->count; i++) {
        size_t length = identifier_length(pairs->items[i]);
        if (!length || length >= NAME_SIZE || pairs->items[i][length] != '=')
            error_set(
                error,
                "a %s is written NAME=CONTENTS, where NAME is an identifier; \"%.80s\" is not",
                what, pairs->items[i]);
    }
}

/* An option's value may be a macro, as in --maxrregcount=REGISTERS. */
static void add_option(LaunchConfig *config, const char *option, const StringList *defines) {
    const char *equals = starts_with(option, "-D") ? NULL : strrchr(option, '=');
    const char *value = equals && equals[1] ? setting_named(defines, equals + 1) : NULL;
    if (value)
        string_list_add_format(&config->compiler_options, "%.*s=%s", (int)(equals - option), option,
                               value);
    else
        string_list_add(&config->compiler_options, option);
}

static void read_lists(LaunchConfig *config, const KernelSettings *settings, const Values *sizes,
                       Error *error) {
    /* Both sides may declare each name. */
    read_named_arguments("buffer", &settings->buffers, 2 * MAX_BENCHMARK_BUFFERS, &config->buffers,
                         error);
    read_named_arguments("constant", &settings->constants, MAX_KERNEL_CONSTANTS, &config->constants,
                         error);
    read_defines(config, &settings->defines, error);
    read_names(config, &settings->lets, sizes, error);
    string_list_extend(&config->include_folders, &settings->include_folders);
    for (size_t i = 0; i < config->include_folders.count; i++) {
        const char *folder = config->include_folders.items[i];
        if (path_check_confined(folder, error) && !directory_exists(folder))
            error_set(error, "%s: the include folder does not exist", folder);
        string_list_add_format(&config->compiler_options, "-I%s", folder);
    }
    for (size_t i = 0; i < settings->compiler_options.count; i++)
        if (option_check_confined(settings->compiler_options.items[i], error))
            add_option(config, settings->compiler_options.items[i], &settings->defines);
}

static char *copy_if_given(const char *string) { return string ? copy_string(string) : NULL; }

static bool is_given(const char *text) { return text && !strings_equal(text, "null"); }

static bool read_cluster(const LaunchConfig *config, const char *text, StepConfig *step,
                         Error *error) {
    static const double limits[3] = {MOST_CLUSTER_BLOCKS, MOST_CLUSTER_BLOCKS, MOST_CLUSTER_BLOCKS};
    if (!is_given(text) || !read_extent(config, "cluster", text, limits, step->cluster, error))
        return !error_is_set(error);
    for (size_t i = 0; i < 3; i++)
        if (step->grid[i] % step->cluster[i])
            return FAIL(error, "cluster: the grid's %c, %u, is not a multiple of the cluster's, %u",
                        "xyz"[i], step -> grid[i], step -> cluster[i]);
    return true;
}

bool step_is_gemm(const StepConfig *step) {
    return strings_equal(step->kernel, GEMM_KERNEL) || strings_equal(step->instance, GEMM_KERNEL);
}

static bool read_step(const LaunchConfig *config, const KernelSettings *settings, StepConfig *step,
                      Error *error) {
    /* CUDA has these limits on every architecture that sonde supports. */
    static const double grid_limits[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
    static const double block_limits[3] = {MAX_THREADS, MAX_THREADS, 64};
    step->kernel = copy_if_given(settings->kernel);
    step->instance = copy_if_given(settings->instance);
    string_list_extend(&step->arguments, &settings->arguments);
    bool is_gemm = step_is_gemm(step);
    if (!read_extent(config, "grid", is_gemm ? "1" : settings->grid, grid_limits, step->grid,
                     error) ||
        !read_extent(config, "block", is_gemm ? "1" : settings->block, block_limits, step->block,
                     error) ||
        !read_cluster(config, settings->cluster, step, error))
        return false;
    if (step->block[0] * step->block[1] * step->block[2] > MAX_THREADS)
        return FAIL(error, "block: it may have at most %d threads", MAX_THREADS);
    step->is_cooperative = strings_equal(settings->cooperative, "true");
    if (is_given(settings->cooperative) && !step->is_cooperative &&
        !strings_equal(settings->cooperative, "false"))
        return FAIL(error, "cooperative: it must be true or false");
    double shared_bytes = read_amount(config, "shared", settings->shared, INT32_MAX, error);
    step->shared_bytes = isnan(shared_bytes) ? 0 : (uint32_t)ceil(shared_bytes);
    return !error_is_set(error);
}

static bool read_steps(LaunchConfig *config, const KernelSettings *settings, Error *error) {
    if (!settings->step_count)
        return read_step(config, settings, PUSH(config->steps, config->step_count), error);
    bool gives_more = is_given(settings->shared) || is_given(settings->cluster) ||
                      strings_equal(settings->cooperative, "true");
    if (kernel_settings_give_launch(settings) || gives_more)
        return FAIL(error, "the launch has \"steps\", so the kernel, grid, block, shared memory "
                           "and arguments belong inside each step");
    for (size_t i = 0; i < settings->step_count; i++)
        if (!read_step(config, &settings->steps[i], PUSH(config->steps, config->step_count), error))
            return FAIL_WITHIN(error, "step %zu", i + 1);
    return true;
}

static Rounding read_rounding(const char *text, Error *error) {
    static const struct {
        const char *spellings;
        Rounding rounding;
    } roundings[] = {{"full default fp32 f32 float32 float", ROUNDING_OF_TYPE},
                     {"tf32 tensorfloat32", ROUNDING_TF32},
                     {"fp16 f16 half float16", ROUNDING_FP16},
                     {"bf16 bfloat16", ROUNDING_BF16}};
    char word[NAME_SIZE];
    snprintf(word, sizeof word, "%s", text ? text : "full");
    to_lower_case(word);
    for (size_t i = 0; i < COUNT_OF(roundings); i++)
        if (is_listed_word(roundings[i].spellings, word))
            return roundings[i].rounding;
    error_set(error, "precision: it must be tf32, fp16, bf16 or full, not \"%s\"", word);
    return ROUNDING_OF_TYPE;
}

static void read_tolerance(LaunchConfig *config, const LaunchSettings *settings, Error *error) {
    config->tolerance.rtol = read_amount(config, "rtol", settings->rtol, 1, error);
    config->tolerance.atol = read_amount(config, "atol", settings->atol, 1e30, error);
    config->tolerance.rounding = read_rounding(settings->precision, error);
}

bool launch_config_read(const LaunchSettings *settings, bool of_old_kernel, const Values *sizes,
                        LaunchConfig *config, Error *error) {
    *config = (LaunchConfig){.is_unordered = settings->is_unordered};
    KernelSettings kernel = {0};
    kernel_settings_merge(&kernel, &settings->new_kernel);
    if (of_old_kernel)
        kernel_settings_merge(&kernel, &settings->old_kernel);
    read_lists(config, &kernel, sizes, error);
    read_named_arguments("expected output", &settings->expected, MAX_BENCHMARK_BUFFERS,
                         &config->expected, error);
    if (!error_is_set(error) && read_steps(config, &kernel, error)) {
        config->bytes = read_amount(config, "bytes", kernel.bytes, 1e30, error);
        config->flops = read_amount(config, "flops", kernel.flops, 1e30, error);
        read_tolerance(config, settings, error);
    }
    kernel_settings_free(&kernel);
    if (error_is_set(error) && of_old_kernel && !kernel_settings_are_empty(&settings->old_kernel))
        error_prefix(error, "the old kernel");
    return !error_is_set(error);
}

bool launch_config_read_names(const LaunchSettings *settings, LaunchConfig *config, Error *error) {
    *config = (LaunchConfig){0};
    read_lists(config, &settings->new_kernel, NULL, error);
    return !error_is_set(error);
}

bool launch_config_read_problem(const LaunchSettings *settings, LaunchConfig *config,
                                Error *error) {
    if (launch_config_read_names(settings, config, error)) {
        config->bytes = read_amount(config, "bytes", settings->new_kernel.bytes, 1e30, error);
        config->flops = read_amount(config, "flops", settings->new_kernel.flops, 1e30, error);
        read_tolerance(config, settings, error);
    }
    return !error_is_set(error);
}

void launch_config_free(LaunchConfig *config) {
    for (size_t i = 0; i < config->step_count; i++) {
        free(config->steps[i].kernel);
        free(config->steps[i].instance);
        string_list_free(&config->steps[i].arguments);
    }
    free(config->steps);
    string_list_free(&config->include_folders);
    string_list_free(&config->compiler_options);
    string_list_free(&config->buffers);
    string_list_free(&config->constants);
    string_list_free(&config->expected);
    values_free(&config->names);
    values_free(&config->names_as_in_c);
    string_list_free(&config->words);
    values_free(&config->lets);
    *config = (LaunchConfig){0};
}
