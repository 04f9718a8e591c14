/* sonde diff: compares two Nsight Compute reports, kernel by kernel. It needs no GPU. */
#ifndef SONDE_COMMAND_DIFF_H
#define SONDE_COMMAND_DIFF_H

#include "agent/cli/command_line.h"
#include "agent/diagnose/diff.h"

typedef struct {
    const char *before, *after; /* the two reports */
    const char *kernel;         /* a regular expression, or NULL for every kernel */
    double gate_pct;            /* the most by which a kernel may be slower, or NaN for no gate */
} DiffOptions;

typedef struct {
    KernelGroups before, after;
    Diff diff;
} DiffResult;

/* A gate that fails is part of the result, and not an error. Free the result whether or not this
 * succeeds. */
bool diff_reports(const DiffOptions *options, Reporter *reporter, DiffResult *result, Error *error);
void diff_result_free(DiffResult *result);

ExitStatus diff_main(CommandLine *line);

#endif
