/* A parameter that is passed by value gets a number, converted to its own type, or else a list of
 * fields or a tensor map. A pointer gets a buffer, by its name or by its description. Anything that
 * the kernel would misread is refused, and the error names the argument and its type. */
#include "agent/kernel/arguments.h"

#include <errno.h>
#include <string.h>

#include "agent/kernel/buffer_spec.h"
#include "runtime/base/memory.h"

/* A pointer inside a struct or a tensor map, or a variable, may have any type, and may be written.
 */
static const KernelParameter ANY_POINTER = {PASSED_BY_POINTER, ELEMENT_UNKNOWN, 0};
enum { MOST_BOX_SIZE = 256 };

typedef struct {
    const LaunchConfig *config;
    const Side *other;
    Side *side;
    const char *origin; /* the argument that is being read */
    Error *error;
} Fitting;

/* Adds a type such as "const f32x4 *". */
static void describe_parameter(KernelParameter parameter, Text *text) {
    size_t lanes = parameter.bytes / element_bytes(parameter.lane);
    if (parameter.passing == PASSED_BY_CONST_POINTER)
        text_add(text, "const ");
    if (parameter.lane == ELEMENT_UNKNOWN)
        text_add(text, parameter.bytes ? "struct" : "void");
    else if (lanes > 1)
        text_add(text, "%sx%zu", ELEMENT_NAMES[parameter.lane], lanes);
    else
        text_add(text, "%s", ELEMENT_NAMES[parameter.lane]);
    if (parameter.passing != PASSED_BY_VALUE)
        text_add(text, " *");
}

/* Reads a plain 64-bit integer without going through a double, which cannot hold all its bits.
 * Seeds and masks need them all. Returns false for any other type or text. */
static bool read_long_integer(Element type, const char *text, uint64_t *bits) {
    char *end;
    int base = starts_with(text, "0x") ? 16 : 10;
    errno = 0;
    *bits = type == ELEMENT_I64 ? (uint64_t)strtoll(text, &end, base) : strtoull(text, &end, base);
    return end > text && !*end && !errno &&
           (type == ELEMENT_I64 || (type == ELEMENT_U64 && !strchr(text, '-')));
}

static uint64_t read_number(const Fitting *fitting, const char *text, Element type) {
    uint64_t bits = 0;
    if (strchr(text, '[') || array_path_length(text))
        error_set(fitting->error, "it takes a number, not a buffer");
    if (error_is_set(fitting->error) || read_long_integer(type, text, &bits))
        return bits;
    double value = strings_equal(text, "true");
    if (!strings_equal(text, "true") && !strings_equal(text, "false"))
        value = launch_config_number(fitting->config, text, fitting->error);
    /* A count such as (N + 255) / 256 is worked out as the grid that it describes is. */
    if (!element_is_float(type) && !error_is_set(fitting->error) && value != floor(value))
        value = launch_config_size(fitting->config, text, fitting->error);
    return check_fits(type, value, fitting->error) ? bits_of_value(element_format(type), value) : 0;
}

size_t side_find_buffer(const Side *side, const char *name) {
    size_t index = 0;
    while (index < side->buffer_count && !strings_equal(side->buffers[index].buffer.name, name))
        index++;
    return index;
}

/* `name` is "" for a buffer that is described in place. Returns the buffer's index. */
static size_t add_buffer(const Fitting *fitting, const char *name, const char *text,
                         KernelParameter pointer) {
    Side *side = fitting->side;
    const Side *other = fitting->other;
    size_t twin = *name && other ? side_find_buffer(other, name) : SIZE_MAX;
    if (other && twin < other->buffer_count &&
        strings_equal(other->buffers[twin].declaration, text))
        pointer = other->buffers[twin].first_pointer;
    if (side->buffer_count == MAX_BENCHMARK_BUFFERS)
        error_set(fitting->error, "a kernel's steps may take at most %d buffers",
                  MAX_BENCHMARK_BUFFERS);
    SideBuffer *added = PUSH(side->buffers, side->buffer_count);
    *added = (SideBuffer){.declaration = *name ? text : NULL,
                          .first_pointer = pointer,
                          .origin = copy_string(fitting->origin)};
    if (!error_is_set(fitting->error) &&
        !buffer_spec_read(fitting->config, text, pointer, &added->buffer, fitting->error) && *name)
        error_prefix(fitting->error, "%s is \"%.200s\"", name, text);
    snprintf(added->buffer.name, sizeof added->buffer.name, "%s", name);
    return side->buffer_count - 1;
}

