/* The finer traits of the simulated GPU: instruction latencies and rates, line sizes, banks, TLBs
 * and the limits of an SM. A table for latencies and one for rates map each kind of workload to a
 * figure. SIM_GPU may set a trait by the name that it has here. The defaults match no real GPU, so
 * that a test fails if a real GPU's figure is hard-coded in sonde. */
#include <math.h>
#include <string.h>

#include "test/sim/sim.h"

static double trait(const char *name, double fallback) {
    return json_number_or(profile()->json, name, fallback);
}

/* The mean latency when the fraction `misses` of the loads miss. That is clamped to 0..1. */
static double between(double hit, double miss, double misses) {
    return hit + (miss - hit) * fmin(1, fmax(0, misses));
}

/* The fraction of a cyclic walk's loads that miss. It rises from 0 at the cache's capacity to 1 at
 * an eighth more than that. */
static double overflow(double bytes, double capacity) { return 8 * (bytes / capacity - 1); }

double curve_cycles(double bytes) {
    double below_bytes = 0, below_cycles = NAN;
    size_t index;
    json_t *point;
    json_array_foreach(json_object_get(profile()->json, "latency_curve"), index, point) {
        double at = json_number_value(json_array_get(point, 0));
        double cycles = json_number_value(json_array_get(point, 1));
        if (at >= bytes)
            return index ? between(below_cycles, cycles, (bytes - below_bytes) / (at - below_bytes))
                         : cycles;
        below_bytes = at;
        below_cycles = cycles;
    }
    return below_cycles;
}

double l1_cycles(double bytes, double past_l1) {
    return between(profile()->l1_latency, past_l1, overflow(bytes, profile()->l1_bytes));
}

static double constant_read(const Workload *work) {
    return between(trait("constant_latency", 31), trait("constant_l2_latency", 117),
                   overflow((double)work->footprint, trait("constant_bytes", 3072)));
}

static double constant_walk(const Workload *work) { return 12 + constant_read(work); }

static double cold_l1(double misses) {
    return between(profile()->l1_latency, profile()->l2_latency, misses);
}
static double cold_l2(double misses) {
    return between(profile()->l2_latency, profile()->dram_latency, misses);
}
/* In workloads that find a sector, fetch or line size, `ways` is a stride or length in bytes. */
static double sectors(const Workload *work) {
    return (double)work->ways / trait("sector_bytes", 64);
}
static double fetches(const Workload *work) {
    return (double)work->ways / trait("fetch_bytes", 128);
}
static double l1_stride(const Workload *work) { return cold_l1(sectors(work)); }
static double l1_adjacent(const Workload *work) { return cold_l1(floor(sectors(work))); }
static double l2_stride(const Workload *work) { return cold_l2(fetches(work)); }
static double l2_adjacent(const Workload *work) { return cold_l2(floor(fetches(work))); }

static double l1_runs(const Workload *work) {
    double waste = fmax(1, trait("line_bytes", 256) / (double)work->ways);
    return l1_cycles((double)work->footprint * waste, profile()->l2_latency);
}

static double l1_halves(const Workload *work) {
    double fraction = fmin(1, trait("line_bytes", 256) / (2 * (double)work->ways));
    return l1_cycles((double)work->footprint * fraction, profile()->l2_latency);
}

static double tlb_walk(const Workload *work) {
    return profile()->l2_latency +
           between(0, trait("tlb_miss_cycles", 140),
                   overflow((double)work->footprint, trait("tlb_bytes", INFINITY)));
}

static double lanes_in_width(const Workload *work) {
    return fmax(1, trait("bank_bytes", 4) / (double)work->ways);
}
static double lanes_in_bank(const Workload *work, double lanes) {
    return fmax(1, lanes * fmin(1, (double)work->ways / trait("banks", 32)));
}
static double width_latency(const Workload *work) {
    return profile()->shared_latency + 2 * fmin(4, lanes_in_width(work));
}
static double width_rate(const Workload *work) { return lanes_in_width(work) > 1 ? 4 : 2; }
static double count_latency(const Workload *work) {
    return profile()->shared_latency + 2 * lanes_in_bank(work, 32);
}
static double count_rate(const Workload *work) { return lanes_in_bank(work, 4); }
static double diverge(const Workload *work) {
    return 8 * pow((double)work->ways, trait("divergence_power", 1.1));
}

