/* Compares two reports kernel by kernel: the change in time, the metrics that moved, and the
 * bottlenecks that were fixed or are new. It can also apply a gate, a limit on any slowdown. */
#ifndef SONDE_DIFF_H
#define SONDE_DIFF_H

#include "agent/diagnose/kernel_groups.h"

typedef enum {
    PAIRED_BY_NAME,
    PAIRED_BY_SIMILAR_NAME,
    PAIRED_AS_LAST, /* each was the only unpaired kernel in its report */
} PairedBy;

/* One kernel in one of the two reports. All but `group` describes its typical launch. */
typedef struct {
    const KernelGroup *group;
    double duration_ns;
    Category category;
    char *summary;
} DiffSide;

typedef struct {
    const ShownFact *fact;
    double before, after;
} MetricChange;

typedef struct {
    DiffSide before, after;
    PairedBy paired_by;
    double speedup; /* of the mean launch; NaN if a duration is missing */
    MetricChange *changes;
    size_t change_count;
    /* These hold the ids of bottlenecks. One is not comparable if one report has it, and the other
     * lacks the metrics to check for it. */
    StringList fixed, introduced, remaining, not_comparable;
} KernelPair;

typedef enum { GATE_SLOWER, GATE_NO_DURATION, GATE_ONLY_BEFORE, GATE_ONLY_AFTER } GateFailureKind;

typedef struct {
    const char *kernel;
    GateFailureKind kind;
    double slower_pct; /* for GATE_SLOWER */
} GateFailure;

/* It points into both reports, which must outlive it. */
typedef struct {
    KernelPair *pairs;
    size_t pair_count;
    StringList only_before, only_after; /* the names of unpaired kernels */
    double gate_pct;                    /* NaN if there is no gate */
    GateFailure *failures;
    size_t failure_count;
} Diff;

/* `gate_pct` is the most by which a kernel may be slower, or NaN for no gate. */
Diff diff_kernels(const KernelGroups *before, const KernelGroups *after, double gate_pct);
/* Returns words that complete "paired by ...". The JSON has the same words. */
const char *paired_by_phrase(PairedBy paired_by);
/* Returns a clause such as "it is 12% slower", which the caller frees. */
char *gate_failure_phrase(const GateFailure *failure);
json_t *diff_to_json(const Diff *diff);
void diff_free(Diff *diff);

#endif
