/* What is known about one search. It changes only when an event of its transcript is applied, so a
 * live search, a resumed one and a replay all reach the same state. docs/tuning.md lists the
 * events.
 */
#ifndef SONDE_TUNING_H
#define SONDE_TUNING_H

#include "agent/common/stats.h"
#include "agent/kernel/launch_cases.h"
#include "agent/ledger/transcript.h"
#include "agent/loop/run_dir.h"
#include "agent/tune/outcome.h"
#include "agent/tune/parameter.h"

enum { TUNING_FORMAT = 1, DEFAULT_TRIES = 200, MAX_TRIES = 100000 };

typedef struct {
    Configuration configuration;
    bool is_searched; /* false for an untuned configuration that is outside the space */
    bool is_allowed;  /* it meets the conditions */
    TryOutcome outcome;
    char *reason,
        *detail;      /* the check's id for a failure, and the words for it; each may be NULL */
    size_t original;  /* the index of the first try with the same code and launch; often its own */
    Series *times;    /* for each case, in nanoseconds; NULL unless its screening passed */
    bool was_dropped; /* it lost after two launches, in every case */
    double registers, spill_bytes, elapsed_s;
    json_t *check;   /* the event of the last whole check that it passed, or NULL */
    Series *rematch; /* its times in the last rematch, for each case; or NULL */
} Try;

typedef struct {
    size_t tries;
    double time_limit_s; /* for the search alone, over all its resumptions; INFINITY for none */
} TuningBudget;

typedef enum {
    TUNING_UNFINISHED,
    TUNING_FINISHED,
    TUNING_NO_WINNER /* it is finished, and no configuration passed every check */
} TuningStatus;
extern const char *const TUNING_STATUS_NAMES[];

/* A zeroed Tuning is empty. */
typedef struct {
    json_t *start; /* the first event */
    TunedParameters parameters;
    bool has_untuned;
    Configuration untuned;
    SizeList
        cases; /* that are timed. The first is the launch's own, and has all its "let" names. */
    TuningBudget budget;
    bool sanitizes;

    Try *tries;
    size_t try_count, searched_count;
    NameIndex by_configuration, by_code;
    double *best_ns; /* for each case, the best median of a screening so far */
    size_t leader;   /* counting from 1, the try with the best score in its screening; or 0 */
    double elapsed_s;
    TuningStatus status;
} Tuning;

bool tuning_apply(Tuning *tuning, json_t *event, Error *error);
/* Applies the event, appends it to the directory's transcript if that is open, and releases it. */
bool tuning_record(Tuning *tuning, const RunDir *dir, json_t *event, Error *error);
/* Sets the keys that give the budget in a "tuning" or a "resume" event. */
void tuning_put_budget(json_t *event, TuningBudget budget, bool sanitizes);
/* `path` may be a run directory. Free the tuning and the transcript's text in either case. */
bool tuning_read(const char *path, Transcript *transcript, Tuning *tuning, Error *error);
void tuning_free(Tuning *tuning);

/* These return NULL if there is no such try. */
const Try *tuning_find(const Tuning *tuning, const Configuration *configuration);
const Try *tuning_baseline(const Tuning *tuning);

/* A case's index, or this for the geometric mean of all cases. */
#define ALL_CASES SIZE_MAX
/* Returns the median of a try's times, or INFINITY if `times` is NULL. */
double tuning_score(const Tuning *tuning, const Series times[], size_t which_case);

#endif
