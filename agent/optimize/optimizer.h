/* Has a model rewrite a kernel, turn by turn, and keeps a record of every attempt. */
#ifndef SONDE_OPTIMIZER_H
#define SONDE_OPTIMIZER_H

#include "agent/kernel/pytorch_module.h"
#include "agent/optimize/optimization.h"
#include "llm/dialogue.h"
#include "runtime/worker/client.h"

/* A zeroed result is empty. After a failure or an interrupt, it holds what was found until then. */
typedef struct {
    Optimization run;
    RunDir dir;        /* its path is NULL if no record was begun */
    Text compiler_log; /* the compiler's errors, if the user's kernel does not compile */
    char *request;     /* with the provider "file", the text that the run has paused for; or NULL */
} OptimizeResult;

/* A rewrite that has not been run yet. */
typedef struct {
    size_t number, based_on;
    const char *hypothesis;
    double expected_speedup;
    const char *base_source;
    const char *path; /* of its source, which a reviewer may edit */
} PendingRewrite;

typedef enum { REVIEW_RUN, REVIEW_SKIP, REVIEW_QUIT } ReviewDecision;

/* To give it state, embed it as the first member of a larger struct. */
typedef struct OptimizeWatcher OptimizeWatcher;
struct OptimizeWatcher {
    /* This follows each event, once there is a run directory. `attempt` is the one that the event
     * is about, or NULL. It saves the best so far, and returns false if it cannot. */
    bool (*note_event)(OptimizeWatcher *self, const OptimizeResult *result, const Attempt *attempt,
                       Error *error);
    /* Returns the texts of a PyTorch extension for the attempt, by their files' names, or NULL. */
    json_t *(*make_extension)(const Optimization *run, const Attempt *attempt, Error *error);
    /* It is NULL for an unattended run. */
    ReviewDecision (*review)(OptimizeWatcher *self, const PendingRewrite *rewrite);
};

typedef struct {
    WorkerOptions worker;
    ModelAccess model; /* its endpoint's model is NULL if none was named */
    double sanitizer_timeout_s;
    Reporter *reporter; /* may be NULL */
    OptimizeWatcher *watcher;
    bool only_tests_extension; /* of a search that has finished */
} OptimizeSession;

typedef struct {
    const char *file; /* may be NULL if there is a module */
    ModuleChoice reference;
    LaunchSettings *settings; /* the module is added to them */
    const char *run_dir;      /* NULL for the default */
    OptimizeBudget budget;
    uint32_t seed;
    const char *ceilings; /* a run of sonde with this GPU's figures, or NULL to measure them */
} OptimizeRequest;

/* An interrupt, a pause and a reviewer who quits are no errors: they leave the run unfinished. */
bool optimize_kernel(OptimizeRequest request, OptimizeSession session, OptimizeResult *result,
                     Error *error);
/* Carries on the run of a result whose transcript has been read and opened for appending. */
bool optimize_further(OptimizeBudget budget, OptimizeSession session, OptimizeResult *result,
                      Error *error);
/* Whether the last reply has calls that have not been carried out. */
bool optimization_has_pending_calls(const Optimization *run);
void optimize_result_free(OptimizeResult *result);

#endif
