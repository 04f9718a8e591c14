/* A benchmark runs a user's kernel, or an old and a new one on the same buffers, with one kind of
 * input. This header has what the agent asks for, with the JSON in which that crosses the pipe. The
 * protocol calls the request "trial". */
#ifndef SONDE_BENCHMARK_JOB_H
#define SONDE_BENCHMARK_JOB_H

#include "runtime/base/json.h"
#include "runtime/worker/compile_unit.h"
#include "runtime/worker/dtype.h"

/* A worker says in its answer to "open" which version of this request it knows. Version 1 has only
 * one step, only numbers and buffers as arguments, and only a weak comparison. Version 2 lacks what
 * a tuner needs, and version 3 lacks PyTorch and cuBLAS. */
enum { CHECKING_VERSION = 2, TUNING_VERSION = 3, BENCHMARK_VERSION = 4 };

enum { MAX_KERNEL_PARAMETERS = 64, MAX_COMPARED_KERNELS = 2, MAX_TIMINGS = 31 };
enum { MAX_BENCHMARK_BUFFERS = 128, MAX_KERNEL_STEPS = 64, MAX_KERNEL_CONSTANTS = 32 };
enum { MAX_ARGUMENT_BYTES = 4096, MAX_SHAPE_RANK = 8, MAX_TENSOR_MAP_RANK = 5 };
enum { TENSOR_MAP_BYTES = 128 };

typedef enum { FILL_RANDOM, FILL_INTEGERS, FILL_CONSTANT, FILL_FILE } Fill;

/* Where an array's data starts in a file. The job owns the path, which is NULL for no file. */
typedef struct {
    char *path;
    uint64_t offset;
} FilePart;

/* Its dimensions are listed outermost first. */
typedef struct {
    uint64_t dimensions[MAX_SHAPE_RANK];
    size_t rank;
} Shape;

typedef struct {
    char name[NAME_SIZE]; /* empty if the user gave it none */
    Element type;
    uint64_t count;
    Shape shape;
    Fill fill;
    double low, high; /* the range of random values; for FILL_CONSTANT, both are the constant */
    bool has_stated_contents; /* the user gave a range, a constant or a file */
    FilePart file;            /* for FILL_FILE */
    FilePart expected;        /* what it must hold afterwards, if a file says so */
    bool is_written;          /* some kernel takes it through a pointer that is not const */
    bool is_read_only;        /* the reference cannot write it, so no bit of it may change */
    bool is_output;           /* marked out: */
    bool is_scratch;          /* marked scratch:, so it is not compared */
    bool is_from_module;      /* it is an input, a weight or an output of the job's module */
    bool is_unordered;        /* its elements may come in any order */
} BenchmarkBuffer;

/* A number or a pointer within an argument. */
typedef struct {
    bool is_buffer;
    uint64_t value; /* the buffer's index in the job, or the bytes of a number */
    uint32_t offset, bytes;
} ArgumentField;

typedef enum { ARGUMENT_PLAIN, ARGUMENT_STRUCT, ARGUMENT_TENSOR_MAP } ArgumentKind;

/* A plain argument has one field, and so has a tensor map, whose field is its buffer. */
typedef struct {
    ArgumentKind kind;
    ArgumentField *fields;
    size_t field_count;
    uint32_t bytes;
    Shape box;              /* for a tensor map */
    uint32_t swizzle_bytes; /* for a tensor map; 0 for none */
} KernelArgument;

typedef struct {
    /* The index of the unit's expression that names the kernel. A mangled symbol would not do,
     * because a kernel in an anonymous namespace gets another one in each process. */
    size_t expression;
    uint32_t grid[3], block[3], shared_bytes;
    uint32_t cluster[3]; /* all 0 for no clusters */
    bool is_cooperative;
    bool is_gemm; /* cuBLAS is called with its arguments; see templates/harness/gemm.cuh */
    KernelArgument *arguments;
    size_t argument_count;
} KernelStep;

/* A __constant__ or __device__ variable, which gets a buffer's contents before each launch. */
typedef struct {
    char variable[NAME_SIZE];
    size_t buffer;
} KernelConstant;

/* One side of a benchmark: a compile unit, which the job owns, and the launches to make from it. */
typedef struct {
    CompileUnit *unit;
    KernelStep *steps;
    size_t step_count;
    KernelConstant *constants;
    size_t constant_count;
} Contender;

