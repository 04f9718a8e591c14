/* The exit statuses that every command shares. Scripts depend on these numbers. */
#ifndef SONDE_EXIT_STATUS_H
#define SONDE_EXIT_STATUS_H

#include "runtime/base/error.h"

typedef enum {
    EXIT_ANSWERED = 0,
    EXIT_PROBLEM = 1, /* a target is disputed or failed, runs differ, or a kernel is wrong */
    EXIT_BAD_INPUT = 2,
    EXIT_NO_GPU = 3, /* or no NVRTC or ncu, where one is needed */
    EXIT_PAUSED = 4, /* for a model's reply */
} ExitStatus;

/* Prints the error to standard error, and gives the exit status for its kind. */
ExitStatus print_failure(const Error *error);

#endif
