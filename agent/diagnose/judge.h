/* Asks a language model for a second opinion on the costliest kernels. Each metric that the model
 * cites is checked against the report. A statement with false evidence is sent back to the model
 * once, and is dropped if it is still false. */
#ifndef SONDE_JUDGE_H
#define SONDE_JUDGE_H

#include "agent/diagnose/kernel_groups.h"
#include "llm/dialogue.h"

/* The model gives its first answer, and at most one correction. */
enum { MAX_JUDGE_TURNS = 2 };

typedef struct {
    ModelAccess access;
    Reporter *reporter;
    const char *source;     /* the kernels' source code, or NULL */
    size_t max_bottlenecks; /* for each kernel */
    size_t max_causes;      /* for each bottleneck */
    size_t max_fixes;       /* for each cause */
} JudgeOptions;

/* Sets the `verdict` of the first few groups, and returns whether it did. If the server failed or
 * gave no usable answer, the error is set; the verdicts of an earlier answer may still stand. With
 * the provider "file", `request` may be set instead, to the text that a person must give to the
 * model. The caller frees that. */
bool judge_kernels(KernelGroups *kernels, JudgeOptions options, char **request, Error *error);

#endif
