/* Passes each profiled launch to the stub ncu. It appends the launch's workload and duration, and
 * the GPU's true figures, as a line of JSON to the file in SIM_COUNTERS. ncu.py makes its counters
 * from that. */
#include <stdio.h>
#include <stdlib.h>

#include "test/sim/sim.h"

void counters_report(const Launch *launch, double ns) {
    const char *path = getenv("SIM_COUNTERS");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file)
        return;
    const Profile *gpu = profile();
    const Workload *work = launch->work;
    json_t *line = json_pack(
        "{ss sf sI sI sI sI sf sf sf sf sf sf sf sf}", "kind", work->kind, "ns", ns, "footprint",
        (json_int_t)work->footprint, "operations", (json_int_t)work->operations, "ways",
        (json_int_t)work->ways, "records", (json_int_t)work->record_count, "l2_bytes",
        gpu->l2_bytes, "lane_hz", 1e6 * gpu->sms * gpu->fp32_lanes * gpu->clock_mhz, "bus_bits",
        gpu->bus_bits, "memory_mhz", gpu->memory_clock_mhz, "rated_memory_mhz",
        gpu->rated_memory_clock_mhz, "rated_mhz", gpu->rated_clock_mhz, "memory_bytes",
        gpu->memory_bytes, "architecture", gpu->architecture);
    json_dumpf(line, file, 0);
    fputs("\n", file);
    json_decref(line);
    fclose(file);
}
