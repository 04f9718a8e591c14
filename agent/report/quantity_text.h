/* One entry of 'sonde plan' or 'sonde list' on the terminal. */
#ifndef SONDE_QUANTITY_TEXT_H
#define SONDE_QUANTITY_TEXT_H

#include "runtime/base/string_list.h"

/* A field that is NULL or NaN is not printed. */
typedef struct {
    const char *heading;
    const char *quantity; /* NULL for a name that is not understood */
    const char *unit, *workload, *note;
    const StringList *methods;
    double tolerance_pct;
} QuantityEntry;

void print_quantity_entry(FILE *stream, QuantityEntry entry);

#endif
