/* A job is what the agent asks a GPU to do: compile one source, allocate buffers, and run a list of
 * steps several times. A JobResult is what comes back. Both cross the worker's pipe as JSON, and
 * transcripts store each Run in that same form. */
#ifndef SONDE_JOB_H
#define SONDE_JOB_H

#include <assert.h>
#include <stddef.h>

#include "runtime/base/json.h"
#include "runtime/worker/compile_unit.h"

enum {
    WORKER_PROTOCOL = 1,   /* the version of the messages between the agent and the worker */
    MAX_BUFFERS = 8,       /* in one job */
    MAX_STEPS = 16,        /* in one job */
    MAX_ARGUMENTS = 12,    /* of one kernel, not counting its Workload */
    MAX_RECORDS = 4096,    /* that one repeat of a job can write */
    MAX_REPEATS = 64,      /* of one job */
    MAX_TIMES = 1 << 16,   /* launches in a row by one step */
    MAX_COUNTED_JOBS = 32, /* jobs in one request for ncu's counters */
    MAX_METRICS = 8192,    /* names of ncu metrics in one request */
    WORKLOAD_KIND_SIZE = 32,
    STAMP_SLOTS = 1024,       /* the worker's own kernel sees SMs with ids below this */
    TEXTURE_ROW_WORDS = 1024, /* the width of a two-dimensional texture */
};

/* One row of a kernel's output. `proof` is the checksum by which it shows that it did the work.
 * Kernels see this struct as SondeRecord, in templates/probes/common/sonde.cuh. */
typedef struct {
    int64_t sm, cycles, begin_ns, end_ns, value, proof;
} Record;

/* The first argument of every probe's kernel, which sees it as SondeJob, in sonde.cuh. A kernel
 * takes the size of its work from here, so it is always given the workload that its manifest
 * declares. */
typedef struct {
    uint64_t records; /* the device address of the array of Records */
    uint64_t record_count, footprint, operations, ways, seed, round;
    char kind[WORKLOAD_KIND_SIZE];
} Workload;

/* Both structs are copied between the host and the GPU byte for byte. If one of these assertions
 * fails, change sonde.cuh to match. */
static_assert(offsetof(Record, sm) == 0 && offsetof(Record, cycles) == 8 &&
                  offsetof(Record, begin_ns) == 16 && offsetof(Record, end_ns) == 24 &&
                  offsetof(Record, value) == 32 && offsetof(Record, proof) == 40 &&
                  sizeof(Record) == 48,
              "Record must have the layout of SondeRecord in sonde.cuh");
static_assert(offsetof(Workload, records) == 0 && offsetof(Workload, record_count) == 8 &&
                  offsetof(Workload, footprint) == 16 && offsetof(Workload, operations) == 24 &&
                  offsetof(Workload, ways) == 32 && offsetof(Workload, seed) == 40 &&
                  offsetof(Workload, round) == 48 && offsetof(Workload, kind) == 56 &&
                  sizeof(Workload) == 88,
              "Workload must have the layout of SondeJob in sonde.cuh");

/* Each _NAMES array in this file gives the JSON name of every value of its enum, and ends with
 * NULL. */
typedef enum {
    ARGUMENT_BUFFER,
    ARGUMENT_U32,
    ARGUMENT_U64,
    ARGUMENT_F32,
    ARGUMENT_F64,
    ARGUMENT_TEXTURE,   /* a texture object over a buffer of 32-bit words */
    ARGUMENT_TEXTURE_2D /* the same, in rows of TEXTURE_ROW_WORDS */
} ArgumentType;
extern const char *const ARGUMENT_TYPE_NAMES[];

typedef struct {
    ArgumentType type;
    double value; /* if the argument names a buffer, the index of that buffer in the job */
} Argument;

static inline bool argument_names_buffer(ArgumentType type) {
    return type == ARGUMENT_BUFFER || type == ARGUMENT_TEXTURE || type == ARGUMENT_TEXTURE_2D;
}

/* A step launches a kernel, fills a buffer, copies a buffer, or sets an attribute of a kernel. */
typedef enum { STEP_LAUNCH, STEP_FILL, STEP_COPY, STEP_SET } StepKind;
extern const char *const STEP_KIND_NAMES[];

typedef enum { ATTRIBUTE_MAX_DYNAMIC_SHARED, ATTRIBUTE_SHARED_CARVEOUT } Attribute;
extern const char *const ATTRIBUTE_NAMES[];

/* How a step is timed: not at all, by the kernel's own timers, by CUDA events, or by the host's
 * clock. The worker puts CUDA events around every timed step, whichever timer is chosen. */
typedef enum { TIMER_NONE, TIMER_KERNEL, TIMER_EVENT, TIMER_HOST } Timer;
extern const char *const TIMER_NAMES[];

