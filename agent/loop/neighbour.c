#include "agent/loop/neighbour.h"

static bool has_just_looked(const Ledger *ledger) {
    const Observation *last = ledger_observation(ledger, (int64_t)ledger->observation_count);
    return last && last->card == ledger->card &&
           strings_equal(last->action.quantity->id, SHARE_QUANTITY) &&
           !observation_has(last, OUTCOME_CUT_SHORT);
}

void neighbour_watch(Loop *loop, const Quantity *quantity) {
    const Ledger *ledger = &loop->ledger;
    if (ledger->templates_hidden || !quantity_needs_quiet(quantity) || has_just_looked(ledger) ||
        ledger_sharing(ledger))
        return;
    const Quantity *share = loop_quantity(loop, SHARE_QUANTITY);
    const Probe *probe =
        share && share->method_count ? loop_probe(loop, share->methods[0].probe) : NULL;
    if (!probe)
        return;
    Action action = {.by = BY_PLANNER,
                     .quantity = share,
                     .probe = probe,
                     .expect_low = QUIET_SHARE_PCT,
                     .expect_high = 100,
                     .repeats = share->methods[0].repeats,
                     .attempt = 1};
    text_add(&action.hypothesis, "%s This checks that %s was measured undisturbed.",
             share->methods[0].hypothesis, quantity->id);
    loop_run(loop, &action);
    action_free(&action);
    const Observation *sighting = ledger_sharing(ledger);
    if (sighting)
        loop_note(loop,
                  "Another process is using the GPU: a kernel had only %.0f%% of the time. "
                  "Latencies, cache sizes and rates "
                  "from here on are disputed.",
                  observed_share_pct(sighting));
}

void neighbour_conclude(Loop *loop) {
    const Quantity *share = ledger_quantity(&loop->ledger, SHARE_QUANTITY);
    Observations looks = ledger_planned(&loop->ledger, share);
    if (looks.count && !ledger_is_targeted(&loop->ledger, share))
        loop_conclude(loop, share, &looks, BY_PLANNER, "");
    observations_free(&looks);
}
