/* A new search builds the untuned kernel from the user's files, and puts all that it needs of them
 * into its first event. From there a new search and a resumed one take the same steps: the untuned
 * kernel gets the whole check, which shows whether the reference can judge anything; the space is
 * screened (screening.c); and the finals decide (finals.c). */
#include "agent/tune/tuner.h"

#include <math.h>
#include <unistd.h>

#include "agent/tune/finals.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/base/shell_words.h"

enum { MAX_TUNING_GPUS = 256 };
/* Where the user has not chosen the untuned configuration, at most this many are tried for it. */
enum { MOST_UNTUNED_TRIES = 8 };

static Worker *create_worker(WorkerOptions options, const char *command, Error *error) {
    StringList words = {0};
    bool ok = !command || command_split(command, &words, error) || FAIL_WITHIN(error, "--worker");
    options.command = command ? &words : NULL;
    options.is_remote = command != NULL;
    Worker *worker = ok ? worker_create(options) : NULL;
    string_list_free(&words);
    return worker;
}

static bool add_gpu(Tuner *tuner, WorkerOptions options, const char *command, Error *error) {
    if (tuner->gpu_count == MAX_TUNING_GPUS)
        return FAIL(error, "a search may use at most %d GPUs", MAX_TUNING_GPUS);
    options.uses_compile_helpers = true;
    Worker *worker = create_worker(options, command, error);
    if (worker)
        *PUSH(tuner->gpus, tuner->gpu_count) = (TuningGpu){.tuner = tuner, .worker = worker};
    return worker != NULL;
}

static const char *command_at(const TuneGpus *gpus, size_t index) {
    return index < gpus->commands->count ? gpus->commands->items[index] : NULL;
}

Worker *tune_first_worker(const TuneGpus *gpus, Error *error) {
    return create_worker(gpus->options, command_at(gpus, 0), error);
}

static bool open_tuner(Tuner *tuner, const TuneSession *session, TuneResult *result, Error *error) {
    *tuner = (Tuner){.watchers = session->watchers,
                     .sanitizer_timeout_s = session->sanitizer_timeout_s,
                     .began_s = now_seconds() - result->tuning.elapsed_s,
                     .result = result};
    pthread_mutex_init(&tuner->lock, NULL);
    bool ok = true;
    for (size_t i = 0; ok && (i == 0 || command_at(&session->gpus, i)); i++)
        ok = add_gpu(tuner, session->gpus.options, command_at(&session->gpus, i), error);
    return ok;
}

static void warn_of_shared_gpu(const Tuner *tuner, size_t index) {
    const json_t *uuid =
        member(member(worker_description(tuner->gpus[index].worker), "claims"), "uuid");
    for (size_t i = 0; uuid && i < index; i++)
        if (json_equal(uuid,
                       member(member(worker_description(tuner->gpus[i].worker), "claims"), "uuid")))
            report_warning(
                tuner->watchers.reporter,
                "Workers %zu and %zu have the same GPU, so each disturbs the other's times.", i + 1,
                index + 1);
}

/* The workers that the user named are started here, one by one, since each may ask for a password.
 * The further GPUs of their machines join when they are ready. */
static bool start_gpus(Tuner *tuner, const TuneGpus *gpus, const char *model, Error *error) {
    size_t named = tuner->gpu_count;
    for (size_t i = 0; i < named; i++) {
        Worker *worker = tuner->gpus[i].worker;
        if (!worker_start(worker, NULL, INFINITY, error)) {
            error_prefix(error, "cannot run a kernel ('sonde doctor' says what to do)");
            return error_reclassify(error, ERROR_UNAVAILABLE);
        }
        if (!tuning_gpu_check(worker, model ? model : tuning_gpu_name(tuner->gpus[0].worker),
                              error))
            return false;
        warn_of_shared_gpu(tuner, i);
        const json_t *description = worker_description(worker);
        double devices = gpus->every_device ? fmax(1, number_in(description, "devices")) : 1;
        WorkerOptions options = gpus->options;
        options.most_helpers =
            (unsigned)ceil(fmin(MAX_AHEAD, number_in(description, "helpers") / devices));
        tuner->gpus[i].helpers = options.most_helpers;
        for (options.device = 1; options.device < devices; options.device++) {
            if (!add_gpu(tuner, options, command_at(gpus, i), error))
                return false;
            tuner->gpus[tuner->gpu_count - 1].helpers = options.most_helpers;
            tuner->gpus[tuner->gpu_count - 1].joins_late = true;
        }
    }
    return true;
}

