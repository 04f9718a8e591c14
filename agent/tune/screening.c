/* Each GPU has a thread, which keeps its worker's compile helpers busy and screens whichever
 * variant is compiled first. The threads share the strategy and the record under one lock, which is
 * never held while a worker is waited for. */
#include "agent/tune/screening.h"

#include <math.h>
#include <stdatomic.h>

#include "agent/tune/finals.h"
#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "templates/harness/contents.h"

enum { SCREENING_LAUNCHES = 5 };
/* A variant is dropped if its first two times are both this many times the best so far. */
static const double LOSING_FACTOR = 1.1;
/* A pending try teaches the model nothing yet, so at most this share of the budget is pending. */
static const double MOST_PENDING_SHARE = 0.25;
enum { FEWEST_PENDING = 8 };
static const double COMPILE_WAIT_S = 0.1, IDLE_WAIT_S = 0.01, FINISHING_S = 3;

bool tuner_record(Tuner *tuner, json_t *event, Error *error) {
    put_number(event, "elapsed_s", round(1e3 * (now_seconds() - tuner->began_s)) / 1e3);
    return tuning_record(&tuner->result->tuning, &tuner->result->dir, event, error);
}

/* NVML's name comes first, as it does when runs are compared. */
const char *tuning_gpu_name(const Worker *worker) {
    const char *name = string_in(member(worker_description(worker), "nvml"), "name");
    return name ? name : string_or_empty(member(worker_description(worker), "claims"), "name");
}

bool tuning_gpu_check(const Worker *worker, const char *model, Error *error) {
    if (below_or_unknown(number_in(worker_description(worker), "helpers"), 1))
        return FAIL_AS(error, ERROR_UNAVAILABLE,
                       "the worker's sonde is too old to tune a kernel; update it");
    return strings_equal(tuning_gpu_name(worker), model) ||
           FAIL(error,
                "the times of one search must come from one model of GPU, but this search is on "
                "%.100s, and this GPU is %.100s",
                model, tuning_gpu_name(worker));
}

static bool is_out_of_time(const Tuner *tuner) {
    return now_seconds() - tuner->began_s >= tuner->result->tuning.budget.time_limit_s;
}

static size_t most_pending(const TuningGpu *gpu) {
    const Tuner *tuner = gpu->tuner;
    const Space *space = &tuner->problem->space;
    size_t budget = tuner->result->tuning.budget.tries;
    double most = fmin(MAX_AHEAD, (double)gpu->helpers + 1);
    if (!space->is_complete || space->listed_count > budget)
        most = fmin(most, fmax(FEWEST_PENDING, MOST_PENDING_SHARE * (double)budget) /
                              (double)tuner->gpu_count);
    else /* A machine with many cores must leave a part of a small space to the other GPUs. */
        most = fmin(most, ceil((double)space->listed_count / (double)tuner->gpu_count));
    return (size_t)fmax(2, most);
}

static bool take_configuration(Tuner *tuner, Configuration *next) {
    pthread_mutex_lock(&tuner->lock);
    bool found = tuner->returned_count > 0;
    if (found) {
        *next = tuner->returned[--tuner->returned_count];
    } else if (tuner->started < tuner->result->tuning.budget.tries) {
        found = strategy_next(tuner->strategy, next);
        tuner->started += found;
    }
    pthread_mutex_unlock(&tuner->lock);
    return found;
}

static bool record_try(Tuner *tuner, const Variant *variant, json_t *event, Error *error) {
    pthread_mutex_lock(&tuner->lock);
    const Tuning *tuning = &tuner->result->tuning;
    bool is_searched = space_holds(&tuner->problem->space, &variant->configuration);
    if (!is_searched)
        json_object_set_new(event, "outside_space", json_true());
    if (!is_searched && !space_allows(&tuner->problem->space, &variant->configuration))
        json_object_set_new(event, "breaks_conditions", json_true());
    bool ok = tuner_record(tuner, event, error);
    if (ok && is_searched) {
        const Try *attempt = &tuning->tries[tuning->try_count - 1];
        strategy_tell(tuner->strategy, &variant->configuration,
                      tuning_score(tuning, attempt->times, ALL_CASES));
    }
    if (ok && tuner->watchers.progress)
        tuner->watchers.progress->show_try(tuner->watchers.progress, tuning);
    pthread_mutex_unlock(&tuner->lock);
    return ok;
}

static bool was_run_before(Tuner *tuner, Digest code) {
    pthread_mutex_lock(&tuner->lock);
    bool found = name_index_find(&tuner->result->tuning.by_code, code.text, &(size_t){0});
    pthread_mutex_unlock(&tuner->lock);
    return found;
}

