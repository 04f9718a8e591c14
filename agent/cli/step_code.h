/* Shows, in step mode, the machine code that an experiment is about to time. */
#ifndef SONDE_STEP_CODE_H
#define SONDE_STEP_CODE_H

#include "agent/loop/loop.h"

/* Prints the timed loop of the action's first point. That is nvdisasm's disassembly where nvdisasm
 * is installed, and sonde's own listing otherwise. With `is_unfolded`, the disassembly shows every
 * repetition of an unrolled step. */
bool print_machine_code(FILE *stream, Loop *loop, const Action *action, bool is_unfolded,
                        Error *error);

#endif
