/* The action of profiling a spec's own program, for the targets that are about it. */
#ifndef SONDE_SPEC_PROGRAM_H
#define SONDE_SPEC_PROGRAM_H

#include "agent/loop/loop.h"

void spec_program_profile(Loop *loop);

#endif
