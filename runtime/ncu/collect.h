/* Profiling a whole program: a cheap pass over all its launches, then everything for a typical
 * launch of each of its costliest kernels. Each pass starts the program again. */
#ifndef SONDE_COLLECT_H
#define SONDE_COLLECT_H

#include "runtime/base/pattern.h"
#include "runtime/base/reporter.h"
#include "runtime/base/string_list.h"
#include "runtime/ncu/capture.h"

enum { MOST_COLLECTED = 20, DEFAULT_MAX_LAUNCHES = 2000 };

typedef struct {
    const StringList *command;
    const char *directory; /* gets the reports, the logs and the program's output */
    const Pattern *filter; /* may be NULL */
    size_t top, max_launches;
    bool stop_early;    /* ncu may kill the program once it has what it came for */
    double timeout_s;   /* for each start of the program */
    json_t *metrics;    /* beyond the full set; may be NULL. Those that ncu rejects are removed */
    Reporter *reporter; /* may be NULL */
} Collection;

/* Whether the program and ncu are there. */
bool collect_can_start(const StringList *command, Capture *capture);
void collect(const Collection *collection, Capture *capture);

#endif
