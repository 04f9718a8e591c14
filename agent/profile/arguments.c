#include "agent/profile/arguments.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "agent/profile/array_file.h"
#include "runtime/base/memory.h"

enum { MOST_SIDES = 8, DEFAULT_HIGHEST = 127 };
static const double MOST_BYTES = 0x1p44;

static void describe_parameter(KernelParameter parameter, Text *text) {
    size_t lanes = parameter.bytes / element_bytes(parameter.lane);
    text_add(text, "%s%s", parameter.passing == PASSED_BY_CONST_POINTER ? "const " : "",
             parameter.lane != ELEMENT_UNKNOWN ? ELEMENT_NAMES[parameter.lane]
             : parameter.bytes                 ? "struct"
                                               : "void");
    if (parameter.lane != ELEMENT_UNKNOWN && lanes > 1)
        text_add(text, "x%zu", lanes);
    text_add(text, parameter.passing == PASSED_BY_VALUE ? "" : " *");
}

static bool check_range(Element type, double value, Error *error) {
    double most = element_max(type), least = !element_is_signed(type) ? 0
                                             : element_is_float(type) ? -most
                                                                      : -most - 1;
    return (value >= least && value <= most && (element_is_float(type) || value == floor(value))) ||
           FAIL(error, "%.10g does not fit %s", value, ELEMENT_NAMES[type]);
}

/* A double cannot hold every 64-bit number, and seeds and masks need all their bits. */
static bool read_long_integer(Element type, const char *text, uint64_t *bits) {
    char *end;
    int base = starts_with(text, "0x") ? 16 : 10;
    errno = 0;
    *bits = type == ELEMENT_I64 ? (uint64_t)strtoll(text, &end, base) : strtoull(text, &end, base);
    return end > text && !*end && !errno &&
           (type == ELEMENT_I64 || (type == ELEMENT_U64 && !strchr(text, '-')));
}

static bool read_scalar(const Setup *setup, const char *text, KernelParameter parameter,
                        uint64_t *bits, Error *error) {
    if (parameter.lane == ELEMENT_UNKNOWN || parameter.bytes > element_bytes(parameter.lane))
        return FAIL(error, "sonde passes only numbers and pointers; call the kernel's body from a "
                           "kernel that takes those");
    if (strchr(text, '[') || array_path_length(text))
        return FAIL(error, "it takes a number, not a buffer");
    if (read_long_integer(parameter.lane, text, bits))
        return true;
    double value = strings_equal(text, "true")    ? 1
                   : strings_equal(text, "false") ? 0
                                                  : setup_number(setup, text, error);
    *bits = 0;
    if (check_range(parameter.lane, value, error))
        element_write(parameter.lane, value, (unsigned char *)bits);
    return !error_is_set(error);
}

/* "" for at random, "=VALUE" or "=LOW..HIGH". */
static bool read_fill(const Setup *setup, const char *text, TrialBuffer *buffer, Error *error) {
    bool is_float = element_is_float(buffer->type);
    buffer->fill = is_float ? FILL_RANDOM : FILL_INTEGERS;
    buffer->low = is_float ? -1 : 0;
    buffer->high = is_float ? 1 : fmin(DEFAULT_HIGHEST, element_max(buffer->type));
    text += strspn(text, " ");
    if (*text != '=')
        return !*text || FAIL(error, "only =VALUE or =LOW..HIGH may follow the ]");
    const char *dots = strstr(++text, "..");
    char *low = format_string("%.*s", (int)(dots ? (size_t)(dots - text) : strlen(text)), text);
    bool has_point = strchr(low, '.') || (dots && strchr(dots + 2, '.'));
    buffer->fill = !dots ? FILL_CONSTANT : has_point && is_float ? FILL_RANDOM : FILL_INTEGERS;
    buffer->low = setup_number(setup, low, error);
    buffer->high = dots ? setup_number(setup, dots + 2, error) : buffer->low;
    free(low);
    if (buffer->low != floor(buffer->low) || buffer->high != floor(buffer->high))
        buffer->fill = dots ? FILL_RANDOM : FILL_CONSTANT;
    return check_range(buffer->type, buffer->low, error) &&
           check_range(buffer->type, buffer->high, error) &&
           (buffer->low <= buffer->high || FAIL(error, "its range runs backwards"));
}

static bool read_type(const char *text, size_t length, TrialBuffer *buffer, Error *error) {
    json_t *named = json_pack("{so}", "type", json_stringn(text, length));
    buffer->type = (Element)field_choice((Fields){named, error}, "type", ELEMENT_NAMES, -1);
    json_decref(named);
    return !error_is_set(error);
}

/* "[SIDES]" counts what the parameter points at, and "TYPE[SIDES]" that type. */
static bool read_shape(const Setup *setup, const char *text, KernelParameter parameter,
                       TrialBuffer *buffer, Error *error) {
    const char *opening = strchr(text, '['), *closing = opening ? strchr(opening, ']') : NULL;
    if (!closing)
        return FAIL(error, "it takes a buffer, such as [1024], f32[64,64]=0 or data.npy; or null");
    buffer->type = parameter.lane;
    if (opening > text && !read_type(text, (size_t)(opening - text), buffer, error))
        return false;
    if (buffer->type == ELEMENT_UNKNOWN)
        return FAIL(error, "say what the buffer holds, as in f32[1024]");
    char *inside = format_string("%.*s", (int)(closing - opening - 1), opening + 1);
    double sides[MOST_SIDES],
        bytes = (double)(opening > text ? element_bytes(buffer->type) : parameter.bytes);
    for (size_t i = setup_sides(setup, inside, sides, MOST_SIDES, error); i-- > 0;)
        bytes *= sides[i];
    free(inside);
    if (bytes > MOST_BYTES)
        return FAIL(error, "no GPU holds %.3g bytes", bytes);
    buffer->count = (uint64_t)bytes / element_bytes(buffer->type);
    return !error_is_set(error) && read_fill(setup, closing + 1, buffer, error);
}

