/* Takes the reading at the largest setting as the plateau, finds the largest setting whose reading
 * is off that plateau, and returns the next setting up. */
#include "agent/analysis/knee.h"

#include <math.h>

/* A reading is on the plateau if it is this close to it, as a fraction of the curve's whole range.
 * A stride of half a line costs half as much as a whole line, so a quarter separates the two. */
static const double PLATEAU_FRACTION = 0.25;

double knee_of(Series settings, Series readings, double least_rise) {
    double lowest = series_quantile(readings, 0), range = series_quantile(readings, 1) - lowest;
    if (below_or_unknown(range, least_rise * lowest))
        return series_quantile(settings, 0) == 1 ? 1 : 0;
    double largest_setting = series_quantile(settings, 1), plateau = NAN;
    for (size_t i = 0; i < settings.count; i++)
        if (settings.items[i] == largest_setting)
            plateau = readings.items[i];
    double last_off_plateau = 0;
    for (size_t i = 0; i < settings.count; i++)
        if (fabs(readings.items[i] - plateau) > PLATEAU_FRACTION * range)
            last_off_plateau = fmax(last_off_plateau, settings.items[i]);
    double knee = largest_setting;
    for (size_t i = 0; i < settings.count; i++)
        if (settings.items[i] > last_off_plateau)
            knee = fmin(knee, settings.items[i]);
    return knee < largest_setting ? knee : 0;
}
