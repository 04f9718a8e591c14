/* Robust statistics on short lists of numbers, and comparisons of numbers that may be unknown.
 * Throughout sonde NaN means "unknown", and a statistic of an empty list is NaN. */
#ifndef SONDE_STATS_H
#define SONDE_STATS_H

#include <stdbool.h>
#include <stddef.h>

/* A growable list of numbers. A zeroed Series is empty. */
typedef struct {
    double *items;
    size_t count;
} Series;

void series_add(Series *series, double value);
void series_free(Series *series);
/* Returns a view of the items from index `from` up to, but not including, `to`. The view shares the
 * storage of the series, so it must not be freed. */
Series series_slice(Series series, size_t from, size_t to);
/* Sorts the items in place, lowest first. */
void series_sort(Series series);

/* Returns the quantile at `fraction`, from 0 to 1, interpolating between the two nearest items. */
double series_quantile(Series series, double fraction);
double series_median(Series series);
/* Returns the interquartile range as a fraction of the median. */
double series_spread(Series series);
/* Estimates the standard deviation from the interquartile range, as a fraction of the median. */
double series_deviation(Series series);
/* Returns how far the true median may lie from that of the series, as a fraction of it. This is a
 * confidence interval of 99.9% that assumes no distribution. Fewer than 11 items cannot give one,
 * and the result is then their whole range. */
double series_median_error(Series series);
/* Returns the slope of the least-squares line through the points, or NaN if all x are equal. */
double series_slope(Series x, Series y);

/* Returns the difference between two values as a fraction of the larger magnitude. */
double relative_gap(double a, double b);
double round_significant(double value, int digits);

/* C's <, <=, > and >= are false if either side is NaN. These four comparisons are true in that
 * case. Use them where an unknown value must take the same branch as one that meets the test. */
static inline bool below_or_unknown(double a, double b) { return !(a >= b); }
static inline bool at_most_or_unknown(double a, double b) { return !(a > b); }
static inline bool above_or_unknown(double a, double b) { return !(a <= b); }
static inline bool at_least_or_unknown(double a, double b) { return !(a < b); }

#endif