typedef struct {
    StepKind kind;
    Timer timer;
    bool once;              /* the step runs only in the job's first repeat */
    char kernel[NAME_SIZE]; /* the kernel of a STEP_LAUNCH or a STEP_SET */
    uint32_t grid, block, shared_bytes;
    uint32_t times; /* how many times in a row the kernel is launched */
    bool is_graph;  /* those launches are a chain of nodes in one CUDA graph */
    Argument arguments[MAX_ARGUMENTS];
    size_t argument_count;
    size_t buffer,
        from; /* the buffer that a fill or a copy writes, and the one that a copy reads */
    Attribute attribute;
    uint32_t value; /* the word that a fill writes, or the value that the attribute is set to */
} Step;

/* What the worker finds out with a kernel of its own, to check what the job's kernel reports. */
typedef enum {
    WORKER_CHECK_NONE,
    WORKER_CHECK_CYCLES, /* how many cycles the timed step took */
    WORKER_CHECK_SMS     /* which SMs there are */
} WorkerCheck;

/* Where a buffer lies. Kernels can address all three. */
typedef enum {
    PLACE_DEVICE,
    PLACE_HOST, /* pinned host memory */
    PLACE_PEER, /* the memory of the second GPU that the worker has opened */
    PLACE_COUNT
} BufferPlace;

typedef struct {
    CompileUnit *unit; /* the job owns it, and job_free releases it */
    Workload workload;
    uint64_t buffer_bytes[MAX_BUFFERS];
    BufferPlace places[MAX_BUFFERS];
    size_t buffer_count;
    Step steps[MAX_STEPS];
    size_t step_count;
    unsigned repeats;
    WorkerCheck check;
    bool sense;         /* the worker reads NVML's sensors while the last repeat runs */
    bool counts_energy; /* those readings gain the mean power over all repeats */
    bool profiled;      /* an attached profiler is switched on for the last repeat's timed step */
} Job;

/* The output of one repeat of a job's steps. Records that no kernel wrote are left out. */
typedef struct {
    int64_t event_ns;      /* the duration of the timed step, by CUDA events */
    int64_t host_ns;       /* its duration by the host's clock; 0 unless the timer is TIMER_HOST */
    int64_t lead_ns;       /* the duration of the steps before the timed one */
                           /* These three are 0 unless the job has the matching WorkerCheck. */
    int64_t worker_cycles; /* the timed step's duration, including a fixed cost of launching */
    int64_t worker_sms;    /* how many SMs the worker's own kernel reached */
    int64_t unknown_sm_records; /* how many records name an SM that is not one of those */
    Record *records;
    int64_t *indices; /* each record's index in the array that the kernel wrote to */
    size_t record_count;
} Run;

typedef enum {
    OUTCOME_OK,
    OUTCOME_COMPILE_ERROR, /* the source did not compile or load, or lacks a step's kernel */
    OUTCOME_REFUSED,       /* the driver rejected a launch configuration or another value */
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_FAULT,       /* any other CUDA error, such as an illegal address in a kernel */
    OUTCOME_TIMEOUT,     /* a compile or a launch took longer than its limit */
    OUTCOME_WORKER_DIED, /* the worker ended, did not start, or broke the protocol */
    OUTCOME_CUT_SHORT,   /* the whole run had to stop, as on an interrupt or at its time limit */
    OUTCOME_SKIPPED,     /* the job was not run, as when the user skips it in step mode */
} Outcome;
extern const char *const OUTCOME_NAMES[];

/* Whether the job crashed, hung, was stopped or was never run. Every other outcome is an orderly
 * answer from the worker: the job either worked, or the compiler or the driver rejected it. */
bool outcome_is_aborted(Outcome outcome);

typedef struct {
    Outcome outcome;
    char *message;         /* the cause of the failure; NULL for OUTCOME_OK */
    char *printed;         /* the start of what the kernels printed, or NULL */
    int64_t static_shared; /* the bytes of shared memory that the timed kernel declares */
    int64_t registers;     /* the registers that each thread of the timed kernel uses */
    int64_t mps_clients;   /* the most MPS clients seen during the job, including the worker */
    json_t *sensors;       /* NVML's readings, or NULL */
    Run *runs;
    size_t run_count;
} JobResult;

/* Returns the step that has a timer. A job made from a probe has exactly one. */
const Step *job_timed_step(const Job *job);
/* A unit that is NULL is left out. */
json_t *job_to_json(const Job *job);
/* The caller must free the job, whether or not this succeeds. */
bool job_from_json(json_t *json, Job *job, Error *error);
void job_free(Job *job);

json_t *run_to_json(const Run *run);
/* The caller must free the run, whether or not this succeeds. */
bool run_from_json(json_t *json, Run *run, Error *error);
void run_free(Run *run);

/* Adds the result's fields to `object`. */
void job_result_put(json_t *object, const JobResult *result);
/* Reads the fields that job_result_put wrote. Runs are appended to those that `result` has. */
bool job_result_read(json_t *json, JobResult *result, Error *error);
/* Sets the outcome and a copy of the message, replacing any earlier failure. */
void job_result_fail(JobResult *result, Outcome outcome, const char *message);
void job_result_free(JobResult *result);

#endif
