/* sonde doctor: says what this machine lacks for measuring, and how to get it. */
#ifndef SONDE_DOCTOR_H
#define SONDE_DOCTOR_H

#include "agent/cli/gpu_options.h"

typedef enum { PART_OK, PART_MISSING, PART_UNKNOWN, PART_BROKEN } PartState;

/* One thing that sonde needs or can use, such as the driver or ncu. */
typedef struct {
    const char *name;
    PartState state;
    char *detail;
    const char *cure; /* how to get a missing part, or NULL */
} MachinePart;

typedef struct {
    MachinePart *parts;
    size_t part_count;
    bool can_measure;
} Checkup;

Checkup doctor_check(const GpuOptions *options, Reporter *reporter);
void checkup_free(Checkup *checkup);

ExitStatus doctor_main(CommandLine *line);

#endif
