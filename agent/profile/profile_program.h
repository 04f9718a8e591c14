/* Profiles the costliest kernels of a whole program, which runs on the worker's machine. */
#ifndef SONDE_PROFILE_PROGRAM_H
#define SONDE_PROFILE_PROGRAM_H

#include "agent/profile/profile.h"
#include "runtime/worker/capture_client.h"

/* A program that is missing, crashes or hangs, and an ncu that is missing or fails, are not errors
 * here: they are the problem of the profile's capture. Free the profile whether or not this
 * succeeds. */
bool profile_program(ProfileContext context, ProgramSelection program, Profile *profile,
                     Error *error);

#endif
