/* The exit statuses that every command shares. Scripts depend on these numbers. */
#ifndef SONDE_EXIT_STATUS_H
#define SONDE_EXIT_STATUS_H

#include "runtime/base/error.h"

typedef enum {
    EXIT_ANSWERED = 0,
    EXIT_PROBLEM = 1, /* a target is disputed or failed, runs differ, or a kernel is wrong */
    EXIT_BAD_INPUT = 2,
    EXIT_NO_GPU = 3, /* a GPU, NVRTC or ncu is needed, and cannot be used */
    EXIT_PAUSED = 4, /* the run is waiting for a model's reply */
} ExitStatus;

/* Prints the error to standard error, and returns the exit status for its kind. */
ExitStatus print_failure(const Error *error);

#endif
