/* Renders all the points of an action before it runs any, so that a bad parameter costs no GPU time
 * and the worker can compile later points while earlier ones run. */
#include "agent/loop/experiment.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/catalogue/render.h"
#include "agent/loop/shared_points.h"
#include "runtime/base/memory.h"

typedef struct {
    Point point;
    Job job;
    SharedPoint shared; /* if it has a point, that is used and the job is not run */
} PointJob;

typedef struct {
    const Action *action;
    const Values *known;
    json_t *headers;
    PointJob *point_jobs;
    size_t count;
} Experiment;

bool experiment_parameters(const Action *action, const Values *known, size_t index,
                           Values *parameters, Error *error) {
    Values chosen = {0};
    values_merge(&chosen, &action->parameters);
    if (action->swept)
        values_set(&chosen, action->swept->name, action->sweep[index]);
    bool ok = render_parameters(action->probe, known, &chosen, parameters, error);
    values_free(&chosen);
    return ok;
}

static bool add_point_job(Experiment *experiment, const Action *action, size_t index,
                          Error *error) {
    PointJob point_job = {0};
    Values scope = probe_inputs(action->probe, experiment->known);
    bool ok =
        experiment_parameters(action, experiment->known, index, &point_job.point.parameters, error);
    values_merge(&scope, &point_job.point.parameters);
    ok = ok && render_job(action->probe, &scope, &point_job.job, error);
    values_free(&scope);
    if (ok)
        point_job.job.unit =
            render_unit(action->probe, &point_job.point.parameters, experiment->headers, error);
    point_job.job.repeats = action->repeats;
    point_job.job.check = worker_check_for(action->probe);
    point_job.job.counts_energy = reducer_uses(action->probe->reducer, TERM_ENERGY);
    point_job.job.sense =
        point_job.job.counts_energy || experiment->action->quantity->pick == PICK_SETTLED;
    if (!point_job.job.unit) {
        point_free(&point_job.point);
        return false;
    }
    *PUSH(experiment->point_jobs, experiment->count) = point_job;
    return true;
}

/* Adds a control point, which repeats the last point at half the work. check_scaling compares the
 * two, and it also reports a control that is absent because half the work is out of range. */
static void add_control(Experiment *experiment) {
    const Probe *probe = experiment->action->probe;
    Action halved = {.probe = probe, .repeats = experiment->action->repeats};
    values_merge(&halved.parameters,
                 &experiment->point_jobs[experiment->count - 1].point.parameters);
    const char *work = probe->work_parameter->name;
    values_set(&halved.parameters, work, values_get(&halved.parameters, work) / 2);
    if (add_point_job(experiment, &halved, 0, &(Error){0}))
        experiment->point_jobs[experiment->count - 1].point.control = true;
    action_free(&halved);
}

/* The timing of a probe that a model wrote is not trusted until it is seen to grow with the work. A
 * limit or a count is not a time, and has other checks. */
static bool needs_control(const Probe *probe) {
    return probe->by_model && probe->work_parameter && probe->reducer.kind != REDUCER_LIMIT &&
           (reducer_divides(probe->reducer) || !probe->is_held_to_code);
}

static bool render_points(Experiment *experiment, int architecture, Error *error) {
    const Action *action = experiment->action;
    if (!probe_suits(action->probe, architecture))
        return FAIL(error, "%s does not suit this GPU, which runs sm_%d code", action->probe->name,
                    architecture);
    size_t point_count = action->swept ? action->sweep_count : 1;
    for (size_t i = 0; i < point_count; i++) {
        if (!add_point_job(experiment, action, i, error))
            return false;
        if (needs_control(action->probe))
            add_control(experiment);
    }
    return true;
}

static void experiment_free(Experiment *experiment) {
    for (size_t i = 0; i < experiment->count; i++) {
        point_free(&experiment->point_jobs[i].point);
        job_free(&experiment->point_jobs[i].job);
    }
    free(experiment->point_jobs);
}

bool experiment_is_valid(const Ledger *ledger, const Action *action, Error *error) {
    Experiment experiment = {.action = action, .known = &ledger->known, .headers = ledger->headers};
    bool ok = render_points(&experiment, ledger->device.architecture, error);
    experiment_free(&experiment);
    return ok;
}

static void compile_ahead(Worker *worker, const Experiment *experiment) {
    CompileUnits units = {0};
    for (size_t i = 0; i < experiment->count; i++)
        compile_units_add(&units, experiment->point_jobs[i].job.unit);
    if (units.count > 1)
        worker_prepare(worker, &units);
    compile_units_free(&units);
}

/* Returns a seed from 1 to 9973 that differs from point to point. Checksums depend on the seed, so
 * data that one point left in a buffer cannot pass for the work of the next. */
static uint64_t seed_for(int id, size_t index) {
    return 1 + ((uint64_t)id * 7919 + index * 389) % 9973;
}

