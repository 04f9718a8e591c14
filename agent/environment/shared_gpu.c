/* Finds shared_gpu, which means that another process used the GPU during the run. It sums up what
 * the run's contention checks detected, and how many other MPS clients NVML counted. */
#include <math.h>

#include "agent/environment/checks.h"

typedef struct {
    Observations detections;
    Series time_shares_pct, slowdowns_pct;
    int64_t other_mps_clients; /* the most at any time */
    size_t dropped_repeats;
    size_t checks;          /* how many checks for time slices ran */
    double least_share_pct; /* the least of the GPU's time that any of them got */
} Tally;

static void tally_observation(Tally *tally, const Observation *observation) {
    bool was_sliced = observation_shows_slices(observation);
    bool was_slowed = observation_shows_slowdown(observation);
    int64_t clients = observed_other_mps_clients(observation);
    bool has_more_clients = clients > tally->other_mps_clients;
    if (was_sliced)
        series_add(&tally->time_shares_pct, observed_share_pct(observation));
    if (was_slowed)
        series_add(&tally->slowdowns_pct, observed_slowdown_pct(observation));
    if (has_more_clients)
        tally->other_mps_clients = clients;
    if (was_sliced || was_slowed || has_more_clients)
        observations_add(&tally->detections, observation);
    double share_pct = observed_share_pct(observation);
    if (!isnan(share_pct)) {
        tally->checks++;
        tally->least_share_pct = fmin(tally->least_share_pct, share_pct);
    }
    for (size_t i = 0; i < observation->point_count; i++)
        tally->dropped_repeats += observation->points[i].interrupted;
}

static void record_shared_gpu(CheckContext *context, const Tally *tally) {
    double time_share_pct = round_significant(series_median(tally->time_shares_pct), 3);
    double slowdown_pct = round_significant(series_median(tally->slowdowns_pct), 3);
    Text summary = {0};
    if (tally->time_shares_pct.count)
        text_add(&summary,
                 "Another process was taking time slices on the GPU, which left sonde's kernels "
                 "%.3g%% of the time. Only repeats that it did not interrupt are used.",
                 time_share_pct);
    if (tally->slowdowns_pct.count)
        text_join(&summary, " ",
                  "Another process was running on the same SMs, where a kernel took %.4g%% of the "
                  "time that it takes alone.",
                  slowdown_pct);
    if (tally->other_mps_clients)
        text_join(&summary, " ",
                  "NVML counts %lld other MPS client%s, whose effect on the timings cannot be "
                  "filtered out.",
                  (long long)tally->other_mps_clients, plural((size_t)tally->other_mps_clients));
    json_t *details = record_finding(context, ENV_SHARED_GPU, &summary, &tally->detections);
    put_number(details, "time_share_pct", time_share_pct);
    put_number(details, "sm_slowdown_pct", slowdown_pct);
    put_number(details, "other_mps_clients", (double)tally->other_mps_clients);
    put_number(details, "repeats_dropped", (double)tally->dropped_repeats);
}

static void record_no_other_process(CheckContext *context, const Tally *tally) {
    double least_share_pct = round_significant(tally->least_share_pct, 4);
    json_t *figures = record_normal(context, ENV_SHARED_GPU, TIME_SHARE_QUANTITY,
                                    "No other process was found on the GPU: in %zu contention "
                                    "check%s, sonde's kernel had at least %.4g%% of the time.",
                                    tally->checks, plural(tally->checks), least_share_pct);
    put_number(figures, "checks", (double)tally->checks);
    put_number(figures, "time_share_pct", least_share_pct);
}

void check_other_processes(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    Tally tally = {.least_share_pct = INFINITY};
    for (size_t i = 0; i < ledger->observation_count; i++)
        if (ledger->observations[i]->card == ledger->card)
            tally_observation(&tally, ledger->observations[i]);
    if (tally.detections.count)
        record_shared_gpu(context, &tally);
    else if (tally.checks)
        record_no_other_process(context, &tally);
    if (!tally.checks)
        record_skipped_check(context, ENV_SHARED_GPU, TIME_SHARE_QUANTITY,
                             ledger->settings.templates_hidden
                                 ? "With --no-templates, sonde runs no contention check."
                                 : "No contention check ran.");
    observations_free(&tally.detections);
    series_free(&tally.time_shares_pct);
    series_free(&tally.slowdowns_pct);
}
