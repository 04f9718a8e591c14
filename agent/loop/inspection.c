/* The worker sends a kernel's cubin once, and the agent decodes it and traces each launch. Counters
 * are read in one request for all the launches of an experiment, since starting a tool costs more
 * than using it. */
#include "agent/loop/inspection.h"

#include <elf.h>
#include <string.h>

#include "agent/analysis/check_code.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/ncu.h"

/* The first repeat prepares the buffers, and the second is counted. */
enum { COUNTED_REPEATS = 2 };

/* A template's cycles need the worker's only if that could make it its own second method. */
WorkerCheck worker_check_for(const Probe *probe) {
    if (probe->by_model && probe->reducer.kind == REDUCER_DISTINCT)
        return WORKER_CHECK_SMS;
    if (probe->by_model)
        return reducer_divides(probe->reducer) ? WORKER_CHECK_CYCLES : WORKER_CHECK_NONE;
    bool may_be_bare = probe->instruction.count && !declaration_names_memory(&probe->instruction);
    return may_be_bare && reducer_uses(probe->reducer, TERM_CYCLES) ? WORKER_CHECK_CYCLES
                                                                    : WORKER_CHECK_NONE;
}

static void forget_kernel(Inspector *inspector) {
    compile_unit_free(inspector->unit);
    code_reader_close(inspector->reader);
    inspector->unit = NULL;
    inspector->reader = NULL;
}

/* A worker of an earlier release sends no cubin, and a stand-in compiler sends something else. */
static void open_kernel(Inspector *inspector, Worker *worker, const CompileUnit *unit,
                        const char *kernel, int architecture) {
    forget_kernel(inspector);
    inspector->unit = compile_unit_copy(unit);
    inspector->architecture = architecture;
    snprintf(inspector->kernel, sizeof inspector->kernel, "%s", kernel);
    inspector->state_without_reader = CODE_UNREADABLE;
    Error *problem = &inspector->problem_without_reader;
    *problem = (Error){0};
    Text cubin = {0};
    bool was_sent = worker_cubin(worker, unit, &cubin, problem);
    if (was_sent && !cubin.length)
        error_set(problem,
                  "this NVRTC cannot compile for the GPU, so the driver compiles it from PTX");
    else if (!was_sent || cubin.length < SELFMAG || memcmp(cubin.data, ELFMAG, SELFMAG) != 0)
        inspector->state_without_reader = CODE_ABSENT;
    else
        inspector->reader = code_reader_open(&cubin, kernel, architecture, problem);
    text_free(&cubin);
}

/* A time that is not in cycles is checked against the whole launch, so for a model's probe the
 * whole kernel must be accounted for. */
TimedCode inspector_read_code(Inspector *inspector, Worker *worker, const Probe *probe,
                              const Job *job, int architecture) {
    const Step *step = job_timed_step(job);
    if (step->kind != STEP_LAUNCH)
        return (TimedCode){0};
    if (!inspector->unit || inspector->architecture != architecture ||
        !strings_equal(inspector->kernel, step->kernel) ||
        !compile_units_equal(inspector->unit, job->unit))
        open_kernel(inspector, worker, job->unit, step->kernel, architecture);
    if (inspector->reader) {
        ReadingOptions options = {
            .is_thorough = probe->by_model,
            .counts_whole_kernel = probe->by_model && !reducer_uses(probe->reducer, TERM_CYCLES)};
        return code_reader_read(inspector->reader, job, options);
    }
    if (inspector->state_without_reader == CODE_ABSENT)
        return (TimedCode){0};
    return timed_code_unreadable(inspector->problem_without_reader.message);
}

static json_t *problem_reply(NcuProblem problem, const char *message) {
    return json_pack("{ss so}", "problem", NCU_PROBLEM_NAMES[problem], "message",
                     make_string(message));
}

static json_t *count_with(Inspector *inspector, Worker *worker, CounterTool tool, json_t *jobs,
                          json_t *metrics, double deadline) {
    Error error = {0};
    json_t *reply = worker_count(worker, tool, jobs, metrics, deadline, &error);
    if (!reply)
        reply = problem_reply(NCU_FAILED, error.message);
    /* CUPTI is cheap to do without, so it is not tried again after any failure. */
    bool is_final = tool == COUNT_WITH_CUPTI ||
                    !strings_equal(string_in(reply, "problem"), NCU_PROBLEM_NAMES[NCU_FAILED]);
    if (member(reply, "problem") && is_final)
        error_set(&inspector->counter_problems[tool], "%s", string_or_empty(reply, "message"));
    return reply;
}

json_t *inspector_count(Inspector *inspector, Worker *worker, json_t *jobs, json_t *metrics,
                        bool may_use_ncu, double deadline) {
    const Error *problems = inspector->counter_problems;
    if (!error_is_set(&problems[COUNT_WITH_CUPTI])) {
        json_t *reply = count_with(inspector, worker, COUNT_WITH_CUPTI, jobs, metrics, deadline);
        if (!member(reply, "problem"))
            return reply;
        json_decref(reply);
    }
    if (may_use_ncu && !error_is_set(&problems[COUNT_WITH_NCU]))
        return count_with(inspector, worker, COUNT_WITH_NCU, jobs, metrics, deadline);
    return problem_reply(NCU_FAILED,
                         problems[may_use_ncu ? COUNT_WITH_NCU : COUNT_WITH_CUPTI].message);
}

/* ncu takes seconds, so it is used only where the result would otherwise stay unchecked. */
void inspector_read_counters(Inspector *inspector, Worker *worker, const Probe *probe,
                             CountedLaunch *launches, size_t count, double deadline) {
    TimedOperation operation = operation_match(&probe->instruction, &launches[0].point->code);
    StringList names = counters_for(&operation);
    json_t *jobs = json_array(), *metrics = string_list_to_json(&names);
    for (size_t i = 0; i < count; i++) {
        Job job = *launches[i].job;
        job.repeats = COUNTED_REPEATS;
        job.check = WORKER_CHECK_NONE;
        json_array_append_new(jobs, job_to_json(&job));
    }
    json_t *reply = inspector_count(inspector, worker, jobs, metrics,
                                    operation_involves_memory(&operation), deadline);
    for (size_t i = 0; i < count; i++) {
        Point *point = launches[i].point;
        json_t *values = json_object_get(json_array_get(member(reply, "results"), i), "values");
        if (values)
            point_keep_counters(point, values);
        else if (member(reply, "message"))
            point->counters_problem =
                format_string("they could not be read: %s", string_or_empty(reply, "message"));
    }
    json_decref(reply);
    json_decref(jobs);
    json_decref(metrics);
    string_list_free(&names);
}

void inspector_free(Inspector *inspector) {
    forget_kernel(inspector);
    *inspector = (Inspector){0};
}
