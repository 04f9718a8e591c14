/* The launches that a program made while it was timed, in the order in which it made them. They
 * come from CUPTI's records (activity_trace.h) or from a report of ncu's. */
#ifndef SONDE_LAUNCH_LIST_H
#define SONDE_LAUNCH_LIST_H

#include "runtime/base/name_index.h"

typedef struct {
    char *symbol; /* mangled */
    char *name;   /* demangled */
} KernelName;

typedef struct {
    size_t kernel;                        /* indexes the list's kernels */
    double blocks, threads, shared_bytes; /* 0 if unknown */
    double start_ns;                      /* NaN if unknown */
    double ns;
    long process;
    bool is_in_range; /* it is between cudaProfilerStart and Stop, or in the range that was named */
    bool is_counted;  /* it is in the part of the program that the profile is about */
} TimedLaunch;

typedef struct {
    KernelName *kernels;
    TimedLaunch *launches; /* each process's are together */
    size_t kernel_count, launch_count;
    NameIndex symbols;
    bool calls_profiler; /* the program calls cudaProfilerStart or cudaProfilerStop */
    int abrupt_ends;     /* processes that ended with no exit handlers, so that records were lost */
    bool is_cut_short;   /* the program made more launches than were recorded */
} LaunchList;

/* Returns the index of the kernel with this symbol, which is added if it is new. If `name` is NULL,
 * the symbol is demangled. */
size_t launch_list_kernel(LaunchList *list, const char *symbol, const char *name);
/* Reads an .ncu-rep that holds each launch's duration. Free the list whether or not this succeeds.
 */
bool launch_list_import(const char *ncu, const char *report, LaunchList *list, Error *error);
/* Whether both launches are of one kernel, with one grid, block and amount of shared memory. */
bool launches_are_alike(const TimedLaunch *a, const TimedLaunch *b);
void launch_list_free(LaunchList *list);

#endif
