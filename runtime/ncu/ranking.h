/* Ranks a program's kernels by their total time, from a run of ncu that only timed each launch. It
 * also finds the launches that a second run should profile, so as to get a typical one of each. */
#ifndef SONDE_RANKING_H
#define SONDE_RANKING_H

#include "runtime/ncu/report.h"

typedef struct {
    const char *name;   /* demangled */
    const char *symbol; /* mangled */
    size_t launches;
    double total_ns;
    double typical_ns; /* half of the total time is spent in launches no longer than this */
} RankedKernel;

typedef struct {
    Report names, symbols; /* the same launches, with demangled and with mangled kernel names */
    RankedKernel *kernels; /* the costliest first */
    size_t *ranks;         /* for each launch, the index of its kernel in `kernels` */
    size_t kernel_count;
} Ranking;

/* Parses the raw pages that the caller has put in `names.text` and `symbols.text`. Free the ranking
 * whether or not this succeeds. */
bool ranking_read(Ranking *ranking, Error *error);
/* Considers only the launches of the kernels in `ranks`, and looks for `count` consecutive ones
 * that hold a typical launch of each kernel. Returns the number of launches before those, for ncu's
 * --launch-skip, or SIZE_MAX if there are none. For a single kernel it always succeeds. */
size_t ranking_find_typical_launches(const Ranking *ranking, const size_t ranks[], size_t count);
void ranking_free(Ranking *ranking);

#endif