/* Frees what belongs to one choice of the untuned configuration. */
static void reset_tuner(Tuner *tuner) {
    for (size_t i = 0; i < tuner->gpu_count; i++)
        screening_return_pending(&tuner->gpus[i]);
    strategy_free(tuner->strategy);
    tuner->strategy = NULL;
    tuner->returned_count = 0;
    json_decref(tuner->untuned_check);
    tuner->untuned_check = NULL;
    prepared_file_free(&tuner->base.source);
    candidate_free(&tuner->base.reference);
    launch_settings_free(&tuner->base.reference_settings);
    tuner->base = (VariantBase){0};
}

static void close_tuner(Tuner *tuner) {
    reset_tuner(tuner);
    for (size_t i = 0; i < tuner->gpu_count; i++)
        worker_dismiss(tuner->gpus[i].worker);
    for (size_t i = 0; i < tuner->gpu_count; i++)
        worker_free(tuner->gpus[i].worker);
    free(tuner->gpus);
    free(tuner->returned);
    pthread_mutex_destroy(&tuner->lock);
}

/* The reference is the file of --against. Without one it is the untuned kernel, unless files or a
 * module say what the output must be. */
static bool build_base(Tuner *tuner, Error *error) {
    const Tuning *tuning = &tuner->result->tuning;
    VariantBase *base = &tuner->base;
    json_t *against = member(tuning->start, "reference");
    base->problem = tuner->problem;
    base->has_reference =
        against || !(tuner->problem->settings.expected.count || tuner->problem->settings.module);
    json_t *own_launch = member(tuning->start, "reference_launch");
    if (own_launch)
        launch_settings_from_json(json_deep_copy(own_launch), "", &base->reference_settings, error);
    else
        base->reference_settings = tuning_problem_settings(tuner->problem, &tuning->untuned);
    PreparedFile other = {0};
    bool ok = !error_is_set(error) &&
              prepared_file_from_json(member(tuning->start, "source"), &base->source, error) &&
              (!against || prepared_file_from_json(against, &other, error));
    if (ok && base->has_reference)
        ok = prepared_file_vary(against ? &other : &base->source, &base->reference_settings,
                                CANDIDATE_REFERENCE, &base->reference, error) &&
             build_named_kernels(&base->reference.build, tuner->gpus[0].worker, error);
    prepared_file_free(&other);
    return ok;
}

static void start_strategy(Tuner *tuner) {
    const Tuning *tuning = &tuner->result->tuning;
    Space *space = &tuner->problem->space;
    bool tries_all = space->is_complete && space->listed_count <= tuning->budget.tries &&
                     isinf(tuning->budget.time_limit_s);
    tuner->seed = (uint32_t)json_integer_value(member(tuning->start, "seed"));
    tuner->strategy = strategy_create(space, tuner->seed, tries_all);
    tuner->started = tuning->searched_count;
    for (const Try *attempt = tuning->tries; attempt < tuning->tries + tuning->try_count; attempt++)
        if (attempt->is_searched)
            strategy_tell(
                tuner->strategy, &attempt->configuration,
                tuning_score(tuning, attempt->outcome ? NULL : attempt->times, ALL_CASES));
    if (!tuning_baseline(tuning) && space_holds(space, &tuning->untuned)) {
        strategy_reserve(tuner->strategy, &tuning->untuned);
        tuner->started++;
    }
}

