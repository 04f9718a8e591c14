/* Checks a model's probe against the GPU's hardware counters. They are read for the whole kernel,
 * at the full work and at half of it. Only the difference is used, which leaves out whatever the
 * kernel does to prepare, such as warming a cache. */
#include <math.h>

#include "agent/analysis/check_code.h"
#include "agent/common/stats.h"
#include "agent/sass/name_words.h"
#include "runtime/base/memory.h"

typedef enum {
    WARP_INSTRUCTIONS,
    L1_SECTORS,
    L2_SECTORS,
    L2_MISSES,
    DRAM_BYTES,
    BANK_CONFLICTS,
    SHARED_WAVEFRONTS
} CheckedCounter;

/* A point keeps each counter under its id. */
static const struct {
    const char *id, *metric;
} COUNTERS[] = {
    [WARP_INSTRUCTIONS] = {"warp_instructions", WARP_INSTRUCTIONS_METRIC},
    [L1_SECTORS] = {"l1_sectors", "l1tex__t_sectors.sum"},
    [L2_SECTORS] = {"l2_sectors", "lts__t_sectors_srcunit_tex.sum"},
    [L2_MISSES] = {"l2_misses", "lts__t_sectors_srcunit_tex_lookup_miss.sum"},
    [DRAM_BYTES] = {"dram_bytes", "dram__bytes.sum"},
    [BANK_CONFLICTS] = {"bank_conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"},
    [SHARED_WAVEFRONTS] = {"shared_wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"},
};

enum { SECTOR_BYTES = 32, WAVEFRONT_BYTES = 128 };
static const double COUNT_SLACK = 0.03;
/* A miss costs several times a hit, so even a few change the mean. These are the fractions of the
 * accesses that may go past L1, and past L2, for the accesses to count as hits. */
static const double MAX_L1_MISSES = 0.005, MAX_L2_MISSES = 0.015;
static const double NEARLY_ALL = 0.9;
static const char SHARED_REQUESTS_ADVICE[] =
    ". Give each block lines of its own, since SMs that read one line together share a request";

static bool uses_shared_memory(const TimedOperation *operation) {
    for (size_t i = 0; i < operation->declaration->count; i++)
        if (operation->items[i].name &&
            name_matches(operation->items[i].name, "LDS|STS|LDSM|STSM|ATOMS"))
            return true;
    return false;
}

StringList counters_for(const TimedOperation *operation) {
    StringList metrics = {0};
    string_list_add(&metrics, COUNTERS[WARP_INSTRUCTIONS].metric);
    if (operation_has_kind(operation, KIND_CACHED_MEMORY))
        for (CheckedCounter counter = L1_SECTORS; counter <= DRAM_BYTES; counter++)
            string_list_add(&metrics, COUNTERS[counter].metric);
    if (uses_shared_memory(operation))
        STRING_LIST_ADD(&metrics, COUNTERS[BANK_CONFLICTS].metric,
                        COUNTERS[SHARED_WAVEFRONTS].metric);
    return metrics;
}

void point_keep_counters(Point *point, const json_t *values) {
    for (size_t i = 0; i < COUNT_OF(COUNTERS); i++)
        if (member(values, COUNTERS[i].metric))
            values_set(&point->counters, COUNTERS[i].id, number_in(values, COUNTERS[i].metric));
}

/* Returns how much the counter grew from half the work to all of it, or NaN if it was not read. */
static double growth_of(const CodeCheck *check, CheckedCounter counter) {
    if (!check->control)
        return NAN;
    const char *id = COUNTERS[counter].id;
    return values_get(&check->point->counters, id) - values_get(&check->control->counters, id);
}

/* Returns the timed instructions of all warps, if every block does as the traced one does. */
static double warp_instructions_of(const Point *point) {
    double per_thread = 0;
    for (size_t i = 0; i < point->code.count; i++)
        per_thread += point->code.counts[i].executed;
    return per_thread * point->code.working_warps * point->launch.grid * point->launch.times;
}

/* In a latency probe some blocks may do nothing, so only too many instructions are a fault there.
 */
