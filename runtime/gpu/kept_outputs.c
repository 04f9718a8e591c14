/* A tuner compares hundreds of kernels with one reference, which is often the slowest of them. So
 * the reference runs once for each seed, and its output stays on the GPU. */
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/gpu/benchmark_state.h"

/* Beyond either of these, all the outputs are dropped before another is kept. */
enum { MOST_KEPT_OUTPUTS = 64, MOST_KEPT_BYTES = 1 << 30 };

void kept_outputs_free(Benchmark *benchmark) {
    for (size_t i = 0; i < benchmark->kept_count; i++) {
        KeptOutput *kept = &benchmark->kept_outputs[i];
        for (size_t buffer = 0; buffer < MAX_BENCHMARK_BUFFERS; buffer++)
            guarded_memory_free(benchmark->device, &kept->expected[buffer]);
        free(kept->tallies);
    }
    free(benchmark->kept_outputs);
    benchmark->kept_outputs = NULL;
    benchmark->kept_count = 0;
}

static size_t kept_bytes(const Benchmark *benchmark) {
    size_t bytes = 0;
    for (size_t i = 0; i < benchmark->kept_count; i++)
        for (size_t buffer = 0; buffer < MAX_BENCHMARK_BUFFERS; buffer++)
            bytes += benchmark->kept_outputs[i].expected[buffer].bytes;
    return bytes;
}

/* A scratch buffer is not compared, so its size may differ from one kernel to the next. */
static bool suits_job(const KeptOutput *kept, const BenchmarkJob *job) {
    bool suits = kept->is_filled && kept->seed == job->inputs.seed &&
                 kept->buffer_count == job->buffer_count;
    for (size_t i = 0; suits && i < job->buffer_count; i++)
        suits = !kept->tallies[i].written || kept->element_counts[i] == job->buffers[i].count;
    return suits;
}

void kept_output_begin(Benchmark *benchmark) {
    for (KeptOutput *kept = benchmark->kept_outputs;
         kept < benchmark->kept_outputs + benchmark->kept_count; kept++) {
        if (!suits_job(kept, benchmark->job))
            continue;
        for (size_t i = 0; i < kept->buffer_count; i++) {
            guarded_memory_free(benchmark->device, &benchmark->buffers[i].expected);
            benchmark->buffers[i].expected = kept->expected[i];
        }
        benchmark->kept = kept;
        return;
    }
    if (benchmark->kept_count >= MOST_KEPT_OUTPUTS || kept_bytes(benchmark) > MOST_KEPT_BYTES)
        kept_outputs_free(benchmark);
    benchmark->kept = PUSH(benchmark->kept_outputs, benchmark->kept_count);
    benchmark->kept->seed = benchmark->job->inputs.seed;
    benchmark->kept->buffer_count = benchmark->job->buffer_count;
}

void kept_output_fill(Benchmark *benchmark) {
    KeptOutput *kept = benchmark->kept;
    if (!kept)
        return;
    kept->is_filled = true;
    kept->tallies = allocate(kept->buffer_count, sizeof *kept->tallies);
    for (size_t i = 0; i < kept->buffer_count; i++) {
        kept->tallies[i] = benchmark->tallies[i];
        kept->element_counts[i] = benchmark->job->buffers[i].count;
    }
}

bool kept_output_recall(Benchmark *benchmark) {
    const KeptOutput *kept = benchmark->kept;
    if (!kept || !kept->is_filled)
        return false;
    memcpy(benchmark->tallies, kept->tallies, kept->buffer_count * sizeof *kept->tallies);
    return true;
}

void kept_output_end(Benchmark *benchmark) {
    for (size_t i = 0; i < benchmark->kept->buffer_count; i++) {
        benchmark->kept->expected[i] = benchmark->buffers[i].expected;
        benchmark->buffers[i].expected = (GuardedMemory){0};
    }
    benchmark->kept = NULL;
}
