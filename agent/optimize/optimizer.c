/* A new run checks the user's kernel against itself before it begins a record, which shows whether
 * that kernel can judge anything. From there a new run and a resumed one take the same steps: the
 * original is diagnosed and tuned, the model takes its turns, and the final check decides. */
#include "agent/optimize/optimizer.h"

#include <math.h>

#include "agent/common/embedded.h"
#include "agent/optimize/briefing.h"
#include "agent/optimize/card_figures.h"
#include "agent/optimize/instruction_figures.h"
#include "agent/optimize/module_original.h"
#include "agent/optimize/original.h"
#include "agent/optimize/search_state.h"
#include "agent/optimize/standing.h"
#include "agent/tune/screening.h"
#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"

bool optimizer_record(Optimizer *optimizer, json_t *event, Error *error) {
    OptimizeResult *result = optimizer->result;
    const Optimization *run = &result->run;
    size_t earlier = run->attempt_count;
    double named =
        strings_equal(string_in(event, "event"), "end") ? -1 : number_in(event, "attempt");
    put_number(event, "elapsed_s", round(1e3 * (now_seconds() - optimizer->began_s)) / 1e3);
    if (!optimization_record(&result->run, &result->dir, event, error))
        return false;
    const Attempt *attempt = run->attempt_count > earlier ? &run->attempts[earlier] : NULL;
    if (named >= 0)
        attempt = &run->attempts[(size_t)named];
    OptimizeWatcher *watcher = optimizer->session.watcher;
    return watcher->note_event(watcher, result, attempt, error) ||
           error_reclassify(error, ERROR_FAILED);
}

char *attempt_path(const Optimizer *optimizer, size_t number, const char *ending) {
    return format_string("%s/attempts/%zu%s", optimizer->result->dir.path, number, ending);
}

bool optimization_has_pending_calls(const Optimization *run) {
    if (!run->reply_count)
        return false;
    const Turn *turn = &run->replies[run->reply_count - 1].turn;
    size_t submitted = 0;
    for (size_t i = 0; i < turn->call_count; i++)
        submitted += strings_equal(turn->calls[i].name, SUBMIT_TOOL);
    return submitted > attempts_in_last_turn(run);
}

typedef struct {
    Dialogue dialogue;
    Optimizer *optimizer;
    char *system, *task;
    Error error; /* a failure of sonde's own, which ends the run unfinished */
} Conversation;

static bool must_leave(const Conversation *conversation) {
    return error_is_set(&conversation->error) || interrupted() || conversation->optimizer->has_quit;
}

static bool next_request(Dialogue *self, Chat *chat) {
    Conversation *conversation = (Conversation *)self;
    const Optimization *run = &conversation->optimizer->result->run;
    if (must_leave(conversation) || reason_to_stop(run) != SEARCH_GOES_ON)
        return false;
    free(conversation->task);
    conversation->task = briefing_task(run);
    *chat = (Chat){.system = conversation->system,
                   .task = conversation->task,
                   .text_calling = embedded_text("optimize/text_calling.md"),
                   .tools = embedded_table("optimize/tools.json")};
    if (conversation->optimizer->session.model.endpoint->protocol)
        report_progress(self->reporter, "Asking the model for turn %zu.", run->reply_count + 1);
    return true;
}

static void take_reply(Dialogue *self, Turn *turn) {
    Conversation *conversation = (Conversation *)self;
    Optimizer *optimizer = conversation->optimizer;
    json_t *event = json_pack("{ss so so}", "event", "reply", "model",
                              make_string(optimizer->session.model.endpoint->model), "turn",
                              turn_to_json(turn));
    /* No request sends the reply back, and its calls are in the event anyway. */
    json_object_del(member(event, "turn"), "message");
    if (optimizer_record(optimizer, event, &conversation->error))
        attempt_rewrites(optimizer, &conversation->error);
}

/* Returns why the search has ended, or SEARCH_GOES_ON if the run is left unfinished. */
static SearchEnd converse(Optimizer *optimizer, Error *error) {
    const Optimization *run = &optimizer->result->run;
    Conversation conversation = {.dialogue = {next_request, take_reply,
                                              optimizer->began_s + run->budget.time_limit_s,
                                              optimizer->session.reporter},
                                 .optimizer = optimizer,
                                 .system = briefing_system(run)};
    Error failure = {0};
    DialogueEnd end = dialogue_run(&conversation.dialogue, optimizer->session.model,
                                   &optimizer->result->request, &failure);
    free(conversation.system);
    free(conversation.task);
    *error = conversation.error;
    if (must_leave(&conversation) || end == DIALOGUE_NEEDS_REPLY)
        return SEARCH_GOES_ON;
    if (end == DIALOGUE_FINISHED)
        return reason_to_stop(run);
    if (now_seconds() >= conversation.dialogue.deadline)
        return STOPPED_OUT_OF_TIME;
    report_warning(optimizer->session.reporter, "The model gave no reply: %s.", failure.message);
    return STOPPED_AS_MODEL_FAILED;
}

