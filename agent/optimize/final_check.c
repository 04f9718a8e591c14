/* The leaders are built again from the record, and get the whole check and the sanitizer on inputs
 * from a new random seed, with each launch timed beside the original's. A version wins only if the
 * middle half of its times is below that of the version that it would replace. */
#include <math.h>
#include <sys/random.h>

#include "agent/check/evaluation_json.h"
#include "agent/check/evaluation_text.h"
#include "agent/optimize/proposal.h"
#include "agent/optimize/search_state.h"
#include "agent/optimize/standing.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MOST_FINALISTS = 4 };
/* A smaller gain is not worth another version, even if it is beyond the spread. */
static const double LEAST_GAIN = 0.01;

/* The source is written again, so that it is the record's, whatever has become of the file. */
static bool rebuild(Optimizer *optimizer, const Attempt *attempt, Version *version, Error *error) {
    const Referee *referee = &optimizer->referee;
    if (!attempt->source) {
        *version = version_of_prepared(referee, &referee->source, attempt->launch);
        return true;
    }
    char *path = attempt_path(optimizer, attempt->number, ".cu");
    char *name = format_string("attempts/%s", file_name(path));
    bool ok = proposed_source_check(attempt->source, error) &&
              run_dir_write(&optimizer->result->dir, name, attempt->source, error);
    if (ok)
        *version = version_of_file(referee, path, attempt->launch);
    free(name);
    free(path);
    return ok;
}

static json_t *rematch_event(const Attempt *attempt, const Version *version) {
    json_t *event = json_pack("{ss si}", "event", "rematch", "attempt", (int)attempt->number);
    version_put_outcome(version, event);
    json_object_del(event, "launch");
    if (version->variant->outcome == TRY_OK) {
        StringList paragraphs = evaluation_paragraphs(&version->evaluation);
        json_object_set_new(event, "verdict", verdict_to_json(&version->evaluation));
        json_object_set_new(event, "paragraphs", string_list_to_json(&paragraphs));
        string_list_free(&paragraphs);
    }
    return event;
}

static bool hold_rematch(Optimizer *optimizer, const Attempt *attempt, Error *error) {
    if (attempt->rematch || attempt->outcome != TRY_OK)
        return true;
    report_progress(optimizer->session.reporter, "Giving attempt %zu the final check.",
                    attempt->number);
    CheckOptions options = {.sanitizes = optimizer->result->run.budget.sanitizes,
                            .sanitizer_timeout_s = optimizer->session.sanitizer_timeout_s};
    getentropy(&options.seed, sizeof options.seed);
    Version version = {0};
    bool ok = rebuild(optimizer, attempt, &version, error) &&
              version_check_with(&optimizer->referee, &version, options, error) &&
              optimizer_record(optimizer, rematch_event(attempt, &version), error);
    version_free(&version);
    return ok;
}

static bool is_clearly_faster(Times times, Times than) {
    return times.upper_quartile < than.lower_quartile &&
           times.median < (1 - LEAST_GAIN) * than.median;
}

static bool beats(const Attempt *attempt, const Attempt *holder) {
    if (!attempt || attempt->outcome != TRY_OK || !attempt->rematch)
        return false;
    Times original = times_from_json(member(attempt->rematch, "original_times"));
    return is_clearly_faster(attempt->rematch_times, original) &&
           (!holder->rematch || is_clearly_faster(attempt->rematch_times, holder->rematch_times));
}

/* A rematch may fail, or show a slower time, and another rewrite may then lead. A kernel that loses
 * to a module is checked too, since it is still handed on. */
bool choose_winner(Optimizer *optimizer, SearchEnd end, Error *error) {
    const Optimization *run = &optimizer->result->run;
    const Attempt *winner = &run->attempts[ORIGINAL_ATTEMPT],
                  *tuned = &run->attempts[TUNED_ATTEMPT];
    if (!hold_rematch(optimizer, tuned, error))
        return false;
    if (beats(tuned, winner))
        winner = tuned;
    const Attempt *leader = best_rewrite(run, NULL);
    for (int checked = 0; checked < MOST_FINALISTS && leader && !leader->rematch &&
                          (attempt_ns(run, leader) < attempt_ns(run, winner) ||
                           (optimization_module(run) && winner != tuned));
         checked++) {
        if (!hold_rematch(optimizer, leader, error))
            return false;
        leader = best_rewrite(run, NULL);
    }
    const Attempt *fastest = NULL;
    for (const Attempt *each = run->attempts + FIRST_REWRITE;
         each < run->attempts + run->attempt_count; each++)
        if (beats(each, winner) && (!fastest || attempt_ns(run, each) < attempt_ns(run, fastest)))
            fastest = each;
    json_t *event = json_pack("{ss ss si}", "event", "end", "reason", SEARCH_END_NAMES[end],
                              "attempt", (int)(fastest ? fastest : winner)->number);
    return optimizer_record(optimizer, event, error);
}