static Screening screening_of_case(Tuner *tuner, size_t which) {
    pthread_mutex_lock(&tuner->lock);
    double best_ns = tuner->result->tuning.best_ns[which];
    pthread_mutex_unlock(&tuner->lock);
    return (Screening){.sizes = which ? &tuner->problem->cases.items[which] : NULL,
                       .seed = random_bits(tuner->seed, which) >> 16,
                       .is_only_positive = tuner->is_only_positive,
                       .give_up_ns = isinf(best_ns) ? 0 : LOSING_FACTOR * best_ns};
}

/* Puts the times and the resources into `found`. */
static bool screen(TuningGpu *gpu, Variant *variant, json_t *found, Error *error) {
    Tuner *tuner = gpu->tuner;
    json_t *cases = json_array();
    bool ok = true, is_dropped = true;
    for (size_t i = 0; ok && variant->outcome == TRY_OK && i < tuner->problem->cases.count; i++) {
        Screening screening = screening_of_case(tuner, i);
        CheckOptions options = {
            .seed = tuner->seed, .timed_launches = SCREENING_LAUNCHES, .screening = &screening};
        Evaluation evaluation;
        ok = variant_evaluate(variant, gpu->worker, options, &evaluation, error);
        const Timing *timing = &evaluation.timing;
        json_array_append_new(cases, timing_times_to_json(timing));
        is_dropped = is_dropped && screening.give_up_ns > 0 && timing->repeats == 2 &&
                     timing->min_ns > screening.give_up_ns;
        if (i == 0 && evaluation.has_timing) {
            put_number(found, "registers", timing->registers);
            put_number(found, "spill_bytes", timing->spill_bytes);
        }
        evaluation_free(&evaluation);
    }
    if (variant->outcome == TRY_OK)
        json_object_update_new(found,
                               json_pack("{sO sb}", "times_ns", cases, "dropped", is_dropped));
    json_decref(cases);
    return ok;
}

bool screening_try(TuningGpu *gpu, Variant *variant, Error *error) {
    Tuner *tuner = gpu->tuner;
    const Build *build = &variant->problem.candidate.build;
    json_t *found = json_pack("{si}", "gpu", (int)(gpu - tuner->gpus));
    bool ok = build->kernel_count || variant_build(variant, gpu->worker, error), is_twin = false;
    if (ok && variant->outcome == TRY_OK) {
        Digest code = variant_digest(variant);
        put_string(found, "code", code.text);
        is_twin = was_run_before(tuner, code);
        ok = is_twin || screen(gpu, variant, found, error);
    }
    json_t *event = variant_event(variant, "try");
    if (is_twin)
        json_object_del(event, "outcome");
    json_object_update_new(event, found);
    if (!ok)
        json_decref(event);
    return ok && record_try(tuner, variant, event, error);
}

static Variant *remove_pending(TuningGpu *gpu, size_t index) {
    Variant *variant = gpu->variants[index];
    for (gpu->pending--; index < gpu->pending; index++) {
        gpu->variants[index] = gpu->variants[index + 1];
        gpu->tickets[index] = gpu->tickets[index + 1];
    }
    return variant;
}

/* Returns the index of a variant that need not wait for the compiler, or `pending`. */
static size_t first_ready(const TuningGpu *gpu) {
    size_t index = 0;
    while (index < gpu->pending && gpu->tickets[index].state != TICKET_READY)
        index++;
    return index;
}

/* A variant that was refused has no unit, and so no ticket that the worker hears of. */
static bool send_tickets(TuningGpu *gpu, double wait_s, Error *error) {
    Ticket sent[MAX_AHEAD];
    size_t count = 0;
    for (size_t i = 0; i < gpu->pending; i++)
        if (gpu->tickets[i].unit)
            sent[count++] = gpu->tickets[i];
    if (!worker_compile_ahead(gpu->worker, sent, count, wait_s, error))
        return error_reclassify(error, ERROR_UNAVAILABLE);
    for (size_t i = gpu->pending; i-- > 0;)
        if (gpu->tickets[i].unit)
            gpu->tickets[i] = sent[--count];
    return true;
}

uint64_t new_ticket_number(void) {
    static atomic_ullong last;
    return ++last;
}

bool screening_compile_ahead(TuningGpu *gpu, Error *error) {
    Configuration next;
    for (size_t most = most_pending(gpu);
         gpu->pending < most && take_configuration(gpu->tuner, &next); gpu->pending++) {
        Variant *variant = gpu->variants[gpu->pending] = variant_create(&gpu->tuner->base, &next);
        gpu->tickets[gpu->pending] = (Ticket){.state = TICKET_READY};
        if (variant->outcome == TRY_OK)
            gpu->tickets[gpu->pending] =
                (Ticket){new_ticket_number(), variant_unit(variant), TICKET_UNKNOWN};
    }
    return send_tickets(gpu, 0, error);
}

