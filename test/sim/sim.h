/* A simulated GPU: a stub libcuda.so.1 that executes nothing. It answers each launch from a timing
 * model and the workload that the launch declares, never from a probe's name. The GPU's profile, a
 * JSON object in the variable SIM_GPU, sets the model's figures. test/README.md lists its keys. */
#ifndef SONDE_SIM_H
#define SONDE_SIM_H

#include "runtime/worker/benchmark_job.h"
#include "runtime/worker/job.h"

typedef struct {
    json_t *json;
    double architecture, devices;
    double sms, total_sms, first_sm_id, sm_id_stride; /* `sms` are usable, of `total_sms` */
    double clock_mhz, cold_clock_mhz, warm_up_s;
    double light_clock_mhz, tensor_clock_mhz; /* under other loads; 0 for the same clock */
    double rated_clock_mhz, max_clock_mhz;    /* as the driver and NVML report them */
    double memory_clock_mhz, rated_memory_clock_mhz, bus_bits;
    double shared_latency, l1_latency, l2_latency, far_latency, atomic_latency, dram_latency;
    double l1_bytes, l2_bytes, step_start, step_end;
    double read_gbps, write_gbps, copy_gbps, best_threads, best_bytes_per_thread;
    double fp32_lanes, shared_limit, shared_optin_limit, free_bytes, memory_bytes;
    double threads_per_block, threads_per_sm;
    double noise, seed;
    /* Another process uses the GPU from `shared_after_s` to `shared_until_s`. Either it takes time
     * slices, and leaves sonde the fraction `time_share` of the time; or it runs at the same time
     * under MPS, and slows all work by the factor `crowding`. */
    double time_share, slice_us, slip, crowding, shared_after_s, shared_until_s;
    double mps, mps_clients, nvml;
} Profile;

typedef struct {
    const Workload *work;
    Record *records;
    unsigned grid, block;
    double now_ns;
    bool timed;
    bool in_graph;
} Launch;

const Profile *profile(void);
/* Selects one GPU of several, by merging its entry in the profile's "cards" into the profile. */
void profile_choose(int device);
const char *profile_name(void);
/* The first entry of the profile's list `key` whose "kind" and other selectors fit the launch. */
json_t *profile_entry(const char *key, const Launch *launch);
double json_number_or(json_t *object, const char *key, double fallback);

/* Writes the launch's records, and gives its duration in nanoseconds. */
double model_launch(const Launch *launch);
/* The id of the SM on which this block runs. */
int64_t model_sm_id(uint64_t block);
double model_copy_ns(double bytes, double gbps);
/* The clock under a load of multiply-adds. */
double model_clock_mhz(double now_ns);
/* The clock under this launch's load. */
double model_launch_clock_mhz(const Launch *launch);
/* How long an untimed launch takes to bring the workload's lines into the caches. */
double model_warming_ns(const Launch *launch);
/* The latency at this footprint on the profile's "latency_curve", or NaN if it has none. */
double curve_cycles(double bytes);
double simulated_now_ns(void);
/* Says whether the next launches are the nodes of a graph. */
void set_in_graph(bool in_graph);
/* Lets the GPU be busy for this long. */
void take_time(double ns);
/* A random number from 0 to 1, from a sequence that the profile's seed fixes. */
double uniform(void);
/* Applies the fault that the profile sets for this launch, if any. False if the kernel faults. */
bool fault_inject(const Launch *launch);

/* Remembers a timed launch, in case its counters are asked for. */
void counters_note(const Launch *launch, double ns);
/* The counters of that launch, as {METRIC: [VALUE, UNIT]}, or NULL if they were taken already. The
 * caller frees them. */
json_t *counters_take(void);
/* Whether any launch can have this metric. */
bool counters_have(const char *metric);
/* Passes those counters to the stub ncu, as a line of JSON in the file that SIM_COUNTERS names. */
void counters_report(void);

/* The cycles that one operation takes in a latency workload. NaN for a workload of another kind. */
double trait_cycles(const Workload *work);
typedef struct {
    double per_sm_cycle; /* 0 for a workload of another kind */
    uint64_t proof;
} Throughput;
Throughput trait_throughput(const Workload *work);
/* The blocks, registers or shared bytes that the launch's blocks hold on one SM. */
double trait_held(const Launch *launch);
double trait_link_gbps(bool is_upload);
double trait_peer_gbps(bool is_read);
/* A figure of the link to the GPU of --peer. */
double peer_trait(const char *name, double fallback);
/* Whether an allocation would now lie on that GPU. */
bool peer_is_current(void);
/* The latency of a pointer chase over this many bytes, if a load that misses L1 takes `past_l1`. */
double l1_cycles(double bytes, double past_l1);

typedef struct {
    void *address;
    size_t bytes;
} Block;
/* The user's buffer at this address. Empty if none starts there. */
Block block_at(uint64_t address);
void *host_address(uint64_t address);
/* Whether the address lies in the unmapped gap around a user's buffer. */
bool address_faults(uint64_t address);
/* Runs one of the kernels of templates/harness/harness.cu, and gives its duration in nanoseconds.
 */
double harness_launch(const char *name, double threads, void **parameters);
/* The memory of one of the profile's "variables". Empty if it lists none of this name. */
Block variable_named(const char *name);

/* A user's kernel has no declared workload, so a test scripts what it does. */
typedef struct {
    const char *symbol;
    unsigned grid[3], block[3], shared;
    void **parameters;
    bool profiled;
    unsigned cluster[3];
    bool is_cooperative;
    unsigned earlier_launches; /* since its module was loaded */
} ScriptedLaunch;
json_t *script_for(const char *symbol);
/* Does to the launch's buffers what the script says. False if the kernel faults. */
double script_ns(json_t *script, const ScriptedLaunch *launch);
bool script_play(json_t *script, const ScriptedLaunch *launch);

/* Ends sonde's time slice, as happens when it has no work queued. */
void slices_yield(double now_ns);
/* How long `work_ns` of sonde's work takes from now, including the other process's slices. */
double slices_stretch(double now_ns, double work_ns);
/* What is left of sonde's current time slice. */
double slices_left_ns(void);
/* The length of the other process's time slice, or 0 if no other process takes slices now. */
double slices_gap_ns(double now_ns);
/* Whether the other process has run, and so emptied the caches, since slices_note_warming. */
bool slices_emptied_caches(void);
void slices_note_warming(void);
/* The factor by which another MPS client slows all work at this time, or 1. */
double mps_slowdown_at(double now_ns);

#endif
