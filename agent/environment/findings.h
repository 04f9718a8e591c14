/* What is unusual about the GPU that a run measured: a locked clock, masked SMs, wrong reported
 * values, another process, or bad health. It is worked out from the ledger alone, so a replay finds
 * the same. docs/environment.md describes each finding. */
#ifndef SONDE_FINDINGS_H
#define SONDE_FINDINGS_H

#include "agent/ledger/ledger.h"

typedef enum {
    ENV_CLOCK_LIMITED,
    ENV_SM_MASKED,
    ENV_SHMEM_LIMITED,
    ENV_API_MISMATCH,
    ENV_SHARED_GPU,
    /* The rest are health alerts. They repeat what NVML reports, and involve no measurement. */
    ENV_ECC_ERRORS,
    ENV_ROW_REMAP,
    ENV_NARROW_LINK,
    ENV_THROTTLED,
    ENV_ISSUE_COUNT
} EnvironmentIssue;
/* The ids that evidence.json and --expect files use. The array ends with NULL. */
extern const char *const ENVIRONMENT_ISSUE_IDS[ENV_ISSUE_COUNT + 1];

typedef struct {
    EnvironmentIssue issue;
    char *summary;
    json_t *details; /* further keys for evidence.json, which only that file needs; may be NULL */
} EnvironmentFinding;

/* A check that could not run, so that its issue is neither found nor ruled out. */
typedef struct {
    EnvironmentIssue issue;
    const char *check;  /* what it lacked, such as the id of a quantity */
    const char *reason; /* a sentence */
} SkippedCheck;

/* A check that ran, and found nothing unusual. */
typedef struct {
    EnvironmentIssue issue; /* what it looked for */
    const char *check;      /* what it looked at, such as the id of a quantity */
    char *summary;          /* a sentence with the figures */
    json_t *figures;        /* the same figures by name, for programs */
} NormalCheck;

typedef struct {
    EnvironmentFinding *findings; /* the health alerts come last */
    size_t finding_count;
    SkippedCheck *skipped;
    size_t skipped_count;
    NormalCheck *normal;
    size_t normal_count;
} Environment;

/* Runs every check. */
Environment environment_of(const Ledger *ledger);
void environment_free(Environment *environment);

bool is_health_alert(EnvironmentIssue issue);

/* These give new arrays for the keys "environment", "alerts", "environment_skipped" and
 * "environment_normal". */
json_t *environment_findings_to_json(const Environment *environment);
json_t *environment_alerts_to_json(const Environment *environment);
json_t *environment_skipped_to_json(const Environment *environment);
json_t *environment_normal_to_json(const Environment *environment);

#endif