static void run_point_job(ExperimentRunner runner, const Observation *pending, PointJob *point_job,
                          size_t index) {
    Point *point = &point_job->point;
    Job *job = &point_job->job;
    point->seed = job->workload.seed = seed_for(pending->id, index);
    if (run_dir_keep_kernel(runner.dir, pending->action.probe->name, job->unit, runner.dir_error))
        point->result = worker_run(runner.worker, job, runner.deadline);
    else
        job_result_fail(&point->result, OUTCOME_CUT_SHORT, runner.dir_error->message);
}

/* After a crash, a timeout or a compile error, the remaining points of a sweep would most likely
 * fail in the same way, and each crash costs a restart of the worker. */
static bool ends_sweep(Outcome outcome) {
    return outcome_is_aborted(outcome) || outcome == OUTCOME_COMPILE_ERROR;
}

/* Returns how many points were run. */
static size_t run_points(const Ledger *ledger, ExperimentRunner runner, const Observation *pending,
                         Experiment *experiment) {
    compile_ahead(runner.worker, experiment);
    for (size_t i = 0; i < experiment->count; i++) {
        PointJob *each = &experiment->point_jobs[i];
        if (pending->action.swept)
            each->shared = find_shared_point(ledger, pending, &each->point.parameters);
        if (each->shared.point)
            continue;
        run_point_job(runner, pending, each, i);
        if (ends_sweep(each->point.result.outcome))
            return i + 1;
    }
    return experiment->count;
}

/* Reads the code of the points that ran, and then the counters of a model's probe. Another process
 * would add to the counters, so they are not read beside one. */
static void inspect_points(ExperimentRunner runner, Experiment *experiment, size_t count,
                           int architecture) {
    const Action *action = experiment->action;
    const Probe *probe = action->probe;
    CountedLaunch launches[MAX_COUNTED_JOBS];
    size_t counted = 0;
    bool is_cut_short = experiment->point_jobs[count - 1].point.result.outcome == OUTCOME_CUT_SHORT;
    if (quantity_detects_contention(action->quantity) || is_cut_short)
        return;
    for (PointJob *each = experiment->point_jobs; each < experiment->point_jobs + count; each++) {
        if (each->shared.point || each->point.result.outcome != OUTCOME_OK)
            continue;
        each->point.code =
            inspector_read_code(runner.inspector, runner.worker, probe, &each->job, architecture);
        if (each->point.code.state == CODE_COUNTED && counted < MAX_COUNTED_JOBS)
            launches[counted++] = (CountedLaunch){&each->job, &each->point};
    }
    bool is_countable = probe->by_model && probe->instruction.count &&
                        reducer_divides(probe->reducer) && !reducer_reads_shape(probe->reducer);
    if (is_countable && counted && !action->under_contention)
        inspector_read_counters(runner.inspector, runner.worker, probe, launches, counted,
                                runner.deadline);
}

static json_t *points_to_json(const Experiment *experiment, size_t count) {
    json_t *points = json_array();
    const Point *previous = NULL;
    for (size_t i = 0; i < count; i++) {
        const PointJob *each = &experiment->point_jobs[i];
        const Point *point = each->shared.point ? each->shared.point : &each->point;
        json_t *json = point_to_json(point, previous);
        if (each->shared.point)
            put_number(json, "shared_from", each->shared.observation);
        json_array_append_new(points, json);
        previous = point;
    }
    return points;
}

void experiment_conduct(const Ledger *ledger, ExperimentRunner runner, const Observation *pending,
                        bool skip, json_t *event) {
    Experiment experiment = {
        .action = &pending->action, .known = &pending->inputs, .headers = ledger->headers};
    Error error = {0};
    if (render_points(&experiment, ledger->device.architecture, &error) && experiment.count) {
        size_t count = 1;
        if (skip)
            job_result_fail(&experiment.point_jobs[0].point.result, OUTCOME_SKIPPED, "by the user");
        else
            count = run_points(ledger, runner, pending, &experiment);
        inspect_points(runner, &experiment, count, ledger->device.architecture);
        json_object_set_new(event, "points", points_to_json(&experiment, count));
    } else {
        put_string(event, "rejection", error.message);
    }
    experiment_free(&experiment);
}

bool experiment_spot_check(const Ledger *ledger, ExperimentRunner runner,
                           const Observation *earlier, const Values *parameters, Point *point) {
    enum { REPEATS = 5 };
    Observation scratch = *earlier;
    scratch.action.repeats = REPEATS;
    scratch.action.parameters = *parameters;
    scratch.action.swept = NULL;
    json_t *event = json_object();
    experiment_conduct(ledger, runner, &scratch, false, event);
    json_t *first_point = json_array_get(json_object_get(event, "points"), 0);
    *point = (Point){0};
    bool ok = point_read(first_point, &scratch, point, &(Error){0});
    json_decref(event);
    return ok;
}
