/* Sends the worker a series of jobs, and stops at the first that shows the kernel wrong. At the
 * timed sizes they are: a survey, in which the reference is tested against itself; the timed
 * rounds; a round with the buffers at each edge of their memory; rounds that keep the kernel's
 * globals; and a round for each further kind of input. Each case then gets the untimed ones. The
 * sanitizer comes last. A screening is one job. */
#include "agent/check/evaluate.h"

#include "agent/check/blind_spots.h"
#include "agent/check/evaluation_text.h"
#include "agent/check/evaluation_times.h"
#include "agent/check/job_failure.h"
#include "agent/check/timing_doubts.h"
#include "runtime/base/memory.h"
#include "runtime/worker/input_kinds.h"

static const char *const EDGE_IDS[] = {
    [PLACED_AT_END] = "reads_past_end", [PLACED_AT_START] = "reads_before_start"};
static const char REPEAT_ID[] = "kept_globals";

typedef struct {
    Worker *worker;
    const KernelProblem *problem;
    CheckOptions options;
    Evaluation *evaluation;
    KernelCheck *check;
    Error *error;

    const Values *sizes; /* of the job; NULL for the timed sizes */
    BenchmarkJob job;
    BenchmarkReply reply; /* to the last job that was sent */
    CheckReason seen;     /* what that reply shows */
    Rounding gap_rounding;
    uint64_t jobs_sent;
    bool is_only_positive, has_long_sums;
    /* The ids of the tests that the reference fails. Those that it fails at the timed sizes are
     * left out everywhere, and the others only in their own case. */
    StringList dropped;
    bool reference_gives_infinities; /* on the timed kind of input */
    bool reference_wrote, reference_wrote_values;
} Evaluator;

static void describe_failure(const Evaluator *evaluator, Error *error) {
    job_failure_describe(evaluator->worker, evaluator->problem, &evaluator->job, &evaluator->reply,
                         error);
}

static bool fail_within_case(const Values *sizes, Error *error) {
    Text text = {0};
    if (sizes) {
        values_describe(sizes, &text);
        error_prefix(error, "with %.300s", text_string(&text));
    }
    text_free(&text);
    return false;
}

static bool make_job(Evaluator *evaluator, const Values *sizes) {
    evaluator->sizes = sizes;
    benchmark_job_free(&evaluator->job);
    return problem_job(evaluator->problem, sizes, &evaluator->job, evaluator->error) ||
           fail_within_case(sizes, evaluator->error);
}

static bool has_infinities(const BenchmarkResult *result) {
    for (size_t i = 0; i < result->buffer_count; i++)
        if (result->buffers[i].reference_infinities)
            return true;
    return false;
}

/* Sets `seen`. Returns false if the job failed in a way that says nothing of whether a kernel is
 * right. */
static bool send_job(Evaluator *evaluator, BenchmarkPurpose purpose, InputKind kind,
                     Placement placement) {
    BenchmarkJob *job = &evaluator->job;
    BenchmarkReply *reply = &evaluator->reply;
    bool is_checked = evaluator->evaluation->is_checked;
    /* A job's rounds take the seeds that follow its own. */
    uint64_t seed =
        is_checked ? random_bits(evaluator->options.seed, evaluator->jobs_sent++) >> 16 : 0;
    const Screening *screening = evaluator->options.screening;
    if (screening) {
        seed = screening->seed;
        job->give_up_ns = screening->give_up_ns;
    }
    job->most_rounds = purpose == PURPOSE_REPEAT ? 0 : evaluator->options.timed_launches;
    job->purpose = purpose;
    job->inputs = (Inputs){kind, evaluator->is_only_positive, seed, placement};
    benchmark_reply_free(reply);
    worker_benchmark(evaluator->worker, job, INFINITY, reply);
    bool kernel_failed = (reply->outcome == OUTCOME_FAULT || reply->outcome == OUTCOME_TIMEOUT) &&
                         reply->last_kernel < job->contender_count && reply->has_launched;
    if (reply->outcome != OUTCOME_OK && !(is_checked && kernel_failed)) {
        describe_failure(evaluator, evaluator->error);
        return fail_within_case(evaluator->sizes, evaluator->error);
    }
    evaluator->seen = check_reason_of(job, reply, &evaluator->gap_rounding);
    if (kind == INPUT_UNIFORM && has_infinities(&reply->result))
        evaluator->reference_gives_infinities = true;
    else if (has_infinities(&reply->result) && !evaluator->reference_gives_infinities)
        evaluator->seen = CHECK_REFERENCE_NOT_FINITE;
    return true;
}

