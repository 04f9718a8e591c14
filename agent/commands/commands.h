#ifndef SONDE_COMMANDS_H
#define SONDE_COMMANDS_H

#include "agent/cli/options.h"
#include "agent/loop/spec.h"
#include "runtime/worker/client.h"

ExitStatus command_run(Options *options);
ExitStatus command_step(Options *options);
ExitStatus command_replay(Options *options);
ExitStatus command_resume(Options *options);
ExitStatus command_plan(Options *options);
ExitStatus command_list(Options *options);
ExitStatus command_diagnose(Options *options);
ExitStatus command_diff(Options *options);
ExitStatus command_profile(Options *options);
ExitStatus command_compare(Options *options);
ExitStatus command_doctor(Options *options);
ExitStatus command_worker(Options *options);

/* The file that holds the spec, or NULL if --target alone gives it. */
const char *spec_path(const Options *options);
/* That file's targets, then those of --target. Free the spec in any case. */
bool gather_spec(const Options *options, Spec *spec, Error *error);
/* Here, or through --worker; it is not started yet. */
Worker *worker_for(const Options *options);
/* Prints the error, and returns `status`. */
ExitStatus complain(const Error *error, ExitStatus status);

#endif
