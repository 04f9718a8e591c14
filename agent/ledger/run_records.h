/* The types in which the ledger keeps the events about the run as a whole: its start and end, its
 * GPU, and the profile of the spec's program. Each event is parsed once, when it is applied. A
 * member stays JSON only if it is copied into output as it is, or if templates choose its keys.
 *
 * In each record, `event` owns the strings and the JSON, and is NULL until such an event has come.
 * A zeroed record is empty. In one that has been read, a missing number is NaN. */
#ifndef SONDE_RUN_RECORDS_H
#define SONDE_RUN_RECORDS_H

#include "runtime/base/string_list.h"
#include "runtime/ncu/capture.h"

/* The program that a spec names under "run". It owns its strings. */
typedef struct {
    bool is_named;
    StringList command; /* empty if the command cannot be used */
    char *problem;      /* why it cannot be used; NULL if it can */
} SpecProgram;

typedef struct {
    json_t *event;
    const char *time;       /* may be NULL */
    StringList targets;     /* including those that were left out later */
    StringList optional;    /* the targets that only --all asked for */
    json_t *tolerances_pct; /* maps a target's name to its own tolerance; may be NULL */
    json_t *units;          /* maps a target's name to its "unit" in the spec; may be NULL */
    bool is_question;       /* the one target is the question of 'sonde ask' */
    double together;        /* how many GPUs --together loaded at once */
} RunStart;

typedef struct {
    json_t *event;
    json_t *timing; /* may be NULL */
    double total_s;
} RunEnd;

/* What NVML reports on the state of the hardware. */
typedef struct {
    json_t *json; /* all that it reports, or NULL */
    double uncorrected_errors, link_width, max_link_width;
    bool remap_failed, remap_pending; /* of a faulty row of memory */
} GpuHealth;

/* The GPU in use, as the worker described it in the latest "device" event. */
typedef struct {
    json_t *event;
    const char *host; /* may be NULL */
    double index;     /* the GPU's number on that host */
    int architecture;
    bool runs_cubin; /* the GPU ran machine code for exactly that architecture, and not PTX */
    bool under_mps;
    json_t *driver_claims, *nvml_claims; /* the reported values by name; either may be NULL */
    GpuHealth health;
} DeviceInfo;

typedef struct {
    const char *name;
    double value;
    const char *unit; /* may be NULL */
} ProfiledMetric;

typedef struct {
    ProfiledMetric *items;
    size_t count;
} ProfiledMetrics;

/* The answer to a question about the program, such as bottleneck_diagnosis. */
typedef struct {
    const char *name;
    double value;
    const char *text; /* the answer if it is not a number; may be NULL */
    ProfiledMetrics evidence;
} ProfiledTopic;

/* What ncu found in the spec's program. */
typedef struct {
    json_t *event;
    CaptureProblem problem;
    const char *message;
    const char *kernel; /* the kernel with the most total time, or NULL if none was profiled */
    double share_pct;   /* that kernel's share of the program's GPU time */
    ProfiledMetrics metrics;
    ProfiledTopic *topics;
    size_t topic_count;
} ProgramProfile;

/* Each of these replaces what the record held, and reports a malformed event in `fields`. */
void run_start_read(Fields fields, RunStart *start);
void run_end_read(Fields fields, RunEnd *end);
void device_info_read(Fields fields, DeviceInfo *device);
void program_profile_read(Fields fields, ProgramProfile *profile);

/* A "start" event holds the program in its keys "program", "command" and "problem". */
SpecProgram spec_program_read(Fields start);
void spec_program_put(json_t *start, const SpecProgram *program);

/* These two return NULL if the profile does not have that name. */
const ProfiledMetric *program_profile_metric(const ProgramProfile *profile, const char *name);
const ProfiledTopic *program_profile_topic(const ProgramProfile *profile, const char *name);

/* These leave the record empty. */
void spec_program_free(SpecProgram *program);
void run_start_free(RunStart *start);
void run_end_free(RunEnd *end);
void device_info_free(DeviceInfo *device);
void program_profile_free(ProgramProfile *profile);

#endif
