/* sonde diagnose and sonde diff: explain and compare reports of Nsight Compute. */
#ifndef SONDE_COMMAND_DIAGNOSE_H
#define SONDE_COMMAND_DIAGNOSE_H

#include "agent/cli/command_line.h"

ExitStatus diagnose_main(CommandLine *line);

ExitStatus diff_main(CommandLine *line);

#endif
