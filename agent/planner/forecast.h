/* Predicts which kernels a run will compile, so that the worker can compile them ahead of time. A
 * wrong prediction costs only time, because any other kernel is compiled when it is first run. */
#ifndef SONDE_FORECAST_H
#define SONDE_FORECAST_H

#include "agent/catalogue/catalogue.h"
#include "runtime/worker/compile_unit.h"

enum { BEFORE_GPU_IS_OPEN = 0 };

/* Returns the compile units for the first `method_count` methods of each listed quantity and of the
 * quantities that it needs, in the order in which they would run. Unknown ids are skipped. With
 * BEFORE_GPU_IS_OPEN they are those that any GPU would run, and with an architecture all that it
 * runs. */
CompileUnits forecast_compile_units(const Catalogue *catalogue, const StringList *quantities,
                                    size_t method_count, int architecture);

#endif
