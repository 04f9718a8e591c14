/* The control flow of a kernel: which instructions decide it, and where the two sides of a branch
 * meet again. */
#ifndef SONDE_CONTROL_FLOW_H
#define SONDE_CONTROL_FLOW_H

#include "agent/sass/integer.h"

/* The instructions that may run between a branch and the first one that is sure to run after it. */
typedef struct {
    size_t *instructions; /* their indices, rising */
    size_t count;
    size_t join; /* where the paths meet; the kernel's length if they only end or return */
    bool returns, has_loop;
} BranchRegion;

typedef struct {
    const Kernel *kernel;
    bool follows_stores;
    bool *is_subroutine_call; /* the compiler also uses a call for a long jump, with no return */
    Operation *operations;    /* decoded for the instructions that have to be followed */
    size_t *next_followed;    /* from each index, the next instruction that has to be followed */
    BranchRegion **regions;   /* by the index of the branch, once they have been asked for */
} ControlFlow;

/* An instruction has to be followed if it is conditional, changes the flow or reads a timer, or if
 * one that does depends on its result. With `follows_stores`, stores to global memory count too. */
ControlFlow control_flow_of(const Kernel *kernel, bool follows_stores);
const BranchRegion *control_flow_region(ControlFlow *flow, size_t branch);
void control_flow_free(ControlFlow *flow);

#endif
