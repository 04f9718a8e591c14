/* Profiles the program that a spec names under "run", to answer the targets that are about it. */
#ifndef SONDE_SPEC_PROGRAM_H
#define SONDE_SPEC_PROGRAM_H

#include "agent/loop/loop.h"

/* Records one "profile" event, unless no such target is open or the loop has stopped. */
void spec_program_profile(Loop *loop);

#endif
