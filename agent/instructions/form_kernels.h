/* The CUDA kernels that time a form, and the jobs that launch them. */
#ifndef SONDE_FORM_KERNELS_H
#define SONDE_FORM_KERNELS_H

#include "agent/instructions/forms.h"
#include "runtime/worker/job.h"

/* Each figure is timed with two lengths of loop. In their difference the loop's own instructions
 * drop out, and so do the fixed costs of both timers. */
typedef enum { LOOP_SHORT, LOOP_LONG, LOOP_LENGTH_COUNT } LoopLength;

enum { FORM_MEMORY_BYTES = 8192 };

/* Each of a block's threads runs its chains side by side, `steps` in each trip of a loop. */
typedef struct {
    unsigned threads, chains, steps;
} ChainShape;

typedef struct {
    size_t index; /* of the form, within its unit */
    FormFigure figure;
    LoopLength length;
} FormKernel;

ChainShape chain_shape(const Form *form, FormFigure figure, LoopLength length);
/* The workload kind by which the simulated GPU knows a figure. */
const char *form_workload_kind(FormFigure figure);
/* Returns a source with one kernel, named "chains". The caller frees it. */
char *form_source(const Form *form, ChainShape shape);
/* Returns a unit with every FormKernel of these forms. */
CompileUnit *form_unit(const Form forms[], size_t count);
/* The job borrows the unit, so it must not be freed. */
Job form_job(CompileUnit *unit, const Form *form, FormKernel kernel, unsigned trips);

#endif
