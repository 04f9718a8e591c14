/* The measured figures of the GPU that an optimization's roofs come from, and that a model is told.
 * templates/optimize/guide.json lists their quantities. */
#ifndef SONDE_CARD_FIGURES_H
#define SONDE_CARD_FIGURES_H

#include "runtime/worker/client.h"

/* Each of these returns an object of values by quantity, or NULL with the error set. */

/* Reads them from a run of sonde, which must be from a GPU with this name. */
json_t *card_figures_read(const char *run_dir, const char *gpu, Error *error);
/* Measures those that give the roofs, and records that run in the directory. */
json_t *card_figures_measure(Worker *worker, const char *directory, Error *error);

#endif
