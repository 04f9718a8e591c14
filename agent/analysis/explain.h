/* Puts estimates and verdicts into sentences, for the results and for a language model. Nothing
 * here changes a value or a status. */
#ifndef SONDE_EXPLAIN_H
#define SONDE_EXPLAIN_H

#include "agent/analysis/verify.h"

/* Adds a sentence that names the estimate's probe, gives its value, and says how that was found. */
void estimate_explain(const Estimate *estimate, const Unit *unit, Text *text);
/* Adds a sentence for each estimate, and then the verdict's finding. */
void verdict_explain(const Verdict *verdict, const Unit *unit, Text *text);

#endif
