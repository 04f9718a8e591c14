/* What is known about one optimization. It changes only when an event of its transcript is applied,
 * so a live run, a resumed one and a replay all reach the same state. docs/optimizing.md lists the
 * events. */
#ifndef SONDE_OPTIMIZATION_H
#define SONDE_OPTIMIZATION_H

#include "agent/ledger/transcript.h"
#include "agent/loop/run_dir.h"
#include "agent/tune/outcome.h"
#include "llm/chat.h"

enum { OPTIMIZATION_FORMAT = 1 };
/* The numbers of the attempts that every run begins with. The model's follow. */
enum { ORIGINAL_ATTEMPT, TUNED_ATTEMPT, FIRST_REWRITE };

/* The times of some launches, in nanoseconds. Each is NaN if there were none. */
typedef struct {
    double median, lower_quartile, upper_quartile;
} Times;

/* One version of the kernel, and what came of it. Its strings point into `event`. */
typedef struct {
    json_t *event;
    size_t number;
    size_t turn;     /* counting from 1, the reply that proposed it; 0 for the first two */
    size_t based_on; /* the attempt that the model started from */
    const char *hypothesis;
    double expected_speedup; /* over `based_on`; NaN if the model gave none */
    const char *source;      /* NULL for the first two, whose source is the user's */
    json_t *proposal;        /* the model's steps, scratch buffers and parameters, or NULL */

    bool was_skipped;
    TryOutcome outcome;
    const char *detail; /* the words for a failure, or NULL */
    json_t *launch;     /* a launch file for its best configuration; NULL unless it was right */
    json_t *parameters; /* that configuration, or NULL */
    json_t *kernels;    /* each step's "name", and whether it "syncs_grid" */
    json_t *findings;   /* NULL if no counters could be read */
    size_t tries;
    Times times;

    json_t *rematch;     /* the "rematch" event of the final check, or NULL */
    Times rematch_times; /* its own there */
} Attempt;

typedef struct {
    size_t turns;
    double tokens, time_limit_s; /* INFINITY for no limit */
    bool sanitizes, exports_torch;
} OptimizeBudget;

typedef enum {
    SEARCH_GOES_ON,
    STOPPED_WITHOUT_MODEL,
    STOPPED_AT_ROOF,
    STOPPED_ON_PLATEAU,
    STOPPED_BY_MODEL,
    STOPPED_OUT_OF_TURNS,
    STOPPED_OUT_OF_TOKENS,
    STOPPED_OUT_OF_TIME,
    STOPPED_AS_MODEL_FAILED,
} SearchEnd;
extern const char *const SEARCH_END_NAMES[];

/* A reply of the model's, and when sonde began and finished its work on it. */
typedef struct {
    Turn turn;
    double began_s, ended_s;
} Reply;

/* A zeroed Optimization is empty. */
typedef struct {
    json_t *start; /* the first event */
    OptimizeBudget budget;
    Attempt *attempts;
    Reply *replies;
    size_t attempt_count, reply_count;
    size_t replies_at_extension; /* a finished search was given a further budget after this many */
    const char *model;           /* its name, or NULL */
    json_t *latest_reply;        /* the event that `model` points into */
    double tokens, elapsed_s;
    SearchEnd end;
    json_t *export; /* the "export" event, or NULL */
    size_t winner;  /* valid once the search has ended */
} Optimization;

bool optimization_apply(Optimization *run, json_t *event, Error *error);
/* Applies the event, appends it to the directory's transcript if that is open, and releases it. */
bool optimization_record(Optimization *run, const RunDir *dir, json_t *event, Error *error);
/* Sets the keys that give the budget in an "optimization" or a "resume" event. */
void optimization_put_budget(json_t *event, OptimizeBudget budget);
/* `path` may be a run directory. Free the run and the transcript's text in either case. */
bool optimization_read(const char *path, Transcript *transcript, Optimization *run, Error *error);
void optimization_free(Optimization *run);

/* Returns NaNs for anything but an object with the three times. */
Times times_from_json(const json_t *json);
/* Returns the PyTorch module that is the original, or NULL. The second attempt is then the user's
 * kernel, if there is one. */
const json_t *optimization_module(const Optimization *run);
/* Returns the text of the user's file, or the model's source. */
const char *attempt_source(const Optimization *run, const Attempt *attempt);

#endif
