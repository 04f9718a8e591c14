/* Decides which of a program's launches the profile is about: those that the user chose, those that
 * the program marks, or its steady state, which leaves out warm-up and autotuning. */
#ifndef SONDE_STEADY_STATE_H
#define SONDE_STEADY_STATE_H

#include "runtime/program/launch_list.h"

/* As a range's name, this stands for the launches between cudaProfilerStart and cudaProfilerStop.
 */
#define PROFILER_RANGE "cudaProfilerStart"

/* A zeroed one leaves the choice to sonde. */
typedef struct {
    const char *range; /* an NVTX range, PROFILER_RANGE, or NULL */
    bool has_skip;
    size_t skip; /* launches to leave out, counted within the range */
} LaunchChoice;

/* Sets `is_counted` on the chosen launches, and returns how many those are. If some are left out,
 * it adds a sentence that says which. */
size_t choose_launches(LaunchList *list, LaunchChoice choice, Text *note);
/* Returns the percentage of the time from the first counted launch to the last in which a process
 * had no kernel running. It is NaN if the start times are unknown, or the launches are too few. */
double idle_pct(const LaunchList *list);

#endif
