/* Sizes in T1 are Python expressions, which sonde's formulas can evaluate once the uses of
 * ProblemSize and of a parameter's largest or smallest value are replaced by numbers. Where tuners
 * read the format differently, this follows Kernel Tuner. */
#include "agent/tune/t1.h"

#include <math.h>
#include <string.h>

#include "agent/kernel/buffer_spec.h"
#include "agent/tune/parameter.h"
#include "runtime/base/memory.h"

static const char *const AXES[] = {"X", "Y", "Z"};

typedef struct {
    Fields kernel; /* the KernelSpecification */
    TunedParameters parameters;
    json_t *launch;
    Error *error;
} Conversion;

bool is_t1_problem(const json_t *json) { return member(json, "ConfigurationSpace") != NULL; }

static bool is_word(const json_t *object, const char *key, const char *word) {
    return strcasecmp(string_or_empty(object, key), word) == 0;
}

static void add_text(Text *text, const json_t *value) {
    if (json_is_string(value))
        text_add(text, "%s", json_string_value(value));
    else
        text_add_json(text, value);
}

/* Adds the value of "max(NAME)" or "min(NAME)", and returns its length, if the text starts so. */
static size_t add_extreme(const Conversion *conversion, const char *at, Text *text) {
    bool is_max = starts_with(at, "max(");
    if (!is_max && !starts_with(at, "min("))
        return 0;
    const char *name = at + strlen("max(");
    size_t length = identifier_length(name);
    for (size_t i = 0; name[length] == ')' && i < conversion->parameters.count; i++) {
        const TunedParameter *parameter = &conversion->parameters.items[i];
        if (strlen(parameter->name) != length || !starts_with(name, parameter->name))
            continue;
        double extreme = NAN;
        for (size_t choice = 0; choice < parameter->value_count; choice++)
            extreme = (is_max ? fmax : fmin)(extreme, parameter->values[choice].number);
        text_add(text, "%.17g", extreme);
        return strlen("max()") + length;
    }
    return 0;
}

static json_t *problem_size(const Conversion *conversion, size_t axis) {
    json_t *size = field(conversion->kernel, "ProblemSize");
    if (json_is_array(size))
        return json_array_get(size, axis);
    return axis == 0 ? size : NULL;
}

/* Does the same for "ProblemSize[N]" and "ProblemSize". */
static size_t add_problem_size(const Conversion *conversion, const char *at, Text *text) {
    if (!starts_with(at, "ProblemSize"))
        return 0;
    const char *index = at + strlen("ProblemSize");
    bool has_index = index[0] == '[' && index[1] && index[2] == ']';
    const json_t *size = problem_size(conversion, has_index ? (size_t)(index[1] - '0') : 0);
    if (!size)
        return 0;
    text_add(text, "(");
    add_text(text, size);
    text_add(text, ")");
    return strlen(has_index ? "ProblemSize[0]" : "ProblemSize");
}

/* Returns the expression as a formula, which the caller frees. */
static char *formula_of(const Conversion *conversion, const json_t *expression) {
    Text given = {0}, formula = {0};
    add_text(&given, expression);
    for (const char *at = text_string(&given); *at;) {
        size_t length = add_extreme(conversion, at, &formula);
        if (!length)
            length = add_problem_size(conversion, at, &formula);
        if (!length) {
            length = identifier_length(at) ? identifier_length(at) : 1;
            text_add_bytes(&formula, at, length);
        }
        at += length;
    }
    text_free(&given);
    return text_take(&formula);
}

static void append_formula(const Conversion *conversion, json_t *list, const json_t *expression) {
    char *formula = formula_of(conversion, expression);
    json_array_append_new(list, make_string(formula));
    free(formula);
}

static void read_space(Conversion *conversion, Fields space) {
    json_t *tune = json_object(), *require = json_array(), *item;
    /* Kernels that were written for Kernel Tuner define their own defaults unless this macro is
     * set. */
    json_t *define = json_pack("{si}", "kernel_tuner", 1);
    json_object_update_new(conversion->launch, json_pack("{so so so}", "tune", tune, "define",
                                                         define, "require", require));
    size_t index;
    json_array_foreach(field_array(space, "TuningParameters", SIZE_MAX), index, item) {
        Fields parameter = fields_of(item, NULL, conversion->error);
        const char *name = field_string(parameter, "Name");
        if (!field(parameter, "Values"))
            error_set(conversion->error, "the parameter %.80s has no \"Values\"", name);
        json_object_set(tune, name, field(parameter, "Values"));
        json_t *untuned = field(parameter, "Default");
        if (untuned)
            json_object_set(define, name, untuned);
    }
    if (!error_is_set(conversion->error) &&
        !parameters_read(tune, &conversion->parameters, conversion->error))
        error_prefix(conversion->error, "TuningParameters");
    json_array_foreach(field_array(space, "Conditions", SIZE_MAX), index, item) {
        if (member(item, "Expression"))
            append_formula(conversion, require, member(item, "Expression"));
        else
            error_set(conversion->error, "each of \"Conditions\" needs an \"Expression\"");
    }
}

