/* Runs versions of a kernel against the user's original, on one worker: it compiles, checks, times,
 * tunes and diagnoses them. The original always has its own launch, so that nothing in a version's
 * launch, such as a macro, can reach it. */
#ifndef SONDE_REFEREE_H
#define SONDE_REFEREE_H

#include "agent/tune/tuner.h"
#include "agent/tune/variant.h"

/* It must not be moved once it has been opened. */
typedef struct {
    Worker *worker; /* borrowed */
    json_t *launch; /* the original's; borrowed */
    PreparedFile source;
    LaunchSettings settings;
    Candidate reference;
    uint32_t seed;
    uint64_t checks; /* so far, so that each has inputs of its own */
    bool is_only_positive;
} Referee;

/* `start` is the run's first event. Close the referee whether or not this succeeds. */
bool referee_open(Referee *referee, const json_t *start, Worker *worker, Error *error);
void referee_close(Referee *referee);

/* A kernel in one configuration. A zeroed Version is empty. */
typedef struct {
    Variant *variant; /* has its outcome */
    json_t *launch;
    Evaluation evaluation;
    bool is_prepared; /* it needs no work beyond one compile */
} Version;

/* A mistake in the launch becomes the outcome of the version that these two return. */
Version version_of_file(const Referee *referee, const char *path, const json_t *launch);
Version version_of_prepared(const Referee *referee, const PreparedFile *source,
                            const json_t *launch);
/* Has the worker start to compile all of these at once. */
void versions_compile_ahead(const Referee *referee, const Version versions[], size_t count);

/* These return false only for a failure that is not the version's own, such as a lost worker. */

/* Builds the version, and gives it the whole check with these options. */
bool version_check_with(Referee *referee, Version *version, CheckOptions options, Error *error);
/* Does so with inputs from the search's seed, and few timed launches. */
bool version_check(Referee *referee, Version *version, Error *error);

/* The tuning of one version that has been found right. */
typedef struct {
    json_t *launch;  /* has "tune" */
    json_t *first;   /* the values with which the version was checked first */
    json_t *current; /* those that it has now */
    TuneResult result;
} VersionSearch;

/* Goes on with the search until the budget is spent. If a faster configuration then passes the
 * whole check, the version becomes that one, and `is_improved` is set. */
bool version_tune(Referee *referee, Version *version, VersionSearch *search, TuningBudget budget,
                  bool *is_improved, Error *error);
void version_search_free(VersionSearch *search);

json_t *times_to_json(const Timing *timing);
/* Puts what was found into an "attempt", an "improved" or a "rematch" event. */
void version_put_outcome(const Version *version, json_t *event);
void version_free(Version *version);

#endif
