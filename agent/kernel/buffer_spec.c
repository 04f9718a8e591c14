/* A buffer is described by its marks, and then either by a shape and a fill, or by an array file.
 */
#include "agent/kernel/buffer_spec.h"

#include <ctype.h>
#include <string.h>

#include "agent/kernel/array_file.h"
#include "runtime/base/memory.h"

/* Random integers go up to this by default, so that they fit every integer type. */
enum { DEFAULT_HIGHEST = 127 };
/* This is 16 TiB. The limit keeps sizes exact as doubles. */
static const double MOST_BYTES = 0x1p44;

/* The names that CUDA, NumPy and PyTorch have for each type, beside sonde's own. */
static const char *const OTHER_NAMES[ELEMENT_UNKNOWN] = {[ELEMENT_F64] = "double float64 fp64",
                                                         [ELEMENT_F32] = "float float32 fp32",
                                                         [ELEMENT_F16] = "half __half float16 fp16",
                                                         [ELEMENT_BF16] = "bfloat16 __nv_bfloat16",
                                                         [ELEMENT_E4M3] = "__nv_fp8_e4m3",
                                                         [ELEMENT_E5M2] = "__nv_fp8_e5m2",
                                                         [ELEMENT_I64] = "long int64 int64_t",
                                                         [ELEMENT_I32] = "int int32 int32_t",
                                                         [ELEMENT_I16] = "short int16 int16_t",
                                                         [ELEMENT_I8] = "char int8 int8_t",
                                                         [ELEMENT_U64] = "size_t uint64 uint64_t",
                                                         [ELEMENT_U32] =
                                                             "unsigned uint uint32 uint32_t",
                                                         [ELEMENT_U16] = "ushort uint16 uint16_t",
                                                         [ELEMENT_U8] = "uchar uint8 uint8_t",
                                                         [ELEMENT_BOOL] = "boolean"};

Element element_named(const char *text, size_t length) {
    char word[NAME_SIZE] = "";
    while (length && text[length - 1] == ' ')
        length--;
    for (size_t i = 0; i < length && i < NAME_SIZE - 1; i++)
        word[i] = (char)tolower((unsigned char)text[i]);
    Element type = 0;
    while (type < ELEMENT_UNKNOWN && !strings_equal(word, ELEMENT_NAMES[type]) &&
           !is_listed_word(OTHER_NAMES[type], word))
        type++;
    return type;
}

Element vector_named(const char *name, size_t *lanes) {
    size_t length = strlen(name);
    Element element = element_named(name, length);
    *lanes = 1;
    if (element != ELEMENT_UNKNOWN || length < 2 || !strchr("234", name[length - 1]))
        return element;
    *lanes = (size_t)(name[length - 1] - '0');
    return element_named(name, length - 1);
}

size_t type_bytes(const char *name) {
    size_t lanes;
    Element element = vector_named(name, &lanes);
    return element == ELEMENT_UNKNOWN ? 0 : lanes * element_bytes(element);
}

bool check_fits(Element type, double value, Error *error) {
    bool is_in_range = value >= element_min(type) && value <= element_max(type);
    return (is_in_range && (element_is_float(type) || value == floor(value))) ||
           FAIL(error, "%.10g does not fit %s", value, ELEMENT_NAMES[type]);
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
    buffer->has_stated_contents = *text == '=';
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
    return check_fits(buffer->type, buffer->low, error) &&
           check_fits(buffer->type, buffer->high, error) &&
           (buffer->low <= buffer->high ||
            FAIL(error, "its range starts at %.10g, which is above its end, %.10g", buffer->low,
                 buffer->high));
}

static bool read_type(const char *text, size_t length, BenchmarkBuffer *buffer, Error *error) {
    buffer->type = element_named(text, length);
    if (buffer->type != ELEMENT_UNKNOWN)
        return true;
    Text names = {0};
    for (size_t i = 0; ELEMENT_NAMES[i]; i++)
        text_join(&names, ", ", "%s", ELEMENT_NAMES[i]);
    error_set(error, "its type must be one of: %s", names.data);
    text_free(&names);
    return false;
}

