#include "agent/loop/experiment.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/catalogue/render.h"
#include "runtime/base/memory.h"

typedef struct {
    Point point;
    Job job;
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
    point_job.job.unit =
        ok ? render_unit(action->probe, &point_job.point.parameters, experiment->headers, error)
           : NULL;
    point_job.job.repeats = action->repeats;
    point_job.job.sense = experiment->action->quantity->pick == PICK_SETTLED;
    if (!point_job.job.unit) {
        point_free(&point_job.point);
        return false;
    }
    *PUSH(experiment->point_jobs, experiment->count) = point_job;
    return true;
}

/* The same point at half the work: see check_scaling. */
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

static bool plan(Experiment *experiment, int architecture, Error *error) {
    const Action *action = experiment->action;
    if (!probe_suits(action->probe, architecture))
        return FAIL(error, "%s does not suit this GPU, which runs sm_%d code", action->probe->name,
                    architecture);
    for (size_t i = 0; i < (action->swept ? action->sweep_count : 1); i++) {
        if (!add_point_job(experiment, action, i, error))
            return false;
        if (action->probe->by_model && action->probe->work_parameter &&
            action->probe->reducer.kind != REDUCER_LIMIT)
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
    bool ok = plan(&experiment, ledger->device.architecture, error);
    experiment_free(&experiment);
    return ok;
}

static void compile_ahead(Loop *loop, const Experiment *experiment) {
    CompileUnits units = {0};
    for (size_t i = 0; i < experiment->count; i++)
        compile_units_add(&units, experiment->point_jobs[i].job.unit);
    if (units.count > 1)
        worker_prepare(loop->worker, &units);
    compile_units_free(&units);
}

/* Differs from point to point, so that data left by one cannot pass for the work of the next. */
static uint64_t seed_for(int id, size_t index) {
    return 1 + ((uint64_t)id * 7919 + index * 389) % 9973;
}

static void run_point_job(Loop *loop, const Observation *pending, PointJob *point_job,
                          size_t index) {
    point_job->point.seed = point_job->job.workload.seed = seed_for(pending->id, index);
    if (run_dir_keep_kernel(&loop->dir, pending->action.probe->name, point_job->job.unit,
                            &loop->error))
        point_job->point.result = worker_run(loop->worker, &point_job->job, loop->deadline);
    else
        job_result_fail(&point_job->point.result, OUTCOME_CUT_SHORT, loop->error.message);
}

/* After one of these the rest of a sweep would most likely cost a worker each, to no gain. */
static bool ends_sweep(Outcome outcome) {
    return outcome >= OUTCOME_FAULT || outcome == OUTCOME_COMPILE_ERROR;
}

static size_t run_all(Loop *loop, const Observation *pending, Experiment *experiment) {
    compile_ahead(loop, experiment);
    for (size_t i = 0; i < experiment->count; i++) {
        run_point_job(loop, pending, &experiment->point_jobs[i], i);
        if (ends_sweep(experiment->point_jobs[i].point.result.outcome))
            return i + 1;
    }

    return experiment->count;
}

void experiment_conduct(Loop *loop, const Observation *pending, bool skip, json_t *event) {
    Experiment experiment = {
        .action = &pending->action, .known = &pending->inputs, .headers = loop->ledger.headers};
    Error error = {0};
    if (plan(&experiment, loop->ledger.device.architecture, &error) && experiment.count) {
        if (skip)
            job_result_fail(&experiment.point_jobs[0].point.result, OUTCOME_SKIPPED, "by the user");
        size_t count = skip ? 1 : run_all(loop, pending, &experiment);
        json_t *points = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(points, point_to_json(&experiment.point_jobs[i].point));
        json_object_set_new(event, "points", points);
    } else {
        put_string(event, "rejection", error.message);
    }
    experiment_free(&experiment);
}

double experiment_spot_check(Loop *loop, const Observation *earlier) {
    enum { REPEATS = 5 };
    Observation scratch = *earlier;
    scratch.action.repeats = REPEATS;
    scratch.action.sweep_count = 1;
    json_t *event = json_object();
    experiment_conduct(loop, &scratch, false, event);
    Point point = {0};
    bool read = point_read(json_array_get(json_object_get(event, "points"), 0), &scratch, &point,
                           &(Error){0});
    double reading =
        read && point_is_sound(&point) ? point_reading(scratch.action.probe, &point) : (double)NAN;
    point_free(&point);
    json_decref(event);
    return reading;
}
