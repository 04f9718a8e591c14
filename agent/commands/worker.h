/* sonde worker: the process that holds the CUDA context, and compiles and runs kernels on request.
 */
#ifndef SONDE_COMMAND_WORKER_H
#define SONDE_COMMAND_WORKER_H

#include "agent/cli/command_line.h"

ExitStatus worker_main(CommandLine *line);

#endif