/* In "[DIMENSIONS]", the elements are what the parameter points at, so [8] of a float4 pointer is
 * 32 floats. In "TYPE[DIMENSIONS]" they are of that type. */
static bool read_shape(const LaunchConfig *config, const char *text, KernelParameter parameter,
                       BenchmarkBuffer *buffer, Error *error) {
    const char *opening = strchr(text, '['), *closing = opening ? strchr(opening, ']') : NULL;
    if (!closing)
        return FAIL(error, "it takes a buffer, such as [1024], f32[64,64]=0, data.npy or a name "
                           "from \"buffers\"; or null");
    buffer->type = parameter.lane;
    if (opening > text && !read_type(text, (size_t)(opening - text), buffer, error))
        return false;
    if (buffer->type == ELEMENT_UNKNOWN)
        return FAIL(
            error, "its element type cannot be told from the parameter; name one, as in f32[1024]");
    char *inside = format_string("%.*s", (int)(closing - opening - 1), opening + 1);
    double dimensions[MAX_SHAPE_RANK];
    size_t item_bytes = opening > text ? element_bytes(buffer->type) : parameter.bytes;
    size_t rank = launch_config_dimensions(config, inside, dimensions, MAX_SHAPE_RANK, error);
    free(inside);
    double bytes = (double)item_bytes;
    for (size_t i = 0; i < rank; i++)
        bytes *= dimensions[i];
    if (bytes > MOST_BYTES)
        return FAIL(error, "the buffer would take %.3g bytes, which no GPU holds", bytes);
    buffer->count = (uint64_t)bytes / element_bytes(buffer->type);
    for (buffer->shape.rank = 0; buffer->shape.rank < rank; buffer->shape.rank++)
        buffer->shape.dimensions[buffer->shape.rank] = (uint64_t)dimensions[buffer->shape.rank];
    if (rank)
        buffer->shape.dimensions[rank - 1] *= item_bytes / element_bytes(buffer->type);
    return !error_is_set(error) && read_fill(config, closing + 1, buffer, error);
}

bool buffer_spec_read_file(const char *text, BenchmarkBuffer *buffer, Error *error) {
    size_t length = array_path_length(text);
    buffer->fill = FILL_FILE;
    buffer->has_stated_contents = true;
    buffer->file.path = format_string("%.*s", (int)length, text);
    const char *tensor = text[length] ? text + length + 1 : NULL;
    return array_file_open(buffer->file.path, tensor, buffer, error);
}

/* Whether the parameter may point at data of this type. Besides its own type, an integer pointer
 * may take others, because kernels often move raw data as bytes, unsigned words or vectors.
 * A vector of floats may take narrower data, as a float4 loads eight halves. */
static bool may_hold(KernelParameter parameter, Element data) {
    size_t lane = element_bytes(parameter.lane), size = element_bytes(data);
    if (parameter.lane == data || parameter.lane == ELEMENT_UNKNOWN)
        return true;
    if (parameter.bytes > lane && size < lane)
        return true;
    bool is_raw =
        lane == 1 || parameter.bytes > lane || (!element_is_signed(parameter.lane) && size <= lane);
    return !element_is_float(parameter.lane) &&
           (is_raw || (size == lane && !element_is_float(data)));
}

bool check_holds(KernelParameter parameter, Element data, Error *error) {
    return may_hold(parameter, data) ||
           FAIL(error, "the data is %s, which the kernel would misread", ELEMENT_NAMES[data]);
}

bool buffer_spec_read(const LaunchConfig *config, const char *text, KernelParameter parameter,
                      BenchmarkBuffer *buffer, Error *error) {
    char *marks = format_string("%.*s", (int)marks_length(text), text);
    text += strlen(marks);
    *buffer =
        (BenchmarkBuffer){.is_output = strcasestr(marks, "out") != NULL,
                          .is_scratch = strcasestr(marks, "scratch") != NULL,
                          .is_unordered = config->is_unordered || strcasestr(marks, "unordered")};
    free(marks);
    if (buffer->is_output && buffer->is_scratch)
        return FAIL(error, "a buffer cannot be both out: and scratch:");
    return array_path_length(text) ? buffer_spec_read_file(text, buffer, error)
                                   : read_shape(config, text, parameter, buffer, error);
}
