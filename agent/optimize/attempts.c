/* The rewrites of one turn are compiled together. Each is then checked in its first configuration,
 * so that a mistake comes back at once, and gets a short search. One that leads gets a longer one.
 */
#include <math.h>
#include <string.h>

#include "agent/optimize/findings.h"
#include "agent/optimize/module_original.h"
#include "agent/optimize/original.h"
#include "agent/optimize/proposal.h"
#include "agent/optimize/search_state.h"
#include "agent/optimize/standing.h"
#include "agent/tune/ranking.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"

enum { MOST_REWRITES_A_TURN = 4 };
static const TuningBudget FIRST_LOOK = {12, 2.5}, LEADER = {64, 8}, ORIGINAL = {48, 10};
/* A rewrite gets the longer search if its time is within this factor of the best. */
static const double NEAR_THE_LEAD = 1.1;

/* A model is told why its configurations failed, or it would keep the same ranges. */
static void put_tuning_note(const Tuning *tuning, json_t *event) {
    size_t failures = tuning->searched_count - tuning_count(tuning, TRY_OK);
    for (const Try *each = tuning->tries; failures && each < tuning->tries + tuning->try_count;
         each++) {
        if (each->outcome == TRY_OK || !each->detail)
            continue;
        char *name = configuration_name(&tuning->parameters, &each->configuration);
        char *note = format_string("%zu of the configurations failed. The first was %s: %.300s",
                                   failures, name, each->detail);
        put_string(event, "tuning_note", note);
        free(note);
        free(name);
        return;
    }
}

static void put_search(const VersionSearch *search, json_t *event) {
    json_object_set(event, "parameters", search->current);
    put_number(event, "tries", fmax(1, (double)search->result.tuning.searched_count));
    put_tuning_note(&search->result.tuning, event);
}

static void diagnose_by_ncu(const Optimizer *optimizer, const Version *version, size_t number,
                            json_t *event) {
    char *folder = attempt_path(optimizer, number, "-ncu");
    diagnose_with_ncu(&optimizer->referee, version, folder, event);
    free(folder);
}

/* ncu ends a local worker, and later steps need to know the GPU. */
static bool restart_worker(const Optimizer *optimizer, Error *error) {
    return worker_start(optimizer->referee.worker, NULL, INFINITY, error) ||
           error_reclassify(error, ERROR_UNAVAILABLE);
}

static json_t *attempt_event(void) { return json_pack("{ss si}", "event", "attempt", "tries", 1); }

static bool record_original(Optimizer *optimizer, Version *original, Error *error) {
    report_progress(optimizer->session.reporter, "Diagnosing the original.");
    json_t *event = attempt_event();
    version_put_outcome(original, event);
    diagnose_by_ncu(optimizer, original, ORIGINAL_ATTEMPT, event);
    bool ok = !interrupted() && restart_worker(optimizer, error);
    if (ok && !member(event, "findings"))
        diagnose_with_cupti(&optimizer->referee, original, event);
    if (!ok)
        json_decref(event);
    return ok && optimizer_record(optimizer, event, error);
}

static void put_skipped(json_t *event, const char *why) {
    put_string(event, "outcome", TRY_OUTCOME_NAMES[TRY_REFUSED]);
    put_string(event, "detail", why);
    json_object_set_new(event, "skipped", json_true());
}

static bool is_right(const Version *version) {
    return version->variant && version->variant->outcome == TRY_OK;
}

