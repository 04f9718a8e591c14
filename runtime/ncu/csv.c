/* Splits CSV lines by writing a NUL after each cell. ncu's source page is not valid CSV, so its
 * rows have their own function, which counts cells from the right to find where the source ends. */
#include "runtime/ncu/csv.h"

#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"

static void add_cell(Row *row, char *cell) {
    if (row->count == row->capacity) {
        row->capacity = 2 * row->capacity + 32;
        row->cells = reallocate(row->cells, row->capacity * sizeof *row->cells);
    }
    row->cells[row->count++] = cell;
}

bool csv_read_row(char **at, char separator, Row *row) {
    char *from = *at, ending;
    bool quoted;
    row->count = 0;
    do {
        from += strspn(from, " ");
        char *to = from;
        quoted = *from == '"';
        add_cell(row, to);
        for (from += quoted; *from && *from != '\n' && (quoted || *from != separator); from++) {
            if (quoted && *from == '"' && *++from != '"') {
                quoted = false;
                from--;
            } else if (*from != '\r') {
                *to++ = *from;
            }
        }
        ending = *from;
        from += ending != '\0';
        *to = '\0';
    } while (ending == separator);
    *at = from;
    return !quoted;
}

bool csv_read_source_row(char **at, size_t width, Row *row) {
    static const char gap[] = "\",\"";
    char *line = *at, *end = line + strcspn(line, "\n");
    row->count = 0;
    add_cell(row, line + 1);
    for (char *next = line + 1;
         next < end && (next = memmem(next, (size_t)(end - next), gap, 3));) {
        /* If the source code ends in a quote and a comma, those look like the start of a gap
         * between cells, and overlap the real gap. */
        if (row->count > 1 && starts_with(next, "\",\",\""))
            next += 2;
        next += strlen(gap);
        add_cell(row, next);
    }
    if (*line != '"' || end[-1] != '"' || width < 3 || row->count < width ||
        row->cells[row->count - 1] == end)
        return false;
    /* Any cells beyond `width` are pieces of the source code, so they join the second cell. */
    memmove(row->cells + 2, row->cells + 2 + (row->count - width),
            (width - 2) * sizeof *row->cells);
    row->count = width;
    for (size_t i = 1; i < width; i++)
        row->cells[i][-3] = '\0';
    *at = end + (*end != '\0');
    end[-1] = '\0';
    return true;
}

bool row_is_empty(const Row *row) {
    for (size_t i = 0; i < row->count; i++)
        if (*row->cells[i])
            return false;
    return true;
}

void row_free(Row *row) {
    free(row->cells);
    *row = (Row){0};
}
