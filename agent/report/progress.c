#include "agent/report/progress.h"

#include <string.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

static Decision show_action(LoopHooks *self, Loop *loop, Action *action) {
    ProgressLine *line = (ProgressLine *)self;
    const Ledger *ledger = &loop->ledger;
    bool is_repeat = action->probe == line->last_probe && action->quantity == line->last_quantity;
    if (line->console->quiet || (is_repeat && !line->console->redraws))
        return DECISION_RUN;
    line->last_probe = action->probe;
    line->last_quantity = action->quantity;
    size_t done = 0;
    for (size_t i = 0; i < ledger->target_count; i++)
        done += ledger_conclusion(ledger, ledger->targets[i].quantity) != NULL;
    char *text =
        format_string("[%zu/%zu, %.1f s] %s: %s", done, ledger->target_count,
                      now_seconds() - loop->began, action->quantity->id, action->probe->name);
    console_show_status(line->console, text);
    free(text);
    return DECISION_RUN;
}

static void show_mishap(LoopHooks *self, const Observation *observation, const char *verdict) {
    (void)verdict;
    const JobResult *last =
        observation->point_count ? &observation->points[observation->point_count - 1].result : NULL;
    if (!last || !(last->outcome == OUTCOME_COMPILE_ERROR || observation_broke(observation)))
        return;
    console_clear_status(((ProgressLine *)self)->console);
    print_plain(stderr, "sonde: %s: %s: %.*s\n", observation->action.probe->name,
                OUTCOME_NAMES[last->outcome], (int)strcspn(last->message, "\n"), last->message);
}

ProgressLine progress_line(Console *console) {
    return (ProgressLine){.hooks = {show_action, show_mishap}, .console = console};
}