static void note_match(Evaluator *evaluator) {
    const BenchmarkResult *result = &evaluator->reply.result;
    evaluator->check->launches += result->rounds;
    for (size_t i = 0; i < result->buffer_count; i++) {
        evaluator->reference_wrote = evaluator->reference_wrote || result->buffers[i].written;
        evaluator->reference_wrote_values =
            evaluator->reference_wrote_values || result->buffers[i].typical > 0;
    }
}

static void set_reason(KernelCheck *check, CheckReason reason, const char *detail) {
    check->reason = reason;
    free(check->detail);
    check->detail = detail ? copy_string(detail) : NULL;
}

static void keep_failing_launch(const Evaluator *evaluator, uint64_t seed) {
    KernelCheck *check = evaluator->check;
    benchmark_job_free(&check->failing_job);
    problem_job(evaluator->problem, evaluator->sizes, &check->failing_job, &(Error){0});
    check->failing_job.purpose = evaluator->job.purpose;
    check->failing_job.inputs = evaluator->job.inputs;
    check->failing_job.inputs.seed = seed;
    values_free(&check->failing_sizes);
    values_merge(&check->failing_sizes,
                 evaluator->sizes ? evaluator->sizes : &evaluator->problem->candidate.config.lets);
}

/* The first failure stands, except that an access out of bounds explains any difference before it.
 */
static void accept_reply(Evaluator *evaluator) {
    KernelCheck *check = evaluator->check;
    const BenchmarkReply *reply = &evaluator->reply;
    if (evaluator->seen == CHECK_RIGHT) {
        note_match(evaluator);
        return;
    }
    if (check->reason != CHECK_RIGHT && evaluator->seen != CHECK_OUT_OF_BOUNDS)
        return;
    Error failure = {0};
    bool ran = reply->outcome == OUTCOME_OK;
    if (!ran)
        describe_failure(evaluator, &failure);
    set_reason(check, evaluator->seen, ran ? NULL : failure.message);
    check->gap_rounding = evaluator->gap_rounding;
    kernel_check_take_buffers(check, &evaluator->job, ran ? &reply->result : &(BenchmarkResult){0});
    keep_failing_launch(evaluator, ran ? reply->result.seed : reply->last_seed);
}

static bool is_dropped(const Evaluator *evaluator, const char *id) {
    return string_list_has(&evaluator->dropped, id);
}

/* Runs a test that is dropped if the reference itself fails it. A reference that faults only while
 * a difference is being looked into does not excuse that difference. */
static bool try_test(Evaluator *evaluator, const char *id, BenchmarkPurpose purpose, InputKind kind,
                     Placement placement) {
    KernelCheck *check = evaluator->check;
    if (is_dropped(evaluator, id))
        return true;
    if (!send_job(evaluator, purpose, kind, placement))
        return false;
    bool faulted_in_doubt =
        evaluator->seen == CHECK_REFERENCE_FAULTS && evaluator->reply.was_in_doubt;
    if (check_reason_blames_reference(evaluator->seen) && !faulted_in_doubt) {
        char *text = dropped_test_text(&evaluator->job, evaluator->sizes, evaluator->seen);
        remarks_add(&check->dropped, id, "%s", text);
        string_list_add(&evaluator->dropped, id);
        free(text);
    } else {
        accept_reply(evaluator);
    }
    return true;
}

static bool is_undecided(const Evaluator *evaluator) {
    return evaluator->check->reason == CHECK_RIGHT;
}

/* A read out of bounds may be why an output differed, so the edges are tried after a difference
 * too. */
static bool try_edges(Evaluator *evaluator) {
    bool ok = true;
    for (Placement edge = PLACED_AT_END; ok && edge <= PLACED_AT_START; edge++)
        if (evaluator->check->reason <= CHECK_PRECISION)
            ok = try_test(evaluator, EDGE_IDS[edge], PURPOSE_COMPARE, INPUT_UNIFORM, edge);
    return ok;
}

static bool is_worth_trying(const Evaluator *evaluator, InputKind kind) {
    Inputs uniform = {.is_only_positive = evaluator->is_only_positive}, other = uniform;
    other.kind = kind;
    if (kind == INPUT_EXACT_SUMS && (!evaluator->has_long_sums || evaluator->sizes))
        return false;
    if (kind == INPUT_SIGNED_INTEGERS &&
        is_dropped(evaluator, INPUT_KIND_NAMES[INPUT_LARGE_INTEGERS]))
        return false;
    return inputs_differ(&evaluator->job, uniform, other);
}