static bool tune_original(Optimizer *optimizer, Error *error) {
    Referee *referee = &optimizer->referee;
    json_t *event = attempt_event();
    VersionSearch search = {.launch = json_incref(member(optimizer->result->run.start, "tuning"))};
    json_t *stated = search.launch ? untuned_values(search.launch, &(Sources){0}) : NULL;
    search.first = stated ? first_values_of(search.launch, stated, &(Error){0}) : NULL;
    search.current = json_incref(search.first);
    Version version = {0};
    bool ok = true, is_improved = false;
    if (search.first) {
        report_progress(optimizer->session.reporter, "Tuning the original.");
        json_t *launch = launch_with_values(search.launch, search.first);
        version = version_of_prepared(referee, &referee->source, launch);
        json_decref(launch);
        ok = version_check(referee, &version, error) &&
             (version.variant->outcome != TRY_OK ||
              version_tune(referee, &version, &search, ORIGINAL, &is_improved, error));
        put_search(&search, event);
    }
    bool is_users_only_kernel =
        optimization_module(&optimizer->result->run) && referee->source.unit;
    if (is_users_only_kernel && !is_right(&version)) {
        version_free(&version);
        json_object_del(event, "parameters");
        version = version_of_prepared(referee, &referee->source, referee->launch);
        ok = ok && version_check(referee, &version, error);
    }
    if (ok && (is_improved || is_users_only_kernel)) {
        version_put_outcome(&version, event);
        diagnose_with_cupti(referee, &version, event);
    } else {
        json_object_del(event, "parameters");
        put_skipped(event, search.first ? "No configuration is faster than the original."
                                        : "It has nothing that can be tuned.");
    }
    version_free(&version);
    version_search_free(&search);
    json_decref(stated);
    if (!ok || interrupted()) {
        json_decref(event);
        return false;
    }
    return optimizer_record(optimizer, event, error);
}

static bool record_module(Optimizer *optimizer, Error *error) {
    report_progress(optimizer->session.reporter,
                    "Timing the module, in eager mode and under torch.compile.");
    json_t *event = attempt_event();
    bool ok = put_module_times(&optimizer->result->run, optimizer->referee.worker, event, error) &&
              optimizer_record(optimizer, json_incref(event), error);
    json_decref(event);
    return ok;
}

bool attempt_original(Optimizer *optimizer, Version *original, Error *error) {
    Referee *referee = &optimizer->referee;
    const Optimization *run = &optimizer->result->run;
    if (!run->attempt_count && optimization_module(run) && !record_module(optimizer, error))
        return false;
    if (!run->attempt_count && !original->variant) {
        *original = version_of_prepared(referee, &referee->source, referee->launch);
        if (!version_check(referee, original, error))
            return false;
    }
    return (run->attempt_count || record_original(optimizer, original, error)) &&
           (run->attempt_count > TUNED_ATTEMPT || tune_original(optimizer, error));
}

/* One call of the model's, on its way to an attempt. */
typedef struct {
    json_t *event;
    VersionSearch search;
    size_t number;
} Rewrite;

static json_t *event_of_call(const Optimization *run, const ToolCall *call, size_t number) {
    json_t *event = attempt_event(), *proposal = json_deep_copy(call->arguments);
    double based_on = number_in(proposal, "based_on");
    bool names_an_attempt =
        based_on >= 0 && based_on < (double)number && based_on == floor(based_on);
    put_number(event, "turn", (double)run->reply_count);
    put_number(event, "based_on", names_an_attempt ? based_on : ORIGINAL_ATTEMPT);
    put_string(event, "hypothesis", string_or_empty(proposal, "hypothesis"));
    put_number(event, "expected_speedup", number_in(proposal, "expected_speedup"));
    put_string(event, "source", string_or_empty(proposal, "source"));
    static const char *const own_keys[] = {"based_on", "hypothesis", "expected_speedup", "source"};
    for (size_t i = 0; i < COUNT_OF(own_keys); i++)
        json_object_del(proposal, own_keys[i]);
    json_object_set_new(event, "proposal", proposal);
    return event;
}

static void refuse(json_t *event, const char *why) {
    put_string(event, "outcome", TRY_OUTCOME_NAMES[TRY_REFUSED]);
    put_string(event, "detail", why);
}

