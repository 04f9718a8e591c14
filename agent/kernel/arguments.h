/* Fits the arguments that the user wrote to the kernels' parameters, and so builds one side of a
 * benchmark, with the buffers that it takes. docs/launching.md lists the forms of an argument. */
#ifndef SONDE_ARGUMENTS_H
#define SONDE_ARGUMENTS_H

#include "agent/kernel/build.h"
#include "agent/kernel/launch_config.h"

typedef struct {
    BenchmarkBuffer buffer;
    /* For a named buffer, the text that declares it, which is borrowed, and the pointer whose type
     * it took if that text names none. */
    const char *declaration;
    KernelParameter first_pointer;
    char *origin; /* where it was first used, for messages */
} SideBuffer;

/* The contender's buffer indices count in `buffers`. */
typedef struct {
    Contender contender;
    SideBuffer *buffers;
    size_t buffer_count;
} Side;

/* `other` may be NULL, or a side that was built before. A buffer that both declare alike takes its
 * type from that side. Free the side whether or not this succeeds. */
bool side_build(const Build *build, const LaunchConfig *config, const Side *other, Side *side,
                Error *error);
/* Returns the index of the buffer with this name, or `buffer_count` if there is none. */
size_t side_find_buffer(const Side *side, const char *name);
void side_free(Side *side);

#endif
