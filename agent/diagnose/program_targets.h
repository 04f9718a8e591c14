/* Answers to the "topics" of templates/names/metrics.json, about a study's costliest kernel. */
#ifndef SONDE_PROGRAM_TARGETS_H
#define SONDE_PROGRAM_TARGETS_H

#include "agent/diagnose/kernel_groups.h"

/* A new object: the "value", which is a number, text or null, and for a number its "evidence". */
json_t *topic_answer(const KernelGroups *study, json_t *diagnosis, json_t *topic);

#endif
