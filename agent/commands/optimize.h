/* 'sonde optimize' has a model rewrite a kernel. 'sonde resume' and 'sonde replay' take other
 * options for its runs than they do for a run that measures. */
#ifndef SONDE_COMMAND_OPTIMIZE_H
#define SONDE_COMMAND_OPTIMIZE_H

#include "agent/cli/command_line.h"

ExitStatus optimize_main(CommandLine *line);
ExitStatus resume_optimization_main(CommandLine *line);
ExitStatus replay_optimization_main(CommandLine *line);

#endif
