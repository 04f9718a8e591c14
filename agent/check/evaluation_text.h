/* Puts the verdict on a kernel into words. The caller frees what each function returns. */
#ifndef SONDE_EVALUATION_TEXT_H
#define SONDE_EVALUATION_TEXT_H

#include "agent/check/evaluate.h"

/* Says whether the kernel is right, why not, and how the times compare. It must have been checked.
 */
char *evaluation_summary(const Evaluation *evaluation);
/* Returns the summary, what the verdict holds for, and each test that was dropped, if the kernel
 * was checked; and then each warning. */
StringList evaluation_paragraphs(const Evaluation *evaluation);
/* Says that the job's test was dropped, because the reference failed it for this reason. `sizes` is
 * NULL for the timed sizes. */
char *dropped_test_text(const BenchmarkJob *job, const Values *sizes, CheckReason reason);

#endif
