/* Finds out what a launch really ran, beyond what its kernel reported. It reads the launch's
 * machine code, and for a model's probe it has the worker read the hardware counters. */
#ifndef SONDE_INSPECTION_H
#define SONDE_INSPECTION_H

#include "agent/analysis/observation.h"
#include "agent/sass/reader.h"
#include "runtime/worker/client.h"

/* What is remembered from one launch to the next. It starts as all zeros. */
typedef struct {
    /* The kernel that was read last. A search launches one kernel many times in a row. */
    CompileUnit *unit;
    char kernel[NAME_SIZE];
    int architecture;
    CodeReader *reader;
    CodeState state_without_reader;
    Error problem_without_reader;
    /* Why each CounterTool cannot be used, once it has turned out to be missing or forbidden. */
    Error counter_problems[2];
} Inspector;

/* Returns what the worker should find out by itself while it runs the probe. */
WorkerCheck worker_check_for(const Probe *probe);
/* Reads the code of the job's timed step. `worker` supplies the cubin. */
TimedCode inspector_read_code(Inspector *inspector, Worker *worker, const Probe *probe,
                              const Job *job, int architecture);

/* One launch whose counters are wanted. */
typedef struct {
    const Job *job;
    Point *point; /* receives the counters, or the reason that there are none */
} CountedLaunch;

/* Reads the counters that the checks of a model's probe use. */
void inspector_read_counters(Inspector *inspector, Worker *worker, const Probe *probe,
                             CountedLaunch *launches, size_t count, double deadline);
/* Has the jobs counted with CUPTI and, if that fails and `may_use_ncu` is set, with ncu. Returns
 * the worker's reply, which has a "problem" and a "message" if neither could be used. */
json_t *inspector_count(Inspector *inspector, Worker *worker, json_t *jobs, json_t *metrics,
                        bool may_use_ncu, double deadline);
void inspector_free(Inspector *inspector);

#endif