static size_t named_buffer(const Fitting *fitting, const char *name, const char *declaration,
                           KernelParameter pointer) {
    size_t index = side_find_buffer(fitting->side, name);
    return index < fitting->side->buffer_count ? index
                                               : add_buffer(fitting, name, declaration, pointer);
}

static const char *declaration_of(const Fitting *fitting, const char *text) {
    return is_identifier(text) ? setting_named(&fitting->config->buffers, text) : NULL;
}

/* A null pointer is the number 0. */
static ArgumentField read_pointer(const Fitting *fitting, const char *text,
                                  KernelParameter pointer) {
    ArgumentField part = {.bytes = sizeof(uint64_t)};
    const char *declaration = declaration_of(fitting, text);
    if (!declaration && is_listed_word("null NULL nullptr", text))
        return part;
    part.is_buffer = true;
    part.value = declaration ? named_buffer(fitting, text, declaration, pointer)
                             : add_buffer(fitting, "", text, pointer);
    BenchmarkBuffer *buffer = &fitting->side->buffers[part.value].buffer;
    buffer->is_written = buffer->is_written || pointer.passing == PASSED_BY_POINTER;
    if (!error_is_set(fitting->error))
        check_holds(pointer, buffer->type, fitting->error);
    return part;
}

/* Returns the parts of "{A, B}" or of "NAME(A, B)". The list is empty for any other text. */
static StringList parts_in_brackets(const char *text) {
    const char *opening = text + identifier_length(text);
    opening += strspn(opening, " ");
    bool is_enclosed =
        (*opening == '{' && ends_with(text, "}")) || (*opening == '(' && ends_with(text, ")"));
    if (!is_enclosed)
        return (StringList){0};
    char *inside = format_string("%.*s", (int)strlen(opening) - 2, opening + 1);
    StringList parts = split_at_commas(inside);
    free(inside);
    return parts;
}

/* A field is "TYPE NUMBER" or a pointer. In a vector, whose lanes have a known type, it is a
 * number. */
static ArgumentField read_field(const Fitting *fitting, const char *text, Element lane) {
    size_t length = identifier_length(text);
    const char *rest = text + length + strspn(text + length, " ");
    Element type =
        text[length] == ' ' && *rest != '[' ? element_named(text, length) : ELEMENT_UNKNOWN;
    if (lane != ELEMENT_UNKNOWN)
        return (ArgumentField){.value = read_number(fitting, text, lane),
                               .bytes = (uint32_t)element_bytes(lane)};
    if (type != ELEMENT_UNKNOWN)
        return (ArgumentField){.value = read_number(fitting, rest, type),
                               .bytes = (uint32_t)element_bytes(type)};
    if (!declaration_of(fitting, text) && !strchr(text, '[') && !array_path_length(text) &&
        !is_listed_word("null NULL nullptr", text))
        error_set(fitting->error,
                  "the field \"%.80s\" needs a type, as in \"f32 0.5\", unless it is a buffer",
                  text);
    return read_pointer(fitting, text, ANY_POINTER);
}

