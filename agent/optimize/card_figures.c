/* A value counts only if it was timed, and is more than a lower bound. */
#include "agent/optimize/card_figures.h"

#include "agent/common/embedded.h"
#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "agent/diagnose/ceilings.h"
#include "agent/instructions/measure_forms.h"
#include "agent/ledger/transcript.h"
#include "agent/profile/measure_ceilings.h"
#include "runtime/base/memory.h"
#include <string.h>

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

/* A model knows what plain arithmetic costs. */
static bool is_worth_telling(const Form *form) {
    return form->is_sequence || !is_listed_word("integer bits fp32 fp16 bf16 shared", form->group);
}

static bool has_instruction(const char *ptx, const char *name) {
    size_t length = strlen(name);
    for (const char *at = ptx; (at = strstr(at, name)); at += length)
        if (at > ptx && strchr(" \t{;", at[-1]) && at[length] && strchr(" \t", at[length]))
            return true;
    return false;
}

json_t *card_instruction_figures(Worker *worker, const CompileUnit *unit) {
    enum { MOST_TOLD = 12 };
    char *ptx = unit ? worker_ptx(worker, unit, &(Error){0}) : NULL;
    Forms all = ptx ? forms_load() : (Forms){0};
    Form used[MOST_TOLD];
    size_t count = 0;
    for (size_t i = 0; i < all.count && count < MOST_TOLD; i++)
        if (is_worth_telling(&all.items[i]) && has_instruction(ptx, all.items[i].ptx))
            used[count++] = all.items[i];
    InstructionTable table = {0};
    if (count)
        measure_forms(&(Forms){used, count}, worker, &(RunDir){0}, &table, &(Error){0});
    json_t *sentences = json_array();
    for (const FormResult *row = table.rows; row < table.rows + table.count; row++)
        if (status_is_measured_or_verified(row->status))
            json_array_append_new(
                sentences,
                json_sprintf(
                    "%s, which the kernel uses, has a latency of %s cycles, and an SM gives "
                    "%s results of it in a cycle",
                    row->ptx, figure_of(row->latency_cycles).text,
                    figure_of(row->per_cycle_per_sm).text));
    instruction_table_free(&table);
    forms_free(&all);
    free(ptx);
    return sentences;
}
