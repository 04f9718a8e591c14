/* Simulates the worker's own kernels that surround a user's. A task on a buffer runs the real code
 * of templates/harness/buffer_task.h, as a single thread. The other kernels only take their time.
 */
#include <string.h>

#include "templates/harness/buffer_task.h"
#include "test/sim/sim.h"

/* The buffers as they were last filled, by the address of each one's tally. */
static struct {
    const BufferTally *tally;
    Block block;
} filled[MAX_BENCHMARK_BUFFERS];

Block block_at(uint64_t address) {
    for (size_t i = 0; address && i < MAX_BENCHMARK_BUFFERS; i++)
        if (filled[i].block.address == host_address(address))
            return filled[i].block;
    return (Block){0};
}

static void run_task(const BufferTask *task) {
    run_buffer_task(task, (Share){0, 1});
    size_t slot = 0;
    while (slot + 1 < MAX_BENCHMARK_BUFFERS && filled[slot].tally &&
           filled[slot].tally != task->tally)
        slot++;
    if (task->kind == TASK_FILL) {
        /* Memory that was freed may come back at the same address, for another buffer. */
        for (size_t i = 0; i < MAX_BENCHMARK_BUFFERS; i++)
            if (filled[i].block.address == task->data)
                filled[i].block = (Block){0};
        filled[slot].tally = task->tally;
        filled[slot].block = (Block){task->data, task->count * task->contents.format.bytes};
    }
}

double harness_launch(const char *name, double threads, void **parameters) {
    const Profile *gpu = profile();
    if (strcmp(name, "sonde_buffer_task") == 0)
        run_task(parameters[0]);
    if (strcmp(name, "sonde_watch") == 0)
        *(Bits *)host_address(*(uint64_t *)parameters[0]) = (Bits)slices_gap_ns(simulated_now_ns());
    if (strcmp(name, "sonde_evict") == 0)
        return 16 * threads / gpu->read_gbps;
    if (strcmp(name, "sonde_multiply_add") == 0)
        return 1e3 * 64 * threads * *(unsigned *)parameters[1] /
               (gpu->sms * gpu->fp32_lanes * gpu->clock_mhz);
    return 0;
}
