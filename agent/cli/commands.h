#ifndef SONDE_COMMANDS_H
#define SONDE_COMMANDS_H

#include "agent/cli/options.h"

ExitStatus command_run(const Options *options);
ExitStatus command_doctor(const Options *options);
ExitStatus command_worker(const Options *options);

/* Prints the error, and returns `status`. */
ExitStatus complain(const Error *error, ExitStatus status);

#endif
