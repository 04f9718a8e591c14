/* A search space whose times were recorded by another tuner: a Kernel Tuner cache, or a T4 file. */
#ifndef SONDE_RECORDED_SPACE_H
#define SONDE_RECORDED_SPACE_H

#include "agent/tune/outcome.h"
#include "agent/tune/space.h"

typedef struct {
    TryOutcome outcome;
    double time_ns;
} RecordedPoint;

/* It must not be moved, because its space points at its parameters. */
typedef struct {
    TunedParameters parameters;
    Space space;
    RecordedPoint *points; /* one for each of the space's list */
    size_t point_count;
    double best_ns;
    char *kernel, *gpu; /* NULL if the file does not say */
} RecordedSpace;

/* The file may be compressed with gzip. Free the space whether or not this succeeds. */
bool recorded_space_read(const char *path, RecordedSpace *recorded, Error *error);
/* The configuration must be one of the space's. */
RecordedPoint recorded_space_point(RecordedSpace *recorded, const Configuration *configuration);
void recorded_space_free(RecordedSpace *recorded);

#endif
