// Launches each example's slow and fixed kernels once. Arguments name the only examples to run.
#include <cstring>

#include "atomics.cu"
#include "bank_conflicts.cu"
#include "barrier.cu"
#include "cache_misses.cu"
#include "divergence.cu"
#include "fp64.cu"
#include "healthy.cu"
#include "imbalance.cu"
#include "l2_bound.cu"
#include "local_memory.cu"
#include "low_occupancy.cu"
#include "memory_latency.cu"
#include "no_tensor_cores.cu"
#include "small_grid.cu"
#include "tail_effect.cu"
#include "uncoalesced.cu"

#define EXAMPLE(name)                                                                              \
    { #name, run_##name }

const struct {
    const char *name;
    void (*run)();
} EXAMPLES[] = {
    EXAMPLE(atomics),         EXAMPLE(bank_conflicts), EXAMPLE(barrier),
    EXAMPLE(cache_misses),    EXAMPLE(divergence),     EXAMPLE(fp64),
    EXAMPLE(healthy),         EXAMPLE(imbalance),      EXAMPLE(l2_bound),
    EXAMPLE(local_memory),    EXAMPLE(low_occupancy),  EXAMPLE(memory_latency),
    EXAMPLE(no_tensor_cores), EXAMPLE(small_grid),     EXAMPLE(tail_effect),
    EXAMPLE(uncoalesced),
};

int main(int argc, char *argv[]) {
    int ran = 0;
    for (auto example : EXAMPLES) {
        bool wanted = argc == 1;
        for (int i = 1; i < argc; i++)
            wanted = wanted || strcmp(argv[i], example.name) == 0;
        if (wanted)
            example.run();
        ran += wanted;
    }
    check(cudaDeviceSynchronize());
    if (!ran)
        fputs("no example has that name\n", stderr);
    return !ran;
}
