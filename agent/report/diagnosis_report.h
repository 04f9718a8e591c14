/* The written report of a diagnosis or a profile. */
#ifndef SONDE_DIAGNOSIS_REPORT_H
#define SONDE_DIAGNOSIS_REPORT_H

#include "agent/diagnose/kernel_groups.h"
#include "agent/report/document.h"

typedef struct {
    const char *subject; /* the report, file or command */
    const KernelGroups *study;
    json_t *verdicts; /* the judge's; may be NULL */
    json_t *profile;  /* as in profile.json; NULL for a report that was only read */
} Diagnosed;

/* The caller frees the text. */
char *diagnosis_report(const Diagnosed *diagnosed, Markup markup);
/* A launch as it is shown: without counters, what the timing says takes the place of theirs. */
json_t *diagnosed_launch(const Diagnosed *diagnosed, const KernelLaunch *launch);

#endif
