/* Each argument becomes a value that converts to the kernel's own parameter type, so this needs no
 * types from the compiler, and also works in a replay. */
#include "agent/export/host_steps.h"

#include <string.h>

#include "agent/export/cpp_formula.h"
#include "agent/export/enclosed_source.h"
#include "agent/kernel/buffer_spec.h"
#include "runtime/base/memory.h"

static const json_t *users_buffer(const HostSteps *steps, const char *name) {
    for (size_t i = 0; i < json_array_size(steps->buffers); i++)
        if (strings_equal(string_in(json_array_get(steps->buffers, i), "name"), name))
            return json_array_get(steps->buffers, i);
    return NULL;
}

/* Returns the declaration of a buffer, without its marks, or "". */
static const char *declaration_of(const HostSteps *steps, const char *name) {
    const json_t *users = users_buffer(steps, name);
    const char *declared =
        users ? string_in(users, "declaration") : setting_named(&steps->config->buffers, name);
    return declared ? declared + marks_length(declared) : "";
}

static Element element_of(const HostSteps *steps, const char *name) {
    const json_t *users = users_buffer(steps, name);
    const char *type = users ? string_or_empty(users, "type") : declaration_of(steps, name);
    Element element = element_named(type, identifier_length(type));
    return element == ELEMENT_UNKNOWN ? ELEMENT_U8 : element;
}

static StringList sizes_in_brackets(const char *text) {
    const char *opening = strchr(text, '[');
    char *inside = opening ? format_string("%.*s", (int)strcspn(opening + 1, "]"), opening + 1)
                           : copy_string("1");
    StringList sizes = split_at_commas(inside);
    free(inside);
    return sizes;
}

static void add_bytes_of(const HostSteps *steps, const char *name, Text *text) {
    StringList sizes = sizes_in_brackets(declaration_of(steps, name));
    text_add(text, "%zu", element_bytes(element_of(steps, name)));
    for (size_t i = 0; i < sizes.count; i++) {
        text_add(text, " * (");
        add_cpp_number(steps->config, sizes.items[i], text);
        text_add(text, ").size()");
    }
    string_list_free(&sizes);
}

static void add_address(const HostSteps *steps, const char *name, Text *text) {
    text_add(text, users_buffer(steps, name) ? BUFFER_PREFIX "%s" : "scratch_%s.address", name);
}

static void add_scratch(const HostSteps *steps, Text *text) {
    const StringList *buffers = &steps->config->buffers;
    for (size_t i = 0; i < buffers->count; i++) {
        const char *pair = buffers->items[i];
        char *name = format_string("%.*s", (int)identifier_length(pair), pair);
        const char *declared = setting_named(buffers, name);
        if (!users_buffer(steps, name) && declared == pair + strlen(name) + 1 &&
            starts_with(declared, "scratch:")) {
            text_add(text, "    Scratch scratch_%s(", name);
            add_bytes_of(steps, name, text);
            text_add(text,
                     ", stream);\n    if (scratch_%s.status)\n        return scratch_%s.status;\n",
                     name, name);
        }
        free(name);
    }
}

static void add_constants(const HostSteps *steps, Text *text) {
    const StringList *constants = &steps->config->constants;
    for (size_t i = 0; i < constants->count; i++) {
        const char *pair = constants->items[i];
        char *variable = format_string("%.*s", (int)identifier_length(pair), pair);
        const char *contents = pair + strlen(variable) + 1;
        const char *buffer = users_buffer(steps, contents) ? contents : variable;
        if (has_identifier(steps->source, variable) && users_buffer(steps, buffer)) {
            char *symbol = qualified_name_in(steps->source, variable);
            text_add(text,
                     "    if (cudaError_t status = cudaMemcpyToSymbolAsync(%s, " BUFFER_PREFIX
                     "%s, ",
                     symbol, buffer);
            free(symbol);
            add_bytes_of(steps, buffer, text);
            text_add(text, ", 0, cudaMemcpyDefault, stream))\n        return status;\n");
        }
        free(variable);
    }
}

/* Returns the parts of "{A, B}" or of "NAME(A, B)". */
static StringList parts_of(const char *argument) {
    const char *opening = strpbrk(argument, "{(");
    char *inside =
        format_string("%.*s", opening ? (int)strlen(opening) - 2 : 0, opening ? opening + 1 : "");
    StringList parts = split_at_commas(inside);
    free(inside);
    return parts;
}

static const char *tensor_map_type(Element element) {
    static const char *const types[ELEMENT_UNKNOWN] = {
        [ELEMENT_F64] = "FLOAT64",   [ELEMENT_F32] = "FLOAT32", [ELEMENT_F16] = "FLOAT16",
        [ELEMENT_BF16] = "BFLOAT16", [ELEMENT_I64] = "INT64",   [ELEMENT_I32] = "INT32",
        [ELEMENT_I16] = "UINT16",    [ELEMENT_U64] = "UINT64",  [ELEMENT_U32] = "UINT32",
        [ELEMENT_U16] = "UINT16"};
    return types[element] ? types[element] : "UINT8";
}

