/* Reads the numbers that ncu prints. They are written in the user's locale, and in scaled units
 * such as "Gbyte/s". */
#ifndef SONDE_NUMBER_H
#define SONDE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

/* Counts the cells of a file that suggest a point, or a comma, as its decimal mark. One cell is not
 * enough to decide: "93.461" may be a fraction, or a whole number with grouped digits. */
typedef struct {
    size_t point, comma;           /* cells that can be read in only one way */
    size_t weak_point, weak_comma; /* ambiguous cells, which count only to break a tie */
} Locale;

void locale_count_vote(Locale *locale, const char *cell);
char locale_decimal_mark(const Locale *locale);
/* Returns NaN for "n/a", "nan", "-", an empty cell and any other text that is not a number. */
double number_read(const char *cell, char decimal_mark);

enum { UNIT_SIZE = 32 };
/* Writes the name of the base unit, and returns the factor that converts a value to it. A duration
 * is converted to nanoseconds. Any other unit loses its prefix, and a rate becomes per second. */
double unit_to_base(const char *unit, char base[UNIT_SIZE]);

#endif
