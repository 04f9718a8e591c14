/* The part of each run's evidence that is compared. */
#ifndef SONDE_RUNS_H
#define SONDE_RUNS_H

#include "agent/catalogue/catalogue.h"

typedef struct {
    char id[NAME_SIZE];
    const Unit *unit;
    double tolerance; /* a share; NaN for a quantity that is shown and not judged */
} Measure;

typedef struct {
    char *path;
    char *trouble; /* why it cannot be read; then nothing else is set */
    char *host, *model, *uuid;
    double index;
    Values values;      /* those not in doubt, by quantity and in its own unit */
    json_t *conditions; /* findings and alerts, each with its "id" and "summary" */
    Text doubts;        /* the targets that are disputed or failed */
} PastRun;

typedef struct {
    PastRun *items;
    Measure *measures; /* every quantity met, in that order */
    size_t count, measure_count;
    json_t *seen; /* the files, by their real paths */
} PastRuns;

/* A run's directory, its evidence.json, or a directory with runs under it. */
void past_runs_add(PastRuns *runs, const char *path, const Catalogue *catalogue);
void past_runs_free(PastRuns *runs);

#endif
