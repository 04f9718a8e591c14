/* Diagnoses and diffs on the terminal, from the JSON that --json would print. */
#ifndef SONDE_DIAGNOSIS_TEXT_H
#define SONDE_DIAGNOSIS_TEXT_H

#include "agent/diagnose/kernel_groups.h"
#include "agent/report/chart.h"

/* `verdicts` are the judge's, and may be NULL. */
void study_print(FILE *stream, const KernelGroups *study, json_t *verdicts);
void diagnosis_print(FILE *stream, json_t *diagnosis, json_t *verdict);
void diff_print(FILE *stream, json_t *diff);

/* Phrases that the written reports use too. */
void describe_cost(const KernelGroups *study, const KernelGroup *group, json_t *diagnosis,
                   Text *line);
Chart kernel_roofline_chart(json_t *diagnosis);
/* Of a list of ids, or of objects that have one. */
void join_ids(json_t *list, Text *text);

#endif
