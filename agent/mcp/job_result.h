/* What a client is told of a job: a short text, the same as structured content, and a link. */
#ifndef SONDE_MCP_JOB_RESULT_H
#define SONDE_MCP_JOB_RESULT_H

#include "agent/mcp/job.h"

/* Returns the result of "tools/call", whether or not the job has ended. */
json_t *job_result_for(const ToolJob *job, const RpcRequest *request);
json_t *tool_error_result(const char *message);
/* Returns the path of the job's report, or NULL. The caller frees it. */
char *job_report_path(const ToolJob *job);
/* Returns the "uri", "name" and "mimeType" of the report at this path. */
json_t *report_resource(const ToolJob *job, const char *path);

#endif
