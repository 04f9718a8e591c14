/* The simulated Driver API's graphs. A graph must be one chain of launches of one probe's kernel.
 */
#include <stdlib.h>

#include "runtime/gpu/driver.h"
#include "test/sim/sim.h"

/* The signatures are NVIDIA's, so not every parameter is needed. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct CUgraph_st {
    CUDA_KERNEL_NODE_PARAMS kernel;
    Workload work;
    size_t node_count;
};
struct CUgraphExec_st {
    struct CUgraph_st graph;
};

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    *graph = calloc(1, sizeof **graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    if (count != (graph->node_count > 0))
        return CUDA_ERROR_INVALID_VALUE;
    graph->kernel = *kernel;
    graph->work = *(const Workload *)kernel->kernelParams[0];
    graph->node_count++;
    *node = (CUgraphNode)graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags) {
    *ready = malloc(sizeof **ready);
    (*ready)->graph = *graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec ready, CUstream stream) { return CUDA_SUCCESS; }

CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
    const CUDA_KERNEL_NODE_PARAMS *kernel = &ready->graph.kernel;
    void *parameters[] = {&ready->graph.work};
    CUresult code = CUDA_SUCCESS;
    set_in_graph(true);
    for (size_t i = 0; !code && i < ready->graph.node_count; i++)
        code = cuLaunchKernel(kernel->func, kernel->gridDimX, 1, 1, kernel->blockDimX, 1, 1,
                              kernel->sharedMemBytes, stream, parameters, NULL);
    set_in_graph(false);
    return code;
}

CUresult cuGraphDestroy(CUgraph graph) {
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec ready) {
    free(ready);
    return CUDA_SUCCESS;
}
