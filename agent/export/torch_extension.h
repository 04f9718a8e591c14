/* Writes the result of optimizing a PyTorch module as an extension, with the Python that loads it.
 */
#ifndef SONDE_TORCH_EXTENSION_H
#define SONDE_TORCH_EXTENSION_H

#include "agent/optimize/optimization.h"

/* Returns the texts of extension.cu, optimized.py and reference.py by those names, or NULL with the
 * error set. */
json_t *torch_extension_files(const Optimization *run, const Attempt *attempt, Error *error);

#endif
