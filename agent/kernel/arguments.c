/* A parameter that is passed by value gets a number, converted to its own type. A pointer gets a
 * buffer, described either by a shape and a fill, or by an array file. Anything that the kernel
 * would misread is refused, and the error names the argument and its type. */
#include "agent/kernel/arguments.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "agent/kernel/array_file.h"
#include "runtime/base/memory.h"

enum { MOST_DIMENSIONS = 8 };
/* Random integers go up to this by default, so that they fit every integer type. */
enum { DEFAULT_HIGHEST = 127 };
/* This is 16 TiB. The limit keeps sizes exact as doubles. */
static const double MOST_BYTES = 0x1p44;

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

static double element_min(Element type) {
    if (element_is_float(type))
        return -element_max(type);
    return element_is_signed(type) ? -element_max(type) - 1 : 0;
}

static bool check_range(Element type, double value, Error *error) {
    bool is_in_range = value >= element_min(type) && value <= element_max(type);
    return (is_in_range && (element_is_float(type) || value == floor(value))) ||
           FAIL(error, "%.10g does not fit %s", value, ELEMENT_NAMES[type]);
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

static bool read_scalar(const LaunchConfig *config, const char *text, KernelParameter parameter,
                        uint64_t *bits, Error *error) {
    if (parameter.lane == ELEMENT_UNKNOWN || parameter.bytes > element_bytes(parameter.lane))
        return FAIL(error, "sonde can pass only numbers and pointers; write a wrapper kernel that "
                           "takes those");
    if (strchr(text, '[') || array_path_length(text))
        return FAIL(error, "it takes a number, not a buffer");
    if (read_long_integer(parameter.lane, text, bits))
        return true;
    double value = strings_equal(text, "true");
    if (!strings_equal(text, "true") && !strings_equal(text, "false"))
        value = launch_config_number(config, text, error);
    *bits = 0;
    if (check_range(parameter.lane, value, error))
        element_write(parameter.lane, value, (unsigned char *)bits);
    return !error_is_set(error);
}

/* Reads "VALUE" or "LOW..HIGH". A range of whole numbers gives whole numbers, even in a buffer of
 * floats, unless one of its ends is written with a decimal point. */
static void read_fill_values(const LaunchConfig *config, const char *text, BenchmarkBuffer *buffer,
                             Error *error) {
    const char *dots = strstr(text, "..");
    if (!dots) {
        buffer->fill = FILL_CONSTANT;
        buffer->low = buffer->high = launch_config_number(config, text, error);
        return;
    }
    char *low = format_string("%.*s", (int)(dots - text), text);
    const char *high = dots + strlen("..");
    buffer->low = launch_config_number(config, low, error);
    buffer->high = launch_config_number(config, high, error);
    bool has_point = strchr(low, '.') || strchr(high, '.');
    bool has_fraction = buffer->low != floor(buffer->low) || buffer->high != floor(buffer->high);
    bool is_continuous = has_fraction || (has_point && element_is_float(buffer->type));
    buffer->fill = is_continuous ? FILL_RANDOM : FILL_INTEGERS;
    free(low);
}

/* Reads what follows a buffer's shape: nothing, for the default random values, or "=" and values.
 */
static bool read_fill(const LaunchConfig *config, const char *text, BenchmarkBuffer *buffer,
                      Error *error) {
    text += strspn(text, " ");
    if (*text == '=') {
        read_fill_values(config, text + 1, buffer, error);
    } else if (*text) {
        return FAIL(error, "only =VALUE or =LOW..HIGH may follow the ]");
    } else if (element_is_float(buffer->type)) {
        buffer->fill = FILL_RANDOM;
        buffer->low = -1;
        buffer->high = 1;
    } else {
        buffer->fill = FILL_INTEGERS;
        buffer->high = fmin(DEFAULT_HIGHEST, element_max(buffer->type));
    }
    return check_range(buffer->type, buffer->low, error) &&
           check_range(buffer->type, buffer->high, error) &&
           (buffer->low <= buffer->high ||
            FAIL(error, "its range starts at %.10g, which is above its end, %.10g", buffer->low,
                 buffer->high));
}

static bool read_type(const char *text, size_t length, BenchmarkBuffer *buffer, Error *error) {
    json_t *named = json_pack("{so}", "type", json_stringn(text, length));
    buffer->type = (Element)field_choice((Fields){named, error}, "type", ELEMENT_NAMES, -1);
    json_decref(named);
    return !error_is_set(error);
}

/* In "[DIMENSIONS]", the elements are what the parameter points at, so [8] of a float4 pointer is
 * 32 floats. In "TYPE[DIMENSIONS]" they are of that type. */
static bool read_shape(const LaunchConfig *config, const char *text, KernelParameter parameter,
                       BenchmarkBuffer *buffer, Error *error) {
    const char *opening = strchr(text, '['), *closing = opening ? strchr(opening, ']') : NULL;
    if (!closing)
        return FAIL(error, "it takes a buffer, such as [1024], f32[64,64]=0 or data.npy; or null");
    buffer->type = parameter.lane;
    if (opening > text && !read_type(text, (size_t)(opening - text), buffer, error))
        return false;
    if (buffer->type == ELEMENT_UNKNOWN)
        return FAIL(
            error, "its element type cannot be told from the parameter; name one, as in f32[1024]");
    char *inside = format_string("%.*s", (int)(closing - opening - 1), opening + 1);
    double dimensions[MOST_DIMENSIONS];
    double bytes = (double)(opening > text ? element_bytes(buffer->type) : parameter.bytes);
    for (size_t i = launch_config_dimensions(config, inside, dimensions, MOST_DIMENSIONS, error);
         i-- > 0;)
        bytes *= dimensions[i];
    free(inside);
    if (bytes > MOST_BYTES)
        return FAIL(error, "the buffer would take %.3g bytes, which no GPU holds", bytes);
    buffer->count = (uint64_t)bytes / element_bytes(buffer->type);
    return !error_is_set(error) && read_fill(config, closing + 1, buffer, error);
}

static bool read_array_file(const char *text, BenchmarkBuffer *buffer, Error *error) {
    size_t length = array_path_length(text);
    buffer->fill = FILL_FILE;
    buffer->path = format_string("%.*s", (int)length, text);
    const char *tensor = text[length] ? text + length + 1 : NULL;
    return array_file_open(buffer->path, tensor, buffer, error);
}

/* Whether the parameter may point at data of this type. Besides its own type, an integer pointer
 * may take others, because kernels often move raw data as bytes, unsigned words or vectors. */
static bool may_hold(KernelParameter parameter, Element data) {
    size_t lane = element_bytes(parameter.lane), size = element_bytes(data);
    if (parameter.lane == data || parameter.lane == ELEMENT_UNKNOWN)
        return true;
    bool is_raw =
        lane == 1 || parameter.bytes > lane || (!element_is_signed(parameter.lane) && size <= lane);
    return !element_is_float(parameter.lane) &&
           (is_raw || (size == lane && !element_is_float(data)));
}

/* The caller frees the buffer's path, whether or not this succeeds. */
static bool read_buffer(const LaunchConfig *config, const char *text, KernelParameter parameter,
                        BenchmarkBuffer *buffer, Error *error) {
    static const char scratch[] = "scratch:";
    *buffer = (BenchmarkBuffer){.is_written = parameter.passing == PASSED_BY_POINTER,
                                .is_scratch = starts_with(text, scratch)};
    if (buffer->is_scratch)
        text += strlen(scratch);
    bool ok = array_path_length(text) ? read_array_file(text, buffer, error)
                                      : read_shape(config, text, parameter, buffer, error);
    if (ok && !may_hold(parameter, buffer->type))
        return FAIL(error, "the data is %s, which the kernel would misread",
                    ELEMENT_NAMES[buffer->type]);
    return ok;
}

/* Checks that the new kernel asks for the buffer that the old one has defined. */
static bool share_buffer(BenchmarkBuffer *old, const BenchmarkBuffer *new, Error *error) {
    old->is_written = old->is_written || new->is_written;
    old->is_scratch = old->is_scratch || new->is_scratch;
    if (old->type != new->type || old->count != new->count)
        return FAIL(error,
                    "it has %llu elements of %s for the old kernel, and %llu of %s for the new. "
                    "Both kernels get the same buffers, so give both the same size and type, as in "
                    "f32[1024]",
                    (unsigned long long)old->count, ELEMENT_NAMES[old->type],
                    (unsigned long long)new->count, ELEMENT_NAMES[new->type]);
    bool is_filled_alike = old->fill == new->fill && old->low == new->low &&
                           old->high == new->high && old->offset == new->offset &&
                           (!old->path || strings_equal(old->path, new->path));
    return is_filled_alike || FAIL(error, "it has other contents for the old kernel than for the "
                                          "new, but both kernels get the same buffers");
}

/* `index` is the position of this buffer among the kernel's buffers. */
static bool add_buffer(BenchmarkJob *job, size_t index, const LaunchConfig *config,
                       const char *text, KernelParameter parameter, Error *error) {
    BenchmarkBuffer buffer;
    bool ok = read_buffer(config, text, parameter, &buffer, error);
    if (ok && job->kernel_count == 1) {
        job->buffers[job->buffer_count++] = buffer;
        return true;
    }
    if (ok && index < job->buffer_count)
        ok = share_buffer(&job->buffers[index], &buffer, error);
    free(buffer.path);
    return ok;
}

static bool fail_for_argument_count(const Build *build, const LaunchConfig *config, Error *error) {
    Text types = {0};
    for (size_t i = 0; i < build->parameter_count; i++) {
        text_add(&types, i ? ", " : "");
        describe_parameter(build->parameters[i], &types);
    }
    error_set(error, "%.200s(%s) takes %zu arguments, and %zu are given; give one --arg for each",
              build->name, text_string(&types), build->parameter_count, config->arguments.count);
    text_free(&types);
    return false;
}

static bool fail_within_argument(const Build *build, const LaunchConfig *config, size_t index,
                                 Error *error) {
    Text type = {0};
    describe_parameter(build->parameters[index], &type);
    error_prefix(error, "argument %zu of %.200s (%s), \"%.200s\"", index + 1, build->name,
                 text_string(&type), config->arguments.items[index]);
    text_free(&type);
    return false;
}

bool benchmark_job_add_kernel(BenchmarkJob *job, const Build *build, const LaunchConfig *config,
                              Error *error) {
    if (config->arguments.count != build->parameter_count)
        return fail_for_argument_count(build, config, error);
    KernelLaunchSpec *kernel = &job->kernels[job->kernel_count++];
    *kernel = (KernelLaunchSpec){.unit = compile_unit_copy(build->sources.unit),
                                 .shared_bytes = config->shared_bytes,
                                 .argument_count = build->parameter_count};
    memcpy(kernel->grid, config->grid, sizeof config->grid);
    memcpy(kernel->block, config->block, sizeof config->block);
    size_t buffers = 0;
    for (size_t i = 0; i < build->parameter_count; i++) {
        const char *text = config->arguments.items[i];
        KernelParameter parameter = build->parameters[i];
        if (parameter.passing == PASSED_BY_VALUE) {
            read_scalar(config, text, parameter, &kernel->arguments[i].value, error);
        } else if (!strings_equal(text, "null")) { /* A null pointer is the scalar 0. */
            add_buffer(job, buffers, config, text, parameter, error);
            kernel->arguments[i] = (KernelArgument){.is_buffer = true, .value = buffers++};
        }
        if (error_is_set(error))
            return fail_within_argument(build, config, i, error);
    }
    return buffers == job->buffer_count ||
           FAIL(error,
                "the old kernel takes %zu buffers and the new one takes %zu, but both kernels get "
                "the same buffers",
                job->buffer_count, buffers);
}
