/* Profiles one kernel from a .cu file, with sonde as its host program, and perhaps compares it with
 * an older version. */
#ifndef SONDE_PROFILE_KERNEL_H
#define SONDE_PROFILE_KERNEL_H

#include "agent/profile/profile.h"

/* This fails if a kernel cannot be compiled or run. A failure of ncu is only the problem of the
 * profile's capture, since the timing still stands. Free the profile whether or not this succeeds.
 */
bool profile_kernel(ProfileContext context, KernelFiles files, CheckOptions options,
                    Profile *profile, Error *error);

#endif
