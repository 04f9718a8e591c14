/* Starts the profiled program, by itself or under ncu, and records in the capture what went wrong.
 * Each run has a name, and the program's output goes to NAME.out in the capture's directory. */
#ifndef SONDE_RUNNER_H
#define SONDE_RUNNER_H

#include "runtime/ncu/invocation.h"
#include "runtime/program/collect.h"

typedef struct {
    const CollectOptions *options;
    Capture *capture;
    StringList launch_filter; /* ncu's options that decide which launches it counts at all */
    bool has_timed;           /* the first run, which times the launches, is over */
    bool halted;              /* a further run would fail in the same way as the last */
} Runner;

/* Runs the program after the words of `lead`. */
void runner_run(Runner *runner, const StringList *lead, const char *name);
/* Completes ncu's command and runs it. Returns ncu's log, which the caller frees. */
Text runner_run_ncu(Runner *runner, Invocation *invocation, const char *name);
/* The kernels that ran before a crash or a hang can still be diagnosed. */
bool is_worth_reading(const Capture *capture);
void invocation_add_count(Invocation *invocation, const char *option, size_t count);

#endif
