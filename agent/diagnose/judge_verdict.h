/* A language model's opinion on one kernel, after its evidence has been checked against the report.
 * judge.h asks for it. All its prose is the model's own, and is not checked. */
#ifndef SONDE_JUDGE_VERDICT_H
#define SONDE_JUDGE_VERDICT_H

#include "agent/diagnose/category.h"
#include "agent/diagnose/facts.h"

typedef struct {
    char *text, *rationale;
} JudgedFix;

typedef struct {
    char *text;
    EvidenceList evidence; /* with the report's values, not the model's, and with no units */
    JudgedFix *fixes;
    size_t fix_count;
} JudgedCause;

typedef struct {
    Category category;
    char *summary, *reasoning;
    JudgedCause *causes;
    size_t cause_count;
} JudgedBottleneck;

/* A bottleneck or a cause that was left out, because it was malformed or its evidence was false. */
typedef struct {
    char *statement; /* the model's summary of it; NULL if it gave none */
    char *reason;
} DroppedStatement;

typedef struct {
    char *model;
    JudgedBottleneck *bottlenecks;
    DroppedStatement *dropped;
    size_t bottleneck_count, dropped_count;
} JudgeVerdict;

json_t *judge_verdict_to_json(const JudgeVerdict *verdict);
void judged_cause_free(JudgedCause *cause);
void judged_bottleneck_free(JudgedBottleneck *bottleneck);
/* Frees the verdict itself too. It may be NULL. */
void judge_verdict_free(JudgeVerdict *verdict);

#endif
