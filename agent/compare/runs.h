/* Finished runs, reduced to what is compared: the GPU's identity, its values and its findings. */
#ifndef SONDE_RUNS_H
#define SONDE_RUNS_H

#include "agent/catalogue/catalogue.h"
#include "agent/compare/criteria.h"

/* A finding or a health alert. Its id stays text, since a later sonde may have written the run. */
typedef struct {
    char *id, *summary;
} PastFinding;

typedef struct {
    char *path;
    char *evidence_path;       /* the same as `path`, unless that is a directory */
    char *read_error;          /* why it cannot be read; if so, it has nothing but its paths */
    char *host, *model, *uuid; /* the host and the UUID may be NULL */
    double index;              /* of the GPU in its host, or NaN */
    double peer;               /* the index of the GPU of --peer, or NaN */
    Values values;       /* by quantity and in its own unit, without the disputed and the failed */
    Values lower_bounds; /* those of the values that are only lower bounds */
    PastFinding *findings;
    size_t finding_count;
    Text unanswered; /* lists the targets that are disputed or failed, or have no value */
} PastRun;

typedef struct {
    PastRun *items;
    size_t count;
    Criteria *quantities; /* every quantity that any run has, in the order in which they were met */
    size_t quantity_count;
    NameIndex quantity_index;
    NameIndex files; /* by real path */
} PastRuns;

/* Each path is a run's directory, its evidence.json, or a directory with runs under it. A run that
 * cannot be read is kept with its `read_error`, and one that is named twice counts once. */
PastRuns past_runs_read(const StringList *paths, const Catalogue *catalogue);
void past_runs_free(PastRuns *runs);

#endif
