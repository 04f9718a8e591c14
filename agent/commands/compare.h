/* sonde compare: sets finished runs side by side. */
#ifndef SONDE_COMMAND_COMPARE_H
#define SONDE_COMMAND_COMPARE_H

#include "agent/cli/command_line.h"

ExitStatus compare_main(CommandLine *line);

#endif