/* Kernel Tuner defines each size of the block and the grid as a macro. In C, "/" rounds down. */
static void define_size(const Conversion *conversion, const char *what, size_t axis,
                        const char *formula) {
    char *name = format_string("%s_size_%c", what, "xyz"[axis]);
    Text value = {0};
    for (const char *at = formula; *at; at++)
        if (!starts_with(at, "//"))
            text_add_bytes(&value, at, 1);
    if (!member(member(conversion->launch, "tune"), name) && !has_identifier(formula, name))
        put_string(member(conversion->launch, "define"), name, text_string(&value));
    text_free(&value);
    free(name);
}

/* With a ProblemSize, the grid is that divided by GridDiv, or else by the block. */
static json_t *grid_in(const Conversion *conversion, size_t axis, const char *block) {
    static const char *const divisor_keys[] = {"GridDivX", "GridDivY", "GridDivZ"};
    bool uses_problem = problem_size(conversion, 0) != NULL;
    const json_t *size = uses_problem ? problem_size(conversion, axis)
                                      : member(field(conversion->kernel, "GlobalSize"), AXES[axis]);
    const json_t *divisors = uses_problem ? field(conversion->kernel, divisor_keys[axis]) : NULL;
    Text divisor = {0};
    for (size_t i = 0; i < json_array_size(divisors); i++) {
        char *factor = formula_of(conversion, json_array_get(divisors, i));
        text_join(&divisor, " * ", "(%s)", factor);
        free(factor);
    }
    bool counts_threads =
        uses_problem || is_word(conversion->kernel.object, "GlobalSizeType", "OpenCL");
    if (!divisor.length)
        text_add(&divisor, "%s", counts_threads ? block : "1");
    char *dividend = size ? formula_of(conversion, size) : copy_string("1");
    char *formula =
        format_string("(((%s) + (%s) - 1) // (%s))", dividend, divisor.data, divisor.data);
    json_t *grid = make_string(formula);
    define_size(conversion, "block", axis, block);
    define_size(conversion, "grid", axis, formula);
    free(formula);
    free(dividend);
    text_free(&divisor);
    return grid;
}

static void read_shape(const Conversion *conversion) {
    json_t *grid = json_array(), *block = json_array(), *one = json_integer(1);
    json_t *local = field_object(conversion->kernel, "LocalSize");
    if (!local || !(field(conversion->kernel, "GlobalSize") || problem_size(conversion, 0)))
        error_set(conversion->error, "it needs a \"LocalSize\" and a \"GlobalSize\"");
    for (size_t axis = 0; axis < 3; axis++) {
        const json_t *size = member(local, AXES[axis]);
        append_formula(conversion, block, size ? size : one);
        json_array_append_new(grid, grid_in(conversion, axis, string_at(block, axis)));
    }
    json_decref(one);
    json_object_update_new(conversion->launch, json_pack("{so so}", "grid", grid, "block", block));
    if (field(conversion->kernel, "SharedMemory")) {
        char *shared = formula_of(conversion, field(conversion->kernel, "SharedMemory"));
        put_string(conversion->launch, "shared", shared);
        free(shared);
    }
}

/* A type such as float4 counts as four floats. */
static void add_type_and_size(const Conversion *conversion, Fields argument, Text *text) {
    const char *type = field_string(argument, "Type");
    size_t lanes;
    Element element = vector_named(type, &lanes);
    if (element == ELEMENT_UNKNOWN)
        error_set(argument.error, "sonde cannot fill a buffer of the type \"%.80s\"", type);
    if (!field(argument, "Size"))
        error_set(argument.error, "it has no \"Size\"");
    if (error_is_set(argument.error))
        return;
    char *size = formula_of(conversion, field(argument, "Size"));
    text_add(text, "%s[%zu * (%s)]", ELEMENT_NAMES[element], lanes, size);
    free(size);
}

