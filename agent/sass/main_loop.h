/* The loop in which a traced thread spends most of its timed region, and the dependencies in it. */
#ifndef SONDE_MAIN_LOOP_H
#define SONDE_MAIN_LOOP_H

#include "agent/sass/trace.h"

typedef struct {
    size_t *body;      /* the indices of the instructions that run in nearly every trip, in order */
    bool *is_in_chain; /* for each of those, whether it lies on the longest chain of dependencies */
    size_t count;
    double trips; /* 1 if no loop holds most of the work; the body is the whole region then */
} MainLoop;

MainLoop main_loop_of(const Kernel *kernel, const Trace *trace);
void main_loop_free(MainLoop *loop);

#endif
