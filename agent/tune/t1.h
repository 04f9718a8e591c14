/* Reads a tuning problem in the Auto-Tuning Association's T1 format, by making it a launch file. */
#ifndef SONDE_T1_H
#define SONDE_T1_H

#include "runtime/base/json.h"

typedef struct {
    json_t *launch;
    const char
        *kernel_file; /* relative to the T1 file; it is borrowed from the JSON, and may be NULL */
    double tries, time_limit_s, fraction; /* of the space; each is NaN if the budget lacks it */
} T1Problem;

bool is_t1_problem(const json_t *json);
/* The caller releases `launch` whether or not this succeeds. */
bool t1_read(json_t *json, T1Problem *problem, Error *error);

#endif
