/* A probe is a microbenchmark: CUDA source with parameters, and a JSON manifest. The manifest says
 * how to launch the kernel, which checksum shows that it did its work, and how its output becomes
 * an estimate. This is the parsed form, and docs/manifests.md describes the files. */
#ifndef SONDE_PROBE_H
#define SONDE_PROBE_H

#include "agent/common/formula.h"
#include "agent/common/unit.h"
#include "agent/sass/declaration.h"
#include "runtime/worker/job.h"

/* From format 2 on, a probe is held to its machine code. A probe of format 1 keeps the status that
 * its source gives it, unless its machine code shows it to be wrong. */
enum { FIRST_TEMPLATE_FORMAT = 1, TEMPLATE_FORMAT = 2 };
enum { MAX_PARAMETERS = 16, MAX_SWEEP = 64, MAX_SOURCE_BYTES = 256 << 10 };

typedef struct {
    const char *name;
    bool integer;
    Formula fallback, min, max; /* `fallback` is the manifest's "default" */
    double multiple_of;         /* a value is rounded down to a multiple of this, unless it is 0 */
    json_t *choices;            /* an array of the only values that are allowed, or NULL */
} Parameter;

/* A buffer whose size is still a formula. */
typedef struct {
    const char *name;
    Formula bytes;
    BufferPlace place;
} BufferPlan;

/* A step of a job whose numbers are still formulas. */
typedef struct {
    Step fixed; /* the fields that do not depend on any parameter */
    Formula when, grid, block, shared, value, times;
    Formula arguments[MAX_ARGUMENTS];
} StepPlan;

/* How a probe's output becomes a value. A "reading" is one term divided by another. */
typedef enum {
    REDUCER_RATIO,    /* the reading itself, such as cycles per operation */
    REDUCER_SLOPE,    /* the same quotient between two amounts of work, which cancels fixed costs */
    REDUCER_DISTINCT, /* how many different SMs wrote records */
    REDUCER_MAXIMUM,  /* the largest `value` in any record */
    REDUCER_RISE,     /* how much the reading rises over a sweep of the workload's "ways" */
    REDUCER_STEPS,    /* the footprint at which the reading steps up */
    REDUCER_LIMIT,    /* the largest footprint that the driver will launch */
    REDUCER_KNEE,     /* the "ways" from which the reading stops changing */
    REDUCER_GROWTH,   /* the last reading of a sweep of "ways", divided by the first */
} ReducerKind;
extern const char *const REDUCER_NAMES[];

/* The terms that a reducer can divide. There is no term for a constant or a formula, so a manifest
 * cannot write a number of its own into an estimate. */
typedef enum { TERM_CYCLES, TERM_TIME, TERM_OPERATIONS, TERM_ENERGY, TERM_COUNT } Term;

typedef struct {
    ReducerKind kind;
    Term of, per;        /* the numerator and denominator, if reducer_divides */
    bool counts_threads; /* a limit is on the timed step's block size, not on its shared memory */
} Reducer;

/* Whether the checksum formula gives each record's `proof`, or the sum over all records. */
typedef enum { PROOF_EACH, PROOF_SUM } ProofKind;

typedef struct {
    json_t *manifest; /* owns the strings in the fields below, except `source` */
    char *source;
    const char *name, *summary;
    bool by_model;           /* a language model wrote it, so stricter checks apply */
    bool by_user;            /* the user wrote or edited it */
    bool edited;             /* the user edited it in step mode */
    bool is_untested;        /* it has never run on real hardware */
    bool is_held_to_code;    /* it has format 2, or names an instruction */
    Declaration instruction; /* what the timed region executes for each operation */
    /* How many of the workload's operations one thread does with one such instruction, if that does
     * not follow from the instruction and the quantity's unit. */
    Formula per_instruction;
    int min_architecture, max_architecture;
    bool is_specific; /* it needs an architecture-specific target, such as sm_90a */
    Parameter parameters[MAX_PARAMETERS];
    size_t parameter_count;
    const Parameter *size_parameter; /* the parameter that sets the footprint, or NULL */
    const Parameter *work_parameter; /* the parameter that scales the operations, or NULL */
    const char *workload;            /* the kind of workload, such as "chase_global" */
    Formula footprint, operations, ways, records;
    BufferPlan buffers[MAX_BUFFERS];
    size_t buffer_count;
    StepPlan steps[MAX_STEPS];
    size_t step_count;
    Timer timer; /* the timer of its one timed step */
    ProofKind proof_kind;
    bool proof_varies; /* each record has a checksum of its own */
    Formula proof;     /* the checksum that the kernel must write */
    Reducer reducer;
    Values needs; /* the quantities that its formulas name */
} Probe;

/* Checks the "format" key of a manifest or a quantity, and returns whether its "author" is a model.
 */
bool template_heading(Fields fields);
/* Returns NULL on error. The probe keeps a reference to the manifest and a copy of the source. */
Probe *probe_parse(json_t *manifest, const char *source, Error *error);
void probe_free(Probe *probe);
/* Makes it a manifest of format 1, for use with code that may time another instruction. */
void manifest_forget_instruction(json_t *manifest);

/* Returns NULL if the probe has no such parameter. */
const Parameter *probe_parameter(const Probe *probe, const char *name);
/* Returns a copy of the measured quantities that the probe's formulas name. The caller frees it. */
Values probe_inputs(const Probe *probe, const Values *known);
/* Whether the timed step launches a kernel, and does not copy or fill a buffer. */
bool probe_times_a_kernel(const Probe *probe);
/* Whether one of its buffers lies on a second GPU. */
bool probe_needs_peer(const Probe *probe);
/* Whether the manifest's "architectures" include this one. */
bool probe_suits(const Probe *probe, int architecture);
/* Whether the reducer's readings are one term divided by another. */
bool reducer_divides(Reducer reducer);
/* Whether the reducer's value is a feature of a curve of readings, such as the position of a step.
 * The value then has a different unit from the readings. */
bool reducer_reads_shape(Reducer reducer);
/* Whether the term is the numerator or the denominator of the reducer's readings. */
bool reducer_uses(Reducer reducer, Term term);
/* Returns the dimension of the reducer's value, or DIMENSION_NONE for a meaningless quotient. */
Dimension reducer_dimension(Reducer reducer);

#endif