/* Wider integers may be indices. At the edge of their memory, the tables that they index make the
 * reference fault, and the kind is then dropped. */
static Placement placement_for(const Evaluator *evaluator, InputKind kind) {
    Placement edge = kind == INPUT_SIGNED_INTEGERS ? PLACED_AT_START : PLACED_AT_END;
    bool may_index = kind >= INPUT_WHOLE_RANGE;
    return may_index && !is_dropped(evaluator, EDGE_IDS[edge]) ? edge : PLACED_BETWEEN_GUARDS;
}

static bool try_kinds(Evaluator *evaluator) {
    for (InputKind kind = INPUT_UNIFORM + 1; kind < INPUT_KIND_COUNT && is_undecided(evaluator);
         kind++) {
        const char *id = INPUT_KIND_NAMES[kind];
        if (!is_worth_trying(evaluator, kind))
            continue;
        if (!try_test(evaluator, id, PURPOSE_COMPARE, kind, placement_for(evaluator, kind)))
            return false;
        evaluator->check->kinds[kind] =
            is_undecided(evaluator) && !remarks_have(&evaluator->check->dropped, id);
    }
    return true;
}

static void take_times(const Evaluator *evaluator) {
    bool times_reference = evaluator->problem->has_reference && !evaluator->options.screening;
    evaluator->evaluation->timed_inputs = evaluator->job.inputs;
    evaluation_take_times(evaluator->evaluation, evaluator->problem, times_reference,
                          &evaluator->reply.result, gpu_capacity(evaluator->worker));
}

/* A variable that no side has is most likely misspelt, and the one that was meant would stay zero.
 */
static bool check_variables(const Evaluator *evaluator) {
    const BenchmarkJob *job = &evaluator->job;
    for (size_t side = 0; evaluator->reply.outcome == OUTCOME_OK && side < job->contender_count;
         side++)
        for (size_t i = 0; i < job->contenders[side].constant_count; i++)
            if (!string_list_has(&evaluator->reply.result.filled_variables,
                                 job->contenders[side].constants[i].variable))
                return FAIL(evaluator->error,
                            "constants: the compiled code has no variable named %s",
                            job->contenders[side].constants[i].variable);
    return true;
}

/* A reference that gives NaN, as a logarithm does, is tried again on positive inputs. */
static bool send_timed_kind(Evaluator *evaluator, BenchmarkPurpose purpose) {
    if (!send_job(evaluator, purpose, INPUT_UNIFORM, PLACED_BETWEEN_GUARDS))
        return false;
    if (evaluator->seen != CHECK_REFERENCE_NOT_FINITE || evaluator->is_only_positive ||
        !inputs_differ(&evaluator->job, (Inputs){0}, (Inputs){.is_only_positive = true}))
        return true;
    evaluator->is_only_positive = true;
    remarks_add(&evaluator->check->dropped, "negative",
                "The old kernel gives NaN on the generated inputs, which include negative numbers, "
                "so only positive ones were used. A range such as [N]=-1.0..1.0 says which inputs "
                "may be negative.");
    return send_job(evaluator, purpose, INPUT_UNIFORM, PLACED_BETWEEN_GUARDS);
}

static bool survey_and_time(Evaluator *evaluator) {
    KernelCheck *check = evaluator->check;
    if (!send_timed_kind(evaluator, PURPOSE_SURVEY) || !check_variables(evaluator))
        return false;
    accept_reply(evaluator);
    if (evaluator->reply.outcome != OUTCOME_OK)
        return true;
    if (!check_reason_blames_reference(evaluator->seen))
        warn_of_blind_spots(&evaluator->job, &evaluator->reply.result, &check->warnings);
    evaluator->has_long_sums = may_hide_terms(&evaluator->job, &evaluator->reply.result);
    TimedWork work = timed_work_of(&evaluator->job, &evaluator->reply.result);
    if (!send_timed_kind(evaluator, PURPOSE_TIME))
        return false;
    accept_reply(evaluator);
    if (evaluator->reply.outcome != OUTCOME_OK)
        return true;
    take_times(evaluator);
    const TimingConditions *conditions = &evaluator->reply.result.conditions;
    evaluator->evaluation->dram_roof = conditions->dram_bytes;
    evaluator->evaluation->fp32_roof = conditions->fp32_flops;
    evaluator->evaluation->buffer_bytes = work.read_bytes + work.written_bytes;
    evaluator->evaluation->written_bytes = work.written_bytes;
    warn_of_disturbances(conditions, &check->warnings);
    if (!is_undecided(evaluator))
        return true;
    check->kinds[INPUT_UNIFORM] = true;
    kernel_check_take_buffers(check, &evaluator->job, &evaluator->reply.result);
    char *objection = judge_against_roofs(evaluator->worker, &evaluator->job, work, conditions,
                                          evaluator->evaluation);
    if (objection)
        set_reason(check, CHECK_TOO_FAST, objection);
    free(objection);
    return true;
}

