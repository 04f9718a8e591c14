/* Loads the built-in templates for a test, and renders them for a made-up GPU. */
#ifndef SONDE_TEST_BUILT_IN_H
#define SONDE_TEST_BUILT_IN_H

#include "agent/catalogue/catalogue.h"
#include "agent/catalogue/render.h"
#include "test/unit/check.h"

enum { MADE_UP_SM_COUNT = 46 };

static inline Catalogue built_in(void) {
    Catalogue catalogue;
    Error error = {0};
    if (!catalogue_load_built_in(&catalogue, &error))
        fail_msg("%s", error.message);
    return catalogue;
}

/* Every quantity that a built-in probe's formulas name needs a value here. */
static inline Values made_up_gpu(void) {
    Values known = {0};
    values_set(&known, "sm_count", MADE_UP_SM_COUNT);
    values_set(&known, "l2_cache_size_kb", 6144);
    values_set(&known, "l1_cache_size_kb", 100);
    values_set(&known, "shmem_bank_width_bytes", 4);
    values_set(&known, "tlb_reach_mb", 64);
    values_set(&known, "actual_boost_clock_mhz", 1500);
    values_set(&known, "peak_fp64_tflops", 4);
    values_set(&known, "dram_read_bandwidth_gbps", 800);
    values_set(&known, "peak_tensor_bf16_tflops", 100);
    return known;
}

/* The job has no compile unit. */
static inline bool render_on_made_up_gpu(const Probe *probe, const Values *chosen,
                                         Values *parameters, Job *job, Error *error) {
    Values known = made_up_gpu();
    bool ok = render_parameters(probe, &known, chosen, parameters, error);
    values_merge(&known, parameters);
    ok = ok && render_job(probe, &known, job, error);
    values_free(&known);
    return ok;
}

#endif
