/* A value counts only if it was timed, and is more than a lower bound. */
#include "agent/optimize/card_figures.h"

#include "agent/common/embedded.h"
#include "agent/common/stats.h"
#include "agent/diagnose/ceilings.h"
#include "agent/ledger/transcript.h"
#include "agent/profile/measure_ceilings.h"
#include "runtime/base/memory.h"

enum { DIGITS = 4 };

static json_t *figures_in(const Ledger *ledger) {
    json_t *figures = json_object();
    const json_t *guide = embedded_table("optimize/guide.json");
    const json_t *lists[] = {member(guide, "roofs"), member(guide, "other_figures")};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        const char *name;
        for (size_t i = 0; (name = string_at(lists[list], i)); i++) {
            const Conclusion *found = ledger_conclusion_on(ledger, name);
            if (found && status_is_measured_or_verified(found->verdict.status) &&
                !found->verdict.is_lower_bound)
                put_number(figures, name, round_significant(found->verdict.value, DIGITS));
        }
    }
    return figures;
}

json_t *card_figures_read(const char *run_dir, const char *gpu, Error *error) {
    Transcript transcript;
    Ledger ledger = {0};
    json_t *figures = NULL;
    if (transcript_read(run_dir, &transcript, &ledger, error)) {
        Ceilings ceilings = ceilings_of(&ledger);
        if (gpu && *ceilings.gpu && !strings_equal(ceilings.gpu, gpu))
            error_set(error, "%s: that run measured %s, but this GPU is %s", run_dir, ceilings.gpu,
                      gpu);
        else
            figures = figures_in(&ledger);
    }
    ledger_free(&ledger);
    text_free(&transcript.text);
    return figures;
}

json_t *card_figures_measure(Worker *worker, const char *directory, Error *error) {
    StringList roofs =
        string_list_from_json(member(embedded_table("optimize/guide.json"), "roofs"));
    bool ok = measure_quietly(worker, &roofs, directory, error);
    string_list_free(&roofs);
    return ok ? card_figures_read(directory, NULL, error) : NULL;
}