/* input_kinds.h says what each puts in a buffer. */
typedef enum {
    INPUT_UNIFORM,
    INPUT_LARGE,
    INPUT_TINY,
    INPUT_NEGATED,
    INPUT_POSITIVE,
    INPUT_UNEVEN,
    INPUT_EXACT_SUMS,
    INPUT_WHOLE_RANGE,
    INPUT_LARGE_INTEGERS,
    INPUT_SIGNED_INTEGERS,
    INPUT_KIND_COUNT
} InputKind;
extern const char *const INPUT_KIND_NAMES[];

/* Where each buffer lies in its own stretch of mapped memory, which has unmapped addresses on both
 * sides. The rest of that memory holds guard bytes. */
typedef enum {
    PLACED_BETWEEN_GUARDS,
    PLACED_AT_END,  /* so that even a read past its end faults */
    PLACED_AT_START /* so that even a read before its start faults */
} Placement;

typedef struct {
    InputKind kind;
    bool is_only_positive; /* floats with no stated range are never negative */
    uint64_t seed;
    Placement placement;
} Inputs;

/* The coarsest rounding that the user accepts in the arithmetic. */
typedef enum { ROUNDING_OF_TYPE, ROUNDING_TF32, ROUNDING_FP16, ROUNDING_BF16 } Rounding;
extern const char *const ROUNDING_NAMES[];

typedef struct {
    double rtol, atol; /* NaN chooses them from the type, the rounding and the data */
    Rounding rounding;
} Tolerance;

typedef enum {
    PURPOSE_TIME,    /* up to MAX_TIMINGS rounds, each with the next seed, timed and compared */
    PURPOSE_SURVEY,  /* one round, after the reference has been tested against itself */
    PURPOSE_COMPARE, /* one round */
    PURPOSE_REPEAT,  /* several rounds, between which the kernel's global variables are not restored
                      */
    PURPOSE_PROFILE, /* each contender is launched once, with the profiler switched on */
    PURPOSE_SANITIZE, /* the last contender is launched once, on plain allocations */
    /* Rounds on one input, in which only the last contender is timed. The reference's output is
     * kept for the next such job with the same seed, so other sizes need another seed. */
    PURPOSE_SCREEN
} BenchmarkPurpose;

typedef struct {
    BenchmarkBuffer *buffers;
    Contender contenders[MAX_COMPARED_KERNELS]; /* if there are two, the reference is first */
    size_t buffer_count, contender_count;
    /* A PyTorch file that is the reference for a single contender, or NULL. It is JSON because only
     * the Python code in templates/pytorch reads it. */
    json_t *module;
    BenchmarkPurpose purpose;
    Inputs inputs;
    Tolerance tolerance;
    /* With PURPOSE_PROFILE, these are read through CUPTI, over as many launches as that takes. An
     * older worker ignores them. */
    StringList metrics;
    unsigned most_rounds; /* 0 stands for MAX_TIMINGS */
    double give_up_ns; /* unless it is 0, a screening stops if its first two times are above it */
} BenchmarkJob;

size_t buffer_bytes(const BenchmarkBuffer *buffer);
/* Whether the buffer starts each launch as poison: it is marked, and has no stated contents. */
bool buffer_is_poisoned(const BenchmarkBuffer *buffer);
void buffer_free(BenchmarkBuffer *buffer);
void contender_free(Contender *contender);
/* Reads `bytes` bytes of an array file into `data`. */
bool file_part_read(FilePart part, size_t bytes, unsigned char *data, Error *error);
/* Returns the relative difference that the rounding may cause, or 0 for ROUNDING_OF_TYPE. */
double rounding_tolerance(Rounding rounding);

/* Returns the position, counting from 1, of the argument that holds the buffer in the first step
 * that takes it. Returns 0 if none does. */
size_t argument_holding(const Contender *contender, size_t buffer);
/* Returns words such as "argument 2" or "buffer y", which the caller frees. */
char *buffer_label(const BenchmarkJob *job, size_t contender, size_t buffer);
/* Whether there is a reference, or a file of expected output, to compare the last contender with.
 */
bool benchmark_job_compares(const BenchmarkJob *job);
bool contender_calls_library(const Contender *contender);
/* Returns the number of steps of all its contenders. */
size_t benchmark_job_launches(const BenchmarkJob *job);
/* Returns the lowest BENCHMARK_VERSION that can do the job. */
int benchmark_job_version(const BenchmarkJob *job);

json_t *benchmark_job_to_json(const BenchmarkJob *job);
/* Free the job whether or not this succeeds. */
bool benchmark_job_from_json(json_t *json, BenchmarkJob *job, Error *error);
/* Leaves only the last contender, and all the buffers. Those of a module are then filled as they
 * are declared. */
void benchmark_job_drop_reference(BenchmarkJob *job);
/* Leaves the job empty. */
void benchmark_job_free(BenchmarkJob *job);

#endif