static size_t rounded_up(size_t bytes, size_t alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

static void read_struct(const Fitting *fitting, const StringList *parts, KernelParameter parameter,
                        KernelArgument *argument) {
    size_t end = 0, alignment = 1;
    argument->kind = ARGUMENT_STRUCT;
    for (size_t i = 0; i < parts->count && !error_is_set(fitting->error); i++) {
        ArgumentField *part = PUSH(argument->fields, argument->field_count);
        *part = read_field(fitting, parts->items[i], parameter.lane);
        part->offset = (uint32_t)rounded_up(end, part->bytes);
        end = part->offset + part->bytes;
        alignment = part->bytes > alignment ? part->bytes : alignment;
    }
    if (rounded_up(end, alignment) != parameter.bytes)
        error_set(fitting->error,
                  "its fields take %zu bytes, and the parameter has %zu; list every field in "
                  "order, and any padding as u8 0",
                  end, parameter.bytes);
}

static void read_tensor_map_option(const Fitting *fitting, const char *text,
                                   KernelArgument *argument) {
    const char *value = strchr(text, '=') ? strchr(text, '=') + 1 : "";
    value += strspn(value, " ");
    if (starts_with(text, "swizzle")) {
        unsigned long bytes = strtoul(value, NULL, 10);
        argument->swizzle_bytes = (uint32_t)bytes;
        if (bytes != 32 && bytes != 64 && bytes != 128 && !is_listed_word("0 none", value))
            error_set(fitting->error, "swizzle must be 0, 32, 64 or 128 bytes");
    } else if (starts_with(text, "box") && *value == '[' && ends_with(value, "]")) {
        char *inside = format_string("%.*s", (int)strlen(value) - 2, value + 1);
        double sizes[MAX_TENSOR_MAP_RANK];
        argument->box.rank = launch_config_dimensions(fitting->config, inside, sizes,
                                                      MAX_TENSOR_MAP_RANK, fitting->error);
        for (size_t i = 0; i < argument->box.rank; i++)
            argument->box.dimensions[i] = (uint64_t)fmin(sizes[i], MOST_BOX_SIZE + 1);
        free(inside);
    } else {
        error_set(fitting->error, "a tensor map takes box=[SIZES] and swizzle=BYTES, not \"%.80s\"",
                  text);
    }
}

/* The driver refuses these with no word of the cause. */
static bool check_tensor_map(const KernelArgument *argument, const BenchmarkBuffer *buffer,
                             Error *error) {
    size_t rank = buffer->shape.rank, size = element_bytes(buffer->type);
    if (argument->box.rank != rank || !rank)
        return FAIL(error, "its box needs one size for each of the buffer's %zu dimensions", rank);
    for (size_t i = 0; i < rank; i++)
        if (argument->box.dimensions[i] > MOST_BOX_SIZE)
            return FAIL(error, "no size of its box may be above %d", MOST_BOX_SIZE);
    uint64_t box_row = argument->box.dimensions[rank - 1] * size;
    if (box_row % 16 || (rank > 1 && buffer->shape.dimensions[rank - 1] * size % 16))
        return FAIL(error, "the rows of the buffer and of the box must be multiples of 16 bytes");
    return !argument->swizzle_bytes || box_row <= argument->swizzle_bytes ||
           FAIL(error, "the rows of its box are longer than its swizzle");
}

static void read_tensor_map(const Fitting *fitting, const StringList *parts,
                            KernelArgument *argument) {
    argument->kind = ARGUMENT_TENSOR_MAP;
    ArgumentField *part = PUSH(argument->fields, argument->field_count);
    *part = read_pointer(fitting, parts->items[0], ANY_POINTER);
    for (size_t i = 1; i < parts->count; i++)
        read_tensor_map_option(fitting, parts->items[i], argument);
    if (argument->bytes != TENSOR_MAP_BYTES || !part->is_buffer)
        error_set(fitting->error, "a tensor map describes a buffer, and is passed as a const "
                                  "__grid_constant__ CUtensorMap");
    if (!error_is_set(fitting->error))
        check_tensor_map(argument, &fitting->side->buffers[part->value].buffer, fitting->error);
}

static void read_compound(const Fitting *fitting, const char *text, KernelParameter parameter,
                          KernelArgument *argument) {
    StringList parts = parts_in_brackets(text);
    argument->bytes = (uint32_t)parameter.bytes;
    if (parameter.bytes > MAX_ARGUMENT_BYTES)
        error_set(fitting->error, "an argument may have at most %d bytes", MAX_ARGUMENT_BYTES);
    else if (!parts.count && parameter.lane == ELEMENT_UNKNOWN)
        error_set(fitting->error, "it takes a list of fields, such as {f32 0.5, i32 N, f32[N]}, or "
                                  "tensormap(BUFFER, box=[SIZES])");
    else if (!parts.count)
        error_set(fitting->error, "it takes a list of numbers, such as {1, 2}");
    else if (starts_with(text, "tensormap"))
        read_tensor_map(fitting, &parts, argument);
    else
        read_struct(fitting, &parts, parameter, argument);
    string_list_free(&parts);
}

static void read_argument(const Fitting *fitting, const char *text, KernelParameter parameter,
                          KernelArgument *argument) {
    bool is_compound =
        parameter.lane == ELEMENT_UNKNOWN || parameter.bytes > element_bytes(parameter.lane);
    if (parameter.passing == PASSED_BY_VALUE && is_compound) {
        read_compound(fitting, text, parameter, argument);
        return;
    }
    argument->bytes = sizeof(uint64_t);
    ArgumentField *part = PUSH(argument->fields, argument->field_count);
    if (parameter.passing == PASSED_BY_VALUE)
        *part = (ArgumentField){.value = read_number(fitting, text, parameter.lane),
                                .bytes = sizeof(uint64_t)};
    else if (starts_with(text, "tensormap("))
        error_set(fitting->error,
                  "a tensor map is passed by value, as a const __grid_constant__ CUtensorMap");
    else
        *part = read_pointer(fitting, text, parameter);
}

static bool fail_for_argument_count(const BuiltKernel *kernel, const StepConfig *config,
                                    Error *error) {
    Text types = {0};
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        text_add(&types, i ? ", " : "");
        describe_parameter(kernel->parameters[i], &types);
    }
    error_set(error, "%.200s(%s) takes %zu arguments, and %zu are given; give one --arg for each",
              kernel->name, text_string(&types), kernel->parameter_count, config->arguments.count);
    text_free(&types);
    return false;
}