static double peer_chase(const Workload *work) {
    (void)work;
    return peer_trait("latency_cycles", 1300);
}

static double code_walk(const Workload *work) {
    return between(2, 5, overflow((double)work->footprint, trait("instruction_bytes", 96 << 10)));
}

double trait_cycles(const Workload *work) {
    static const struct {
        const char *kind;
        double (*cycles_for)(const Workload *); /* NULL if the latency is a constant */
        double cycles; /* that constant, unless SIM_GPU has a key named after the kind */
    } kinds[] = {
        {"fp32_chain", NULL, 5},
        {"fp64_chain", NULL, 11},
        {"fp16_chain", NULL, 7},
        {"int32_chain", NULL, 6},
        {"sfu_chain", NULL, 21},
        {"shuffle_chain", NULL, 29},
        {"barrier_chain", NULL, 37},
        {"shared_atomic_chain", NULL, 43},
        {"mma_fp16_chain", NULL, 35},
        {"mma_bf16_chain", NULL, 36},
        {"mma_tf32_chain", NULL, 27},
        {"mma_int8_chain", NULL, 26},
        {"mma_fp64_chain", NULL, 19},
        {"wgmma_chain", NULL, 170},
        {"fence_block", NULL, 45},
        {"fence_gpu", NULL, 610},
        {"fence_system", NULL, 1500},
        {"signal", NULL, 720},
        {"grid_barrier", NULL, 2400},
        {"mbarrier", NULL, 47},
        {"tma_chain", NULL, 530},
        {"cluster_chase", NULL, 205},
        {"cluster_barrier", NULL, 790},
        {"host_chase", NULL, 1900},
        {"texture_chain", NULL, 93},
        {"one_sm_l2_read", NULL, 1 / 55.0},
        {"one_sm_dram", NULL, 1 / 37.0},
        {"one_sm_l2_write", NULL, 1 / 29.0},
        {"shared_hot_atomic", NULL, 1 / 0.7},
        {"cluster_stream", NULL, 1 / 21.0},
        {"texture_rate", NULL, 1 / 3.0},
        {"instruction_chain", NULL, 9},
        {"instruction_rate", NULL, 1 / 40.0},
        {"issue", NULL, 1 / 3.5},
        {"shared_atomic_rate", NULL, 1 / 12.0},
        {"peer_chase", peer_chase, 0},
        {"code_walk", code_walk, 0},
        {"constant_chain", constant_read, 0},
        {"constant_walk", constant_walk, 0},
        {"l1_cold_stride", l1_stride, 0},
        {"l1_cold_neighbour", l1_adjacent, 0},
        {"l2_cold_stride", l2_stride, 0},
        {"l2_cold_neighbour", l2_adjacent, 0},
        {"l1_runs", l1_runs, 0},
        {"l1_halves", l1_halves, 0},
        {"tlb_walk", tlb_walk, 0},
        {"bank_width_latency", width_latency, 0},
        {"bank_width_rate", width_rate, 0},
        {"bank_count_latency", count_latency, 0},
        {"bank_count_rate", count_rate, 0},
        {"diverge", diverge, 0},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(kinds[i].kind, work->kind) != 0)
            continue;
        if (kinds[i].cycles_for)
            return kinds[i].cycles_for(work);
        return trait(work->kind, kinds[i].cycles);
    }
    return NAN;
}

