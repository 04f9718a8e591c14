/* The parts that evidence.json (evidence.c) and the explanation in results.json (explanation.c)
 * both hold. Each function that returns JSON returns a new value. */
#ifndef SONDE_EVIDENCE_PARTS_H
#define SONDE_EVIDENCE_PARTS_H

#include "agent/results/answer.h"

/* The significant digits of an estimate, and of its spread. */
enum { ESTIMATE_DIGITS = 6, SPREAD_DIGITS = 3 };

/* Returns NULL for ANSWER_FROM_NOTHING. */
const char *answer_source_id(AnswerSource source);
/* Returns "model", "user" or "template". */
const char *probe_author_id(const Probe *probe);
/* Sets the key to the rounded value, unless that is NaN or infinite. */
void put_if_known(json_t *object, const char *key, double value, int digits);

/* Sets an estimate's "assurance", "timed" and "caveat", where it has them. */
void put_assurance(json_t *json, const Estimate *estimate);

/* The parts of one target. */

/* Sets "rests_on_model", unless the run is older than the checks of machine code. */
void put_rests_on_model(json_t *json, const Ledger *ledger, const Target *target, Answer answer);
/* `quantity` may be NULL, and `factor` is the answer's. */
json_t *reported_values_to_json(const Ledger *ledger, const Quantity *quantity, double factor);
/* Returns the cross-checks of the estimate that the value rests on. */
json_t *cross_checks_to_json(const Verdict *verdict);
/* Sets "beside" and "card_total", where the target has them. */
void put_related_values(json_t *json, const Ledger *ledger, const Target *target, Answer answer);
/* Sets "counter" and the keys about counter checks, where the target has them. */
void put_counters(json_t *json, const Ledger *ledger, const Target *target);

/* The parts about the run as a whole. */

json_t *ncu_runs_to_json(const Ledger *ledger);
/* Returns the command of the spec's program, and what profiling it gave. */
json_t *program_to_json(const Ledger *ledger);
/* Returns JSON's null if no language model took part. */
json_t *model_to_json(const Ledger *ledger);

#endif
