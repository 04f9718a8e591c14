/* The jobs of one server, and the requests that wait for them. One job at a time has the GPU. */
#ifndef SONDE_MCP_JOB_QUEUE_H
#define SONDE_MCP_JOB_QUEUE_H

#include "agent/mcp/job.h"

typedef struct {
    RpcRequest request;
    size_t job;
    bool owns_job; /* to cancel this request is to cancel the job */
    double began_s, told_s;
} Waiter;

typedef struct {
    StringList gpu_options;       /* for each command that uses the GPU */
    double wait_s;                /* after this long a request gets its job's number instead */
    char *folder;                 /* that holds each job's own; NULL until the first */
    ToolJob *jobs;                /* job N is at index N - 1 */
    size_t job_count, first_open; /* every job before `first_open` has ended */
    Waiter *waiters;
    size_t waiter_count;
} JobQueue;

/* Takes the request over, and answers it now or later. */
void queue_call_tool(JobQueue *queue, RpcRequest *request, const json_t *tool, json_t *arguments);
/* Does what a client's cancellation of the request with this id asks. */
void queue_cancel_request(JobQueue *queue, const json_t *id);
/* Starts jobs, passes on their progress, and answers requests. Returns whether any job is open. */
bool queue_advance(JobQueue *queue);
/* Cancels every job, and gives each a moment to end. */
void queue_close(JobQueue *queue);

#endif