static bool check_instruction_count(const CodeCheck *check, Assurance *assurance, Flaw *flaw) {
    double counted = growth_of(check, WARP_INSTRUCTIONS);
    if (isnan(counted))
        return true;
    double ratio =
        counted / (warp_instructions_of(check->point) - warp_instructions_of(check->control));
    double least = probe_reads_rate(check->probe) ? 1 : 1.0 / check->point->launch.grid;
    if (ratio > 1 + COUNT_SLACK || ratio < least * (1 - COUNT_SLACK))
        return FLAWED(flaw, FLAW_COUNTERS_DISAGREE,
                      "the GPU counted %g times the instructions that the timed loop accounts for. "
                      "All blocks must do the same work, and nothing outside the timed loop may "
                      "grow with the work",
                      round_significant(ratio, 3));
    text_add(&assurance->timed, "; the counters confirm the instruction count");
    return true;
}

static const char *why_no_counters(const CodeCheck *check) {
    const char *problem = check->point->counters_problem;
    return problem ? problem : "they were not available for this launch";
}

/* Atomics and loads that bypass L1 still pass through it, and are counted there. */
static MemoryLevel level_hit(const CodeCheck *check, double past_l1, double past_l2,
                             double l2_misses) {
    if (past_l1 <= MAX_L1_MISSES)
        return LEVEL_L1;
    /* A hit in the far partition of L2 counts as a miss in the near one, and DRAM's counter
     * includes the GPU's other traffic. So either being low shows hits, unless all go to the host's
     * memory. */
    if (past_l1 >= NEARLY_ALL && fmin(past_l2, l2_misses) <= MAX_L2_MISSES &&
        l2_misses < NEARLY_ALL)
        return LEVEL_L2;
    /* A bandwidth counts bytes, which must all have moved. A latency counts loads, which must miss.
     */
    bool reaches_dram = past_l1 >= NEARLY_ALL && past_l2 >= NEARLY_ALL && l2_misses >= NEARLY_ALL;
    if (probe_reads_rate(check->probe))
        reaches_dram = past_l1 * past_l2 >= 1 - check->tolerance;
    if (reaches_dram)
        return LEVEL_DRAM;
    return LEVEL_UNSTATED;
}

static bool check_level(const CodeCheck *check, const char *name, Assurance *assurance,
                        Flaw *flaw) {
    double l1_sectors = growth_of(check, L1_SECTORS), l2_sectors = growth_of(check, L2_SECTORS);
    double dram_sectors = growth_of(check, DRAM_BYTES) / SECTOR_BYTES;
    double l2_misses = growth_of(check, L2_MISSES) / fmax(l2_sectors, 1);
    if (isnan(l1_sectors + l2_sectors + dram_sectors + l2_misses) || l1_sectors <= 0)
        return assurance_withhold(
            assurance, "only hardware counters can show which level of memory it hits, and %s",
            why_no_counters(check));
    double past_l1 = fmax(0, l2_sectors / l1_sectors),
           past_l2 = fmax(0, dram_sectors / fmax(l2_sectors, 1));
    MemoryLevel hit = level_hit(check, past_l1, past_l2, l2_misses), asked = level_in_name(name);
    if (hit != LEVEL_UNSTATED)
        text_add(&assurance->timed, ", and that it is served by %s", LEVEL_NAMES[hit]);
    if (hit != LEVEL_UNSTATED && (asked == hit || asked == LEVEL_UNSTATED))
        return true;
    Text shares = {0};
    text_add(&shares, "%.3g%% of its accesses go past L1, and %.3g%% go on to DRAM",
             100 * fmin(1, past_l1), 100 * fmin(1, past_l1 * past_l2));
    /* A size, a penalty or a miss is found by crossing from one level to the next. */
    bool crosses_levels = reducer_reads_shape(check->probe->reducer) ||
                          check->probe->reducer.kind == REDUCER_RISE ||
                          name_has_any_word(name, "miss misses");
    if (asked == LEVEL_UNSTATED || crosses_levels)
        assurance_withhold(assurance, "it is not served by one level of memory: %s", shares.data);
    else
        flaw_set(flaw, FLAW_WRONG_LEVEL,
                 "the quantity's name asks for %s, but by the counters %s; change the footprint, "
                 "or the load's cache operator%s",
                 LEVEL_NAMES[asked], shares.data,
                 probe_reads_rate(check->probe) ? SHARED_REQUESTS_ADVICE : "");
    text_free(&shares);
    return flaw->kind == FLAW_NONE;
}