static json_t *buffer_of(const Conversion *conversion, Fields argument) {
    bool is_constant = is_word(argument.object, "FillType", "Constant");
    bool is_output = is_word(argument.object, "AccessType", "WriteOnly");
    if (!is_constant && field(argument, "FillType") &&
        !is_word(argument.object, "FillType", "Random"))
        error_set(argument.error,
                  "its FillType must be Constant or Random. For other data, write a launch file "
                  "that names a .npy file");
    Text text = {0};
    text_add(&text, is_output ? "out:" : "");
    add_type_and_size(conversion, argument, &text);
    if (is_constant) {
        text_add(&text, field(argument, "FillValue") ? "=" : "=0");
        if (field(argument, "FillValue"))
            add_text(&text, field(argument, "FillValue"));
    }
    json_t *buffer = make_string(text_string(&text));
    text_free(&text);
    return buffer;
}

/* A buffer in constant memory fills the variable of its name, and is passed as an argument too. */
static void read_argument(const Conversion *conversion, Fields argument, size_t index) {
    json_t *arguments = member(conversion->launch, "args");
    if (is_word(argument.object, "MemoryType", "Local"))
        return; /* It stands for dynamic shared memory, which CUDA does not pass as an argument. */
    if (is_word(argument.object, "MemoryType", "Scalar")) {
        if (field(argument, "FillValue"))
            append_formula(conversion, arguments, field(argument, "FillValue"));
        else
            error_set(argument.error, "a scalar needs a \"FillValue\"");
        return;
    }
    const char *given = field_string_or(argument, "Name", "");
    char *name =
        is_identifier(given) ? copy_string(given) : format_string("argument%zu", index + 1);
    bool is_symbol = is_word(argument.object, "MemoryType", "Symbol");
    json_object_set_new(member(conversion->launch, "buffers"), name,
                        buffer_of(conversion, argument));
    if (is_symbol || is_word(argument.object, "MemType", "Constant"))
        put_string(member(conversion->launch, "constants"), name, name);
    if (!is_symbol)
        json_array_append_new(arguments, json_string(name));
    free(name);
}

static void read_kernel(const Conversion *conversion) {
    Fields kernel = conversion->kernel;
    if (field(kernel, "Language") && !is_word(kernel.object, "Language", "CUDA"))
        error_set(kernel.error, "its Language is %.40s, and sonde tunes only CUDA",
                  field_string(kernel, "Language"));
    const char *name = field_string_or(kernel, "KernelName", NULL);
    if (name)
        put_string(conversion->launch, strchr(name, '<') ? "instantiate" : "kernel", name);
    if (field(kernel, "CompilerOptions"))
        json_object_set(conversion->launch, "options",
                        field_strings(kernel, "CompilerOptions", SIZE_MAX));
    read_shape(conversion);
    json_t *arguments = field_array(kernel, "Arguments", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(arguments) && !error_is_set(kernel.error); i++) {
        read_argument(conversion, fields_of(json_array_get(arguments, i), NULL, kernel.error), i);
        if (error_is_set(kernel.error))
            error_prefix(kernel.error, "argument %zu", i + 1);
    }
}

static void read_budget(const json_t *budget, T1Problem *problem, Error *error) {
    for (size_t i = 0; i < json_array_size(budget); i++) {
        const json_t *limit = json_array_get(budget, i);
        double value = number_in(limit, "BudgetValue");
        if (!(value > 0))
            error_set(error, "each \"BudgetValue\" must be a number above 0");
        if (is_word(limit, "Type", "ConfigurationCount"))
            problem->tries = value;
        else if (is_word(limit, "Type", "TuningDuration"))
            problem->time_limit_s = value;
        else if (is_word(limit, "Type", "ConfigurationFraction"))
            problem->fraction = value;
        else
            error_set(error, "a budget's Type must be ConfigurationCount, ConfigurationFraction or "
                             "TuningDuration");
    }
}

bool t1_read(json_t *json, T1Problem *problem, Error *error) {
    *problem = (T1Problem){.launch = json_pack("{s[] s{} s{}}", "args", "buffers", "constants"),
                           .tries = NAN,
                           .time_limit_s = NAN,
                           .fraction = NAN};
    Fields fields = fields_of(json, NULL, error);
    if (!field(fields, "KernelSpecification"))
        return FAIL(error, "it has no \"KernelSpecification\"");
    Conversion conversion = {.kernel = {field_object(fields, "KernelSpecification"), error},
                             .launch = problem->launch,
                             .error = error};
    read_space(&conversion, (Fields){field_object(fields, "ConfigurationSpace"), error});
    if (!error_is_set(error))
        read_kernel(&conversion);
    problem->kernel_file = field_string_or(conversion.kernel, "KernelFile", NULL);
    read_budget(field_array(fields, "Budget", SIZE_MAX), problem, error);
    parameters_free(&conversion.parameters);
    return !error_is_set(error);
}
