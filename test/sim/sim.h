/* A simulated GPU: a stand-in libcuda.so.1 that executes nothing. It answers each launch from a
 * timing model and the workload that the launch declares, never from a probe's name. The JSON in
 * SIM_GPU sets the model; test/README.md lists its keys. */
#ifndef SONDE_SIM_H
#define SONDE_SIM_H

#include "runtime/worker/benchmark_job.h"
#include "runtime/worker/job.h"

typedef struct {
    json_t *json;
    double architecture, devices;
    double sms, total_sms, first_sm_id, sm_id_stride; /* the usable ones, and the card's */
    double clock_mhz, cold_clock_mhz, warm_up_s, light_clock_mhz;
    double rated_clock_mhz, max_clock_mhz; /* the driver's word, and NVML's */
    double memory_clock_mhz, rated_memory_clock_mhz, bus_bits;
    double shared_latency, l1_latency, l2_latency, far_latency, atomic_latency, dram_latency;
    double l1_bytes, l2_bytes, step_start, step_end;
    double read_gbps, write_gbps, copy_gbps, best_threads, best_bytes_per_thread;
    double fp32_lanes, shared_limit, shared_optin_limit, free_bytes, memory_bytes;
    double threads_per_block, threads_per_sm;
    double noise, seed;
    /* A neighbour, between two times. It takes the rest of time_share in slices, or, under MPS,
     * runs alongside and slows all work by the factor `crowding`. */
    double time_share, slice_us, slip, crowding, shared_after_s, shared_until_s;
    double mps, mps_clients, nvml;
} Profile;

typedef struct {
    const Workload *work;
    Record *records;
    unsigned grid, block;
    double now_ns;
    bool timed;
} Launch;

const Profile *profile(void);
/* Lays that entry of the profile's "cards" over it. */
void profile_choose(int card);
const char *profile_name(void);
/* The first entry of the profile's list `key` whose "kind" and other selectors fit the launch. */
json_t *profile_entry(const char *key, const Launch *launch);
double json_number_or(json_t *object, const char *key, double fallback);

/* Writes the launch's records, and gives its duration in nanoseconds. */
double model_launch(const Launch *launch);
double model_copy_ns(double bytes, double gbps);
double model_clock_mhz(double now_ns);
double simulated_now_ns(void);
double uniform(void);
/* Tells the stand-in ncu what its counters would show of a launch. */
void counters_report(const Launch *launch, double ns);

/* What one operation of a lone block takes; NaN for a workload of another kind. */
double trait_cycles(const Workload *work);
typedef struct {
    double per_sm_cycle; /* 0 for a workload of another kind */
    uint64_t proof;
} Throughput;
Throughput trait_throughput(const Workload *work);
/* The blocks, registers or shared bytes that the launch's blocks hold on one SM. */
double trait_held(const Launch *launch);
double trait_link_gbps(bool is_upload);
double l1_cycles(double bytes, double past_l1);

typedef struct {
    void *address;
    size_t bytes;
} Block;
/* A user's buffer without its guard; empty unless an allocation begins there. */
Block block_at(uint64_t address);

/* A user's kernel has no declared workload, so a test scripts what it does. */
typedef struct {
    const char *symbol;
    unsigned grid[3], block[3], shared;
    void **parameters;
    bool profiled;
} ScriptedLaunch;
json_t *script_for(const char *symbol);
/* False if the kernel faults. */
bool script_play(json_t *script, const ScriptedLaunch *launch);

/* Our turn on the GPU ends when we have nothing queued. */
void slices_yield(double now_ns);
/* How long `work_ns` of our work takes from now, with the neighbour's slices in it. */
double slices_stretch(double now_ns, double work_ns);
/* What is left of our slice, and how long the neighbour's is; 0 without a neighbour. */
double slices_left_ns(void);
double slices_gap_ns(double now_ns);
/* Whether the neighbour has had the caches since slices_note_warming. */
bool slices_emptied_caches(void);
void slices_note_warming(void);
double crowding_at(double now_ns);

#endif