/* The base may be an earlier call of the same reply, which has no attempt yet. */
static ReviewDecision review(Optimizer *optimizer, const Rewrite *rewrite, const char *path) {
    const Optimization *run = &optimizer->result->run;
    OptimizeWatcher *watcher = optimizer->session.watcher;
    if (!watcher->review)
        return REVIEW_RUN;
    size_t based_on = (size_t)number_in(rewrite->event, "based_on");
    based_on = based_on < run->attempt_count ? based_on : ORIGINAL_ATTEMPT;
    PendingRewrite pending = {.number = rewrite->number,
                              .based_on = based_on,
                              .hypothesis = string_or_empty(rewrite->event, "hypothesis"),
                              .expected_speedup = number_in(rewrite->event, "expected_speedup"),
                              .base_source = attempt_source(run, &run->attempts[based_on]),
                              .path = path};
    double began_s = now_seconds();
    ReviewDecision decision = watcher->review(watcher, &pending);
    optimizer->began_s += now_seconds() - began_s; /* The user's time is not the run's. */
    Text source = {0};
    if (file_read(path, MAX_PROPOSED_SOURCE_BYTES, &source, &(Error){0}) &&
        !strings_equal(text_string(&source), string_in(rewrite->event, "source"))) {
        put_string(rewrite->event, "source", text_string(&source));
        json_object_set_new(rewrite->event, "edited", json_true());
    }
    text_free(&source);
    return decision;
}

/* Returns an empty version if the rewrite is refused, and its event then says why. */
static Version version_of_rewrite(const Referee *referee, Rewrite *rewrite, const char *path) {
    VersionSearch *search = &rewrite->search;
    Error mistake = {0};
    if (proposed_source_check(string_or_empty(rewrite->event, "source"), &mistake))
        search->launch =
            proposed_launch(member(rewrite->event, "proposal"), referee->launch, &mistake);
    if (member(search->launch, "tune"))
        search->first = first_values_of(search->launch, NULL, &mistake);
    if (error_is_set(&mistake)) {
        refuse(rewrite->event, mistake.message);
        return (Version){0};
    }
    search->current = json_incref(search->first);
    json_t *launch = launch_with_values(search->launch, search->first);
    Version version = version_of_file(referee, path, launch);
    json_decref(launch);
    return version;
}

static bool prepare_rewrite(Optimizer *optimizer, const ToolCall *call, bool is_one_too_many,
                            Rewrite *rewrite, Version *version, Error *error) {
    rewrite->event = event_of_call(&optimizer->result->run, call, rewrite->number);
    char *path = attempt_path(optimizer, rewrite->number, ".cu");
    char *name = format_string("attempts/%s", file_name(path));
    bool ok = run_dir_write(&optimizer->result->dir, name,
                            string_or_empty(rewrite->event, "source"), error) ||
              error_reclassify(error, ERROR_FAILED);
    if (call->problem) {
        refuse(rewrite->event, call->problem);
    } else if (is_one_too_many) {
        refuse(rewrite->event, "A turn may submit at most four kernels.");
    } else if (ok) {
        ReviewDecision decision = review(optimizer, rewrite, path);
        optimizer->has_quit = decision == REVIEW_QUIT;
        if (decision == REVIEW_SKIP)
            put_skipped(rewrite->event, "The user chose not to run it.");
        else if (decision == REVIEW_RUN)
            *version = version_of_rewrite(&optimizer->referee, rewrite, path);
    }
    free(name);
    free(path);
    return ok;
}

/* The compiler names the file by its whole path, which is of no use to the model. */
static void shorten_paths(const Version *version, json_t *event, const char *key) {
    const CompileUnit *unit = variant_unit(version->variant);
    const char *paths[] = {unit ? unit->path : NULL, version->variant->problem.candidate.file};
    for (size_t i = 0; i < COUNT_OF(paths) && string_in(event, key); i++) {
        const char *rest = string_in(event, key);
        Text text = {0};
        for (const char *at; paths[i] && (at = strstr(rest, paths[i]));
             rest = at + strlen(paths[i]))
            text_add(&text, "%.*s%s", (int)(at - rest), rest, file_name(paths[i]));
        text_add(&text, "%s", rest);
        put_string(event, key, text.data);
        text_free(&text);
    }
}

static void put_results(const Optimizer *optimizer, const Rewrite *rewrite, const Version *version,
                        json_t *event) {
    version_put_outcome(version, event);
    if (is_right(version) && rewrite->search.first)
        put_search(&rewrite->search, event);
    if (is_right(version))
        diagnose_with_cupti(&optimizer->referee, version, event);
    shorten_paths(version, event, "detail");
    shorten_paths(version, event, "tuning_note");
}

