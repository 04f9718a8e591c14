/* Runs the tuner's search over times that another tuner recorded, with no GPU. */
#ifndef SONDE_RECORDED_SEARCH_H
#define SONDE_RECORDED_SEARCH_H

#include "agent/tune/tuner.h"

typedef struct {
    const char *file;
    const char *run_dir; /* NULL to keep no record */
    TuningBudget budget;
    uint32_t seed;
} RecordedRequest;

/* Free the result whether or not this succeeds. */
bool tune_recorded(RecordedRequest request, TuneResult *result, Error *error);

#endif
