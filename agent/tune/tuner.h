/* Searches for a kernel's fastest configuration that is right, and keeps a record of the search. */
#ifndef SONDE_TUNER_H
#define SONDE_TUNER_H

#include "agent/diagnose/ceilings.h"
#include "agent/kernel/problem.h"
#include "agent/tune/tune_input.h"
#include "agent/tune/tuning.h"
#include "runtime/worker/client.h"

/* To give it state, embed it as the first member of a larger struct. Any thread may call it, but
 * only one at a time. */
typedef struct TuneProgress TuneProgress;
struct TuneProgress {
    void (*show_try)(TuneProgress *self, const Tuning *tuning);
    /* This is called once the run directory exists. It may be NULL. */
    bool (*note_directory)(TuneProgress *self, const RunDir *dir, Error *error);
};

/* Either may be NULL. */
typedef struct {
    Reporter *reporter;
    TuneProgress *progress;
} TuneWatchers;

typedef struct {
    WorkerOptions options;      /* its command is ignored */
    const StringList *commands; /* each is the command line of a worker; none for this machine */
    bool every_device;          /* of each of those machines */
} TuneGpus;

typedef struct {
    TuneGpus gpus;
    double sanitizer_timeout_s;
    TuneWatchers watchers;
} TuneSession;

typedef struct {
    const TuneInput *input;
    const char *run_dir; /* NULL for the default */
    uint32_t seed;
    bool sanitizes;
    const Ceilings *ceilings; /* may be NULL */
} TuneRequest;

/* A zeroed result is empty. After a failure or an interrupt, it holds what was found until then. */
typedef struct {
    Tuning tuning;
    RunDir dir;        /* its path is NULL if no record was begun */
    Text compiler_log; /* the compiler's errors, if the untuned kernel does not compile */
} TuneResult;

/* An interrupt is no error: it leaves the tuning unfinished. */
bool tune_kernel(TuneRequest request, TuneSession session, TuneResult *result, Error *error);
/* Carries on the tuning of a result whose transcript has been read and opened for appending. */
bool tune_further(TuningBudget budget, bool sanitizes, TuneSession session, TuneResult *result,
                  Error *error);
/* Returns a worker for the first of the GPUs, or NULL with the error set. */
Worker *tune_first_worker(const TuneGpus *gpus, Error *error);
void tune_result_free(TuneResult *result);

/* A search within another command's work, on that command's worker. */
typedef struct {
    const KernelProblem *built; /* in the untuned configuration, and found right */
    json_t *launch;             /* of its candidate, with "tune" and with absolute paths */
    json_t *untuned;            /* the values of the tuned macros with which it was built */
    json_t *reference_launch;
    TuningBudget budget; /* counts the tries of earlier calls too */
    uint32_t seed;
    bool is_only_positive; /* as its check has found */
} BriefSearch;

/* Screens configurations, but checks none in full and writes no file. Call it again with the same
 * result and a larger budget to go on. The worker must have `uses_compile_helpers`. */
bool tune_briefly(BriefSearch search, Worker *worker, TuneResult *result, Error *error);

#endif
