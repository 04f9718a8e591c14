/* A screening sees one input, and the lowest of many noisy times is too low. So the leaders get the
 * whole check, and then take turns with each other and with the untuned kernel on a new input. The
 * winner of that goes to the sanitizer. Whenever one fails, the finalists are chosen again. */
#include "agent/tune/finals.h"

#include <math.h>

#include "agent/check/evaluation_json.h"
#include "agent/check/evaluation_text.h"
#include "agent/tune/ranking.h"
#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "templates/harness/contents.h"

enum { FINALISTS = 3, FINALISTS_OF_A_CASE = 2, CHECKED_TIMED_LAUNCHES = 5 };
/* A finalist's time is at most this many times the best. */
static const double FINALIST_FACTOR = 1.1;
enum { FEWEST_TURNS = 3, MOST_TURNS = 5, LAUNCHES_A_TURN = 3 };
/* After its fewest turns, the rematch stops once it has taken this long. */
static const double REMATCH_S = 2;
/* What the sanitizer finds in this many winners is most likely in every configuration. */
enum { MOST_SANITIZER_FAILURES = 3 };
static const double COMPILE_WAIT_S = 1;

typedef struct {
    const Try *attempt;
    Variant *variant;
    json_t *times; /* of the rematch, for each case */
} Entrant;

typedef struct {
    Tuner *tuner;
    const Tuning *tuning;
    TuningGpu *gpu;
    Entrant *entrants;
    size_t count;
    bool has_failure;
    size_t sanitizer_failures;
    Error *error;
} Finals;

static bool has_entered(const Finals *finals, const Try *attempt) {
    for (size_t i = 0; i < finals->count; i++)
        if (finals->entrants[i].attempt == attempt)
            return true;
    return false;
}

/* Of the tries that have the same code, the first in the ranking stands for all. */
static void enter_leaders(Finals *finals, size_t which_case, size_t most) {
    RankedTry *ranking = tuning_ranking(finals->tuning, which_case);
    const Try *chosen[FINALISTS];
    size_t count = 0;
    for (size_t i = 0; i < finals->tuning->searched_count && count < most; i++) {
        if (isinf(ranking[i].time_ns) || ranking[i].time_ns > FINALIST_FACTOR * ranking[0].time_ns)
            break;
        bool is_twin = false;
        for (size_t other = 0; other < count; other++)
            is_twin = is_twin || chosen[other]->original == ranking[i].attempt->original;
        if (!is_twin)
            chosen[count++] = ranking[i].attempt;
    }
    for (size_t i = 0; i < count; i++)
        if (!has_entered(finals, chosen[i]))
            *PUSH(finals->entrants, finals->count) = (Entrant){.attempt = chosen[i]};
    free(ranking);
}

static void choose_entrants(Finals *finals) {
    const Tuning *tuning = finals->tuning;
    enter_leaders(finals, ALL_CASES, FINALISTS);
    for (size_t i = 0; tuning->cases.count > 1 && i < tuning->cases.count; i++)
        enter_leaders(finals, i, FINALISTS_OF_A_CASE);
    const Try *baseline = tuning_baseline(tuning);
    if (finals->count && baseline && baseline->outcome == TRY_OK && !has_entered(finals, baseline))
        *PUSH(finals->entrants, finals->count) = (Entrant){.attempt = baseline};
    for (Entrant *entrant = finals->entrants; entrant < finals->entrants + finals->count; entrant++)
        entrant->variant = variant_create(&finals->tuner->base, &entrant->attempt->configuration);
}

/* The worker may never have had their code, if it was screened on another GPU or before a fault. */
static bool compile_together(const Finals *finals, size_t first, size_t count) {
    Ticket tickets[MAX_AHEAD];
    size_t waiting = 0;
    for (size_t i = first; i < first + count; i++)
        if (finals->entrants[i].variant->outcome == TRY_OK)
            tickets[waiting++] = (Ticket){
                new_ticket_number(), variant_unit(finals->entrants[i].variant), TICKET_UNKNOWN};
    while (waiting) {
        if (!worker_compile_ahead(finals->gpu->worker, tickets, waiting, COMPILE_WAIT_S,
                                  finals->error))
            return error_reclassify(finals->error, ERROR_UNAVAILABLE);
        size_t kept = 0;
        for (size_t i = 0; i < waiting; i++)
            if (tickets[i].state != TICKET_READY)
                tickets[kept++] = tickets[i];
        waiting = kept;
    }
    return true;
}