static bool add_step(Fitting fitting, const BuiltKernel *kernel, const StepConfig *config,
                     bool syncs_grid) {
    if (config->arguments.count != kernel->parameter_count)
        return fail_for_argument_count(kernel, config, fitting.error);
    Contender *contender = &fitting.side->contender;
    KernelStep *step = PUSH(contender->steps, contender->step_count);
    *step = (KernelStep){.expression = kernel->expression,
                         .shared_bytes = config->shared_bytes,
                         .is_cooperative = config->is_cooperative || syncs_grid,
                         .is_gemm = step_is_gemm(config)};
    memcpy(step->grid, config->grid, sizeof config->grid);
    memcpy(step->block, config->block, sizeof config->block);
    memcpy(step->cluster, config->cluster, sizeof config->cluster);
    for (size_t i = 0; i < kernel->parameter_count && !error_is_set(fitting.error); i++) {
        const char *text = config->arguments.items[i];
        Text origin = {0};
        text_add(&origin, "argument %zu of %.200s (", i + 1, kernel->name);
        describe_parameter(kernel->parameters[i], &origin);
        text_add(&origin, "), \"%.200s\"", text);
        fitting.origin = origin.data;
        read_argument(&fitting, text, kernel->parameters[i],
                      PUSH(step->arguments, step->argument_count));
        if (error_is_set(fitting.error))
            error_prefix(fitting.error, "%s", origin.data);
        text_free(&origin);
    }
    return !error_is_set(fitting.error);
}

/* A variable takes the contents of a named buffer, or has a buffer of its own under its own name.
 */
static bool add_constant(Fitting fitting, const char *pair) {
    KernelConstant constant = {0};
    snprintf(constant.variable, sizeof constant.variable, "%.*s", (int)identifier_length(pair),
             pair);
    const char *text = setting_named(&fitting.config->constants, constant.variable);
    if (text != pair + strlen(constant.variable) + 1)
        return true; /* A later entry replaces this one. */
    char *origin = format_string("constant %s", constant.variable);
    fitting.origin = origin;
    const char *declaration = declaration_of(&fitting, text);
    if (declaration)
        constant.buffer = named_buffer(&fitting, text, declaration, ANY_POINTER);
    else if (declaration_of(&fitting, constant.variable))
        error_set(fitting.error, "a buffer has this name too; to give the variable that buffer's "
                                 "contents, write its name");
    else
        constant.buffer = named_buffer(&fitting, constant.variable, text, ANY_POINTER);
    if (error_is_set(fitting.error))
        error_prefix(fitting.error, "%s", origin);
    free(origin);
    *PUSH(fitting.side->contender.constants, fitting.side->contender.constant_count) = constant;
    return !error_is_set(fitting.error);
}

bool side_build(const Build *build, const LaunchConfig *config, const Side *other, Side *side,
                Error *error) {
    *side = (Side){.contender.unit = compile_unit_copy(build->sources.unit)};
    Fitting fitting = {.config = config, .other = other, .side = side, .error = error};
    for (size_t i = 0; i < config->step_count; i++) {
        if (add_step(fitting, &build->kernels[i], &config->steps[i], build->grid_syncs >> i & 1))
            continue;
        if (config->step_count > 1)
            error_prefix(error, "step %zu", i + 1);
        return false;
    }
    for (size_t i = 0; i < config->constants.count; i++)
        if (!add_constant(fitting, config->constants.items[i]))
            return false;
    return true;
}

void side_free(Side *side) {
    contender_free(&side->contender);
    for (size_t i = 0; i < side->buffer_count; i++) {
        buffer_free(&side->buffers[i].buffer);
        free(side->buffers[i].origin);
    }
    free(side->buffers);
}
