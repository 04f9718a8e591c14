/* The written report of a tuning. */
#ifndef SONDE_TUNING_REPORT_H
#define SONDE_TUNING_REPORT_H

#include "agent/display/document.h"
#include "agent/tune/tuning.h"

/* The caller frees the text. */
char *tuning_report(const Tuning *tuning, Markup markup);

#endif