static bool test_extension(Optimizer *optimizer, Error *error) {
    const Optimization *run = &optimizer->result->run;
    const Attempt *attempt = exported_attempt(run);
    if (!run->budget.exports_torch || !attempt)
        return true;
    json_t *files = optimizer->session.watcher->make_extension(run, attempt, error);
    if (!files)
        return false;
    report_progress(optimizer->session.reporter,
                    "Building the extension, and comparing it with the module.");
    json_t *event = verify_extension(run, attempt, files, optimizer->referee.worker);
    json_decref(files);
    return optimizer_record(optimizer, event, error);
}

static bool search(Optimizer *optimizer, Version *original, Error *error) {
    interrupts_catch();
    Error failure = {0};
    SearchEnd end = SEARCH_GOES_ON;
    if (attempt_original(optimizer, original, &failure) && attempt_rewrites(optimizer, &failure) &&
        !optimizer->has_quit)
        end = optimizer->session.model.endpoint->model ? converse(optimizer, &failure)
                                                       : STOPPED_WITHOUT_MODEL;
    if (end != SEARCH_GOES_ON && choose_winner(optimizer, end, &failure))
        test_extension(optimizer, &failure);
    if (!interrupted())
        *error = failure;
    return !error_is_set(error);
}

static const char *role_of(const BenchmarkBuffer *buffer) {
    if (buffer->is_scratch)
        return "workspace";
    if (buffer_is_poisoned(buffer))
        return "output";
    return buffer->is_read_only ? "input" : "compared";
}

/* A file's path is of no use to a model, so only its shape is kept. */
static json_t *buffer_to_json(const BenchmarkBuffer *buffer, const LaunchConfig *config) {
    const char *declared = setting_named(&config->buffers, buffer->name);
    Text declaration = {0};
    if (buffer->file.path) {
        for (size_t i = 0; i < buffer->shape.rank; i++)
            text_add(&declaration, "%c%llu", i ? ',' : '[',
                     (unsigned long long)buffer->shape.dimensions[i]);
        text_add(&declaration, "%s], from a file", buffer->shape.rank ? "" : "[1");
    } else {
        declared = declared ? declared : setting_named(&config->constants, buffer->name);
        text_add(&declaration, "%s", declared ? declared : "");
    }
    json_t *json =
        json_pack("{ss ss ss sI so}", "name", buffer->name, "role", role_of(buffer), "type",
                  ELEMENT_NAMES[buffer->type], "count", (json_int_t)buffer->count, "declaration",
                  make_string(declaration.data));
    text_free(&declaration);
    return json;
}

/* FP32's roof bounds the arithmetic only if tensor cores cannot do it. */
static void put_work(json_t *start, const Version *original) {
    const Evaluation *found = &original->evaluation;
    const KernelProblem *problem = &original->variant->problem;
    const LaunchConfig *config = &problem->candidate.config;
    BenchmarkJob job;
    problem_job(problem, NULL, &job, &(Error){0});
    json_t *buffers = json_array(), *work = json_object();
    bool needs_fp32 = config->tolerance.rounding == ROUNDING_OF_TYPE;
    for (const BenchmarkBuffer *buffer = job.buffers; buffer < job.buffers + job.buffer_count;
         buffer++) {
        /* Each side has a copy of its own of the user's workspace. */
        if (!buffer->is_scratch ||
            !argument_holding(&job.contenders[1], (size_t)(buffer - job.buffers)))
            json_array_append_new(buffers, buffer_to_json(buffer, config));
        if (element_is_float(buffer->type) && element_bytes(buffer->type) < sizeof(float))
            needs_fp32 = false;
    }
    benchmark_job_free(&job);
    put_number(work, "bytes", isnan(config->bytes) ? found->buffer_bytes : config->bytes);
    put_number(work, "flops", config->flops);
    put_number(work, "written_share", found->written_bytes / found->buffer_bytes);
    put_number(work, "quick_dram_bytes_per_s", round(found->dram_roof));
    put_number(work, "quick_fp32_flops_per_s", round(found->fp32_roof));
    json_object_set_new(work, "needs_fp32", json_boolean(needs_fp32));
    json_object_update_new(start, json_pack("{so so}", "buffers", buffers, "work", work));
}