static void add_tensor_map(const HostSteps *steps, const char *argument, const char *variable,
                           Text *text) {
    StringList parts = parts_of(argument);
    const char *name = parts.items[0], *box = "", *swizzle = "0";
    for (size_t i = 1; i < parts.count; i++) {
        const char *value = strchr(parts.items[i], '=');
        *(starts_with(parts.items[i], "box") ? &box : &swizzle) = value ? value + 1 : "";
    }
    StringList sizes = sizes_in_brackets(declaration_of(steps, name)),
               tile = sizes_in_brackets(box);
    Element element = element_of(steps, name);
    text_add(text, "    TensorMap %s(", variable);
    add_address(steps, name, text);
    text_add(text, ", CU_TENSOR_MAP_DATA_TYPE_%s, %zu, {", tensor_map_type(element),
             element_bytes(element));
    add_cpp_numbers(steps->config, &sizes, text);
    text_add(text, "}, {");
    add_cpp_numbers(steps->config, &tile, text);
    text_add(text, "}, ");
    add_cpp_number(steps->config, swizzle, text);
    text_add(text, ");\n    if (%s.status)\n        return cudaErrorInvalidValue;\n", variable);
    string_list_free(&sizes);
    string_list_free(&tile);
    string_list_free(&parts);
}

/* A double cannot hold every bit of a seed or a mask. */
static bool is_long_integer(const char *text) {
    enum { EXACT_DIGITS = 14 };
    const char *digits = starts_with(text, "0x") ? "0123456789abcdefABCDEFx" : "0123456789";
    return strlen(text) > EXACT_DIGITS && !text[strspn(text, digits)];
}

static void add_argument(const HostSteps *steps, const char *argument, Text *text) {
    size_t word = identifier_length(argument);
    if (*argument == '{') {
        StringList parts = parts_of(argument);
        for (size_t i = 0; i < parts.count; i++) {
            text_add(text, i ? ", " : "{");
            add_argument(steps, parts.items[i], text);
        }
        text_add(text, "}");
        string_list_free(&parts);
    } else if (is_identifier(argument) && *declaration_of(steps, argument)) {
        text_add(text, "Pointer{");
        add_address(steps, argument, text);
        text_add(text, "}");
    } else if (is_listed_word("null NULL nullptr", argument)) {
        text_add(text, "nullptr");
    } else if (argument[word] == ' ' && element_named(argument, word) != ELEMENT_UNKNOWN &&
               !strchr("+*/%<>", argument[word + 1])) {
        add_argument(steps, argument + word + strspn(argument + word, " "), text);
    } else if (is_long_integer(argument)) {
        text_add(text, "%sULL", argument);
    } else {
        text_add(text, "Scalar{");
        add_cpp_number(steps->config, argument, text);
        text_add(text, "}");
    }
}

static bool is_given(const char *setting) { return setting && !strings_equal(setting, "null"); }

static void add_extent(const HostSteps *steps, const char *setting, Text *text) {
    StringList dimensions = split_dimensions(is_given(setting) ? setting : "0");
    text_add(text, "extent(");
    add_cpp_numbers(steps->config, &dimensions, text);
    text_add(text, "), ");
    string_list_free(&dimensions);
}

static const char *gemm_type(Element element) {
    static const char *const types[ELEMENT_UNKNOWN] = {
        [ELEMENT_F64] = "64F", [ELEMENT_F16] = "16F", [ELEMENT_BF16] = "16BF"};
    return types[element] ? types[element] : "32F";
}

static void add_step(const HostSteps *steps, size_t index, Text *text) {
    const KernelSettings *whole = &steps->settings->new_kernel;
    const KernelSettings *step = whole->step_count ? &whole->steps[index] : whole;
    const StringList *arguments = &steps->config->steps[index].arguments;
    Text list = {0};
    for (size_t i = 0; i < arguments->count; i++) {
        text_add(&list, ",\n            ");
        char *variable = format_string("map_%zu_%zu", index + 1, i + 1);
        if (starts_with(arguments->items[i], "tensormap")) {
            add_tensor_map(steps, arguments->items[i], variable, text);
            text_add(&list, "%s", variable);
        } else {
            add_argument(steps, arguments->items[i], &list);
        }
        free(variable);
    }
    if (step_is_gemm(&steps->config->steps[index]) && arguments->count) {
        text_add(
            text,
            "    if (cudaError_t status = gemm(CUDA_R_%s, %s, stream%s))\n        return status;\n",
            gemm_type(element_of(steps, arguments->items[0])),
            steps->config->tolerance.rounding == ROUNDING_OF_TYPE ? "false" : "true",
            text_string(&list));
        text_free(&list);
        return;
    }
    text_add(text, "    if (cudaError_t status = run(\n            %s::" STEP_PREFIX "%zu, {",
             steps->space, index + 1);
    add_extent(steps, step->grid, text);
    add_extent(steps, step->block, text);
    add_extent(steps, step->cluster, text);
    text_add(text, "ceil(");
    add_cpp_number(steps->config, is_given(step->shared) ? step->shared : "0", text);
    bool is_cooperative = steps->config->steps[index].is_cooperative ||
                          json_is_true(member(json_array_get(steps->kernels, index), "syncs_grid"));
    text_add(text, ").size(), %s}, stream%s))\n        return status;\n",
             is_cooperative ? "true" : "false", text_string(&list));
    text_free(&list);
}

void add_host_steps(const HostSteps *steps, Text *text) {
    add_scratch(steps, text);
    add_constants(steps, text);
    for (size_t i = 0; i < steps->config->step_count; i++)
        add_step(steps, i, text);
    text_add(text, "    return cudaSuccess;\n");
}

bool launch_has_tensor_map(const LaunchConfig *config) {
    for (const StepConfig *step = config->steps; step < config->steps + config->step_count; step++)
        for (size_t i = 0; i < step->arguments.count; i++)
            if (starts_with(step->arguments.items[i], "tensormap"))
                return true;
    return false;
}

bool launch_has_gemm(const LaunchConfig *config) {
    for (size_t i = 0; i < config->step_count; i++)
        if (step_is_gemm(&config->steps[i]))
            return true;
    return false;
}