static bool build_entrants(const Finals *finals) {
    bool ok = true;
    for (size_t first = 0; ok && first < finals->count; first += MAX_AHEAD)
        ok = compile_together(finals, first,
                              (size_t)fmin(MAX_AHEAD, (double)(finals->count - first)));
    for (size_t i = 0; ok && i < finals->count; i++)
        ok = variant_build(finals->entrants[i].variant, finals->gpu->worker, finals->error);
    return ok;
}

CheckOptions finals_check_options(const Tuner *tuner, size_t try_index) {
    return (CheckOptions){.seed = (uint32_t)random_bits(~(Bits)tuner->seed, try_index),
                          .timed_launches = CHECKED_TIMED_LAUNCHES,
                          .sanitizer_timeout_s = tuner->sanitizer_timeout_s,
                          .reporter = tuner->watchers.reporter};
}

/* The first paragraph gives the check's own times, which the rematch replaces. */
json_t *finals_pass_event(const Variant *variant, const Evaluation *evaluation) {
    static const char *const kept_keys[] = {"seed", "holds_for", "dropped", "warnings",
                                            "sanitizer"};
    json_t *event = variant_event(variant, "check");
    json_t *whole = verdict_to_json(evaluation), *verdict = json_object();
    for (size_t i = 0; i < COUNT_OF(kept_keys); i++)
        json_object_set(verdict, kept_keys[i], json_object_get(whole, kept_keys[i]));
    json_decref(whole);
    StringList paragraphs = evaluation_paragraphs(evaluation);
    json_t *remarks = string_list_to_json(&paragraphs);
    json_array_remove(remarks, 0);
    string_list_free(&paragraphs);
    const Timing *timing = &evaluation->timing;
    json_object_update_new(
        event,
        json_pack("{so so s{so so} s{so so so}}", "verdict", verdict, "remarks", remarks, "roofs",
                  "dram_bytes_per_s", make_number(round(evaluation->dram_roof)), "fp32_flops_per_s",
                  make_number(round(evaluation->fp32_roof)), "work", "bytes",
                  make_number(timing->declared_bytes), "flops", make_number(timing->declared_flops),
                  "buffer_bytes", make_number(evaluation->buffer_bytes)));
    return event;
}

/* Other GPUs may still be screening. */
static bool record(const Finals *finals, json_t *event) {
    pthread_mutex_lock(&finals->tuner->lock);
    bool ok = tuner_record(finals->tuner, event, finals->error);
    pthread_mutex_unlock(&finals->tuner->lock);
    return ok;
}

static bool record_failure(Finals *finals, const Variant *variant) {
    finals->has_failure = true;
    char *name = configuration_name(&finals->tuning->parameters, &variant->configuration);
    report_progress(finals->tuner->watchers.reporter, "The finalist %s is out. %s", name,
                    variant->detail);
    free(name);
    return record(finals, variant_event(variant, "check"));
}

static bool check_variant(Finals *finals, Variant *variant, size_t try_index, bool sanitizes) {
    CheckOptions options = finals_check_options(finals->tuner, try_index);
    options.sanitizes = sanitizes;
    Evaluation evaluation;
    bool ok = variant_evaluate(variant, finals->gpu->worker, options, &evaluation, finals->error);
    if (ok && variant->outcome == TRY_OK)
        ok = record(finals, finals_pass_event(variant, &evaluation));
    else if (ok)
        ok = record_failure(finals, variant);
    evaluation_free(&evaluation);
    return ok;
}

static bool check_entrant(Finals *finals, const Entrant *entrant, bool sanitizes) {
    return check_variant(finals, entrant->variant,
                         (size_t)(entrant->attempt - finals->tuning->tries), sanitizes);
}

bool finals_check_a_leader(TuningGpu *gpu, Error *error) {
    Tuner *tuner = gpu->tuner;
    Finals finals = {.tuner = tuner, .tuning = &tuner->result->tuning, .gpu = gpu, .error = error};
    Variant *variant = NULL;
    size_t index = 0;
    pthread_mutex_lock(&tuner->lock);
    enter_leaders(&finals, ALL_CASES, FINALISTS);
    for (size_t i = 0; !variant && i < finals.count; i++) {
        const Try *leader = finals.entrants[i].attempt;
        index = (size_t)(leader - finals.tuning->tries);
        if (!leader->check)
            variant = variant_create(&tuner->base, &leader->configuration);
    }
    pthread_mutex_unlock(&tuner->lock);
    bool ok = !variant || (variant_build(variant, gpu->worker, error) &&
                           check_variant(&finals, variant, index, false));
    variant_free(variant);
    free(finals.entrants);
    return ok;
}

