/* Groups the counted launches by sorting them on their kernels. Typical launches are then found
 * with a sliding window over the launches, in the order in which the program made them. */
#include "runtime/program/ranking.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* A launch is typical if its duration is within this fraction of that of its kernel's `typical`. */
static const double TYPICAL_WITHIN = 0.2;

static int by_kernel_then_time(const void *left, const void *right) {
    const TimedLaunch *a = *(const TimedLaunch *const *)left,
                      *b = *(const TimedLaunch *const *)right;
    if (a->kernel != b->kernel)
        return a->kernel < b->kernel ? -1 : 1;
    return (a->ns > b->ns) - (a->ns < b->ns);
}

static int by_cost(const void *left, const void *right) {
    const RankedKernel *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return a->total_ns > b->total_ns ? -1 : 1;
    return strcmp(a->names->symbol, b->names->symbol);
}

static RankedKernel kernel_of(const LaunchList *list, const TimedLaunch *const sorted[],
                              size_t count) {
    RankedKernel kernel = {&list->kernels[sorted[0]->kernel], count, 0, sorted[0]};
    for (size_t i = 0; i < count; i++)
        kernel.total_ns += sorted[i]->ns;
    double so_far = 0;
    for (size_t i = 0; i < count && so_far < kernel.total_ns / 2; i++) {
        kernel.typical = sorted[i];
        so_far += sorted[i]->ns;
    }
    return kernel;
}

Ranking ranking_of(const LaunchList *list) {
    Ranking ranking = {.list = list};
    const TimedLaunch **sorted = allocate(list->launch_count, sizeof(TimedLaunch *));
    size_t count = 0;
    for (size_t i = 0; i < list->launch_count; i++)
        if (list->launches[i].is_counted)
            sorted[count++] = &list->launches[i];
    qsort(sorted, count, sizeof(TimedLaunch *), by_kernel_then_time);
    for (size_t from = 0, to = 0; from < count; from = to) {
        while (to < count && sorted[to]->kernel == sorted[from]->kernel)
            to++;
        *PUSH(ranking.kernels, ranking.kernel_count) = kernel_of(list, sorted + from, to - from);
    }
    free(sorted);
    if (ranking.kernel_count)
        qsort(ranking.kernels, ranking.kernel_count, sizeof *ranking.kernels, by_cost);
    return ranking;
}

/* Returns the typical launch of this launch's kernel, or NULL if that is not among the kernels. */
static const TimedLaunch *typical_for(const Ranking *ranking, KernelSet kernels,
                                      const TimedLaunch *launch) {
    for (size_t i = 0; i < kernels.count; i++) {
        const TimedLaunch *typical = ranking->kernels[kernels.ranks[i]].typical;
        if (typical->kernel == launch->kernel)
            return typical;
    }
    return NULL;
}

static bool takes_as_long(const TimedLaunch *launch, const TimedLaunch *typical) {
    return fabs(launch->ns - typical->ns) <= TYPICAL_WITHIN * typical->ns;
}

static bool is_among(size_t kernel, const size_t kernels[], size_t count) {
    for (size_t i = 0; i < count; i++)
        if (kernels[i] == kernel)
            return true;
    return false;
}

size_t ranking_find_typical_launches(const Ranking *ranking, KernelSet kernels) {
    /* `met` lists the kernel of each launch considered so far. The window is its last `length`
     * entries, which are all typical launches of different kernels. */
    const LaunchList *list = ranking->list;
    size_t *met = allocate(list->launch_count, sizeof *met), met_count = 0, length = 0;
    for (size_t i = 0; i < list->launch_count && length < kernels.count; i++) {
        const TimedLaunch *launch = &list->launches[i];
        const TimedLaunch *typical = typical_for(ranking, kernels, launch);
        if (!typical)
            continue;
        while (is_among(launch->kernel, met + met_count - length, length))
            length--;
        met[met_count++] = launch->kernel;
        bool is_typical = launch->is_counted && takes_as_long(launch, typical);
        length = is_typical ? length + 1 : 0;
    }
    free(met);
    return length == kernels.count ? met_count - kernels.count : SIZE_MAX;
}

LaunchShapes ranking_shapes(const Ranking *ranking, KernelSet kernels) {
    const LaunchList *list = ranking->list;
    TimedLaunch seen[MAX_SHAPES + 1];
    LaunchShapes shapes = {0};
    for (size_t i = 0; i < list->launch_count && shapes.count <= MAX_SHAPES; i++) {
        const TimedLaunch *launch = &list->launches[i];
        const TimedLaunch *typical = typical_for(ranking, kernels, launch);
        if (!typical)
            continue;
        size_t index = 0;
        while (index < shapes.count && !launches_are_alike(&seen[index], launch))
            index++;
        if (index == shapes.count) {
            seen[shapes.count++] = *launch;
            if (launches_are_alike(launch, typical) && !takes_as_long(launch, typical))
                shapes.starts_untypically = true;
        }
        seen[index].is_counted = seen[index].is_counted || launch->is_counted;
    }
    for (size_t i = 0; i < shapes.count; i++)
        shapes.has_discarded = shapes.has_discarded || !seen[i].is_counted;
    return shapes;
}

void ranking_free(Ranking *ranking) { free(ranking->kernels); }
