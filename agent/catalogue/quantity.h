/* A quantity: a thing that can be measured, the rules that bind every probe of it, and the methods
 * that the built-in planner tries. docs/probes.md has the format. */
#ifndef SONDE_QUANTITY_H
#define SONDE_QUANTITY_H

#include "agent/catalogue/probe.h"
#include "runtime/base/string_list.h"

/* Every run measures these. Cycle counts are checked against the first. */
#define CLOCK_QUANTITY "actual_boost_clock_mhz"

#define SM_QUANTITY "sm_count"
#define L2_QUANTITY "l2_cache_size_kb"
#define SHMEM_QUANTITY "max_shmem_per_block_kb"
#define SHMEM_OPTIN_QUANTITY "max_shmem_per_block_optin_kb"
/* These tell whether another process takes time slices, or runs beside ours under MPS. */
#define TIME_SHARE_QUANTITY "gpu_time_share_pct"
#define SLOWDOWN_QUANTITY "sm_slowdown_pct"
/* What a cross-check may name: the claimed bus width times the claimed memory clock. */
#define CLAIMED_DRAM_PEAK "claimed_pin_gbps"

enum { MAX_RULES = 16, MAX_METHODS = 16, MAX_REPORTED_BY = 4 };

typedef enum { SEARCH_REPEAT, SEARCH_SETTLE, SEARCH_MAXIMISE, SEARCH_STEPS, SEARCH_BISECT } Search;
extern const char *const SEARCH_NAMES[];

/* Which of a method's readings stands for it. */
typedef enum { PICK_MEDIAN, PICK_HIGHEST, PICK_SETTLED } Pick;

/* What a rule may name besides quantities; a check also has "value" and "mhz". */
extern const char *const POINT_FACT_NAMES[];

typedef struct {
    Formula holds;
    const char *why;
} Rule;

typedef struct {
    const char *probe, *hypothesis;
    Search search;
    unsigned repeats;
    int outdone_from;           /* chips from this architecture on have a faster instruction */
    json_t *parameters, *retry; /* name to formula; `retry` is laid over after a disagreement */
    json_t *sweep, *tune;       /* name to a list of numbers; a sweep has one name */
} Method;

typedef enum { SOURCE_DRIVER, SOURCE_NVML, SOURCE_NCU, SOURCE_SENSORS } ClaimSource;
extern const char *const SOURCE_NAMES[];

/* Where to ask for a quantity that timing cannot show. */
typedef struct {
    ClaimSource source;
    const char *name;
} ReportedBy;

/* Which measurements a reported value must square with. */
typedef enum {
    CLAIM_CHECK_NONE,
    CLAIM_CHECK_RATED_CLOCK,
    CLAIM_CHECK_DRAM_PEAK,
    CLAIM_CHECK_MEMORY_SIZE
} ClaimCheck;

typedef enum { ORIGIN_MEASURED, ORIGIN_HIGHEST, ORIGIN_FORMULA, ORIGIN_REPORTED } Origin;

/* Which step is sought, and the share of its rise at which it is read. */
typedef struct {
    bool is_first; /* else the last */
    double height;
    double least_step; /* a plateau this share above the one before is a step */
} StepChoice;

/* What ncu's counters should show of a probe that really measures the quantity. */
typedef struct {
    json_t
        *metrics;  /* a name for the rules, to the metrics that may give it; NULL for no witness */
    bool one_pass; /* a replay would find the caches changed */
    Rule rules[MAX_RULES];
    size_t rule_count;
} CounterRules;

typedef struct {
    json_t *json; /* owns the strings below */
    const char *id, *definition;
    bool by_model;
    const Unit *unit;
    double tolerance; /* a share; 0 means exact */
    Pick pick;
    size_t best_repeats; /* only so many count, since others on the host slow the rest; 0 for all */
    bool slower_is_no_doubt; /* a slower method may have a limit of its own, so it casts no doubt on
                                a peak */
    double hold_s;
    Formula expect_low, expect_high;
    StringList needs;     /* the quantities to conclude first; a derived quantity needs its parts */
    StringList workloads; /* the kinds of workload that can measure it; empty for any */
    json_t *names;        /* the sets of words that mean it */
    Origin origin;
    Formula formula;
    ReportedBy reported_by[MAX_REPORTED_BY]; /* the most trusted first */
    size_t reported_by_count;
    ClaimCheck claim_check;
    CounterRules counter_rules;
    bool fixes_reducer;
    ReducerKind reducer;
    double ways_from, ways_to;            /* the span of a rise, a growth or a knee */
    double smallest_bytes, largest_bytes; /* where steps are first looked for */
    StepChoice step;
    double least_rise;            /* readings closer than this share have no knee */
    Rule requirements[MAX_RULES]; /* of the chip, for there to be such a thing */
    size_t requirement_count;
    const char *elusive; /* why it may not show on a sound card, or NULL */
    Rule preconditions[MAX_RULES], checks[MAX_RULES], cross_checks[MAX_RULES];
    size_t precondition_count, check_count, cross_check_count;
    const char *claim; /* the driver's word on the same thing, or NULL */
    double claim_scale;
    const char *beside; /* a quantity that is measured and shown with this one, or NULL */
    Method methods[MAX_METHODS];
    size_t method_count;
    Values mentions; /* the quantities that its formulas name */
} Quantity;

Quantity *quantity_parse(json_t *json, Error *error);
/* Adds the keys of its file that belong to another kind of quantity, with commas between. */
void quantity_list_unused_keys(const Quantity *quantity, Text *keys);
void quantity_free(Quantity *quantity);
/* `mentions`, if given, gains the names in the method's formulas. */
bool method_parse(json_t *json, Method *method, Values *mentions, Error *error);
/* Whether the method's parameters and search fit the probe. */
bool method_fits(const Method *method, const Probe *probe, Error *error);
/* Why a chip with these values has no such thing, or NULL. */
const char *quantity_lacking(const Quantity *quantity, const Values *known);
/* One by which sonde looks for other processes; it says nothing about the card. */
bool quantity_detects_contention(const Quantity *quantity);
/* Worked out from other quantities. */
bool quantity_is_derived(const Quantity *quantity);
/* Whether another process's time slices would spoil it. The cycle counter runs on through them, so
 * the clock is safe, and so are counts and limits. */
bool quantity_suffers_from_contention(const Quantity *quantity);
/* Whether the probe's workload and reducer can measure this quantity at all. */
bool quantity_accepts(const Quantity *quantity, const Probe *probe, Error *error);

#endif
