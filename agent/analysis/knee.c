#include "agent/analysis/knee.h"

#include <math.h>

/* A stride of half a unit costs half as much as a whole one, so this lies midway between. */
static const double PLATEAU_SHARE = 0.25;

double knee_of(Series settings, Series readings, double least_rise) {
    double largest = series_quantile(settings, 1), last = NAN;
    double low = series_quantile(readings, 0), range = series_quantile(readings, 1) - low;
    if (!(range >= least_rise * low))
        return series_quantile(settings, 0) == 1;
    for (size_t i = 0; i < settings.count; i++)
        last = settings.items[i] == largest ? readings.items[i] : last;
    double last_unlike = 0, knee = largest;
    for (size_t i = 0; i < settings.count; i++)
        if (fabs(readings.items[i] - last) > PLATEAU_SHARE * range)
            last_unlike = fmax(last_unlike, settings.items[i]);
    for (size_t i = 0; i < settings.count; i++)
        if (settings.items[i] > last_unlike)
            knee = fmin(knee, settings.items[i]);
    return knee < largest ? knee : 0;
}
