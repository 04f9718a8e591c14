/* A kernel's code is the section ".text.NAME". The section ".nv.info.NAME" is a list of attributes,
 * which say among other things where in constant memory the driver puts each parameter. */
#include "agent/sass/cubin.h"

#include <elf.h>
#include <string.h>

#include "runtime/base/memory.h"

/* An attribute has a format byte, an id byte and two more bytes. In this format those two are the
 * size of the data that follows; in the others they are the value. */
enum { FORMAT_WITH_DATA = 4, ATTRIBUTE_HEADER_BYTES = 4 };
enum {
    ID_MAX_THREADS = 0x05,
    ID_PARAMETER_BANK = 0x0a,
    ID_REQUIRED_THREADS = 0x10,
    ID_PARAMETER = 0x17
};

typedef struct {
    const unsigned char *data;
    size_t size;
} Bytes;

bool is_cubin(const Text *image) {
    return image->length >= sizeof(Elf64_Ehdr) && memcmp(image->data, ELFMAG, SELFMAG) == 0;
}

/* Empty if the range does not lie within the bytes. */
static Bytes slice_of(Bytes whole, uint64_t offset, uint64_t size) {
    if (offset > whole.size || size > whole.size - offset)
        return (Bytes){0};
    return (Bytes){whole.data + offset, size};
}

/* A little-endian number, or 0 beyond the end. */
static uint32_t number_at(Bytes bytes, size_t offset, size_t size) {
    uint32_t number = 0;
    Bytes part = slice_of(bytes, offset, size);
    for (size_t i = part.size; i-- > 0;)
        number = number << 8 | part.data[i];
    return number;
}

static Elf64_Shdr section_header(Bytes file, const Elf64_Ehdr *elf, size_t index) {
    Elf64_Shdr header = {0};
    Bytes bytes = slice_of(file, elf->e_shoff + index * sizeof header, sizeof header);
    if (bytes.data)
        memcpy(&header, bytes.data, sizeof header);
    return header;
}

static Bytes section_named(Bytes file, const char *prefix, const char *kernel) {
    Elf64_Ehdr elf;
    memcpy(&elf, file.data, sizeof elf);
    Elf64_Shdr table = section_header(file, &elf, elf.e_shstrndx);
    Bytes names = slice_of(file, table.sh_offset, table.sh_size), found = {0};
    char *wanted = format_string("%s%s", prefix, kernel);
    for (size_t i = 0; i < elf.e_shnum && !found.data; i++) {
        Elf64_Shdr header = section_header(file, &elf, i);
        Bytes name = slice_of(names, header.sh_name, strlen(wanted) + 1);
        if (name.data && memcmp(name.data, wanted, name.size) == 0)
            found = slice_of(file, header.sh_offset, header.sh_size);
    }
    free(wanted);
    return found;
}

static void read_parameter(Bytes data, CubinKernel *kernel) {
    enum { SIZE_SHIFT = 18 };
    size_t ordinal = number_at(data, 4, 2);
    if (ordinal >= MAX_CUBIN_PARAMETERS)
        return;
    kernel->parameters[ordinal] =
        (CubinParameter){number_at(data, 6, 2), number_at(data, 8, 4) >> SIZE_SHIFT};
    if (ordinal >= kernel->parameter_count)
        kernel->parameter_count = ordinal + 1;
}

static void read_attributes(Bytes attributes, CubinKernel *kernel) {
    uint32_t first_parameter = 0;
    for (size_t at = 0; at + ATTRIBUTE_HEADER_BYTES <= attributes.size;) {
        bool has_data = attributes.data[at] == FORMAT_WITH_DATA;
        unsigned id = attributes.data[at + 1];
        size_t size = has_data ? number_at(attributes, at + 2, 2) : 0;
        Bytes data = slice_of(attributes, at + ATTRIBUTE_HEADER_BYTES, size);
        if (id == ID_PARAMETER_BANK)
            first_parameter = number_at(data, 4, 2);
        else if (id == ID_PARAMETER)
            read_parameter(data, kernel);
        else if (id == ID_MAX_THREADS || id == ID_REQUIRED_THREADS)
            kernel->has_launch_bounds = true;
        at += ATTRIBUTE_HEADER_BYTES + size;
    }
    for (size_t i = 0; i < kernel->parameter_count; i++)
        kernel->parameters[i].offset += first_parameter;
}

bool cubin_find_kernel(const Text *image, const char *name, CubinKernel *kernel, Error *error) {
    if (!is_cubin(image))
        return FAIL(error, "the compiled code is not a cubin");
    Bytes file = {(const unsigned char *)image->data, image->length};
    Bytes code = section_named(file, ".text.", name);
    if (!code.size)
        return FAIL(error, "the cubin has no kernel named %s", name);
    *kernel = (CubinKernel){.code = code.data, .code_bytes = code.size};
    read_attributes(section_named(file, ".nv.info.", name), kernel);
    return true;
}
