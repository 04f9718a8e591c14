/* Machine code as text, made without any tool. It shows each instruction's name and registers, but
 * not its immediates, constants or offsets. */
#ifndef SONDE_LISTING_H
#define SONDE_LISTING_H

#include "agent/sass/main_loop.h"

/* A few dozen lines at most: repeats are folded, and a '*' marks the longest chain of dependencies.
 * The caller frees the text. */
char *listing_of_loop(const Kernel *kernel, const Trace *trace, const MainLoop *loop);

#endif