/* An untuned kernel that fails against another reference is only one more wrong configuration. */
static bool check_untuned(Tuner *tuner, Variant *untuned, Error *error) {
    Worker *worker = tuner->gpus[0].worker;
    Evaluation evaluation = {0};
    bool ok = variant_build(untuned, worker, error) &&
              variant_evaluate(untuned, worker, finals_check_options(tuner, MAX_TRIES + 1),
                               &evaluation, error);
    bool is_reference =
        tuner->base.has_reference && !member(tuner->result->tuning.start, "reference");
    bool blames_reference = check_reason_blames_reference(evaluation.check.reason);
    tuner->is_only_positive = evaluation.timed_inputs.is_only_positive ||
                              remarks_have(&evaluation.check.dropped, "negative");
    if (ok && untuned->outcome == TRY_OK)
        tuner->untuned_check = finals_pass_event(untuned, &evaluation);
    else if (ok && untuned->outcome == TRY_REFUSED)
        ok = FAIL(error, "%s", untuned->detail);
    else if (ok && is_reference)
        ok = FAIL_AS(error, ERROR_FAILED,
                     "every configuration is compared with the untuned one, which \"define\" or -D "
                     "chooses, but that fails the check as its own old kernel. %s",
                     untuned->detail);
    else if (ok && blames_reference)
        ok = FAIL_AS(error, ERROR_FAILED, "no configuration can be checked. %s", untuned->detail);
    evaluation_free(&evaluation);
    return ok;
}

/* The first configurations compile while the untuned kernel is checked. The caller frees that. */
static bool prepare_search(Tuner *tuner, Variant **untuned, Error *error) {
    if (!build_base(tuner, error))
        return false;
    start_strategy(tuner);
    *untuned = variant_create(&tuner->base, &tuner->result->tuning.untuned);
    return screening_compile_ahead(&tuner->gpus[0], error) && check_untuned(tuner, *untuned, error);
}

static bool record_untuned(Tuner *tuner, Variant *untuned, Error *error) {
    if (tuning_baseline(&tuner->result->tuning))
        return true;
    return screening_try(&tuner->gpus[0], untuned, error) &&
           (untuned->outcome != TRY_OK ||
            tuner_record(tuner, json_incref(tuner->untuned_check), error));
}

static bool search(Tuner *tuner, Variant *untuned, Error *error) {
    interrupts_catch();
    Error failure = {0};
    bool ok = record_untuned(tuner, untuned, &failure) && screening_run(tuner, &failure) &&
              !interrupted() && finals_run(tuner, &failure);
    if (!ok && !interrupted())
        *error = failure;
    return ok || interrupted();
}

static json_t *start_event(const TuneRequest *request, const Tuner *tuner,
                           const KernelProblem *built) {
    const TuningProblem *problem = tuner->problem;
    const Space *space = &problem->space;
    json_t *event = transcript_opening("tuning", TUNING_FORMAT), *cases = json_array();
    put_string(event, "kernel", built->candidate.build.name);
    put_string(event, "gpu", tuning_gpu_name(tuner->gpus[0].worker));
    put_number(event, "seed", request->seed);
    tuning_put_budget(event, tune_input_budget(request->input, space), request->sanitizes);
    put_number(event, "configurations",
               space->is_complete ? (double)space->listed_count : (double)NAN);
    for (size_t i = 0; i < problem->cases.count; i++)
        json_array_append_new(cases, values_to_json(&problem->cases.items[i]));
    char *directory = getcwd(NULL, 0);
    json_object_update_new(
        event, json_pack("{so so so so sO}", "parameters", parameters_to_json(&problem->parameters),
                         "untuned", configuration_to_json(&problem->parameters, &problem->untuned),
                         "cases", cases, "directory", make_string(directory), "launch",
                         request->input->launch));
    free(directory);
    if (request->ceilings)
        json_object_set_new(event, "roofs",
                            json_pack("{so so}", "dram_bytes_per_s",
                                      make_number(round(request->ceilings->dram_bytes)),
                                      "fp32_flops_per_s",
                                      make_number(round(request->ceilings->fp32_flops))));
    for (int is_reference = 0; is_reference <= built->has_reference; is_reference++) {
        PreparedFile file = prepared_file_of(is_reference ? &built->reference : &built->candidate);
        json_object_set_new(event, is_reference ? "reference" : "source",
                            prepared_file_to_json(&file));
        prepared_file_free(&file);
    }
    return event;
}

