/* 'sonde resume' and 'sonde replay' of what 'sonde tune' has recorded. They take other options than
 * they do for a run that measures. */
#ifndef SONDE_COMMAND_TUNE_AGAIN_H
#define SONDE_COMMAND_TUNE_AGAIN_H

#include "agent/cli/command_line.h"

ExitStatus resume_tuning_main(CommandLine *line);
ExitStatus replay_tuning_main(CommandLine *line);

#endif
