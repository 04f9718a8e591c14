/* A probe: CUDA source with parameters, and a manifest that says how to launch it, how it proves
 * its work and how its output becomes an estimate. docs/probes.md has the format. */
#ifndef SONDE_PROBE_H
#define SONDE_PROBE_H

#include "agent/common/formula.h"
#include "agent/common/unit.h"
#include "runtime/worker/job.h"

enum { TEMPLATE_FORMAT = 1, MAX_PARAMETERS = 16, MAX_SWEEP = 64, MAX_SOURCE_BYTES = 256 << 10 };

typedef struct {
    const char *name;
    bool integer;
    Formula fallback, min, max;
    double multiple_of; /* values are rounded down to it; 0 for any */
    json_t *choices;    /* the only values allowed, or NULL */
} Parameter;

typedef struct {
    const char *name;
    Formula bytes;
    bool on_host;
} BufferPlan;

/* A Step whose numbers are still formulas. */
typedef struct {
    Step fixed;
    Formula when, grid, block, shared, value, times;
    Formula arguments[MAX_ARGUMENTS];
} StepPlan;

typedef enum {
    REDUCER_RATIO,
    REDUCER_SLOPE,
    REDUCER_DISTINCT,
    REDUCER_MAXIMUM,
    REDUCER_RISE,
    REDUCER_STEPS,
    REDUCER_LIMIT,
    REDUCER_KNEE,
    REDUCER_GROWTH,
} ReducerKind;
extern const char *const REDUCER_NAMES[];

/* A reducer divides only these, so no manifest can write a number into an estimate. */
typedef enum { TERM_CYCLES, TERM_TIME, TERM_OPERATIONS } Term;

typedef struct {
    ReducerKind kind;
    Term of, per;
    bool counts_threads; /* a limit on the timed block, not on its shared memory */
} Reducer;

typedef enum { PROOF_EACH, PROOF_SUM } ProofKind;

typedef struct {
    json_t *manifest; /* owns the strings below */
    char *source;
    const char *name, *summary;
    bool by_model, by_user, edited;
    int min_architecture, max_architecture;
    bool is_specific; /* uses what only its own chip has, as sm_90a */
    Parameter parameters[MAX_PARAMETERS];
    size_t parameter_count;
    const Parameter *size_parameter; /* sets the footprint; may be NULL */
    const Parameter *work_parameter; /* scales the operations; may be NULL */
    const char *workload;
    Formula footprint, operations, ways, records;
    BufferPlan buffers[MAX_BUFFERS];
    size_t buffer_count;
    StepPlan steps[MAX_STEPS];
    size_t step_count;
    Timer timer;
    ProofKind proof_kind;
    Formula proof;
    Reducer reducer;
    Values needs; /* the quantities that its formulas name */
} Probe;

/* Checks the "format" of a manifest or quantity, and tells whether a model wrote it. */
bool template_heading(Fields fields);
Probe *probe_parse(json_t *manifest, const char *source, Error *error);
void probe_free(Probe *probe);

const Parameter *probe_parameter(const Probe *probe, const char *name);
/* A copy of those of the measured quantities that the probe's formulas can name. */
Values probe_inputs(const Probe *probe, const Values *known);
bool probe_suits(const Probe *probe, int architecture);
bool reducer_divides(Reducer reducer);
/* Whether its value is something in the shape of its readings, and so has not their unit. */
bool reducer_reads_shape(Reducer reducer);
bool reducer_uses(Reducer reducer, Term term);
Dimension reducer_dimension(Reducer reducer);

#endif