static bool begin_record(Tuner *tuner, const char *run_dir, const KernelProblem *built,
                         Error *error) {
    RunDir *dir = &tuner->result->dir;
    TuneProgress *progress = tuner->watchers.progress;
    bool ok =
        run_dir_create(dir, run_dir, error) &&
        run_dir_append_event(dir, tuner->result->tuning.start, error) &&
        problem_save(built, dir, tuner->watchers.reporter, error) &&
        (!progress || !progress->note_directory || progress->note_directory(progress, dir, error));
    problem_warn(built, tuner->watchers.reporter);
    return ok;
}

/* If the untuned configuration cannot serve, this fails before any record is begun. */
static bool tune_from_untuned(Tuner *tuner, const TuneRequest *request, const TuneGpus *gpus,
                              Error *error) {
    TuneResult *result = tuner->result;
    LaunchSettings settings = tuning_problem_settings(tuner->problem, &tuner->problem->untuned);
    settings.file = json_incref(tuner->problem->settings.file);
    KernelFiles files = {request->input->file, request->input->against, &settings};
    KernelProblem built;
    Worker *worker = tuner->gpus[0].worker;
    bool ok = problem_read(&built, files, error) && problem_start_worker(&built, worker, error) &&
              (tuner->gpus[0].helpers || start_gpus(tuner, gpus, NULL, error)) &&
              problem_compile(&built, worker, error);
    if (!result->compiler_log.length)
        text_add(&result->compiler_log, "%s", problem_compiler_log(&built));
    Variant *untuned = NULL;
    ok = ok &&
         tuning_record(&result->tuning, &result->dir, start_event(request, tuner, &built), error) &&
         prepare_search(tuner, &untuned, error) &&
         begin_record(tuner, request->run_dir, &built, error) && search(tuner, untuned, error);
    variant_free(untuned);
    problem_free(&built);
    launch_settings_free(&settings);
    return ok;
}

/* The first failure is the one to report. Its configuration is named, since the user did not choose
 * it. */
static bool tune_from_any_untuned(Tuner *tuner, const TuneRequest *request, const TuneGpus *gpus,
                                  Error *error) {
    TuneResult *result = tuner->result;
    TuningProblem *problem = tuner->problem;
    Configuration first = problem->untuned;
    Random random = {0};
    for (int tries = 1;; tries++) {
        Error failure = {0};
        bool ok = tune_from_untuned(tuner, request, gpus, &failure);
        if (tries == 1 || result->dir.path)
            *error = failure;
        if (result->dir.path) {
            text_free(&result->compiler_log);
            return ok;
        }
        reset_tuner(tuner);
        tuning_free(&result->tuning);
        if (failure.kind == ERROR_UNAVAILABLE || !tuning_problem_next_untuned(problem, &random))
            return false;
        if (tries == MOST_UNTUNED_TRIES)
            break;
    }
    char *name = configuration_name(&problem->parameters, &first);
    error_prefix(error,
                 "none of %d configurations could serve as the untuned one, which \"define\" or -D "
                 "may name. With %.300s",
                 MOST_UNTUNED_TRIES, name);
    free(name);
    return false;
}

bool tune_kernel(TuneRequest request, TuneSession session, TuneResult *result, Error *error) {
    *result = (TuneResult){0};
    const TuneInput *input = request.input;
    TuningProblem problem = {0};
    Tuner tuner;
    bool ok = open_tuner(&tuner, &session, result, error) &&
              tuning_problem_read(&problem, input->launch, "", input->untuned,
                                  tune_input_budget(input, NULL).tries, error);
    tuner.problem = &problem;
    ok = ok && tune_from_any_untuned(&tuner, &request, &session.gpus, error);
    close_tuner(&tuner);
    tuning_problem_free(&problem);
    return ok;
}

/* The launch's paths are relative to the folder in which the search began. On another machine they
 * are taken as relative to this one. Its headers are in the record, so a missing include folder is
 * left out. */