static bool check_original(Optimizer *optimizer, Version *original, Error *error) {
    Referee *referee = &optimizer->referee;
    report_progress(optimizer->session.reporter, "Checking and timing the original.");
    *original = version_of_prepared(referee, &referee->source, referee->launch);
    if (!version_check(referee, original, error))
        return false;
    const Variant *variant = original->variant;
    if (variant->outcome == TRY_REFUSED && !variant->reason)
        return FAIL(error, "%s", variant->detail);
    if (variant->outcome != TRY_OK && variant->settings.module)
        return FAIL_AS(error, ERROR_FAILED,
                       "the kernel fails the check against the module; leave it out to have the "
                       "model write the first one. %s",
                       variant->detail);
    return variant->outcome == TRY_OK || FAIL_AS(error, ERROR_FAILED,
                                                 "the kernel cannot be the reference for rewrites, "
                                                 "because it fails a check against itself. %s",
                                                 variant->detail);
}

static json_t *measure_roofs(const Optimizer *optimizer) {
    Reporter *reporter = optimizer->session.reporter;
    report_progress(reporter, "Measuring the GPU's roofs.");
    char *directory = format_string("%s/ceilings", optimizer->result->dir.path);
    Error failure = {0};
    json_t *figures = card_figures_measure(optimizer->referee.worker, directory, &failure);
    if (!figures)
        report_warning(reporter, "The roofs are only rough, since they could not be measured: %s.",
                       failure.message);
    free(directory);
    return figures;
}

static Worker *create_worker(OptimizeSession session) {
    session.worker.uses_compile_helpers = true;
    return worker_create(session.worker);
}

static json_t *describe(OptimizeRequest request, Worker *worker, Text *compiler_log, Error *error) {
    if (!module_add_to_settings(request.reference, worker, request.settings, error))
        return NULL;
    json_t *start = request.file ? describe_original(request.file, request.settings, worker,
                                                     compiler_log, error)
                                 : describe_without_kernel(request.settings, worker);
    if (start && request.settings->module)
        put_module_problem(start, error);
    return start;
}

bool optimize_kernel(OptimizeRequest request, OptimizeSession session, OptimizeResult *result,
                     Error *error) {
    *result = (OptimizeResult){0};
    Optimizer optimizer = {.session = session, .result = result, .began_s = now_seconds()};
    Worker *worker = create_worker(session);
    Version original = {0};
    json_t *start = describe(request, worker, &result->compiler_log, error);
    if (start) {
        put_number(start, "seed", request.seed);
        optimization_put_budget(start, request.budget);
    }
    json_t *figures = NULL;
    if (start && request.ceilings)
        figures =
            card_figures_read(request.ceilings, string_in(member(start, "claims"), "name"), error);
    bool ok = !error_is_set(error) && tuning_gpu_check(worker, tuning_gpu_name(worker), error) &&
              referee_open(&optimizer.referee, start, worker, error) &&
              (!request.file || check_original(&optimizer, &original, error)) &&
              run_dir_create(&result->dir, request.run_dir, error);
    if (ok) {
        if (original.variant && !request.settings->module)
            put_work(start, &original);
        figures = figures ? figures : measure_roofs(&optimizer);
        json_object_set(start, "figures", figures);
        if (original.variant && session.model.endpoint->model)
            json_object_set_new(start, "instructions",
                                instruction_figures_of(worker, variant_unit(original.variant)));
    }
    ok = ok && optimizer_record(&optimizer, json_incref(start), error) &&
         search(&optimizer, &original, error);
    json_decref(figures);
    version_free(&original);
    referee_close(&optimizer.referee);
    json_decref(start);
    worker_free(worker);
    return ok;
}

bool optimize_further(OptimizeBudget budget, OptimizeSession session, OptimizeResult *result,
                      Error *error) {
    const Optimization *run = &result->run;
    Optimizer optimizer = {
        .session = session, .result = result, .began_s = now_seconds() - run->elapsed_s};
    Worker *worker = create_worker(session);
    if (!worker_start(worker, NULL, INFINITY, error)) {
        error_prefix(error, "cannot run a kernel ('sonde doctor' says what to do)");
        error_reclassify(error, ERROR_UNAVAILABLE);
    }
    bool ok = !error_is_set(error) &&
              tuning_gpu_check(worker, string_or_empty(run->start, "gpu"), error) &&
              referee_open(&optimizer.referee, run->start, worker, error);
    Version original = {0};
    if (ok && session.only_tests_extension) {
        ok = test_extension(&optimizer, error);
    } else if (ok) {
        /* The checks of the earlier parts have used the first seeds. */
        optimizer.referee.checks = (uint64_t)(1e3 * run->elapsed_s) << 16;
        json_t *event = transcript_opening("resume", OPTIMIZATION_FORMAT);
        optimization_put_budget(event, budget);
        ok = optimizer_record(&optimizer, event, error) && search(&optimizer, &original, error);
    }
    version_free(&original);
    referee_close(&optimizer.referee);
    worker_free(worker);
    return ok;
}

void optimize_result_free(OptimizeResult *result) {
    optimization_free(&result->run);
    run_dir_close(&result->dir);
    text_free(&result->compiler_log);
    free(result->request);
}
