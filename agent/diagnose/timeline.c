/* Makes a launch's timeline from ncu's samples. A row is one metric's samples over time.
 *
 * ncu samples from before a launch until after it, and may sample each metric in another replay of
 * the kernel. So each row is first cut to the launch's duration. A row that was sampled together
 * with the SMs' activity is cut at the same place as that. Any other starts where it first rises.
 */
#include "agent/diagnose/timeline.h"

#include <math.h>

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

enum { FEWEST_SAMPLES = 10 };
/* A launch has begun once a metric rises above this fraction of its highest sample. Metrics other
 * than the SMs' activity have background noise, and need the higher threshold. */
static const double ACTIVITY_START = 0.02, NOISY_START = 0.1;
/* A tail is a last stretch below this fraction of the peak activity that lasts at least
 * MIN_TAIL_PCT of the launch. */
static const double TAIL_ACTIVITY = 0.6, MIN_TAIL_PCT = 10;
/* If the activity never reaches this, the summary says that the GPU was never full. */
static const double FULL_PCT = 80;
/* This fraction is far less than one SM of any GPU. If the activity never exceeds it, the samples
 * are not of this launch, or were misread. */
static const double MIN_ACTIVITY = 1e-3;

/* The id of the tracks that show how many SMs are active. */
static const char ACTIVITY[] = "active";

/* Where the launch lies among the samples of the SMs' activity. */
typedef struct {
    uint64_t last_ns;
    size_t sample_count, from, to;
} Window;

typedef struct {
    const Facts *facts;
    const DiagnosisRule *tail_rule;
    Window activity;
    Timeline timeline;
} TimelineBuilder;

static double highest(Series series) { return series_quantile(series, 1); }

static double mean_of(Series series) {
    double sum = 0;
    for (size_t i = 0; i < series.count; i++)
        sum += series.items[i];
    return sum / (double)series.count;
}

static double area_of(Series series) { return mean_of(series) * (double)series.count; }

/* The profiler's own small kernels may show before the launch. So of all the stretches above the
 * threshold, the one with the most activity in total is taken for the launch. */
static Series busiest_stretch(Series all, double threshold) {
    Series best = {0};
    for (size_t from = 0, to = 0; from < all.count; from = ++to) {
        while (to < all.count && all.items[to] > threshold)
            to++;
        Series stretch = series_slice(all, from, to);
        if (stretch.count && (!best.count || area_of(stretch) > area_of(best)))
            best = stretch;
    }
    return best;
}

/* Returns a view of the samples that were taken during the launch. */
static Series cut_to_launch(Samples samples, double duration_ns, bool is_activity) {
    Series all = {samples.values, samples.count};
    double length = round(duration_ns / samples.interval_ns), peak = highest(all);
    if (below_or_unknown(length, 1))
        return is_activity ? busiest_stretch(all, 0) : (Series){0};
    size_t count = (size_t)fmin(length, (double)all.count), from = 0;
    if (is_activity && peak > 0)
        from = (size_t)(busiest_stretch(all, ACTIVITY_START * peak).items - all.items);
    while (!is_activity && from < all.count && all.items[from] <= NOISY_START * peak)
        from++;
    if (from + count > all.count)
        from = all.count - count;
    return series_slice(all, from, from + count);
}

/* Returns the value of a sample that means 100%. */
static double full_scale(const Track *track, const Facts *facts, Samples samples, Series launch) {
    double scale = NAN;
    if (track->full_scale_kind == FULL_SCALE_FIXED)
        scale = track->full_scale;
    if (track->full_scale_kind == FULL_SCALE_CYCLES)
        scale = samples.interval_ns * fact(facts, "sm_hz") / 1e9;
    return at_most_or_unknown(scale, 0) ? highest(launch) : scale;
}

static void fill_columns(TimelineRow *row, Series launch) {
    for (size_t i = 0; i < TIMELINE_COLUMNS; i++) {
        size_t from = i * launch.count / TIMELINE_COLUMNS;
        size_t to = (i + 1) * launch.count / TIMELINE_COLUMNS;
        double mean = mean_of(series_slice(launch, from, to > from ? to : from + 1));
        row->pct[i] = round(10 * mean) / 10;
    }
}

static char *describe_tail(Tail tail, const Track *track) {
    Text text = {0};
    text_add(&text, "The launch has a tail: for its last %.0f%%, only %.0f%% of %s are active",
             tail.share_pct, tail.active_pct,
             track->full_scale_kind == FULL_SCALE_HIGHEST ? "the peak number of warps" : "the SMs");
    if (tail.rule)
        text_add(&text, ", because %s", tail.rule->tail_cause);
    text_add(&text, ".");
    return text_take(&text);
}

