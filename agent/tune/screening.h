/* The search itself: on each GPU, configurations are compiled ahead, and each is screened as soon
 * as its code is ready. */
#ifndef SONDE_TUNING_SCREENING_H
#define SONDE_TUNING_SCREENING_H

#include <pthread.h>

#include "agent/tune/strategy.h"
#include "agent/tune/tuner.h"
#include "agent/tune/variant.h"

enum { MAX_AHEAD = 64 };

typedef struct Tuner Tuner;

/* One GPU of the search, with the variants that its worker is compiling. */
typedef struct {
    Tuner *tuner;
    Worker *worker;
    size_t helpers;  /* its share of the compile helpers of its host */
    bool joins_late; /* its own thread is to start its worker */
    Variant *variants[MAX_AHEAD];
    Ticket tickets[MAX_AHEAD];
    size_t pending;
    Error loss; /* why it takes no further part */
    pthread_t thread;
} TuningGpu;

struct Tuner {
    TuningProblem *problem;
    VariantBase base;
    TuningGpu *gpus;
    size_t gpu_count;
    TuneWatchers watchers;
    uint32_t seed;
    double sanitizer_timeout_s;
    json_t *untuned_check; /* the event of the untuned kernel's whole check, if it passed */
    bool is_brief;         /* there are no finals, because the caller checks the leaders */
    bool is_only_positive; /* the reference needs positive inputs */
    double began_s;        /* as if the earlier parts of a resumed search had run just before */

    pthread_mutex_t lock; /* guards the rest */
    TuneResult *result;
    Strategy *strategy;
    size_t started;          /* the searched tries that are recorded or pending */
    Configuration *returned; /* by a GPU that was lost */
    size_t returned_count;
    Error error; /* stops the whole search */
};

/* Adds the elapsed time to the event, and records and releases it. */
bool tuner_record(Tuner *tuner, json_t *event, Error *error);

/* Takes the GPU out of the search, for this reason. */
void tuner_lose_gpu(TuningGpu *gpu, const Error *reason);
/* Returns the first GPU that has not been lost, or NULL with the error set. */
TuningGpu *tuner_first_gpu(const Tuner *tuner, Error *error);
/* The worker must have been started. */
const char *tuning_gpu_name(const Worker *worker);
/* Fails unless the worker can tune, and has a GPU of this model. */
bool tuning_gpu_check(const Worker *worker, const char *model, Error *error);

/* Returns a number that no ticket of this process has had, since one worker may serve several
 * searches. */
uint64_t new_ticket_number(void);
/* Takes as many configurations as the GPU's worker can compile at once, and sends them to it. */
bool screening_compile_ahead(TuningGpu *gpu, Error *error);
/* Builds and screens a variant in every case, and records its try. */
bool screening_try(TuningGpu *gpu, Variant *variant, Error *error);
/* Screens configurations on all the GPUs until the space or the budget is used up. */
bool screening_run(Tuner *tuner, Error *error);
/* Frees the variants that are pending on the GPU, and leaves their configurations to the others. */
void screening_return_pending(TuningGpu *gpu);

#endif