static bool check_bank_conflicts(const CodeCheck *check, const TimedOperation *operation,
                                 const char *name, Assurance *assurance, Flaw *flaw) {
    double conflicts = growth_of(check, BANK_CONFLICTS);
    if (isnan(conflicts))
        return check->point->launch.block == 1 ||
               assurance_withhold(assurance,
                                  "only hardware counters can show whether its threads conflict in "
                                  "the banks of shared memory, and %s",
                                  why_no_counters(check));
    const Point *point = check->point;
    double share_grown =
        1 - point_fact(check->control, "operations") / point_fact(point, "operations");
    double accesses = share_grown * operation->items[0].executed * point->code.working_warps *
                      point->launch.grid * point->launch.times;
    double each = conflicts / accesses;
    if (name_has_any_word(name, "conflict conflicts conflicting"))
        return assurance_withhold(assurance,
                                  "each access has %.3g bank conflicts, and sonde cannot tell that "
                                  "the quantity means that many",
                                  each);
    if (each > 0.05)
        return FLAWED(flaw, FLAW_WRONG_LEVEL,
                      "by the counters, each access has %.3g bank conflicts; give each lane its "
                      "own bank, or use one thread",
                      each);
    return true;
}

/* A warp's lanes that load from different lines take turns, which is not the latency of one load.
 */
static bool check_coalescing(const CodeCheck *check, const TimedOperation *operation, Flaw *flaw) {
    enum { LINE_SECTORS = 4 };
    const Point *point = check->point;
    if (!probe_reads_latency(check->probe) || !check->control)
        return true;
    double operations = point_fact(point, "operations") - point_fact(check->control, "operations");
    double each = growth_of(check, L1_SECTORS) /
                  (operations * point->launch.grid * (double)operation->declaration->count);
    return at_most_or_unknown(each, 1.05 * LINE_SECTORS) ||
           FLAWED(flaw, FLAW_WRONG_LEVEL,
                  "by the counters, each access touches %.3g sectors, so the lanes take turns; for "
                  "a latency use one thread, or keep a warp within one line",
                  each);
}

/* Lanes that read one address share one access, and their bytes are moved only once. */
static bool check_bytes_moved(const CodeCheck *check, const TimedOperation *operation,
                              Assurance *assurance, Flaw *flaw) {
    const Point *point = check->point;
    if (!probe_reads_rate(check->probe) ||
        !strings_equal(check->quantity->unit->family, "bandwidth") || !check->control)
        return true;
    double declared = point_fact(point, "operations") - point_fact(check->control, "operations");
    if (check->probe->reducer.per == TERM_CYCLES)
        declared *= point->launch.grid;
    double moved = 0;
    if (operation_has_kind(operation, KIND_CACHED_MEMORY))
        moved += SECTOR_BYTES * growth_of(check, L1_SECTORS);
    if (uses_shared_memory(operation))
        moved += WAVEFRONT_BYTES * growth_of(check, SHARED_WAVEFRONTS);
    if (at_most_or_unknown(moved, 0))
        return assurance_withhold(assurance, "no counter shows how many bytes it moves");
    return moved >= (1 - check->tolerance) * declared ||
           FLAWED(flaw, FLAW_COUNTERS_DISAGREE,
                  "by the counters it moves only %.2g of the declared bytes; give each lane an "
                  "address of its own",
                  moved / declared);
}

bool check_counters(const CodeCheck *check, const TimedOperation *operation, Assurance *assurance,
                    Flaw *flaw) {
    char *name = quantity_wording(check->quantity);
    bool ok = check_instruction_count(check, assurance, flaw);
    if (ok && operation_has_kind(operation, KIND_CACHED_MEMORY))
        ok = check_level(check, name, assurance, flaw) && check_coalescing(check, operation, flaw);
    if (ok && uses_shared_memory(operation))
        ok = check_bank_conflicts(check, operation, name, assurance, flaw);
    ok = ok && check_bytes_moved(check, operation, assurance, flaw);
    for (size_t i = 0; i < operation->declaration->count; i++)
        if (name_has_mnemonic(operation->items[i].name, "LDC"))
            assurance_withhold(assurance,
                               "sonde cannot check which of the constant caches it hits");
    free(name);
    return ok;
}
