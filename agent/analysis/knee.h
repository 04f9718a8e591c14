/* Finds the knee of a curve: the setting, such as a stride, beyond which the readings stop
 * changing. A cache's line size shows itself in this way. */
#ifndef SONDE_KNEE_H
#define SONDE_KNEE_H

#include "agent/common/stats.h"

/* Returns the smallest setting from which all readings are close to the reading at the largest
 * setting. Returns 0 if only the largest setting is, because then no plateau was reached.
 *
 * The curve is flat if its readings differ by less than the fraction `least_rise`. A flat curve
 * gives 1 if the settings start at 1. Otherwise it gives 0, because the knee may lie below the
 * smallest setting. The settings may be in any order. */
double knee_of(Series settings, Series readings, double least_rise);

#endif
