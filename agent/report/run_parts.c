/* templates/report/parts.json lists the quantities of each part of the chip, in order. */
#include "agent/report/run_parts.h"

#include <math.h>

#include "agent/common/embedded.h"
#include "agent/common/stats.h"
#include "runtime/base/memory.h"

/* Runs differ by about this much even where one run's repeats do not. */
static const double FINEST_RESOLUTION = 0.003, COARSEST_RESOLUTION = 0.03;

static bool is_grouped(const Ledger *ledger) { return ledger->start.optional.count > 0; }

static bool is_of(const Target *target, const char *quantity) {
    return target->quantity && strings_equal(target->quantity->id, quantity);
}

ShownTarget *targets_in_shown_order(const Ledger *ledger) {
    ShownTarget *shown = allocate(ledger->target_count, sizeof *shown);
    bool *is_placed = allocate(ledger->target_count, sizeof *is_placed);
    size_t count = 0;
    json_t *parts =
        is_grouped(ledger) ? member(embedded_table("report/parts.json"), "parts") : NULL;
    const char *part;
    json_t *quantities;
    json_object_foreach(parts, part, quantities) {
        size_t first = count;
        for (size_t place = 0; string_at(quantities, place); place++) {
            for (size_t i = 0; i < ledger->target_count; i++) {
                if (!is_of(&ledger->targets[i], string_at(quantities, place)))
                    continue;
                shown[count] = (ShownTarget){&ledger->targets[i], count == first ? part : NULL};
                is_placed[i] = true;
                count++;
            }
        }
    }
    const char *heading = parts ? "Other" : NULL;
    for (size_t i = 0; i < ledger->target_count; i++) {
        if (!is_placed[i]) {
            shown[count++] = (ShownTarget){&ledger->targets[i], heading};
            heading = NULL;
        }
    }
    free(is_placed);
    return shown;
}

/* A peak's slower methods say nothing of how well it is known, so only those near it count. */
static double uncertainty_of(const Conclusion *conclusion) {
    const Verdict *verdict = &conclusion->verdict;
    double fraction = FINEST_RESOLUTION;
    for (size_t i = 0; i < verdict->estimate_count; i++) {
        const Estimate *estimate = &verdict->estimates[i];
        double gap = relative_gap(estimate->value, verdict->value);
        if (gap <= conclusion->quantity->tolerance)
            fraction = fmax(fraction, fmax(gap, estimate->spread));
    }
    return fmin(fraction, COARSEST_RESOLUTION);
}

double resolved_value(Answer answer) {
    const Quantity *quantity = answer.conclusion ? answer.conclusion->quantity : NULL;
    if (answer.from != ANSWER_FROM_TIMING || !quantity || at_most_or_unknown(answer.value, 0) ||
        (quantity->origin == ORIGIN_MEASURED && quantity->tolerance == 0))
        return answer.value;
    double last_place = round(log10(answer.value * uncertainty_of(answer.conclusion)));
    return round_significant(answer.value,
                             (int)fmax(2, floor(log10(answer.value)) - last_place + 1));
}

double shown_value(const Ledger *ledger, Answer answer) {
    return is_grouped(ledger) ? resolved_value(answer) : answer.value;
}