static bool take_first_look(Optimizer *optimizer, Rewrite *rewrite, Version *version,
                            Error *error) {
    Referee *referee = &optimizer->referee;
    if (version->variant) {
        report_progress(optimizer->session.reporter, "Checking attempt %zu.", rewrite->number);
        bool ok = version_check(referee, version, error) &&
                  (!is_right(version) || !rewrite->search.first ||
                   version_tune(referee, version, &rewrite->search, FIRST_LOOK, &(bool){0}, error));
        if (ok)
            put_results(optimizer, rewrite, version, rewrite->event);
        if (!ok || interrupted())
            return false;
    }
    return optimizer_record(optimizer, json_incref(rewrite->event), error);
}

/* Without CUPTI, only this rewrite is worth the seconds that ncu takes. */
static bool look_further(Optimizer *optimizer, Rewrite *rewrite, Version *version, Error *error) {
    const Optimization *run = &optimizer->result->run;
    VersionSearch *search = &rewrite->search;
    const Attempt *leader = exported_attempt(run);
    if (leader && version->evaluation.timing.median_ns > NEAR_THE_LEAD * attempt_ns(run, leader))
        return true;
    size_t tries = search->result.tuning.searched_count;
    bool is_improved = false;
    if (search->first &&
        !version_tune(&optimizer->referee, version, search, LEADER, &is_improved, error))
        return false;
    json_t *event = json_pack("{ss si}", "event", "improved", "attempt", (int)rewrite->number);
    size_t bare_size = json_object_size(event);
    if (is_improved)
        put_results(optimizer, rewrite, version, event);
    else if (search->result.tuning.searched_count > tries)
        put_number(event, "tries", (double)search->result.tuning.searched_count);
    bool ok = true;
    if (!member(event, "findings") && (is_improved || !member(rewrite->event, "findings"))) {
        diagnose_by_ncu(optimizer, version, rewrite->number, event);
        ok = interrupted() || restart_worker(optimizer, error);
    }
    ok = ok && !interrupted() &&
         (json_object_size(event) == bare_size ||
          optimizer_record(optimizer, json_incref(event), error));
    json_decref(event);
    return ok;
}

/* Returns the index of the fastest version that is right, or `count`. */
static size_t fastest_of(const Version versions[], size_t count) {
    size_t fastest = count;
    for (size_t i = 0; i < count; i++)
        if (is_right(&versions[i]) &&
            (fastest == count || versions[i].evaluation.timing.median_ns <
                                     versions[fastest].evaluation.timing.median_ns))
            fastest = i;
    return fastest;
}

bool attempt_rewrites(Optimizer *optimizer, Error *error) {
    const Optimization *run = &optimizer->result->run;
    if (!optimization_has_pending_calls(run))
        return true;
    const Turn *turn = &run->replies[run->reply_count - 1].turn;
    Rewrite *rewrites = allocate(turn->call_count, sizeof *rewrites);
    Version *versions = allocate(turn->call_count, sizeof *versions);
    size_t done = attempts_in_last_turn(run), seen = 0, count = 0;
    bool ok = true;
    for (size_t i = 0; ok && !optimizer->has_quit && i < turn->call_count; i++) {
        if (!strings_equal(turn->calls[i].name, SUBMIT_TOOL) || seen++ < done)
            continue;
        rewrites[count].number = run->attempt_count + count;
        ok = prepare_rewrite(optimizer, &turn->calls[i], seen > MOST_REWRITES_A_TURN,
                             &rewrites[count], &versions[count], error);
        count++;
    }
    size_t accepted = count - optimizer->has_quit;
    versions_compile_ahead(&optimizer->referee, versions, accepted);
    for (size_t i = 0; ok && i < accepted; i++)
        ok = take_first_look(optimizer, &rewrites[i], &versions[i], error);
    size_t fastest = fastest_of(versions, accepted);
    if (ok && fastest < accepted && !optimizer->has_quit)
        ok = look_further(optimizer, &rewrites[fastest], &versions[fastest], error);
    for (size_t i = 0; i < count; i++) {
        json_decref(rewrites[i].event);
        version_search_free(&rewrites[i].search);
        version_free(&versions[i]);
    }
    free(versions);
    free(rewrites);
    return ok;
}
