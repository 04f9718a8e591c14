/* Both formats start with a header that gives the element type and the shape, and then hold the raw
 * data. In a .npy file the header is a Python dictionary, and in a .safetensors file it is JSON. */
#include "agent/kernel/array_file.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/common/stats.h"
#include "agent/kernel/confinement.h"
#include "runtime/base/memory.h"

enum { MAX_HEADER_BYTES = 100 << 20, NPY_MAGIC_BYTES = 6 };

/* Both tables are in the order of Element. NumPy has no type for bf16, e4m3 or e5m2. */
static const char *const NPY_TYPES[] = {"f8", "f4", "f2", "",   "",   "",   "i8", "i4",
                                        "i2", "i1", "u8", "u4", "u2", "u1", "b1", NULL};
static const char *const TENSOR_TYPES[] = {"F64", "F32", "F16",  "BF16", "F8_E4M3", "F8_E5M2",
                                           "I64", "I32", "I16",  "I8",   "U64",     "U32",
                                           "U16", "U8",  "BOOL", NULL};

/* Reads a little-endian length of `width` bytes, and then that much text. Returns the text, which
 * the caller frees, or NULL. */
static char *read_header(FILE *file, size_t width, uint64_t *length) {
    *length = 0;
    if (fread(length, width, 1, file) != 1 || *length > MAX_HEADER_BYTES)
        return NULL;
    char *header = allocate(*length + 1, 1);
    if (fread(header, 1, *length, file) == *length)
        return header;
    free(header);
    return NULL;
}

/* Returns what follows 'KEY': in a Python dictionary, or "" if the key is not there. */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? at + strlen(key) : "";
    return at + strspn(at, "'\": ");
}

/* An array of more dimensions than a shape holds has its last ones joined. */
static void add_dimension(Shape *shape, double dimension) {
    uint64_t size = (uint64_t)fmin(dimension, MAX_EXACT_INTEGER);
    if (shape->rank < MAX_SHAPE_RANK)
        shape->dimensions[shape->rank++] = size;
    else
        shape->dimensions[MAX_SHAPE_RANK - 1] *= size;
}

static bool read_npy_header(const char *header, BenchmarkBuffer *buffer, double *count,
                            Error *error) {
    const char *type = value_of(header, "descr"), *at = value_of(header, "shape");
    if (*at != '(' || !*type)
        return FAIL(error, "its header is damaged");
    for (buffer->type = 0; NPY_TYPES[buffer->type]; buffer->type++)
        if (*NPY_TYPES[buffer->type] && starts_with(type + 1, NPY_TYPES[buffer->type]) &&
            !isdigit((unsigned char)type[3]))
            break;
    if (buffer->type == ELEMENT_UNKNOWN || *type == '>')
        return FAIL(error,
                    "its type is %.*s; save it as little-endian floats, integers or booleans",
                    (int)fmin(20, (double)strcspn(type, "'\"")), type);
    size_t long_dimensions = 0;
    *count = 1;
    /* Python 2 wrote an L after each number of the shape. */
    for (at += strspn(at, "(, L"); isdigit((unsigned char)*at); at += strspn(at, "(, L")) {
        char *end;
        double dimension = (double)strtoull(at, &end, 10);
        *count *= dimension;
        add_dimension(&buffer->shape, dimension);
        long_dimensions += dimension > 1;
        at = end;
    }
    if (*at != ')')
        return FAIL(error, "its header is damaged");
    return long_dimensions < 2 || *value_of(header, "fortran_order") != 'T' ||
           FAIL(error, "it is stored in column-major order; save numpy.ascontiguousarray() of it");
}

static bool read_npy(FILE *file, BenchmarkBuffer *buffer, double *count, Error *error) {
    unsigned char start[NPY_MAGIC_BYTES + 2];
    if (fread(start, sizeof start, 1, file) != 1 ||
        memcmp(start, "\x93NUMPY", NPY_MAGIC_BYTES) != 0)
        return FAIL(error, "it is not a .npy file");
    size_t width = start[NPY_MAGIC_BYTES] == 1 ? 2 : 4;
    char *header = read_header(file, width, &buffer->file.offset);
    buffer->file.offset += sizeof start + width;
    bool ok = header ? read_npy_header(header, buffer, count, error)
                     : FAIL(error, "its header is cut off");
    free(header);
    return ok;
}

static json_t *pick_tensor(json_t *header, const char *name, Error *error) {
    json_object_del(header, "__metadata__");
    json_t *entry = name ? json_object_get(header, name) : NULL;
    if (!name && json_object_size(header) == 1)
        entry = json_object_iter_value(json_object_iter(header));
    if (entry)
        return entry;
    Text names = {0};
    json_object_foreach(header, name, entry) {
        text_join(&names, ", ", "%s", name);
    }
    error_set(error, "name one of its tensors, as in FILE:NAME. They are: %.600s",
              text_string(&names));
    text_free(&names);
    return NULL;
}

static bool read_tensor(Fields fields, BenchmarkBuffer *buffer, double *count) {
    json_t *shape = field_array(fields, "shape", SIZE_MAX),
           *span = field_array(fields, "data_offsets", 2);
    buffer->type = (Element)field_choice(fields, "dtype", TENSOR_TYPES, -1);
    *count = 1;
    for (size_t i = 0; i < json_array_size(shape); i++) {
        double dimension = fmax(0, (double)json_integer_value(json_array_get(shape, i)));
        *count *= dimension;
        add_dimension(&buffer->shape, dimension);
    }
    double from = (double)json_integer_value(json_array_get(span, 0)),
           to = (double)json_integer_value(json_array_get(span, 1));
    if (from < 0 || to > MAX_EXACT_INTEGER ||
        to - from != *count * (double)element_bytes(buffer->type))
        return FAIL(fields.error, "the tensor's shape does not fit its \"data_offsets\"");
    buffer->file.offset += (uint64_t)from;
    return !error_is_set(fields.error);
}

static bool read_safetensors(FILE *file, const char *name, BenchmarkBuffer *buffer, double *count,
                             Error *error) {
    char *text = read_header(file, sizeof(uint64_t), &buffer->file.offset);
    json_t *header = text ? json_loadb(text, buffer->file.offset, 0, NULL) : NULL;
    buffer->file.offset += sizeof(uint64_t);
    json_t *entry = json_is_object(header) ? pick_tensor(header, name, error) : NULL;
    if (!entry)
        error_set(error, "it is not a .safetensors file");
    bool ok = entry && read_tensor(fields_of(entry, NULL, error), buffer, count);
    json_decref(header);
    free(text);
    return ok;
}

const char *safetensors_type(Element type) { return TENSOR_TYPES[type]; }

bool array_file_open(const char *path, const char *tensor, BenchmarkBuffer *buffer, Error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return FAIL(error, "%s: is not a regular file", path);
    if (!path_check_confined(path, error))
        return false;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(error, "%s: %s", path, strerror(errno));
    double count = 0;
    bool ok = ends_with(path, ".npy") ? read_npy(file, buffer, &count, error)
                                      : read_safetensors(file, tensor, buffer, &count, error);
    fclose(file);
    if (ok && below_or_unknown(count, 1)) /* A huge shape with a 0 in it multiplies to NaN. */
        ok = FAIL(error, "the array is empty");
    if (ok && (double)buffer->file.offset + count * (double)element_bytes(buffer->type) >
                  (double)status.st_size)
        ok = FAIL(error, "the file ends before its array does");
    buffer->count = ok ? (uint64_t)count : 0;
    return ok || FAIL_WITHIN(error, "%s", path);
}
