/* A simulated GPU: a stand-in libcuda.so.1 that executes nothing. It answers each launch from a
 * timing model and the workload that the launch declares, never from a probe's name. The JSON in
 * SIM_GPU sets the model; test/README.md lists its keys. */
#ifndef SONDE_SIM_H
#define SONDE_SIM_H

#include "runtime/gpu/job.h"

typedef struct {
    json_t *json;
    double architecture, devices;
    double sms, first_sm_id, sm_id_stride;
    double clock_mhz, cold_clock_mhz, warm_up_s;
    double shared_latency, l1_latency, l2_latency, far_latency, atomic_latency, dram_latency;
    double l1_bytes, l2_bytes, step_start, step_end;
    double read_gbps, write_gbps, copy_gbps, best_threads, best_bytes_per_thread;
    double fp32_lanes, shared_limit, shared_optin_limit, free_bytes;
    double noise, seed;
    double time_share, shared_after_s; /* from then on, a neighbour takes the rest in slices */
} Profile;

typedef struct {
    const Workload *work;
    Record *records;
    unsigned grid, block;
    double now_ns;
} Launch;

const Profile *profile(void);
/* The first entry of the profile's list `key` whose "kind" and other selectors fit the launch. */
json_t *profile_entry(const char *key, const Launch *launch);
double json_number_or(json_t *object, const char *key, double fallback);

/* Writes the launch's records, and gives its duration in nanoseconds. */
double model_launch(const Launch *launch);
double model_copy_ns(double bytes);

#endif