static bool read_recorded_problem(const Tuning *tuning, size_t tries, TuningProblem *problem,
                                  Error *error) {
    const char *directory = string_or_empty(tuning->start, "directory");
    char *folder = directory_exists(directory) ? format_string("%s/", directory) : copy_string("");
    json_t *launch = json_deep_copy(member(tuning->start, "launch"));
    json_t *sides[] = {launch, member(launch, "old")};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        json_t *includes = member(sides[side], "include");
        for (size_t i = json_array_size(includes); i-- > 0;) {
            const char *include = string_at(includes, i) ? string_at(includes, i) : "";
            char *path = format_string("%s%s", *include == '/' ? "" : folder, include);
            if (!directory_exists(path))
                json_array_remove(includes, i);
            free(path);
        }
    }
    json_object_set(launch, "tune", member(tuning->start, "parameters"));
    bool ok = (launch && tuning->has_untuned) ||
              FAIL(error, "this search ran no kernel, so it cannot be resumed");
    ok = ok && tuning_problem_read(problem, launch, folder, member(tuning->start, "untuned"), tries,
                                   error);
    if (ok && problem->cases.count != tuning->cases.count)
        ok = FAIL(error, "the transcript's \"cases\" are not those of its \"launch\"");
    json_decref(launch);
    free(folder);
    return ok;
}

bool tune_further(TuningBudget budget, bool sanitizes, TuneSession session, TuneResult *result,
                  Error *error) {
    Tuning *tuning = &result->tuning;
    TuningProblem problem = {0};
    Tuner tuner;
    bool ok = open_tuner(&tuner, &session, result, error) &&
              read_recorded_problem(tuning, budget.tries, &problem, error) &&
              start_gpus(&tuner, &session.gpus, string_or_empty(tuning->start, "gpu"), error);
    tuner.problem = &problem;
    tuning->budget = budget; /* The event that records it follows once the search can go on. */
    Variant *untuned = NULL;
    if (ok && prepare_search(&tuner, &untuned, error)) {
        json_t *event = transcript_opening("resume", TUNING_FORMAT);
        tuning_put_budget(event, budget, sanitizes);
        if (tuner_record(&tuner, event, error))
            search(&tuner, untuned, error);
    }
    variant_free(untuned);
    close_tuner(&tuner);
    tuning_problem_free(&problem);
    return !error_is_set(error);
}

static bool begin_brief_search(Tuner *tuner, const BriefSearch *search, Error *error) {
    TuneInput input = {
        .launch = search->launch, .tries = NAN, .time_limit_s = NAN, .fraction = NAN};
    TuneRequest request = {.input = &input, .seed = search->seed};
    json_t *event = start_event(&request, tuner, search->built);
    json_object_set(event, "reference_launch", search->reference_launch);
    return tuning_record(&tuner->result->tuning, &tuner->result->dir, event, error);
}

bool tune_briefly(BriefSearch search, Worker *worker, TuneResult *result, Error *error) {
    TuningProblem problem = {0};
    TuningGpu gpu = {.worker = worker};
    Tuner tuner = {.problem = &problem,
                   .gpus = &gpu,
                   .gpu_count = 1,
                   .is_brief = true,
                   .is_only_positive = search.is_only_positive,
                   .began_s = now_seconds() - result->tuning.elapsed_s,
                   .result = result};
    gpu.tuner = &tuner;
    gpu.helpers =
        (size_t)fmin(MAX_AHEAD, fmax(1, number_in(worker_description(worker), "helpers")));
    pthread_mutex_init(&tuner.lock, NULL);
    bool ok = tuning_gpu_check(worker, tuning_gpu_name(worker), error) &&
              tuning_problem_read(&problem, search.launch, "", search.untuned, search.budget.tries,
                                  error) &&
              (result->tuning.start || begin_brief_search(&tuner, &search, error)) &&
              build_base(&tuner, error);
    if (ok) {
        result->tuning.budget = search.budget;
        start_strategy(&tuner);
        Variant *untuned = variant_create(&tuner.base, &result->tuning.untuned);
        ok = screening_compile_ahead(&gpu, error) &&
             (tuning_baseline(&result->tuning) || screening_try(&gpu, untuned, error)) &&
             screening_run(&tuner, error) && tuner_first_gpu(&tuner, error);
        variant_free(untuned);
    }
    reset_tuner(&tuner);
    free(tuner.returned);
    pthread_mutex_destroy(&tuner.lock);
    tuning_problem_free(&problem);
    return ok;
}

void tune_result_free(TuneResult *result) {
    tuning_free(&result->tuning);
    run_dir_close(&result->dir);
    text_free(&result->compiler_log);
}
