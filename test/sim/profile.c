/* Reads the simulated GPU's profile from the JSON in SIM_GPU, and finds the entries of its lists
 * ("bias", "counters", "faults" and "scripts") that apply to a launch. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/sim/sim.h"

double json_number_or(json_t *object, const char *key, double fallback) {
    json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : fallback;
}

/* The defaults match no real GPU, so that a test fails if a real GPU's figure is hard-coded in
 * sonde. `device` is -1 until a GPU is selected. */
static void read_profile(Profile *gpu, int device) {
    const char *text = getenv("SIM_GPU");
    json_error_t problem;
    gpu->json = json_loads(text ? text : "{}", 0, &problem);
    if (!gpu->json) {
        fprintf(stderr, "SIM_GPU: %s\n", problem.text);
        abort();
    }
    char index[16];
    snprintf(index, sizeof index, "%d", device);
    json_object_update(gpu->json, json_object_get(json_object_get(gpu->json, "cards"), index));
#define READ(key, fallback) gpu->key = json_number_or(gpu->json, #key, fallback)
    READ(architecture, 90);
    READ(devices, 1);
    READ(sms, 46);
    READ(total_sms, gpu->sms);
    READ(first_sm_id, 0);
    READ(sm_id_stride, 1);
    READ(clock_mhz, 1530);
    READ(cold_clock_mhz, gpu->clock_mhz);
    READ(warm_up_s, 0.1);
    READ(light_clock_mhz, 0);
    READ(tensor_clock_mhz, 0);
    READ(rated_clock_mhz, gpu->clock_mhz);
    READ(max_clock_mhz, gpu->rated_clock_mhz);
    READ(shared_latency, 27);
    READ(l1_latency, 35);
    READ(l2_latency, 230);
    READ(far_latency, 0);
    READ(atomic_latency, 1.3 * gpu->l2_latency);
    READ(dram_latency, 590);
    READ(l1_bytes, 128 << 10);
    READ(l2_bytes, 24 << 20);
    READ(step_start, 0.98);
    READ(step_end, 1.05);
    READ(read_gbps, 870);
    READ(write_gbps, 840);
    READ(copy_gbps, 800);
    READ(bus_bits, 320);
    READ(memory_clock_mhz,
         round(1.07 * fmax(gpu->read_gbps, gpu->write_gbps) * 4e3 / gpu->bus_bits));
    READ(rated_memory_clock_mhz, gpu->memory_clock_mhz);
    READ(best_threads, 512);
    READ(best_bytes_per_thread, 32);
    READ(fp32_lanes, gpu->architecture <= 80 ? 64 : 128);
    READ(shared_limit, 48 << 10);
    READ(shared_optin_limit, 227 << 10);
    READ(free_bytes, 0x1p34);
    READ(memory_bytes, gpu->free_bytes);
    READ(threads_per_block, 1024);
    READ(threads_per_sm, 1536);
    READ(noise, 0.001);
    READ(seed, 1);
    READ(time_share, 1);
    READ(shared_after_s, 0);
    READ(shared_until_s, INFINITY);
    READ(slice_us, 2000);
    READ(slip, 0.05);
    READ(crowding, 1);
    READ(mps, 0);
    READ(mps_clients, gpu->mps);
    READ(nvml, 1);
#undef READ
}

static Profile chosen;

const Profile *profile(void) {
    if (!chosen.json)
        read_profile(&chosen, -1);
    return &chosen;
}

void profile_choose(int device) {
    json_decref(chosen.json);
    read_profile(&chosen, device);
}

const char *profile_name(void) {
    const char *given = json_string_value(json_object_get(profile()->json, "name"));
    return given ? given : "Simulated GPU";
}

static bool selects(json_t *entry, const Launch *launch) {
    const char *kind = json_string_value(json_object_get(entry, "kind"));
    double footprint = (double)launch->work->footprint;
    return kind && strcmp(kind, launch->work->kind) == 0 &&
           json_number_or(entry, "block", launch->block) == launch->block &&
           footprint >= json_number_or(entry, "min_footprint", 0) &&
           footprint <= json_number_or(entry, "max_footprint", footprint) &&
           launch->now_ns < 1e9 * json_number_or(entry, "until_s", INFINITY);
}

json_t *profile_entry(const char *key, const Launch *launch) {
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(profile()->json, key), index, entry) {
        if (selects(entry, launch))
            return entry;
    }
    return NULL;
}
