/* Diagnoses a version that has been found right, and keeps the few findings that matter. */
#ifndef SONDE_OPTIMIZE_FINDINGS_H
#define SONDE_OPTIMIZE_FINDINGS_H

#include "agent/optimize/referee.h"

/* Each of these puts "findings" and "counted_flops" into the event, and returns true, unless its
 * tool cannot be used. */

/* CUPTI is quick, but names no source line. */
bool diagnose_with_cupti(const Referee *referee, const Version *version, json_t *event);
/* ncu's files go into the directory, which is created. */
bool diagnose_with_ncu(const Referee *referee, const Version *version, const char *directory,
                       json_t *event);

#endif
