/* Ranks a program's kernels by their total time in the launches that count. It also finds the
 * launches that a second run should profile, so as to get a typical one of each. */
#ifndef SONDE_RANKING_H
#define SONDE_RANKING_H

#include "runtime/program/launch_list.h"

typedef struct {
    const KernelName *names;
    size_t launches;
    double total_ns;
    /* Half of the total time is spent in launches no longer than this one. */
    const TimedLaunch *typical;
} RankedKernel;

/* It points into the list, which must outlive it. */
typedef struct {
    const LaunchList *list;
    RankedKernel *kernels; /* those with a counted launch, the costliest first */
    size_t kernel_count;
} Ranking;

/* Some kernels to profile in one run of ncu, as indices into the ranking. */
typedef struct {
    const size_t *ranks;
    size_t count;
} KernelSet;

Ranking ranking_of(const LaunchList *list);
/* Considers only the launches of these kernels, and looks for consecutive ones that hold a typical
 * launch of each. Returns the number of launches before those, for ncu's --launch-skip, or SIZE_MAX
 * if there are none. For a single kernel it always succeeds. */
size_t ranking_find_typical_launches(const Ranking *ranking, KernelSet kernels);

/* The different grids, blocks and amounts of shared memory with which some kernels are launched. */
typedef struct {
    size_t count; /* counting stops a little above MAX_SHAPES */
    /* One of them is in no counted launch. An autotuner's trials are like that, and their number
     * differs from run to run. */
    bool has_discarded;
    bool starts_untypically; /* the first launch with a kernel's typical shape takes another time */
} LaunchShapes;
enum { MAX_SHAPES = 32 };

LaunchShapes ranking_shapes(const Ranking *ranking, KernelSet kernels);
void ranking_free(Ranking *ranking);

#endif
