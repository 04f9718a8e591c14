/* What the stages of an optimization share. Only the modules of this folder include this header. */
#ifndef SONDE_OPTIMIZE_SEARCH_STATE_H
#define SONDE_OPTIMIZE_SEARCH_STATE_H

#include "agent/optimize/optimizer.h"
#include "agent/optimize/referee.h"

typedef struct {
    OptimizeSession session;
    OptimizeResult *result;
    Referee referee;
    double began_s; /* as if the earlier parts of a resumed run had run just before */
    bool has_quit;  /* the reviewer has stopped the run */
} Optimizer;

/* Adds the elapsed time to the event, records and releases it, and tells the watcher. */
bool optimizer_record(Optimizer *optimizer, json_t *event, Error *error);
/* Returns the path in the run directory of an attempt's file or folder. The caller frees it. */
char *attempt_path(const Optimizer *optimizer, size_t number, const char *ending);

/* These are in attempts.c. */

/* Records the first two attempts, unless the record has them. `original` may be a version of the
 * user's kernel that has been checked already, or be empty. */
bool attempt_original(Optimizer *optimizer, Version *original, Error *error);
/* Carries out those calls of the last reply that have no attempt yet. */
bool attempt_rewrites(Optimizer *optimizer, Error *error);

/* This is in final_check.c. */

/* Checks the leaders afresh, and records the end of the search with its winner. */
bool choose_winner(Optimizer *optimizer, SearchEnd end, Error *error);

#endif
