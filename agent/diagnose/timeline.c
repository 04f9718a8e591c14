/* ncu samples in one pass or several, with idle time of any length on both sides. So a row is cut
 * to the launch's duration: where the SMs' activity was, if it shares that pass, and else from its
 * own first sign of life. */
#include "agent/diagnose/timeline.h"

#include <math.h>

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

enum { COLUMNS = 60, FEWEST_SAMPLES = 10 };
/* As shares of a row's highest sample. */
static const double ALIVE = 0.02, ALIVE_AMID_NOISE = 0.1, THINNED_OUT = 0.6;
static const double TAIL_PCT = 10, FULL_PCT = 80;
/* Far less than one SM of any chip: such samples are not of this launch, or are misread. */
static const double LEAST_ACTIVITY = 1e-3;

static const char ACTIVITY[] = "active";

/* Where the launch lies among the samples of one pass. */
typedef struct {
    uint64_t last_ns;
    size_t sample_count, from, to;
} Window;

static double highest(Series series) { return series_quantile(series, 1); }

static double mean_of(Series series) {
    double sum = 0;
    for (size_t i = 0; i < series.count; i++)
        sum += series.items[i];
    return sum / (double)series.count;
}

/* The profiler's own small kernels may show before it, so of the stretches of activity it is the
 * weightiest that counts. */
static Series weightiest_stretch(Series all, double floor) {
    Series best = {0};
    for (size_t from = 0, to = 0; from < all.count; from = ++to) {
        while (to < all.count && all.items[to] > floor)
            to++;
        Series stretch = series_slice(all, from, to);
        if (stretch.count && (!best.count || mean_of(stretch) * (double)stretch.count >
                                                 mean_of(best) * (double)best.count))
            best = stretch;
    }
    return best;
}

static Series life_in(Samples samples, double duration_ns, bool is_activity) {
    Series all = {samples.values, samples.count};
    double length = round(duration_ns / samples.interval_ns), peak = highest(all);
    if (!(length >= 1))
        return is_activity ? weightiest_stretch(all, 0) : (Series){0};
    size_t count = (size_t)fmin(length, (double)all.count), from = 0;
    if (is_activity && peak > 0)
        from = (size_t)(weightiest_stretch(all, ALIVE * peak).items - all.items);
    while (!is_activity && from < all.count && all.items[from] <= ALIVE_AMID_NOISE * peak)
        from++;
    from = from + count > all.count ? all.count - count : from;
    return series_slice(all, from, from + count);
}

/* What a sample would be at 100%; NaN if that is not known. */
static double full_scale(const Track *track, const Facts *facts, Samples samples) {
    double cycles = samples.interval_ns * fact(facts, "sm_hz") / 1e9;
    double scale = strings_equal(string_in(track->json, "full"), "cycles")
                       ? cycles
                       : number_in(track->json, "full");
    return scale > 0 ? scale : (double)NAN;
}

static json_t *columns_of(Series life) {
    json_t *columns = json_array();
    for (size_t i = 0; i < COLUMNS; i++) {
        size_t from = i * life.count / COLUMNS, to = (i + 1) * life.count / COLUMNS;
        double mean = mean_of(series_slice(life, from, to > from ? to : from + 1));
        json_array_append_new(columns, make_number(round(10 * mean) / 10));
    }
    return columns;
}

static const char *finding_for_tail(json_t *findings) {
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *id = string_in(json_array_get(findings, i), "id");
        if (strings_equal(id, "imbalance") || strings_equal(id, "tail_effect"))
            return id;
    }
    return NULL;
}

static void put_tail(json_t *timeline, Series life, bool is_relative, json_t *findings) {
    /* Not the highest sample: a burst of short blocks may fill the GPU for only a few. */
    double peak = fmax(series_quantile(life, 0.98), highest(life) / 2);
    while (life.count > 1 && life.items[life.count - 1] == 0)
        life.count--; /* a launch's duration includes a moment when no SM works */
    size_t start = life.count;
    while (start && life.items[start - 1] < THINNED_OUT * peak)
        start--;
    double share_pct = round(100 * (double)(life.count - start) / (double)life.count);
    bool has_tail = share_pct >= TAIL_PCT && life.count - start > 2;
    const char *cause = finding_for_tail(findings);
    Text summary = {0};
    if (has_tail) {
        double left = mean_of(series_slice(life, start, life.count));
        json_object_set_new(timeline, "tail",
                            json_pack("{so so ss?}", "share_pct", make_number(share_pct),
                                      "active_pct", make_number(round(left)), "finding", cause));
        text_add(&summary,
                 "A tail: for the last %.0f%% of the launch, only %.0f%% of %s are active",
                 share_pct, left, is_relative ? "the peak's warps" : "the SMs");
        text_add(&summary, strings_equal(cause, "tail_effect")
                               ? ", on a last wave that is partly empty."
                           : cause ? ", since the work is unevenly spread."
                                   : ".");
    } else {
        text_add(&summary,
                 peak < FULL_PCT
                     ? "There is no tail, but at most %.0f%% of the SMs are ever active."
                     : "The work lasts evenly to the end: there is no tail.",
                 peak);
    }
    put_string(timeline, "summary", summary.data);
    text_free(&summary);
}

static const Sampling *sampling_for(const Track *track, const KernelLaunch *launch) {
    for (size_t i = 0; i < launch->sampling_count; i++)
        if (pattern_finds(track->metric, launch->samplings[i].metric))
            return &launch->samplings[i];
    return NULL;
}

static void add_row(json_t *timeline, const Track *track, const Facts *facts, json_t *findings,
                    Window *active) {
    const Sampling *sampling = sampling_for(track, facts->launch);
    const char *id = string_in(track->json, "id");
    json_t *rows = json_object_get(timeline, "rows");
    if (!sampling || json_object_get(rows, id))
        return;
    bool is_activity = strings_equal(id, ACTIVITY);
    Samples samples = sampling_read(sampling);
    bool shares_pass = !is_activity && samples.last_ns && samples.last_ns == active->last_ns &&
                       samples.count == active->sample_count;
    Series life = shares_pass ? series_slice((Series){samples.values, samples.count}, active->from,
                                             active->to)
                              : life_in(samples, fact(facts, "duration"), is_activity);
    double scale = full_scale(track, facts, samples);
    scale = isnan(scale) ? highest(life) : scale;
    if (life.count >= FEWEST_SAMPLES && scale > 0 &&
        highest(life) > (is_activity ? LEAST_ACTIVITY * scale : 0)) {
        for (size_t i = 0; i < life.count; i++)
            life.items[i] = fmin(100, 100 * life.items[i] / scale);
        json_object_set_new(rows, id,
                            json_pack("{sO so so}", "title", json_object_get(track->json, "title"),
                                      "metric", make_string(sampling->metric), "pct",
                                      columns_of(life)));
        if (is_activity) {
            size_t from = (size_t)(life.items - samples.values);
            *active = (Window){samples.last_ns, samples.count, from, from + life.count};
            put_tail(timeline, life, !json_object_get(track->json, "full"), findings);
        }
    }
    free(samples.values);
}

json_t *timeline_of(const Facts *facts, json_t *findings) {
    if (!facts->launch->sampling_count)
        return json_null();
    json_t *timeline = json_pack("{sn sn s{}}", "summary", "tail", "rows");
    Window active = {0};
    for (size_t i = 0; i < facts->ruleset->track_count; i++)
        add_row(timeline, &facts->ruleset->tracks[i], facts, findings, &active);
    if (string_in(timeline, "summary"))
        return timeline;
    json_decref(timeline);
    return json_null();
}