static bool read_array_file(const char *text, json_t *paths, TrialBuffer *buffer, Error *error) {
    size_t length = array_path_length(text);
    json_array_append_new(paths, json_stringn(text, length));
    buffer->fill = FILL_FILE;
    buffer->path = string_at(paths, json_array_size(paths) - 1);
    return array_file_open(buffer->path, text[length] ? text + length + 1 : NULL, buffer, error);
}

/* Kernels do move other data as bytes, as wide words and as vectors of integers. */
static bool may_hold(KernelParameter parameter, Element data) {
    size_t lane = element_bytes(parameter.lane), size = element_bytes(data);
    if (parameter.lane == data || parameter.lane == ELEMENT_UNKNOWN)
        return true;
    bool is_raw =
        lane == 1 || parameter.bytes > lane || (!element_is_signed(parameter.lane) && size <= lane);
    return !element_is_float(parameter.lane) &&
           (is_raw || (size == lane && !element_is_float(data)));
}

static bool read_buffer(const Setup *setup, const char *text, KernelParameter parameter,
                        json_t *paths, TrialBuffer *buffer, Error *error) {
    static const char scratch[] = "scratch:";
    *buffer = (TrialBuffer){.is_written = parameter.passing == PASSED_BY_POINTER,
                            .is_scratch = starts_with(text, scratch)};
    text += buffer->is_scratch ? strlen(scratch) : 0;
    return (array_path_length(text) ? read_array_file(text, paths, buffer, error)
                                    : read_shape(setup, text, parameter, buffer, error)) &&
           (may_hold(parameter, buffer->type) ||
            FAIL(error, "the data is %s, which the kernel would misread",
                 ELEMENT_NAMES[buffer->type]));
}

static bool share_buffer(TrialBuffer *first, const TrialBuffer *second, Error *error) {
    first->is_written = first->is_written || second->is_written;
    first->is_scratch = first->is_scratch || second->is_scratch;
    if (first->type != second->type || first->count != second->count)
        return FAIL(error,
                    "it is %llu of %s for the old kernel and %llu of %s for the new. Both get "
                    "the same buffers, so name the type, as in f32[1024]",
                    (unsigned long long)first->count, ELEMENT_NAMES[first->type],
                    (unsigned long long)second->count, ELEMENT_NAMES[second->type]);
    return (first->fill == second->fill && first->low == second->low &&
            first->high == second->high && first->offset == second->offset &&
            (!first->path || strings_equal(first->path, second->path))) ||
           FAIL(error, "the old kernel's buffer is filled otherwise, and both get the same");
}

static bool blame(const Build *build, const Setup *setup, size_t index, Error *error) {
    Text types = {0};
    for (size_t i = 0; i < build->parameter_count; i++) {
        text_add(&types, types.length ? ", " : "");
        if (index == SIZE_MAX || i == index)
            describe_parameter(build->parameters[i], &types);
        if (i == index)
            break;
    }
    if (index == SIZE_MAX)
        error_set(error,
                  "%.200s(%s) takes %zu arguments, and %zu are given; give an --arg for each",
                  build->name, text_string(&types), build->parameter_count,
                  json_array_size(setup->arguments));
    else
        error_prefix(error, "argument %zu of %.200s (%s), \"%.200s\"", index + 1, build->name,
                     text_string(&types), string_at(setup->arguments, index));
    text_free(&types);
    return false;
}

bool enter_contender(KernelTrial *trial, const Build *build, const Setup *setup, json_t *paths,
                     Error *error) {
    if (json_array_size(setup->arguments) != build->parameter_count)
        return blame(build, setup, SIZE_MAX, error);
    bool is_first = !trial->contender_count;
    KernelLaunchSpec *contender = &trial->contenders[trial->contender_count++];
    *contender = (KernelLaunchSpec){.unit = build->sources.unit,
                                    .shared_bytes = setup->shared_bytes,
                                    .argument_count = build->parameter_count};
    memcpy(contender->grid, setup->grid, sizeof setup->grid);
    memcpy(contender->block, setup->block, sizeof setup->block);
    size_t buffers = 0;
    for (size_t i = 0; i < build->parameter_count; i++) {
        const char *text = string_at(setup->arguments, i);
        KernelParameter parameter = build->parameters[i];
        TrialBuffer buffer;
        if (parameter.passing == PASSED_BY_VALUE) {
            read_scalar(setup, text, parameter, &contender->arguments[i].value, error);
        } else if (!strings_equal(text, "null") &&
                   read_buffer(setup, text, parameter, paths, &buffer, error)) {
            if (is_first)
                trial->buffers[trial->buffer_count++] = buffer;
            else if (buffers < trial->buffer_count)
                share_buffer(&trial->buffers[buffers], &buffer, error);
            contender->arguments[i] = (TrialArgument){true, buffers++};
        }
        if (error_is_set(error))
            return blame(build, setup, i, error);
    }
    return buffers == trial->buffer_count ||
           FAIL(error, "the old kernel takes %zu buffers and the new %zu; both get the same",
                trial->buffer_count, buffers);
}
