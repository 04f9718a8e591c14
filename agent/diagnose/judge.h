/* A model's second opinion on the costliest kernels. Each metric that it cites is held against the
 * report; a claim with false evidence is sent back once, then dropped. */
#ifndef SONDE_JUDGE_H
#define SONDE_JUDGE_H

#include "agent/diagnose/kernel_groups.h"
#include "llm/dialogue.h"

typedef struct {
    ModelAccess access;
    Reporter *reporter;
    const char *source;                /* the kernel's, or NULL */
    size_t bottlenecks, causes, fixes; /* the most for a kernel, a bottleneck and a cause */
} JudgeOptions;

/* An array with {"model", "bottlenecks", "dropped"} for each of the study's first groups. NULL with
 * an error, or with `request` set to what a person must give the model; the caller frees that. */
json_t *judge_study(const KernelGroups *study, JudgeOptions options, char **request, Error *error);

#endif
