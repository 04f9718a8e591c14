/* Follows everything that goes into an answer's number: the parts of a formula, the clock that a
 * conversion of units uses, and the measurements from which an ncu metric is predicted. A quantity
 * that only sized a probe's buffers or grid is not a part of the value. */
#include "agent/results/model_basis.h"

#include "runtime/base/memory.h"

typedef struct {
    const Ledger *ledger;
    Values visited; /* the ids of quantities */
    ModelBasis basis;
} Walk;

/* The highest of several quantities needs no case of its own, since its verdict holds the estimates
 * of the highest part. */
static void visit(Walk *walk, const char *id) {
    const Conclusion *conclusion = id ? ledger_conclusion_on(walk->ledger, id) : NULL;
    if (!conclusion || values_have(&walk->visited, id))
        return;
    values_set(&walk->visited, id, 1);
    if (verdict_rests_on_model(&conclusion->verdict))
        *PUSH(walk->basis.items, walk->basis.count) = conclusion;
    const Quantity *quantity = conclusion->quantity;
    for (size_t i = 0; quantity->origin == ORIGIN_FORMULA && i < quantity->needs.count; i++)
        visit(walk, quantity->needs.items[i]);
}

static void visit_prediction(Walk *walk, const Counter *counter) {
    Values names = {0};
    Error cannot_happen = {0}; /* the formula was checked when the counter was read */
    formula_field((Fields){counter->json, &cannot_happen}, "expected", &names);
    for (size_t i = 0; i < names.count; i++)
        visit(walk, names.items[i].name);
    values_free(&names);
}

ModelBasis model_basis_of(const Ledger *ledger, const Target *target, Answer answer) {
    Walk walk = {.ledger = ledger};
    if (answer.from != ANSWER_FROM_TIMING)
        return walk.basis;
    if (target->quantity) {
        visit(&walk, target->quantity->id);
        if (target->unit && conversion_needs_clock(target->quantity->unit, target->unit))
            visit(&walk, CLOCK_QUANTITY);
    } else if (target->counter.json) {
        visit_prediction(&walk, &target->counter);
    }
    values_free(&walk.visited);
    return walk.basis;
}

void model_basis_free(ModelBasis *basis) {
    free(basis->items);
    *basis = (ModelBasis){0};
}

bool answer_rests_on_model(const Ledger *ledger, const Target *target, Answer answer) {
    ModelBasis basis = model_basis_of(ledger, target, answer);
    bool rests_on_model = basis.count > 0;
    model_basis_free(&basis);
    return rests_on_model;
}
