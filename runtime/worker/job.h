/* What the agent asks of a GPU and what it gets back, with their JSON forms. These cross the
 * worker's pipe, and runs are stored in transcripts as they arrive. */
#ifndef SONDE_JOB_H
#define SONDE_JOB_H

#include "runtime/base/json.h"
#include "runtime/worker/compile_unit.h"

enum {
    WORKER_PROTOCOL = 1,
    MAX_BUFFERS = 8,
    MAX_STEPS = 16,
    MAX_ARGUMENTS = 12,
    MAX_RECORDS = 4096,
    MAX_REPEATS = 64,
    MAX_TIMES = 1 << 16,
    MAX_COUNTED_JOBS = 32,
    MAX_METRICS = 8192,
    WORKLOAD_KIND_SIZE = 32,
};

/* One line of a kernel's output: SondeRecord in templates/probes/common/sonde.cuh. */
typedef struct {
    int64_t sm, cycles, begin_ns, end_ns, value, proof;
} Record;

/* The first argument of every kernel: SondeJob in templates/probes/common/sonde.cuh. A kernel takes
 * its work size from here, so the workload that a manifest declares is the one that it is given. */
typedef struct {
    uint64_t records; /* a device address */
    uint64_t record_count, footprint, operations, ways, seed, round;
    char kind[WORKLOAD_KIND_SIZE];
} Workload;

typedef enum {
    ARGUMENT_BUFFER,
    ARGUMENT_U32,
    ARGUMENT_U64,
    ARGUMENT_F32,
    ARGUMENT_F64
} ArgumentType;
extern const char *const ARGUMENT_TYPE_NAMES[];

typedef struct {
    ArgumentType type;
    double value; /* for a buffer, its index */
} Argument;

typedef enum { STEP_LAUNCH, STEP_FILL, STEP_COPY, STEP_SET } StepKind;
extern const char *const STEP_KIND_NAMES[];

typedef enum { ATTRIBUTE_MAX_DYNAMIC_SHARED, ATTRIBUTE_SHARED_CARVEOUT } Attribute;
extern const char *const ATTRIBUTE_NAMES[];

typedef enum { TIMER_NONE, TIMER_KERNEL, TIMER_EVENT, TIMER_HOST } Timer;
extern const char *const TIMER_NAMES[];

typedef struct {
    StepKind kind;
    Timer timer;
    bool once;              /* only in the first repeat */
    char kernel[NAME_SIZE]; /* launch, set */
    uint32_t grid, block, shared_bytes;
    uint32_t times; /* how often it is launched in a row */
    Argument arguments[MAX_ARGUMENTS];
    size_t argument_count;
    size_t buffer, from; /* fill, copy */
    Attribute attribute;
    uint32_t value; /* fill, set */
} Step;

typedef struct {
    CompileUnit *unit; /* owned; see job_free */
    Workload workload;
    uint64_t buffer_bytes[MAX_BUFFERS];
    bool on_host[MAX_BUFFERS]; /* pinned, and mapped for kernels */
    size_t buffer_count;
    Step steps[MAX_STEPS];
    size_t step_count;
    unsigned repeats;
    bool sense;    /* read the sensors while the last repeat runs */
    bool profiled; /* a profiler, if there is one, sees the last repeat's timed step */
} Job;

/* One pass through a job's steps. Records that no kernel wrote are left out. */
typedef struct {
    int64_t event_ns, host_ns; /* of the timed step; host_ns is 0 unless that timer was chosen */
    int64_t lead_ns;           /* of the steps before it */
    Record *records;
    int64_t *indices;
    size_t record_count;
} Run;

typedef enum {
    OUTCOME_OK,
    OUTCOME_COMPILE_ERROR,
    OUTCOME_REFUSED,
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_FAULT,
    OUTCOME_TIMEOUT,
    OUTCOME_WORKER_DIED,
    OUTCOME_CUT_SHORT,
    OUTCOME_SKIPPED,
} Outcome;
extern const char *const OUTCOME_NAMES[];

typedef struct {
    Outcome outcome;
    char *message;         /* why, unless ok */
    char *printed;         /* the start of what kernels printed, or NULL */
    int64_t static_shared; /* bytes that the timed kernel declares itself */
    int64_t registers;     /* of each of its threads */
    int64_t mps_clients;   /* the most that NVML counted meanwhile, the worker included */
    json_t *sensors;       /* NVML's readings, or NULL */
    Run *runs;
    size_t run_count;
} JobResult;

json_t *job_to_json(const Job *job);
/* Free the job whether or not this succeeds. */
bool job_from_json(json_t *json, Job *job, Error *error);
void job_free(Job *job);

json_t *run_to_json(const Run *run);
bool run_from_json(json_t *json, Run *run, Error *error);
void run_free(Run *run);

/* Adds the result's fields to `object`. */
void job_result_put(json_t *object, const JobResult *result);
/* Adds what `json` holds to `result`, which keeps the runs that it has. */
bool job_result_read(json_t *json, JobResult *result, Error *error);
void job_result_fail(JobResult *result, Outcome outcome, const char *message);
void job_result_free(JobResult *result);

#endif