Throughput trait_throughput(const Workload *work) {
    static const struct {
        const char *kind;
        double per_sm_cycle; /* unless SIM_GPU has a key named after the kind */
        /* This many operations add 1 to the checksum. If it is 0, each 16 bytes of data add 1. */
        uint64_t per_count;
    } kinds[] = {
        {"fp64_rate", 48, 2},
        {"fp16_rate", 384, 4},
        {"int32_rate", 96, 2},
        {"sfu_rate", 24, 1},
        {"mma_fp16", 1500, 8},
        {"mma_bf16", 1400, 8},
        {"mma_tf32", 700, 8},
        {"mma_int8", 3000, 8},
        {"mma_fp8", 2800, 8},
        {"wgmma_fp16", 2500, 8},
        {"wgmma_bf16", 2400, 8},
        {"wgmma_tf32", 1200, 8},
        {"wgmma_int8", 5000, 8},
        {"wgmma_fp8", 4800, 8},
        {"l1_read", 112, 16},
        {"l2_read", 36, 16},
        {"l2_write", 27, 0},
        {"l2_atomic", 5, 1},
        {"mma_fp64", 90, 1},
        {"mma_fp16_summed", 1600, 8},
        {"wgmma_fp16_summed", 2600, 8},
        {"mma_sparse_fp16", 2900, 4},
        {"wgmma_sparse_fp16", 4900, 4},
        {"mma_sparse_int8", 5900, 4},
        {"wgmma_sparse_int8", 9900, 4},
        {"sustained_read", 11.5, 1},
        {"tcgen05_fp16", 6500, 8},
        {"tcgen05_bf16", 6400, 8},
        {"tcgen05_tf32", 3200, 8},
        {"tcgen05_int8", 13000, 8},
        {"tcgen05_fp8", 12800, 8},
        {"tcgen05_fp4", 25600, 2},
        {"mma_fp4", 5600, 2},
        {"flight_4k", 3.5, 1},
        {"stride_256", 2.5, 1},
        {"twice_l2", 13, 1},
        {"flight_8k", 6, 1},
        {"flight_16k", 9, 1},
        {"flight_32k", 11, 1},
        {"stride_64", 5, 1},
        {"stride_128", 4, 1},
        {"scatter", 3, 1},
        {"half_full", 25, 1},
        {"both_ways", 0.5, 1},
        {"hot_atomic", 0.02, 1},
        {"dispatch", 0.015, 1},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(kinds[i].kind, work->kind) != 0)
            continue;
        uint64_t count = work->footprint / 16;
        if (kinds[i].per_count)
            count = work->operations / kinds[i].per_count;
        return (Throughput){trait(work->kind, kinds[i].per_sm_cycle), work->seed + count};
    }
    return (Throughput){0};
}

double trait_held(const Launch *launch) {
    const Workload *work = launch->work;
    double slots =
        fmin(trait("blocks_per_sm", 20), floor(profile()->threads_per_sm / launch->block));
    slots = fmin(slots, floor(launch->grid / profile()->sms));
    if (strcmp(work->kind, "block_residents") == 0)
        return slots;
    double each = (double)work->ways, room = trait("registers_per_sm", 49152);
    if (strcmp(work->kind, "shared_residents") == 0) {
        /* From sm_80 on, the driver reserves 1 KiB of shared memory for each block. */
        double reserved = profile()->architecture >= 80 ? 1024 : 0;
        each = (double)work->footprint + reserved;
        room = trait("shared_per_sm", 140 << 10);
    }
    return each * fmin(slots, floor(room / each));
}

/* For the fraction "link_busy_share" of every 100 ms, other users of the host take a fifth of the
 * link. */
double trait_link_gbps(bool is_upload) {
    bool is_busy = fmod(simulated_now_ns(), 1e8) < 1e8 * trait("link_busy_share", 0);
    double gbps = is_upload ? trait("upload_gbps", 23) : trait("download_gbps", 21);
    return is_busy ? 0.8 * gbps : gbps;
}

double trait_peer_gbps(bool is_read) {
    return is_read ? peer_trait("read_gbps", 190) : peer_trait("write_gbps", 210);
}
