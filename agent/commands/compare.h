/* sonde compare: sets finished runs side by side, and names those that stand out. */
#ifndef SONDE_COMMAND_COMPARE_H
#define SONDE_COMMAND_COMPARE_H

#include "agent/cli/command_line.h"
#include "agent/compare/comparison.h"

typedef struct {
    StringList runs;       /* run directories, evidence files, or directories of runs */
    const char *expect;    /* the path of an --expect file, or NULL */
    int64_t gpus_per_host; /* replaces that file's number; 0 to keep it */
    double tolerance_pct;  /* NaN for each quantity's own */
} CompareOptions;

/* It fails only on a bad --expect file: a run that cannot be read is a problem of the comparison.
 * Free the comparison whether or not this succeeds. */
bool comparison_make(const CompareOptions *options, Comparison *comparison, Error *error);

ExitStatus compare_main(CommandLine *line);

#endif
