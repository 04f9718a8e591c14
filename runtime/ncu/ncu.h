/* Finds Nsight Compute (ncu), begins its command lines, and interprets its error messages. */
#ifndef SONDE_NCU_H
#define SONDE_NCU_H

#include "runtime/base/string_list.h"

#define DURATION_METRIC "gpu__time_duration.sum"

/* How often ncu is run again after it has rejected the name of a metric. */
enum { NCU_MAX_RERUNS = 8 };

typedef enum { NCU_FINE, NCU_MISSING, NCU_NO_PERMISSION, NCU_FAILED } NcuProblem;
extern const char *const NCU_PROBLEM_NAMES[];

/* Returns the path of ncu, which the caller frees, or NULL. If $SONDE_NCU is set, only the program
 * that it names is considered. */
char *ncu_find(void);
/* Returns a clause that says why ncu_find gave NULL. The caller frees it. */
char *ncu_why_missing(void);
/* Whether ncu can print its version. The toolkit's ncu is a script, which is there even if Nsight
 * Compute is not installed. If the result is false, `complaint` holds what it printed. */
bool ncu_starts(const char *ncu, Text *complaint);
/* Adds `ncu` and "--clock-control none". Every command that profiles must begin this way, because
 * by default ncu locks the GPU's clocks, and sonde never changes a GPU's settings. */
void ncu_begin_command(StringList *words, const char *ncu);
/* Adds "--metrics" with these names. */
void ncu_add_metrics(StringList *words, const StringList *metrics);
/* Whether ncu would take the name as exactly one metric, and not as a list or a pattern. */
bool ncu_is_metric_name(const char *name);
/* Classifies the errors in ncu's output, and adds their text to `message`. */
NcuProblem ncu_problem_in(const char *log, Text *message);
/* One unknown metric name that has no suffix makes a whole run of ncu fail. This removes the names
 * that the log rejects, and returns whether there were any. */
bool ncu_drop_unknown_metrics(StringList *metrics, const char *log);
/* Returns a sentence that tells the user what to do about the problem. */
const char *ncu_cure(NcuProblem problem);

#endif
