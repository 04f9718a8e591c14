/* The peer_* quantities of compared runs, as a table of GPU against GPU. */
#ifndef SONDE_PEER_MATRIX_H
#define SONDE_PEER_MATRIX_H

#include <stdio.h>

#include "agent/compare/runs.h"

enum { MAX_PAIRED_GPUS = 32 };

/* Prints one table for each host and each such quantity. Runs without --peer add nothing. */
void peer_matrices_print(FILE *stream, const PastRuns *runs);

#endif
