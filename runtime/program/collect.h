/* Profiles a whole program with ncu. A first, cheap run times every launch. Further runs then
 * collect every metric for one typical launch of each of the costliest kernels. Each run of ncu
 * starts the program again. This code runs in the worker. */
#ifndef SONDE_COLLECT_H
#define SONDE_COLLECT_H

#include "runtime/base/pattern.h"
#include "runtime/base/reporter.h"
#include "runtime/base/string_list.h"
#include "runtime/ncu/capture.h"
#include "runtime/program/steady_state.h"

enum { MAX_COLLECTED_KERNELS = 20, DEFAULT_MAX_LAUNCHES = 2000 };

typedef struct {
    const StringList *command;
    const char *directory; /* receives ncu's reports and logs, and the program's output */
    const Pattern *filter; /* only kernels whose names match are profiled; may be NULL */
    size_t top;            /* the most kernels to profile in full */
    LaunchChoice choice;
    bool may_trace;            /* CUPTI may time the first run, in place of ncu */
    size_t max_launches;       /* the most launches that ncu times in the first run */
    bool stop_early;           /* ncu kills the program once it has profiled enough launches */
    double timeout_s;          /* for each run of ncu */
    const StringList *metrics; /* to collect in addition to ncu's full set; may be NULL */
    Reporter *reporter;        /* may be NULL */
    CaptureObserver *observer; /* may be NULL */
} CollectOptions;

/* Checks that the program and ncu can be found, and records a problem if not. */
bool collect_can_start(const StringList *command, Capture *capture);
void collect(const CollectOptions *options, Capture *capture);

#endif
