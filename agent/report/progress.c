/* Shows one status line before each experiment. A terminal redraws it in place; anywhere else a
 * line is printed only when the probe or the quantity changes. */
#include "agent/report/progress.h"

#include <string.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

static bool is_first_on_its_quantity(const Ledger *ledger, const Conclusion *conclusion) {
    const QuantityHistory *history = ledger_history(ledger, conclusion->quantity);
    for (size_t i = 0; i < history->conclusion_count && history->conclusions[i] != conclusion; i++)
        if (history->conclusions[i]->card == ledger->card && !history->conclusions[i]->withdrawn)
            return false;
    return true;
}

static size_t targets_finished_by(const Ledger *ledger, const Conclusion *conclusion) {
    size_t count = 0;
    if (is_first_on_its_quantity(ledger, conclusion))
        for (size_t i = 0; i < ledger->target_count; i++)
            count += ledger->targets[i].quantity == conclusion->quantity;
    return count;
}

/* Looking up every target before every experiment would slow a large run, so usually only the new
 * conclusions are looked at. All are counted again if the targets may have changed: --all can drop
 * one, and a model's turn can give one another meaning. */
static void update_count(TargetCount *count, const Ledger *ledger) {
    if (count->targets == ledger->target_count && count->model_turns == ledger->model.turn_count) {
        for (size_t i = count->conclusions; i < ledger->conclusion_count; i++)
            count->done += targets_finished_by(ledger, ledger->conclusions[i]);
    } else {
        *count =
            (TargetCount){.targets = ledger->target_count, .model_turns = ledger->model.turn_count};
        for (size_t i = 0; i < ledger->target_count; i++)
            count->done += ledger_conclusion(ledger, ledger->targets[i].quantity) != NULL;
    }
    count->conclusions = ledger->conclusion_count;
}

static Decision show_action(LoopHooks *self, Loop *loop, Action *action) {
    ProgressLine *line = (ProgressLine *)self;
    const Ledger *ledger = &loop->ledger;
    bool is_repeat = action->probe == line->last_probe && action->quantity == line->last_quantity;
    if (line->console->quiet || (is_repeat && !line->console->redraws))
        return DECISION_RUN;
    line->last_probe = action->probe;
    line->last_quantity = action->quantity;
    update_count(&line->count, ledger);
    char *text =
        format_string("[%zu/%zu, %.1f s] %s: %s", line->count.done, ledger->target_count,
                      now_seconds() - loop->began, action->quantity->id, action->probe->name);
    console_show_status(line->console, text);
    free(text);
    return DECISION_RUN;
}

static void show_failure(LoopHooks *self, const Observation *observation, const char *verdict) {
    (void)verdict;
    if (!observation->point_count)
        return;
    const JobResult *last = &observation->points[observation->point_count - 1].result;
    if (last->outcome != OUTCOME_COMPILE_ERROR && !observation_broke(observation))
        return;
    console_clear_status(((ProgressLine *)self)->console);
    print_plain(stderr, "sonde: %s: %s: %.*s\n", observation->action.probe->name,
                OUTCOME_NAMES[last->outcome], (int)strcspn(last->message, "\n"), last->message);
}

ProgressLine progress_line(Console *console) {
    return (ProgressLine){.hooks = {show_action, show_failure}, .console = console};
}