static bool take_turn(Finals *finals, const Entrant *entrant, size_t which_case) {
    Tuner *tuner = finals->tuner;
    Screening screening = {.sizes = which_case ? &tuner->problem->cases.items[which_case] : NULL,
                           .seed = random_bits(tuner->seed, ~(Bits)which_case) >> 16,
                           .is_only_positive = tuner->is_only_positive};
    CheckOptions options = {
        .seed = tuner->seed, .timed_launches = LAUNCHES_A_TURN, .screening = &screening};
    Evaluation evaluation;
    bool ok = variant_evaluate(entrant->variant, finals->gpu->worker, options, &evaluation,
                               finals->error);
    json_t *times = timing_times_to_json(&evaluation.timing);
    json_array_extend(json_array_get(entrant->times, which_case), times);
    json_decref(times);
    evaluation_free(&evaluation);
    return ok && (entrant->variant->outcome == TRY_OK || record_failure(finals, entrant->variant));
}

/* Each turn starts with another entrant, so that none always follows the same one. */
static bool rematch_case(Finals *finals, size_t which_case) {
    double deadline = now_seconds() + REMATCH_S;
    for (size_t i = 0; i < finals->count; i++)
        json_array_append_new(finals->entrants[i].times, json_array());
    for (size_t turn = 0; turn < MOST_TURNS && (turn < FEWEST_TURNS || now_seconds() < deadline);
         turn++)
        for (size_t i = 0; i < finals->count && !finals->has_failure; i++)
            if (!take_turn(finals, &finals->entrants[(i + turn) % finals->count], which_case))
                return false;
    return true;
}

static bool rematch(Finals *finals) {
    json_t *entries = json_array(),
           *event = json_pack("{ss so}", "event", "rematch", "entries", entries);
    for (Entrant *entrant = finals->entrants; entrant < finals->entrants + finals->count;
         entrant++) {
        entrant->times = json_array();
        json_array_append_new(entries,
                              json_pack("{so so}", "parameters",
                                        configuration_to_json(&finals->tuning->parameters,
                                                              &entrant->attempt->configuration),
                                        "times_ns", entrant->times));
    }
    bool ok = true;
    for (size_t i = 0; ok && !finals->has_failure && i < finals->tuning->cases.count; i++)
        ok = rematch_case(finals, i);
    if (ok && !finals->has_failure)
        return record(finals, event);
    json_decref(event);
    return ok;
}

static bool sanitize_winner(Finals *finals) {
    const Try *winner = tuning_best(finals->tuning, ALL_CASES);
    const char *finding = string_in(member(winner->check, "verdict"), "sanitizer");
    if (!finals->tuning->sanitizes ||
        strings_equal(finding, SANITIZER_FINDING_NAMES[SANITIZER_CLEAN]))
        return true;
    bool ok = true;
    for (size_t i = 0; ok && i < finals->count; i++)
        if (finals->entrants[i].attempt == winner)
            ok = check_entrant(finals, &finals->entrants[i], true);
    finals->sanitizer_failures += finals->has_failure;
    return ok;
}

static bool run_once(Finals *finals) {
    bool ok = build_entrants(finals);
    for (size_t i = 0; ok && i < finals->count; i++)
        if (!finals->entrants[i].attempt->check)
            ok = check_entrant(finals, &finals->entrants[i], false);
    ok = ok && (finals->has_failure || rematch(finals));
    return ok && (finals->has_failure || sanitize_winner(finals));
}

static bool move_to_next_gpu(Finals *finals) {
    tuner_lose_gpu(finals->gpu, finals->error);
    *finals->error = (Error){0};
    finals->gpu = tuner_first_gpu(finals->tuner, finals->error);
    return finals->gpu != NULL;
}

bool finals_run(Tuner *tuner, Error *error) {
    Finals finals = {.tuner = tuner,
                     .tuning = &tuner->result->tuning,
                     .gpu = tuner_first_gpu(tuner, error),
                     .error = error};
    bool ok = finals.gpu != NULL, has_winner = false;
    while (ok && !has_winner && finals.sanitizer_failures < MOST_SANITIZER_FAILURES) {
        choose_entrants(&finals);
        if (!finals.count)
            break;
        finals.has_failure = false;
        ok = run_once(&finals);
        has_winner = ok && !finals.has_failure;
        if (!ok && error->kind == ERROR_UNAVAILABLE && !interrupted())
            ok = move_to_next_gpu(&finals);
        while (finals.count)
            variant_free(finals.entrants[--finals.count].variant);
    }
    free(finals.entrants);
    const char *status = TUNING_STATUS_NAMES[has_winner ? TUNING_FINISHED : TUNING_NO_WINNER];
    return ok && tuner_record(tuner, json_pack("{ss ss}", "event", "end", "status", status), error);
}