static void note_sizes(const Evaluator *evaluator, const Values *sizes) {
    SizeList *list = &evaluator->check->sizes;
    if (is_undecided(evaluator))
        values_merge(PUSH(list->items, list->count), sizes);
}

static bool check_timed_sizes(Evaluator *evaluator) {
    bool ok = survey_and_time(evaluator) && try_edges(evaluator) &&
              (!is_undecided(evaluator) || try_test(evaluator, REPEAT_ID, PURPOSE_REPEAT,
                                                    INPUT_UNIFORM, PLACED_BETWEEN_GUARDS)) &&
              try_kinds(evaluator);
    if (ok && is_undecided(evaluator) && !evaluator->reference_wrote_values)
        set_reason(evaluator->check,
                   evaluator->reference_wrote ? CHECK_REFERENCE_ONLY_ZEROS
                                              : CHECK_REFERENCE_WRITES_NOTHING,
                   NULL);
    note_sizes(evaluator, &evaluator->problem->candidate.config.lets);
    return ok;
}

static bool check_case(Evaluator *evaluator, const Values *sizes) {
    if (!make_job(evaluator, sizes) ||
        !send_job(evaluator, PURPOSE_COMPARE, INPUT_UNIFORM, PLACED_BETWEEN_GUARDS))
        return false;
    evaluator->reference_wrote = false;
    accept_reply(evaluator);
    if (is_undecided(evaluator))
        warn_of_unfilled_outputs(&evaluator->job, &evaluator->reply.result, sizes,
                                 &evaluator->check->warnings);
    size_t dropped_everywhere = evaluator->dropped.count;
    bool ok = try_edges(evaluator) && try_kinds(evaluator);
    while (evaluator->dropped.count > dropped_everywhere)
        free(evaluator->dropped.items[--evaluator->dropped.count]);
    if (evaluator->reference_wrote) {
        note_sizes(evaluator, sizes);
    } else if (ok && is_undecided(evaluator)) {
        Text text = {0};
        values_describe(sizes, &text);
        remarks_add(&evaluator->check->dropped, "case",
                    "Nothing is proved for %s, because the old kernel writes nothing there.",
                    text_string(&text));
        text_free(&text);
    }
    return ok;
}

static double total_bytes(const BenchmarkJob *job) {
    double bytes = 0;
    for (size_t i = 0; i < job->buffer_count; i++)
        bytes += (double)buffer_bytes(&job->buffers[i]);
    return bytes;
}

/* Makes every case's job, so that a mistake in one is reported before anything runs. Leaves the job
 * of the timed sizes. */
static bool find_smallest_case(Evaluator *evaluator, const SizeList *cases,
                               const Values **smallest) {
    double least_bytes = INFINITY;
    for (size_t i = cases->count + 1; i-- > 0;) {
        const Values *sizes = i ? &cases->items[i - 1] : NULL;
        if (!make_job(evaluator, sizes))
            return false;
        if (total_bytes(&evaluator->job) <= least_bytes) {
            least_bytes = total_bytes(&evaluator->job);
            *smallest = sizes;
        }
    }
    return true;
}

