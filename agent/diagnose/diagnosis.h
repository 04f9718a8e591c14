/* Explains why one launch takes as long as it does, by applying the rules to its metrics. The rules
 * never see the kernel's name. It only decides whether the fixes are for a kernel's author or for
 * the caller of a library. */
#ifndef SONDE_DIAGNOSIS_H
#define SONDE_DIAGNOSIS_H

#include "agent/diagnose/floor.h"
#include "agent/diagnose/hot_lines.h"
#include "agent/diagnose/judge_verdict.h"
#include "agent/diagnose/library.h"
#include "agent/diagnose/roofline.h"
#include "agent/diagnose/timeline.h"

/* A rule that holds for the launch. */
typedef struct {
    const DiagnosisRule *rule; /* has its id and its kind */
    const RuleCase *rule_case;
    const Fix *fixes;
    size_t fix_count;
    char *cause;
    EvidenceList evidence;
    double saving_pct,
        saving_ns; /* what a fix could save; NaN if the metrics to tell are missing */
    BlamedLines lines;
} Finding;

/* It points into the launch's report, which must outlive it. */
typedef struct {
    const KernelLaunch *launch; /* has the kernel's name, and the results of ncu's own rules */
    Facts facts;
    double duration_ns, compute_sol_pct, memory_sol_pct; /* NaN if the report lacks them */
    Category category;
    char *summary;   /* the verdict, in a sentence or two */
    char *reasoning; /* the figures behind the verdict, as sentences; may be empty */
    Roofline roofline;
    Floor floor;
    LibraryKernel library;
    Finding *findings; /* bottlenecks with the largest saving first, and then limits */
    const DiagnosisRule **unchecked; /* the rules whose metrics the report lacks */
    size_t finding_count, unchecked_count;
    HotLines hot_lines;
    Timeline timeline;
    const JudgeVerdict *verdict; /* borrowed; NULL unless a model has judged this launch */
} Diagnosis;

Diagnosis diagnose_launch(const Ruleset *ruleset, const Report *report, const KernelLaunch *launch,
                          const Ceilings *ceilings);
bool diagnosis_has_finding(const Diagnosis *diagnosis, const DiagnosisRule *rule);
bool diagnosis_checked(const Diagnosis *diagnosis, const DiagnosisRule *rule);
/* Returns one entry of the "launches" that --json prints. */
json_t *diagnosis_to_json(const Diagnosis *diagnosis);
void diagnosis_free(Diagnosis *diagnosis);

#endif
