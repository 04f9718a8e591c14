/* sonde check: says whether a rewritten kernel is right, and how much faster it is. It needs no
 * ncu. */
#ifndef SONDE_COMMAND_CHECK_H
#define SONDE_COMMAND_CHECK_H

#include "agent/cli/gpu_options.h"
#include "agent/cli/launch_options.h"

typedef struct {
    const char *file;
    const char *run_dir; /* if this is NULL, a directory is made only for a failing input */
    LaunchOptions launch;
    GpuOptions gpu;
} CheckCommandOptions;

typedef struct {
    Evaluation evaluation;
    bool is_complete;  /* there is a verdict, even if its files could not all be saved */
    RunDir dir;        /* its path is NULL if none was made */
    Text compiler_log; /* the compiler's errors, if a file does not compile */
} CheckResult;

/* Free the result whether or not this succeeds. */
bool check_command_run(const CheckCommandOptions *options, Reporter *reporter, CheckResult *result,
                       Error *error);
/* Returns what --json prints. The result must be complete. */
json_t *check_result_to_json(const CheckResult *result);
void check_result_free(CheckResult *result);

ExitStatus check_main(CommandLine *line);

#endif
