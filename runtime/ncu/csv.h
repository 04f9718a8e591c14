/* Splits the CSV that ncu prints into cells, one line at a time. The text is changed in place, so
 * no cell is copied. */
#ifndef SONDE_CSV_H
#define SONDE_CSV_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char **cells; /* each points into the text that was split */
    size_t count, capacity;
} Row;

/* Splits the line at `*at`, and moves `*at` to the next line. Returns false if the line ends inside
 * a quoted cell. */
bool csv_read_row(char **at, char separator, Row *row);
/* Splits a row of the source page. Such a row has `width` quoted cells, and the second is a line of
 * source code in which ncu does not escape quotes. If the line at `*at` is not such a row, this
 * returns false and leaves `*at` and the text unchanged. */
bool csv_read_source_row(char **at, size_t width, Row *row);
bool row_is_empty(const Row *row);
void row_free(Row *row);

#endif
