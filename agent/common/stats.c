/* Computes statistics of a Series. A quantile sorts a copy of the items, which is fast enough for
 * the tens or hundreds of samples that a measurement has. */
#include "agent/common/stats.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/memory.h"

void series_add(Series *series, double value) { *PUSH(series->items, series->count) = value; }

void series_free(Series *series) {
    free(series->items);
    *series = (Series){0};
}

Series series_slice(Series series, size_t from, size_t to) {
    return from < to ? (Series){series.items + from, to - from} : (Series){0};
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void series_sort(Series series) {
    if (series.count)
        qsort(series.items, series.count, sizeof *series.items, ascending);
}

double series_quantile(Series series, double fraction) {
    if (!series.count)
        return NAN;
    double *sorted = allocate(series.count, sizeof *sorted);
    memcpy(sorted, series.items, series.count * sizeof *sorted);
    series_sort((Series){sorted, series.count});
    double rank = fraction * (double)(series.count - 1);
    double below = sorted[(size_t)floor(rank)], above = sorted[(size_t)ceil(rank)];
    free(sorted);
    return below + (above - below) * (rank - floor(rank));
}

double series_median(Series series) { return series_quantile(series, 0.5); }

double series_spread(Series series) {
    double range = series_quantile(series, 0.75) - series_quantile(series, 0.25);
    return range == 0 ? 0 : range / fabs(series_median(series));
}

/* For normal noise, the interquartile range is 1.35 deviations, and less in a small sample. */
double series_deviation(Series series) {
    double count = (double)series.count;
    return series.count < 2 ? 0 : series_spread(series) * (count + 0.4) / (1.35 * (count - 1));
}

/* Returns how many items may lie beyond each end of the interval. The number of items below the
 * true median has a binomial distribution, whose tail is summed until it passes 0.05%. */
static double items_outside_interval(double count) {
    double tail = 0, outside = -1;
    for (double log_term = -count * log(2); tail + exp(log_term) <= 0.0005;) {
        tail += exp(log_term);
        outside++;
        log_term += log((count - outside) / (outside + 1));
    }
    return outside;
}

double series_median_error(Series series) {
    double count = (double)series.count, median = series_median(series);
    double outside = items_outside_interval(count);
    if (outside < 0)
        return (series_quantile(series, 1) - series_quantile(series, 0)) / fabs(median);
    double fraction = outside / (count - 1);
    double low = series_quantile(series, fraction), high = series_quantile(series, 1 - fraction);
    return fmax(median - low, high - median) / fabs(median);
}

double series_slope(Series x, Series y) {
    double mean_x = 0, mean_y = 0, covariance = 0, variance = 0;
    for (size_t i = 0; i < x.count; i++) {
        mean_x += x.items[i] / (double)x.count;
        mean_y += y.items[i] / (double)x.count;
    }
    for (size_t i = 0; i < x.count; i++) {
        covariance += (x.items[i] - mean_x) * (y.items[i] - mean_y);
        variance += (x.items[i] - mean_x) * (x.items[i] - mean_x);
    }
    /* Rounding can leave a variance above zero when all x are equal, so test x itself. */
    bool x_varies = series_quantile(x, 0) < series_quantile(x, 1);
    return x_varies ? covariance / variance : (double)NAN;
}

double relative_gap(double a, double b) {
    return a == b ? 0 : fabs(a - b) / fmax(fabs(a), fabs(b));
}

/* The value is printed and parsed again, because that rounds identically on every machine. A replay
 * must give exactly the numbers of the recorded run. */
double round_significant(double value, int digits) {
    char text[40];
    snprintf(text, sizeof text, "%.*e", digits - 1, value);
    return strtod(text, NULL);
}
