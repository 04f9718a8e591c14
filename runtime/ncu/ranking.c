/* Groups the launches by sorting them on their mangled names. Typical launches are then found with
 * a sliding window over the launches, in the order in which the program made them. */
#include "runtime/ncu/ranking.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* A launch is typical if its duration is within this fraction of its kernel's `typical_ns`. */
static const double TYPICAL_WITHIN = 0.2;

typedef struct {
    const char *symbol;
    double ns;
    size_t index; /* the launch's index in the report */
} TimedLaunch;

static double duration_at(const Ranking *ranking, size_t index) {
    const KernelLaunch *launch = &ranking->names.launches[index];
    return launch->metric_count ? fmax(0, launch->metrics->value) : 0;
}

static int by_symbol_then_time(const void *left, const void *right) {
    const TimedLaunch *a = left, *b = right;
    int order = strcmp(a->symbol, b->symbol);
    return order ? order : (a->ns > b->ns) - (a->ns < b->ns);
}

static int by_cost(const void *left, const void *right) {
    const RankedKernel *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return a->total_ns > b->total_ns ? -1 : 1;
    return strcmp(a->symbol, b->symbol);
}

static RankedKernel kernel_of(const Ranking *ranking, const TimedLaunch timed[], size_t count) {
    RankedKernel kernel = {ranking->names.launches[timed->index].kernel, timed->symbol, count, 0,
                           0};
    for (size_t i = 0; i < count; i++)
        kernel.total_ns += timed[i].ns;
    double so_far = 0;
    for (size_t i = 0; i < count && so_far < kernel.total_ns / 2; i++) {
        kernel.typical_ns = timed[i].ns;
        so_far += timed[i].ns;
    }
    return kernel;
}

static void rank_kernels(Ranking *ranking) {
    size_t count = ranking->names.launch_count;
    TimedLaunch *timed = allocate(count, sizeof *timed);
    for (size_t i = 0; i < count; i++)
        timed[i] = (TimedLaunch){ranking->symbols.launches[i].kernel, duration_at(ranking, i), i};
    qsort(timed, count, sizeof *timed, by_symbol_then_time);
    for (size_t from = 0, to = 0; from < count; from = to) {
        while (to < count && strcmp(timed[to].symbol, timed[from].symbol) == 0)
            to++;
        *PUSH(ranking->kernels, ranking->kernel_count) =
            kernel_of(ranking, timed + from, to - from);
    }
    free(timed);
    qsort(ranking->kernels, ranking->kernel_count, sizeof *ranking->kernels, by_cost);
    ranking->ranks = allocate(count, sizeof *ranking->ranks);
    for (size_t i = 0; i < count; i++)
        while (strcmp(ranking->kernels[ranking->ranks[i]].symbol,
                      ranking->symbols.launches[i].kernel) != 0)
            ranking->ranks[i]++;
}

bool ranking_read(Ranking *ranking, Error *error) {
    WantedMetrics wanted = {.id_count = 1};
    wanted_metrics_add(&wanted, DURATION_METRIC, 0);
    bool ok = report_parse(&wanted, &ranking->names, error) &&
              report_parse(&wanted, &ranking->symbols, error);
    if (ok && ranking->names.launch_count != ranking->symbols.launch_count)
        ok = FAIL(error, "ncu lists %zu launches by demangled name, but %zu by mangled name",
                  ranking->names.launch_count, ranking->symbols.launch_count);
    name_index_free(&wanted.ids);
    if (ok)
        rank_kernels(ranking);
    return ok;
}

static bool is_among(size_t rank, const size_t ranks[], size_t count) {
    for (size_t i = 0; i < count; i++)
        if (ranks[i] == rank)
            return true;
    return false;
}

size_t ranking_find_typical_launches(const Ranking *ranking, const size_t ranks[], size_t count) {
    /* `met` lists the kernel of each launch considered so far. The window is its last `length`
     * entries, which are all typical launches of different kernels. */
    size_t *met = allocate(ranking->names.launch_count, sizeof *met), met_count = 0, length = 0;
    for (size_t i = 0; i < ranking->names.launch_count && length < count; i++) {
        size_t rank = ranking->ranks[i];
        if (!is_among(rank, ranks, count))
            continue;
        while (is_among(rank, met + met_count - length, length))
            length--;
        met[met_count++] = rank;
        double typical = ranking->kernels[rank].typical_ns;
        bool is_typical = fabs(duration_at(ranking, i) - typical) <= TYPICAL_WITHIN * typical;
        length = is_typical ? length + 1 : 0;
    }
    free(met);
    return length == count ? met_count - count : SIZE_MAX;
}

void ranking_free(Ranking *ranking) {
    report_free(&ranking->names);
    report_free(&ranking->symbols);
    free(ranking->kernels);
    free(ranking->ranks);
}
