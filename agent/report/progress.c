#include "agent/report/progress.h"

#include <string.h>
#include <unistd.h>

#include "agent/common/terminal.h"
#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

void progress_clear(ProgressLine *line) {
    if (line->drawn)
        fputs("\r\033[K", stderr);
    line->drawn = false;
}

static Decision show_action(LoopHooks *self, Loop *loop, Action *action) {
    ProgressLine *line = (ProgressLine *)self;
    const Ledger *ledger = &loop->ledger;
    if (line->quiet || (!line->redraws && action->probe == line->last_probe &&
                        action->quantity == line->last_quantity))
        return DECISION_RUN;
    line->last_probe = action->probe;
    line->last_quantity = action->quantity;
    size_t done = 0;
    for (size_t i = 0; i < ledger->target_count; i++)
        done += ledger_conclusion(ledger, ledger->targets[i].quantity) != NULL;
    char *text =
        format_string("[%zu/%zu, %.1f s] %s: %s", done, ledger->target_count,
                      now_seconds() - loop->began, action->quantity->id, action->probe->name);
    progress_clear(line);
    print_plain(stderr, line->redraws ? "%.79s" : "%s\n", text);
    line->drawn = line->redraws;
    free(text);
    return DECISION_RUN;
}

static void show_mishap(LoopHooks *self, const Observation *observation, const char *verdict) {
    (void)verdict;
    const JobResult *last =
        observation->point_count ? &observation->points[observation->point_count - 1].result : NULL;
    if (!last || !(last->outcome == OUTCOME_COMPILE_ERROR || observation_broke(observation)))
        return;
    progress_clear((ProgressLine *)self);
    print_plain(stderr, "sonde: %s: %s: %.*s\n", observation->action.probe->name,
                OUTCOME_NAMES[last->outcome], (int)strcspn(last->message, "\n"), last->message);
}

static void show_note(LoopHooks *self, const char *text) {
    ProgressLine *line = (ProgressLine *)self;
    progress_clear(line);
    if (!line->quiet)
        print_wrapped(stderr, "sonde: ", text);
}

ProgressLine progress_line(bool quiet) {
    return (ProgressLine){.hooks = {show_action, show_mishap, show_note},
                          .quiet = quiet,
                          .redraws =
                              isatty(STDERR_FILENO) && !strings_equal(getenv("TERM"), "dumb")};
}
