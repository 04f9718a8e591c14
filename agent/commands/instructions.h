/* sonde instructions: the latency and the rate of each form of PTX instruction. */
#ifndef SONDE_INSTRUCTIONS_COMMAND_H
#define SONDE_INSTRUCTIONS_COMMAND_H

#include "agent/cli/gpu_options.h"
#include "agent/instructions/measure_forms.h"

typedef struct {
    StringList filters;
    GpuOptions gpu;
    const char *run_dir; /* NULL for the default */
} InstructionsOptions;

/* A zeroed result is empty. After a failure or an interrupt, it holds the rows so far. */
typedef struct {
    InstructionTable table;
    RunDir dir; /* its path is NULL if no record was begun */
} InstructionsResult;

bool instructions_measure(const InstructionsOptions *options, Reporter *reporter,
                          InstructionsResult *result, Error *error);
void instructions_result_free(InstructionsResult *result);

ExitStatus instructions_main(CommandLine *line);
ExitStatus replay_instructions_main(CommandLine *line);

#endif
