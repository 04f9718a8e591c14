#ifndef SONDE_COMMANDS_H
#define SONDE_COMMANDS_H

#include "agent/cli/options.h"

ExitStatus command_run(Options *options);
ExitStatus command_step(Options *options);
ExitStatus command_replay(Options *options);
ExitStatus command_resume(Options *options);
ExitStatus command_doctor(Options *options);
ExitStatus command_worker(Options *options);

/* Prints the error, and returns `status`. */
ExitStatus complain(const Error *error, ExitStatus status);

#endif
