/* Jobs start in the order in which they came. Those that need no GPU pass the others. */
#include "agent/mcp/job_queue.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "agent/kernel/confinement.h"
#include "agent/mcp/job_result.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MOST_OPEN_JOBS = 64, MOST_RUNNING_JOBS = 4 };
static const double HEARTBEAT_S = 5, CLOSING_S = 1.5, CLOSING_STEP_S = 0.02;
static const char RUNS_FOLDER[] = "sonde-runs";

static size_t count_jobs(const JobQueue *queue, JobState state) {
    size_t count = 0;
    for (size_t i = queue->first_open; i < queue->job_count; i++)
        count += queue->jobs[i].state == state;
    return count;
}

static bool make_folder(JobQueue *queue, Error *error) {
    if (queue->folder)
        return true;
    if (!directory_create(RUNS_FOLDER, error) || !path_check_confined(RUNS_FOLDER, error))
        return false;
    char stamp[32], *parent = realpath(RUNS_FOLDER, NULL);
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ",
             gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    char *folder = format_string("%s/%s-mcp-XXXXXX", parent ? parent : RUNS_FOLDER, stamp);
    free(parent);
    queue->folder = mkdtemp(folder);
    if (!queue->folder)
        free(folder);
    return queue->folder || FAIL(error, "%s: %s", RUNS_FOLDER, strerror(errno));
}

static ToolJob *job_numbered(const JobQueue *queue, const json_t *number, Error *error) {
    double value = json_number_value(number);
    if (value >= 1 && value <= (double)queue->job_count)
        return &queue->jobs[(size_t)value - 1];
    error_set(error, "this server has no job %g", value);
    return NULL;
}

/* Returns the run directory that a call goes on in, or NULL if it starts its own or on an error. */
static const char *continued_run(const JobQueue *queue, const json_t *tool, const json_t *arguments,
                                 Error *error) {
    const json_t *number = tool_argument_marked(tool, arguments, "continues");
    const ToolJob *earlier = number ? job_numbered(queue, number, error) : NULL;
    if (earlier && !member(earlier->tool, "converses"))
        error_set(error, "job %zu did not come from begin_probe", earlier->number);
    return earlier ? earlier->places.run : NULL;
}

/* A job whose arguments are refused keeps its number and its folder. */
static ToolJob *add_job(JobQueue *queue, const json_t *tool, const json_t *arguments,
                        Error *error) {
    const char *run = continued_run(queue, tool, arguments, error);
    if (count_jobs(queue, JOB_QUEUED) >= MOST_OPEN_JOBS)
        error_set(error, "%d jobs are queued already; wait for them, or cancel some",
                  MOST_OPEN_JOBS);
    if (error_is_set(error) || !make_folder(queue, error))
        return NULL;
    size_t number = queue->job_count + 1;
    char *folder = format_string("%s/%zu", queue->folder, number), *program = own_executable();
    ToolJob *job = PUSH(queue->jobs, queue->job_count);
    *job = (ToolJob){.number = number,
                     .tool = tool,
                     .places = {folder, run ? copy_string(run) : format_string("%s/run", folder)},
                     .messages = -1,
                     .kill_at = INFINITY,
                     .exit_status = -1};
    string_list_add(&job->words, program ? program : "/proc/self/exe");
    free(program);
    if (directory_create(folder, error) &&
        tool_command(tool, arguments, job->places, &queue->gpu_options, &job->words, error))
        return job;
    job->state = JOB_ENDED;
    text_add(&job->log, "%s", error->message);
    return NULL;
}

void queue_call_tool(JobQueue *queue, RpcRequest *request, const json_t *tool, json_t *arguments) {
    Error error = {0};
    bool is_new = member(tool, "command") != NULL;
    ToolJob *job = NULL;
    if (tool_check_arguments(tool, arguments, &error))
        job = is_new ? add_job(queue, tool, arguments, &error)
                     : job_numbered(queue, member(arguments, "job"), &error);
    if (!job) {
        rpc_answer(request, tool_error_result(error.message));
        return;
    }
    if (strings_equal(string_in(tool, "name"), "cancel"))
        job_cancel(job);
    *PUSH(queue->waiters, queue->waiter_count) =
        (Waiter){*request, job->number, is_new, now_seconds(), now_seconds()};
}

static void remove_waiter(JobQueue *queue, size_t index) {
    memmove(&queue->waiters[index], &queue->waiters[index + 1],
            (--queue->waiter_count - index) * sizeof *queue->waiters);
}

void queue_cancel_request(JobQueue *queue, const json_t *id) {
    for (size_t i = queue->waiter_count; i-- > 0;) {
        Waiter *waiter = &queue->waiters[i];
        if (!json_equal(waiter->request.id, id))
            continue;
        if (waiter->owns_job)
            job_cancel(&queue->jobs[waiter->job - 1]);
        rpc_drop(&waiter->request);
        remove_waiter(queue, i);
    }
}

static void tell_waiters(const JobQueue *queue, const ToolJob *job, const char *line) {
    for (Waiter *waiter = queue->waiters; waiter < queue->waiters + queue->waiter_count; waiter++) {
        if (waiter->job == job->number) {
            rpc_report_progress(&waiter->request, line);
            waiter->told_s = now_seconds();
        }
    }
}

static void advance_jobs(JobQueue *queue) {
    bool is_gpu_taken = false;
    for (size_t i = queue->first_open; i < queue->job_count; i++) {
        ToolJob *job = &queue->jobs[i];
        bool uses_gpu = member(job->tool, "uses_gpu") != NULL;
        if (job->state == JOB_QUEUED &&
            (uses_gpu ? !is_gpu_taken : count_jobs(queue, JOB_RUNNING) < MOST_RUNNING_JOBS))
            job_start(job);
        char *line = job->state == JOB_RUNNING ? job_poll(job) : NULL;
        if (line)
            tell_waiters(queue, job, line);
        free(line);
        is_gpu_taken = is_gpu_taken || (uses_gpu && job->state != JOB_ENDED);
    }
    while (queue->first_open < queue->job_count &&
           queue->jobs[queue->first_open].state == JOB_ENDED)
        queue->first_open++;
}

bool queue_advance(JobQueue *queue) {
    advance_jobs(queue);
    for (size_t i = 0; i < queue->waiter_count;) {
        Waiter *waiter = &queue->waiters[i];
        const ToolJob *job = &queue->jobs[waiter->job - 1];
        if (job->state == JOB_ENDED || now_seconds() - waiter->began_s >= queue->wait_s) {
            rpc_answer(&waiter->request, job_result_for(job, &waiter->request));
            remove_waiter(queue, i);
            continue;
        }
        if (now_seconds() - waiter->told_s >= HEARTBEAT_S)
            tell_waiters(queue, job,
                         job->state == JOB_QUEUED ? "Waiting for earlier jobs." : "Still running.");
        i++;
    }
    return queue->first_open < queue->job_count;
}

void queue_close(JobQueue *queue) {
    while (queue->waiter_count)
        rpc_drop(&queue->waiters[--queue->waiter_count].request);
    for (size_t i = queue->first_open; i < queue->job_count; i++)
        job_cancel(&queue->jobs[i]);
    for (double deadline = now_seconds() + CLOSING_S;
         queue_advance(queue) && now_seconds() < deadline;)
        sleep_until(now_seconds() + CLOSING_STEP_S);
    for (size_t i = 0; i < queue->job_count; i++)
        tool_job_free(&queue->jobs[i]);
    free(queue->jobs);
    free(queue->waiters);
    free(queue->folder);
    string_list_free(&queue->gpu_options);
}