static bool sanitize(Evaluator *evaluator, const Values *sizes) {
    static const CheckReason reasons[] = {[SANITIZER_BAD_ACCESS] = CHECK_OUT_OF_BOUNDS,
                                          [SANITIZER_RACE] = CHECK_RACE,
                                          [SANITIZER_UNINITIALISED] = CHECK_UNINITIALISED};
    if (!make_job(evaluator, sizes))
        return false;
    KernelCheck *check = evaluator->check;
    BenchmarkJob *job = &evaluator->job;
    if (job->module) /* Python must not run under the sanitizer. */
        benchmark_job_drop_reference(job);
    job->purpose = PURPOSE_SANITIZE;
    job->inputs = evaluator->evaluation->timed_inputs;
    report_progress(evaluator->options.reporter, "Running compute-sanitizer.");
    Text message = {0};
    check->sanitizer =
        worker_sanitize(evaluator->worker, job, evaluator->options.sanitizer_timeout_s, &message);
    if (check->sanitizer == SANITIZER_COULD_NOT_RUN) {
        remarks_add(&check->warnings, "not_sanitized",
                    "compute-sanitizer could not run, so races and uninitialised reads were not "
                    "looked for: %s.",
                    text_string(&message));
    } else if (reasons[check->sanitizer] != CHECK_RIGHT) {
        set_reason(check, reasons[check->sanitizer], text_string(&message));
        keep_failing_launch(evaluator, job->inputs.seed);
    }
    text_free(&message);
    return true;
}

static bool check_everything(Evaluator *evaluator) {
    const LaunchSettings *settings = evaluator->problem->settings;
    KernelCheck *check = evaluator->check;
    check->seed = evaluator->options.seed;
    check->expects_files = settings->expected.count > 0;
    check->has_module = settings->module != NULL;
    string_list_extend(&check->cases, &settings->cases);
    SizeList cases;
    const Values *smallest = NULL;
    bool ok = launch_cases_expand(&settings->cases, &evaluator->problem->candidate.config,
                                  check->seed, &cases, evaluator->error) &&
              find_smallest_case(evaluator, &cases, &smallest) && check_timed_sizes(evaluator);
    for (size_t i = 0; ok && is_undecided(evaluator) && i < cases.count; i++)
        ok = check_case(evaluator, &cases.items[i]);
    if (ok)
        kernel_check_describe_inputs(check, &evaluator->job, evaluator->is_only_positive);
    if (ok && is_undecided(evaluator) && evaluator->options.sanitizes)
        ok = sanitize(evaluator, smallest);
    size_list_free(&cases);
    return ok;
}

static bool time_alone(Evaluator *evaluator) {
    if (!send_job(evaluator, PURPOSE_TIME, INPUT_UNIFORM, PLACED_BETWEEN_GUARDS) ||
        !check_variables(evaluator))
        return false;
    take_times(evaluator);
    warn_of_disturbances(&evaluator->reply.result.conditions, &evaluator->check->warnings);
    return true;
}

static bool screen(Evaluator *evaluator) {
    evaluator->is_only_positive = evaluator->options.screening->is_only_positive;
    if (!send_job(evaluator, PURPOSE_SCREEN, INPUT_UNIFORM, PLACED_BETWEEN_GUARDS))
        return false;
    accept_reply(evaluator);
    if (is_undecided(evaluator))
        take_times(evaluator);
    return true;
}

static bool evaluate_job(Evaluator *evaluator) {
    if (evaluator->options.screening)
        return screen(evaluator);
    return evaluator->evaluation->is_checked ? check_everything(evaluator) : time_alone(evaluator);
}

bool evaluate_kernel(Worker *worker, const KernelProblem *problem, CheckOptions options,
                     Evaluation *evaluation, Error *error) {
    *evaluation = (Evaluation){.speedup = NAN,
                               .dram_roof = NAN,
                               .fp32_roof = NAN,
                               .buffer_bytes = NAN,
                               .baseline_ns = {NAN, NAN},
                               .library_ns = NAN,
                               .module = json_incref(problem->settings->module)};
    Evaluator *evaluator = NEW(Evaluator);
    *evaluator = (Evaluator){.worker = worker,
                             .problem = problem,
                             .options = options,
                             .evaluation = evaluation,
                             .check = &evaluation->check,
                             .error = error};
    bool ok = make_job(evaluator, options.screening ? options.screening->sizes : NULL);
    evaluation->is_checked = ok && benchmark_job_compares(&evaluator->job);
    ok = ok && evaluate_job(evaluator);
    benchmark_job_free(&evaluator->job);
    benchmark_reply_free(&evaluator->reply);
    string_list_free(&evaluator->dropped);
    free(evaluator);
    return ok;
}

double evaluation_slower_pct(const Evaluation *evaluation) {
    return 100 * (1 / evaluation->speedup - 1);
}

void evaluation_free(Evaluation *evaluation) {
    json_decref(evaluation->module);
    timing_free(&evaluation->timing);
    timing_free(&evaluation->reference_timing);
    kernel_check_free(&evaluation->check);
}
