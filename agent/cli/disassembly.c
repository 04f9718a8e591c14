/* Writes the cubin to a temporary file, runs nvdisasm on it, and picks lines out of its output.
 * Each kernel there has a section named .text.KERNEL, and each instruction follows its offset,
 * which is written in hexadecimal as a comment. */
#include "agent/cli/disassembly.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/base/toolkit.h"

enum { MAX_OUTPUT_BYTES = 64 << 20, TIMEOUT_S = 30 };
/* An unrolled step has at most this many instructions. Its first repetitions are shown, and the
 * rest are folded into one line if there are enough of them. */
enum { LONGEST_STEP = 16, SHOWN_REPETITIONS = 2, FEWEST_FOLDED = 3 };

/* These point into nvdisasm's output. */
typedef struct {
    size_t offset;
    const char *label; /* the one just before the instruction, or NULL */
    const char *instruction;
} Line;

typedef struct {
    Line *items;
    size_t count;
} Lines;

char *nvdisasm_find(void) {
    const char *chosen = getenv("SONDE_NVDISASM");
    if (chosen && *chosen)
        return program_find(chosen);
    char *found = program_find("nvdisasm");
    StringList toolkits = toolkit_folders();
    for (size_t i = 0; i < toolkits.count && !found; i++) {
        char *path = format_string("%s/bin/nvdisasm", toolkits.items[i]);
        found = program_find(path);
        free(path);
    }
    string_list_free(&toolkits);
    return found;
}

static bool write_cubin(const char *path, const Text *cubin, Error *error) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 || !file_write_all(file, cubin->data, cubin->length))
        error_set(error, "%s: %s", path, strerror(errno));
    if (file >= 0)
        close(file);
    return !error_is_set(error);
}

static bool run_program(const StringList *words, const char *log, Text *output, Error *error) {
    int status = 0;
    ProgramEnd end = program_run((Program){words, log, now_seconds() + TIMEOUT_S}, &status, error);
    if (end != PROGRAM_ENDED)
        return FAIL(error, "nvdisasm was interrupted, or took more than %d s", TIMEOUT_S);
    if (!file_read(log, MAX_OUTPUT_BYTES, output, error))
        return false;
    const char *printed = text_string(output);
    return status == 0 || FAIL(error, "nvdisasm exited with status %d: %.*s", status,
                               (int)strcspn(printed, "\n"), printed);
}

static bool run_nvdisasm(const char *nvdisasm, const Text *cubin, Text *output, Error *error) {
    char *folder = directory_for_scratch(error);
    if (!folder)
        return false;
    char *input = format_string("%s/kernel.cubin", folder);
    char *log = format_string("%s/output", folder);
    StringList words = {0};
    STRING_LIST_ADD(&words, nvdisasm, "--print-code", input);
    bool ok = write_cubin(input, cubin, error) && run_program(&words, log, output, error);
    string_list_free(&words);
    directory_remove(folder);
    free(log);
    free(input);
    free(folder);
    return ok;
}

/* Returns the instruction without its closing semicolon, or NULL if the line holds none. */
static const char *read_instruction(char *line, size_t *offset) {
    if (!starts_with(line, "/*"))
        return NULL;
    char *end;
    *offset = strtoul(line + strlen("/*"), &end, 16);
    if (!starts_with(end, "*/"))
        return NULL;
    char *instruction = end + strlen("*/");
    instruction += strspn(instruction, " \t");
    size_t length = strcspn(instruction, ";");
    while (length && instruction[length - 1] == ' ')
        length--;
    instruction[length] = '\0';
    return instruction;
}

/* Cuts the output into pieces. */
static Lines lines_in_range(char *output, DisassemblyOptions options) {
    char *section = format_string(".text.%s,", options.kernel), *rest = NULL;
    Lines lines = {0};
    bool is_in_kernel = false;
    const char *label = NULL;
    for (char *line = strtok_r(output, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        line += strspn(line, " \t");
        size_t offset = 0;
        const char *instruction = read_instruction(line, &offset);
        if (starts_with(line, ".section\t") || starts_with(line, ".section "))
            is_in_kernel = strstr(line, section) != NULL;
        else if (starts_with(line, ".L") && ends_with(line, ":"))
            label = line;
        if (!instruction)
            continue;
        if (is_in_kernel && offset >= options.first_byte && offset <= options.last_byte)
            *PUSH(lines.items, lines.count) = (Line){offset, label, instruction};
        label = NULL;
    }
    free(section);
    return lines;
}

/* The name is the first word, together with any predicate such as "@P0" before it. */
static size_t name_length(const char *instruction) {
    size_t length = *instruction == '@' ? strcspn(instruction, " ") : 0;
    length += strspn(instruction + length, " ");
    return length + strcspn(instruction + length, " ");
}

/* A line with a label is never folded away, since a branch refers to it. */
static bool repeats(const Line *line, const Line *earlier) {
    size_t length = name_length(line->instruction);
    return !line->label && length == name_length(earlier->instruction) &&
           memcmp(line->instruction, earlier->instruction, length) == 0;
}

typedef struct {
    size_t length, repetitions;
} UnrolledStep;

/* Returns the step from this position on whose repetitions cover the most lines. */
static UnrolledStep step_at(const Lines *lines, size_t position) {
    UnrolledStep best = {1, 1};
    for (size_t length = 1; length <= LONGEST_STEP; length++) {
        size_t end = position + length;
        while (end < lines->count && repeats(&lines->items[end], &lines->items[end - length]))
            end++;
        size_t repetitions = (end - position) / length;
        if (repetitions >= SHOWN_REPETITIONS + FEWEST_FOLDED &&
            repetitions * length > best.repetitions * best.length)
            best = (UnrolledStep){length, repetitions};
    }
    return best;
}

static void add_line(Text *text, const Line *line) {
    if (line->label)
        text_add(text, "%s\n", line->label);
    text_add(text, "    %04zx    %s\n", line->offset, line->instruction);
}

static void add_fold(Text *text, UnrolledStep step) {
    size_t folded = step.repetitions - SHOWN_REPETITIONS;
    if (step.length == 1)
        text_add(text, "     ...    and %zu more of these\n", folded);
    else
        text_add(text, "     ...    and the last %zu instructions %zu more times\n", step.length,
                 folded);
}

static void add_lines(Text *text, const Lines *lines, bool is_unfolded) {
    for (size_t position = 0; position < lines->count;) {
        UnrolledStep step = is_unfolded ? (UnrolledStep){1, 1} : step_at(lines, position);
        bool is_folded = step.repetitions > 1;
        size_t shown = is_folded ? SHOWN_REPETITIONS * step.length : 1;
        for (size_t i = 0; i < shown; i++)
            add_line(text, &lines->items[position + i]);
        if (is_folded)
            add_fold(text, step);
        position += step.length * step.repetitions;
    }
}

bool disassemble(const Text *cubin, DisassemblyOptions options, Text *text, Error *error) {
    Text output = {0};
    Lines lines = {0};
    if (run_nvdisasm(options.nvdisasm, cubin, &output, error) && output.length)
        lines = lines_in_range(output.data, options);
    if (!lines.count)
        error_set(error, "nvdisasm printed none of the timed code of %s", options.kernel);
    add_lines(text, &lines, options.is_unfolded);
    free(lines.items);
    text_free(&output);
    return !error_is_set(error);
}
