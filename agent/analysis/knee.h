/* Where readings stop changing as a setting, such as a stride, grows. */
#ifndef SONDE_KNEE_H
#define SONDE_KNEE_H

#include "agent/common/stats.h"

/* The least setting from which all readings are like the last, or 0 if that is only the last.
 * Readings within the share `least_rise` of each other are flat: that gives 1 if the settings begin
 * there, and else 0, since the knee may lie below them. The settings may be in any order. */
double knee_of(Series settings, Series readings, double least_rise);

#endif
