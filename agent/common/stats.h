/* Robust statistics on short lists of numbers. An empty list gives NaN. */
#ifndef SONDE_STATS_H
#define SONDE_STATS_H

#include <stddef.h>

typedef struct {
    double *items;
    size_t count;
} Series;

void series_add(Series *series, double value);
void series_free(Series *series);
/* A view of items [from, to); not to be freed. */
Series series_slice(Series series, size_t from, size_t to);
/* Lowest first, in place. */
void series_sort(Series series);

double series_quantile(Series series, double share);
double series_median(Series series);
/* The interquartile range as a share of the median. */
double series_spread(Series series);
/* Least squares. NaN if all x are alike. */
double series_slope(Series x, Series y);

/* The gap between two values as a share of the larger. */
double relative_gap(double a, double b);
double round_significant(double value, int digits);

#endif
