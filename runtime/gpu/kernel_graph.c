/* Adds the nodes one by one, since the default stream cannot be captured. The graph is uploaded at
 * once, so that its first launch costs no more than a later one would. */
#include "runtime/gpu/kernel_graph.h"

static CUresult add_chain(const Driver *driver, CUgraph plan, const CUDA_KERNEL_NODE_PARAMS *kernel,
                          uint32_t count) {
    CUresult code = CUDA_SUCCESS;
    CUgraphNode last = NULL;
    for (uint32_t i = 0; !code && i < count; i++) {
        CUgraphNode before = last;
        code = driver->cuGraphAddKernelNode(&last, plan, before ? &before : NULL, before != NULL,
                                            kernel);
    }
    return code;
}

CUresult kernel_graph_build(const Driver *driver, const Step *step, CUfunction function,
                            void **parameters, CUgraphExec *graph) {
    kernel_graph_free(driver, graph);
    CUDA_KERNEL_NODE_PARAMS kernel = {.func = function,
                                      .gridDimX = step->grid,
                                      .gridDimY = 1,
                                      .gridDimZ = 1,
                                      .blockDimX = step->block,
                                      .blockDimY = 1,
                                      .blockDimZ = 1,
                                      .sharedMemBytes = step->shared_bytes,
                                      .kernelParams = parameters};
    CUgraph plan;
    CUresult code = driver->cuGraphCreate(&plan, 0);
    if (code)
        return code;
    code = add_chain(driver, plan, &kernel, step->times);
    if (!code)
        code = driver->cuGraphInstantiateWithFlags(graph, plan, 0);
    driver->cuGraphDestroy(plan);
    return code ? code : driver->cuGraphUpload(*graph, NULL);
}

void kernel_graph_free(const Driver *driver, CUgraphExec *graph) {
    if (*graph)
        driver->cuGraphExecDestroy(*graph);
    *graph = NULL;
}
