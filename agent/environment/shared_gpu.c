/* shared_gpu: another process was on the card. */
#include <math.h>

#include "agent/environment/checks.h"

typedef struct {
    Observations sightings;
    Series shares, slowdowns;
    int64_t mps_company;
    size_t interrupted;
    bool looked;
} Tally;

static void count_in(Tally *tally, const Observation *observation) {
    bool sliced = observation_shows_slices(observation),
         slowed = observation_shows_slowdown(observation);
    int64_t barrier = observed_other_mps_clients(observation);
    if (sliced)
        series_add(&tally->shares, observed_share_pct(observation));
    if (slowed)
        series_add(&tally->slowdowns, observed_slowdown_pct(observation));
    if (sliced || slowed || barrier > tally->mps_company)
        observations_add(&tally->sightings, observation);
    tally->mps_company = barrier > tally->mps_company ? barrier : tally->mps_company;
    tally->looked = tally->looked || !isnan(observed_share_pct(observation));
    for (size_t i = 0; i < observation->point_count; i++)
        tally->interrupted += observation->points[i].interrupted;
}

static void find_neighbour(CheckContext *context, const Tally *tally) {
    double share = round_significant(series_median(tally->shares), 3);
    double slowdown = round_significant(series_median(tally->slowdowns), 3);
    Text summary = {0};
    if (tally->shares.count)
        text_add(
            &summary,
            "Another process was taking time slices on the GPU, and left a kernel %.3g%% of the "
            "time. Only repeats that fitted between its slices count.",
            share);
    if (tally->slowdowns.count)
        text_join(&summary, " ",
                  "Another process was running on the same SMs: work there took %.4g%% of its time "
                  "alone.",
                  slowdown);
    if (tally->mps_company)
        text_join(&summary, " ",
                  "NVML counts %lld other MPS client(s), whose work cannot be told from ours.",
                  (long long)tally->mps_company);
    json_t *finding = inquiry_find(context, "shared_gpu", summary.data, &tally->sightings);
    put_number(finding, "time_share_pct", share);
    put_number(finding, "sm_slowdown_pct", slowdown);
    put_number(finding, "other_mps_clients", (double)tally->mps_company);
    put_number(finding, "repeats_dropped", (double)tally->interrupted);
    text_free(&summary);
}

void check_neighbours(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    Tally tally = {0};
    for (size_t i = 0; i < ledger->observation_count; i++)
        if (ledger->observations[i]->card == ledger->card)
            count_in(&tally, ledger->observations[i]);
    if (tally.sightings.count)
        find_neighbour(context, &tally);
    if (!tally.looked)
        inquiry_skip(context, "shared_gpu", TIME_SHARE_QUANTITY,
                     ledger->settings.templates_hidden
                         ? "With --no-templates, sonde runs no kernel of its own."
                         : "It was not measured.");
    observations_free(&tally.sightings);
    series_free(&tally.shares);
    series_free(&tally.slowdowns);
}
