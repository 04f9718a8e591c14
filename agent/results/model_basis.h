/* Finds out whether an answer rests on probes that a language model wrote. It does if its own
 * quantity was measured by such probes, or if it is worked out from a value that was. */
#ifndef SONDE_MODEL_BASIS_H
#define SONDE_MODEL_BASIS_H

#include "agent/results/answer.h"

/* The conclusions behind an answer whose values come from a model's probes, each listed once. */
typedef struct {
    const Conclusion **items;
    size_t count;
} ModelBasis;

/* The result is empty if no model's probe gave any part of the value. The caller frees it. */
ModelBasis model_basis_of(const Ledger *ledger, const Target *target, Answer answer);
void model_basis_free(ModelBasis *basis);
bool answer_rests_on_model(const Ledger *ledger, const Target *target, Answer answer);

#endif
