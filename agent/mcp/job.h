/* One call of a tool, which a child process carries out. So a crash ends only that call. */
#ifndef SONDE_MCP_JOB_H
#define SONDE_MCP_JOB_H

#include <sys/types.h>

#include "agent/mcp/tools.h"

typedef enum { JOB_QUEUED, JOB_RUNNING, JOB_ENDED } JobState;

typedef struct {
    size_t number;
    const json_t *tool;
    JobPlaces places;
    StringList words; /* the program and its arguments */
    JobState state;
    bool is_cancelled;
    pid_t process;
    int messages;    /* the child's standard error, or -1 once that has ended */
    Text log;        /* the end of what it wrote there */
    double kill_at;  /* the time at which a cancelled child is killed, or INFINITY */
    int exit_status; /* -1 unless it exited by itself */
} ToolJob;

/* The child's standard output goes to this file in the job's folder. */
#define JOB_OUTPUT_FILE "result.json"

/* A job that cannot start ends at once, with the cause in its log. */
void job_start(ToolJob *job);
/* Reads what the child has written, and notes if it has ended. It never waits. Returns the last
 * message if any of it is new, which the caller frees, or NULL. */
char *job_poll(ToolJob *job);
/* The child is interrupted first, so that it can save what it has. */
void job_cancel(ToolJob *job);
/* Kills any child. */
void tool_job_free(ToolJob *job);

#endif