void screening_return_pending(TuningGpu *gpu) {
    Tuner *tuner = gpu->tuner;
    pthread_mutex_lock(&tuner->lock);
    while (gpu->pending) {
        Variant *variant = remove_pending(gpu, gpu->pending - 1);
        *PUSH(tuner->returned, tuner->returned_count) = variant->configuration;
        variant_free(variant);
    }
    pthread_mutex_unlock(&tuner->lock);
}

static bool must_stop(Tuner *tuner) {
    pthread_mutex_lock(&tuner->lock);
    bool stops = interrupted() || error_is_set(&tuner->error) || is_out_of_time(tuner);
    pthread_mutex_unlock(&tuner->lock);
    return stops;
}

/* Once nothing is left to start, the first GPU uses the wait for the last compiles to check the
 * leaders. */
static bool wait_for_compiler(TuningGpu *gpu, Error *error) {
    bool has_time =
        gpu == gpu->tuner->gpus && !gpu->tuner->is_brief && gpu->pending < most_pending(gpu);
    if (!send_tickets(gpu, has_time ? IDLE_WAIT_S : COMPILE_WAIT_S, error))
        return false;
    return !has_time || first_ready(gpu) < gpu->pending || finals_check_a_leader(gpu, error);
}

static bool screen_on(TuningGpu *gpu, Error *error) {
    while (!must_stop(gpu->tuner)) {
        if (!screening_compile_ahead(gpu, error))
            return false;
        if (!gpu->pending)
            break;
        if (first_ready(gpu) == gpu->pending && !wait_for_compiler(gpu, error))
            return false;
        size_t index = first_ready(gpu);
        if (index == gpu->pending)
            continue;
        if (!screening_try(gpu, gpu->variants[index], error))
            return false;
        variant_free(remove_pending(gpu, index));
    }
    return true;
}

void tuner_lose_gpu(TuningGpu *gpu, const Error *reason) {
    const Tuner *tuner = gpu->tuner;
    gpu->loss = *reason;
    if (tuner->gpu_count > 1)
        report_warning(tuner->watchers.reporter, "GPU %zu of %zu is left out: %s.",
                       (size_t)(gpu - tuner->gpus) + 1, tuner->gpu_count, reason->message);
}

static void join_late(TuningGpu *gpu, Error *error) {
    const char *model = string_or_empty(gpu->tuner->result->tuning.start, "gpu");
    if (worker_start(gpu->worker, NULL, INFINITY, error))
        tuning_gpu_check(gpu->worker, model, error);
    error->kind = ERROR_UNAVAILABLE;
}

/* A GPU that cannot be used leaves the search to the others. Any other error ends it. */
static void take_part(TuningGpu *gpu) {
    Tuner *tuner = gpu->tuner;
    Error error = {0};
    if (gpu->joins_late)
        join_late(gpu, &error);
    gpu->joins_late = false;
    if (!error_is_set(&error))
        screen_on(gpu, &error);
    screening_return_pending(gpu);
    if (!error_is_set(&error) || interrupted())
        return;
    pthread_mutex_lock(&tuner->lock);
    if (error.kind != ERROR_UNAVAILABLE)
        error_set_kind(&tuner->error, error.kind, "%s", error.message);
    else
        tuner_lose_gpu(gpu, &error);
    pthread_mutex_unlock(&tuner->lock);
}

/* A worker dies with the thread that started it, so it is ended in good order first. */
static void *take_part_and_finish(void *argument) {
    TuningGpu *gpu = argument;
    take_part(gpu);
    worker_finish(gpu->worker, now_seconds() + FINISHING_S);
    return NULL;
}

TuningGpu *tuner_first_gpu(const Tuner *tuner, Error *error) {
    for (size_t i = 0; i < tuner->gpu_count; i++)
        if (!error_is_set(&tuner->gpus[i].loss))
            return &tuner->gpus[i];
    error_set_kind(error, ERROR_UNAVAILABLE, "%s", tuner->gpus[0].loss.message);
    return NULL;
}

bool screening_run(Tuner *tuner, Error *error) {
    size_t threads = 1;
    while (threads < tuner->gpu_count &&
           pthread_create(&tuner->gpus[threads].thread, NULL, take_part_and_finish,
                          &tuner->gpus[threads]) == 0)
        threads++;
    take_part(&tuner->gpus[0]);
    for (size_t i = 1; i < threads; i++)
        pthread_join(tuner->gpus[i].thread, NULL);
    /* A GPU that was lost late may have returned its configurations after the others had ended. */
    for (TuningGpu *gpu;
         tuner->returned_count && !must_stop(tuner) && (gpu = tuner_first_gpu(tuner, error));)
        take_part(gpu);
    if (error_is_set(&tuner->error))
        error_set_kind(error, tuner->error.kind, "%s", tuner->error.message);
    return !error_is_set(error);
}
