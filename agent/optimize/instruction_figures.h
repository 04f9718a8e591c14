/* What the costly instructions of a kernel take on this GPU, in sentences for a model. */
#ifndef SONDE_INSTRUCTION_FIGURES_H
#define SONDE_INSTRUCTION_FIGURES_H

#include "runtime/worker/client.h"

/* Times the costly instructions that a unit's PTX has, such as divisions and conversions. Returns a
 * list of sentences, which is empty if there are none or they cannot be timed. */
json_t *instruction_figures_of(Worker *worker, const CompileUnit *unit);

#endif