/* `activity` is in percent. */
static void find_tail(TimelineBuilder *builder, const Track *track, Series activity) {
    Timeline *timeline = &builder->timeline;
    /* The highest sample is not used as the peak, because a burst of short blocks may fill the GPU
     * for only a few samples. */
    double peak = fmax(series_quantile(activity, 0.98), highest(activity) / 2);
    /* A launch's duration ends with a moment in which no SM works, and that is not a tail. */
    while (activity.count > 1 && activity.items[activity.count - 1] == 0)
        activity.count--;
    size_t start = activity.count;
    while (start && activity.items[start - 1] < TAIL_ACTIVITY * peak)
        start--;
    Series tail = series_slice(activity, start, activity.count);
    double share_pct = round(100 * (double)tail.count / (double)activity.count);
    timeline->has_tail = share_pct >= MIN_TAIL_PCT && tail.count > 2;
    if (timeline->has_tail) {
        timeline->tail = (Tail){share_pct, round(mean_of(tail)), builder->tail_rule};
        timeline->summary = describe_tail(timeline->tail, track);
    } else if (peak < FULL_PCT) {
        timeline->summary = format_string(
            "The launch has no tail, but at most %.0f%% of the SMs are ever active.", peak);
    } else {
        timeline->summary = copy_string("The launch has no tail: the SMs stay busy until its end.");
    }
}

static const Sampling *sampling_for(const Track *track, const KernelLaunch *launch) {
    for (size_t i = 0; i < launch->sampling_count; i++)
        if (pattern_finds(track->metric, launch->samplings[i].metric))
            return &launch->samplings[i];
    return NULL;
}

static bool has_row(const Timeline *timeline, const char *id) {
    for (size_t i = 0; i < timeline->row_count; i++)
        if (strings_equal(timeline->rows[i].track->id, id))
            return true;
    return false;
}

static Series samples_of_launch(const TimelineBuilder *builder, Samples samples, bool is_activity) {
    Window window = builder->activity;
    bool was_sampled_with_activity = !is_activity && samples.last_ns &&
                                     samples.last_ns == window.last_ns &&
                                     samples.count == window.sample_count;
    if (was_sampled_with_activity)
        return series_slice((Series){samples.values, samples.count}, window.from, window.to);
    return cut_to_launch(samples, fact(builder->facts, "duration"), is_activity);
}

static void add_row(TimelineBuilder *builder, const Track *track) {
    Timeline *timeline = &builder->timeline;
    const Sampling *sampling = sampling_for(track, builder->facts->launch);
    if (!sampling || has_row(timeline, track->id))
        return;
    bool is_activity = strings_equal(track->id, ACTIVITY);
    Samples samples = sampling_read(sampling);
    Series launch = samples_of_launch(builder, samples, is_activity);
    double scale = full_scale(track, builder->facts, samples, launch);
    double threshold = is_activity ? MIN_ACTIVITY * scale : 0;
    if (launch.count >= FEWEST_SAMPLES && scale > 0 && highest(launch) > threshold) {
        for (size_t i = 0; i < launch.count; i++)
            launch.items[i] = fmin(100, 100 * launch.items[i] / scale);
        TimelineRow *row = PUSH(timeline->rows, timeline->row_count);
        row->track = track;
        row->metric = sampling->metric;
        fill_columns(row, launch);
        if (is_activity) {
            size_t from = (size_t)(launch.items - samples.values);
            builder->activity = (Window){samples.last_ns, samples.count, from, from + launch.count};
            find_tail(builder, track, launch);
        }
    }
    free(samples.values);
}

Timeline timeline_of(const Facts *facts, const DiagnosisRule *tail_rule) {
    TimelineBuilder builder = {.facts = facts, .tail_rule = tail_rule};
    for (size_t i = 0; i < facts->ruleset->track_count; i++)
        add_row(&builder, &facts->ruleset->tracks[i]);
    if (!has_row(&builder.timeline, ACTIVITY))
        timeline_free(&builder.timeline);
    return builder.timeline;
}

static json_t *tail_to_json(Tail tail) {
    json_t *json = json_object();
    put_number(json, "share_pct", tail.share_pct);
    put_number(json, "active_pct", tail.active_pct);
    put_string(json, "finding", tail.rule ? tail.rule->id : NULL);
    return json;
}

static json_t *row_to_json(const TimelineRow *row) {
    json_t *columns = json_array();
    for (size_t i = 0; i < TIMELINE_COLUMNS; i++)
        json_array_append_new(columns, make_number(row->pct[i]));
    return json_pack("{ss so so}", "title", row->track->title, "metric", make_string(row->metric),
                     "pct", columns);
}

json_t *timeline_to_json(const Timeline *timeline) {
    if (!timeline->row_count)
        return json_null();
    json_t *rows = json_object();
    for (size_t i = 0; i < timeline->row_count; i++)
        json_object_set_new(rows, timeline->rows[i].track->id, row_to_json(&timeline->rows[i]));
    json_t *tail = timeline->has_tail ? tail_to_json(timeline->tail) : json_null();
    return json_pack("{ss so so}", "summary", timeline->summary, "tail", tail, "rows", rows);
}

void timeline_free(Timeline *timeline) {
    free(timeline->rows);
    free(timeline->summary);
    *timeline = (Timeline){0};
}
