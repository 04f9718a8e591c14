/* Reads the GPU's hardware counters inside this process, through CUPTI. They are the counters that
 * ncu reads, and need the same permission. CUPTI is loaded at run time, and may be missing. */
#ifndef SONDE_CUPTI_H
#define SONDE_CUPTI_H

#include "runtime/gpu/device.h"
#include "runtime/ncu/ncu.h"

typedef struct Cupti Cupti;

enum { MAX_COUNTER_PASSES = 64 };

/* Prepares to read those of the metrics that this GPU has. On failure it returns NULL, and sets
 * both the problem and the error. If SONDE_CUPTI is set, only the library that it names is tried.
 */
Cupti *cupti_open(const Device *device, const StringList *metrics, NcuProblem *problem,
                  Error *error);
/* Ends profiling, so that later launches run at their normal speed. */
void cupti_close(Cupti *cupti);

/* A GPU has few counters, so one reading may take several passes over the same work. Call
 * cupti_begin_reading, put each pass between cupti_begin_pass and cupti_end_pass until that says
 * that it was the last, and then call cupti_end_reading. Each does nothing if the error is set.
 * If `launches` is 0, all the work of a pass is counted together. Otherwise each pass makes that
 * many launches, which are counted one by one. */
void cupti_begin_reading(Cupti *cupti, size_t launches, Error *error);
void cupti_begin_pass(Cupti *cupti, Error *error);
/* Returns whether another pass is needed. */
bool cupti_end_pass(Cupti *cupti, Error *error);
/* Returns an object that maps each metric to its value, or NULL. */
json_t *cupti_end_reading(Cupti *cupti, Error *error);
/* Returns an array with such an object for each launch. It is incomplete if the error is set. */
json_t *cupti_end_reading_of_launches(Cupti *cupti, Error *error);

#endif
