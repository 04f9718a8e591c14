/* A quantity is something that sonde can find out, such as the latency of L2. It has a unit, a
 * tolerance, rules that every probe of it must meet, and the methods that the planner tries. This
 * is the parsed form, and docs/manifests.md describes the file. */
#ifndef SONDE_QUANTITY_H
#define SONDE_QUANTITY_H

#include "agent/catalogue/probe.h"
#include "runtime/base/string_list.h"

/* The ids of the quantities that C code has to know by name. Every run measures these four. The
 * cycles that a model's kernel reports are checked against the clock. */
#define CLOCK_QUANTITY "actual_boost_clock_mhz"
#define SM_QUANTITY "sm_count"
#define SHMEM_QUANTITY "max_shmem_per_block_kb"
#define SHMEM_OPTIN_QUANTITY "max_shmem_per_block_optin_kb"

#define L2_QUANTITY "l2_cache_size_kb"
/* The contention checks measure these two. The first shows whether another process takes time
 * slices, and the second whether one runs on the same SMs under MPS. */
#define TIME_SHARE_QUANTITY "gpu_time_share_pct"
#define SLOWDOWN_QUANTITY "sm_slowdown_pct"
/* This is not a quantity. It is the name by which a cross-check refers to the theoretical DRAM
 * bandwidth, as worked out from the reported bus width and memory clock. */
#define CLAIMED_DRAM_PEAK "claimed_pin_gbps"

enum { MAX_RULES = 16, MAX_METHODS = 16, MAX_REPORTED_BY = 4 };

/* How the planner chooses the experiments of a method. */
typedef enum {
    SEARCH_REPEAT,   /* repeat one experiment until the estimate is stable */
    SEARCH_SETTLE,   /* keep a load running until the reading stops drifting */
    SEARCH_MAXIMISE, /* tune one parameter at a time for the highest reading */
    SEARCH_STEPS,    /* add footprints until a step in the latency is located */
    SEARCH_BISECT    /* bisect for the largest size that launches */
} Search;
extern const char *const SEARCH_NAMES[];

/* Which of a method's readings gives its value. */
typedef enum {
    PICK_MEDIAN,
    PICK_HIGHEST, /* the median of the best launch configuration, for a peak rate */
    PICK_SETTLED  /* the median at the end of a sustained load */
} Pick;

/* The facts about a launch that a rule may name, besides quantities. The list ends with NULL. A
 * check on an estimate may also name "value" and "mhz". */
extern const char *const POINT_FACT_NAMES[];

typedef struct {
    Formula holds;   /* the rule is met if this is not 0 */
    const char *why; /* the reason for the rule, which is shown when it is broken */
} Rule;

/* One way to measure a quantity: a probe, and how the planner should run it. */
typedef struct {
    const char *probe, *hypothesis;
    Search search;
    unsigned repeats;
    /* From this architecture on there may be a faster instruction than the probe uses, so the
     * method gives only a lower bound. */
    int outdone_from;
    json_t *fastest_on; /* lists the later architectures that have none after all; may be NULL */
    /* The method gives no value. It shows roughly where the step lies that the others must find. */
    bool is_witness;
    /* These JSON objects map a parameter's name to a formula, and may be NULL. The planner applies
     * `retry` on top of `parameters` when it tries again after a conflict. */
    json_t *parameters, *retry;
    /* These map a parameter's name to an array of numbers, and may be NULL. A sweep has one name.
     */
    json_t *sweep, *tune;
} Method;

/* Where a reported value comes from. The order matters: see SOURCE_COUNT in ledger/claims.h. */
typedef enum { SOURCE_DRIVER, SOURCE_NVML, SOURCE_NCU, SOURCE_SENSORS } ClaimSource;
extern const char *const SOURCE_NAMES[];

/* Where to look up a quantity that timing cannot measure. */
typedef struct {
    ClaimSource source;
    const char *name; /* the key under which that source's value is recorded */
} ReportedBy;

/* Which test of plausibility a reported value must pass. ledger/claim_checks.h has the tests. */
typedef enum {
    CLAIM_CHECK_NONE,
    CLAIM_CHECK_RATED_CLOCK,
    CLAIM_CHECK_DRAM_PEAK,
    CLAIM_CHECK_MEMORY_SIZE
} ClaimCheck;

/* Where a quantity's value comes from. */
typedef enum {
    ORIGIN_MEASURED, /* probes of its own */
    ORIGIN_HIGHEST,  /* the highest of several other quantities */
    ORIGIN_FORMULA,  /* a formula over other quantities */
    ORIGIN_REPORTED  /* the driver, NVML or ncu */
} Origin;

/* Which step of a latency curve gives the value, and where on that step it is read. */
typedef struct {
    bool is_first;     /* the first step is wanted, and not the last */
    double height;     /* the fraction of the step's rise at which its footprint is read */
    bool is_averaged;  /* the footprint is the mean over the heights on both sides of that */
    double least_step; /* a plateau must be this fraction above the one before to make a step */
    double near_bytes; /* where the quantity's witness found the step, or 0 */
    bool is_rough;     /* the step is wanted only to the resolution, and not its shape */
} StepChoice;

/* What ncu's counters must show if a probe really measures the quantity. --ncu checks this. */
typedef struct {
    /* Maps each name that the rules use to the ncu metrics that can give it, best first. It is NULL
     * if the quantity has no counter check. */
    json_t *metrics;
    bool one_pass; /* ncu must not replay the kernel, as the caches would have changed */
    Rule rules[MAX_RULES];
    size_t rule_count;
} CounterRules;

typedef struct {
    json_t *json; /* owns the strings and the JSON in the fields below */
    const char *id, *definition;
    const char *asked_as;    /* the user's words for a quantity that a model defined, or NULL */
    bool by_model;           /* a language model defined it */
    bool is_only_when_named; /* --all leaves it out */
    bool is_untested;        /* it has never been measured on real hardware */
    const Unit *unit;
    json_t *names; /* patterns of words by which a target's name can mean this quantity */
    Origin origin;
    StringList needs; /* the quantities to conclude first, which for a derived one are its parts */
    const char *beside; /* the id of a quantity to measure and show with this one, or NULL */
    Values mentions;    /* the quantities that its formulas and rules name, but see check_names */

    /* For a derived quantity, whose "checks" never keep it from loading. */
    Values check_names;   /* every name in its checks, which `mentions` does not include */
    char *checks_problem; /* why its checks are malformed, and therefore ignored; or NULL */

    /* For ORIGIN_FORMULA. */
    Formula formula;

    /* For ORIGIN_REPORTED. */
    ReportedBy reported_by[MAX_REPORTED_BY]; /* the most trusted source comes first */
    size_t reported_by_count;
    ClaimCheck claim_check;

    /* For ORIGIN_MEASURED: how it is measured. */
    Method methods[MAX_METHODS];
    size_t method_count;
    Formula expect_low, expect_high; /* the range that the first hypothesis expects */
    StringList workloads;            /* the kinds of workload that can measure it; empty for any */
    bool fixes_reducer;              /* its probes must use `reducer` */
    ReducerKind reducer;
    double ways_from, ways_to;            /* the range to sweep for a rise, a growth or a knee */
    double smallest_bytes, largest_bytes; /* the footprints between which a step is first sought */
    StepChoice step;
    double least_rise; /* readings that differ by less than this fraction have no knee */
    /* If launch_ms is not 0, a bandwidth test is first run with the footprint `pilot_bytes`. Its
     * size is then chosen so that a launch lasts that long. */
    double launch_ms;
    Formula pilot_bytes, least_bytes; /* the second may be absent */
    /* Above this value all methods are tried, even if the first two agree. It may be absent. */
    Formula try_all_above;

    /* For ORIGIN_MEASURED: how its estimates are judged. */
    double tolerance; /* how far methods may differ, as a fraction; 0 means exactly equal */
    Pick pick;
    /* If this is not 0, only so many of the highest readings count. It suits a transfer that other
     * activity on the host can slow. */
    size_t best_repeats;
    /* A slower method does not dispute a peak even if only one method reached that peak, because
     * the slower method may have a bottleneck of its own. */
    bool slower_is_no_doubt;
    bool follows_clock; /* it is a rate that changes in proportion to the core clock */
    double hold_s;      /* for PICK_SETTLED, how long the load must last at least */
    double sustain_s;   /* for PICK_SETTLED, the least time that --sustain stands for, or 0 */
    /* A launch must meet the preconditions. An estimate must pass the checks, and so must the value
     * of a derived quantity. The cross-checks compare an estimate with other values. */
    Rule preconditions[MAX_RULES], checks[MAX_RULES], cross_checks[MAX_RULES];
    size_t precondition_count, check_count, cross_check_count;
    CounterRules counter_rules;

    /* For ORIGIN_MEASURED: whether this GPU has such a thing. */
    Rule requirements[MAX_RULES]; /* a GPU that fails one of these lacks the quantity */
    size_t requirement_count;
    const char *elusive; /* why it may be impossible to measure on a healthy GPU, or NULL */

    const char *claim;  /* the key of the reported value to show beside the result, or NULL */
    double claim_scale; /* converts a reported value to the quantity's unit */
} Quantity;

/* Returns NULL on error. The quantity keeps a reference to the JSON. */
Quantity *quantity_parse(json_t *json, Error *error);
/* Adds the keys of the quantity's file that have no effect because they belong to another kind of
 * quantity. They are quoted, and separated by commas. */
void quantity_list_unused_keys(const Quantity *quantity, Text *keys);
/* Returns the words that say what the quantity is: its id, and those in which it was asked for. The
 * caller frees them. */
char *quantity_wording(const Quantity *quantity);
void quantity_free(Quantity *quantity);
/* The method borrows from the JSON. `mentions`, if given, gains the names in its formulas. */
bool method_parse(json_t *json, Method *method, Values *mentions, Error *error);
/* Whether the probe has every parameter that the method names, and a reducer that suits its search.
 */
bool method_fits(const Method *method, const Probe *probe, Error *error);
/* Whether a faster instruction than the method's may exist on this architecture. */
bool method_is_outdone(const Method *method, int architecture);
/* Returns the first of the quantity's methods that is a witness, or NULL. */
const Method *quantity_witness(const Quantity *quantity);
bool quantity_has_as_witness(const Quantity *quantity, const Probe *probe);
/* Returns why a GPU with these measured values does not have the quantity, or NULL if it may. */
const char *quantity_lacking(const Quantity *quantity, const Values *known);
/* Whether the quantity is one of the two that the contention checks measure. Such a quantity
 * describes other processes, and not the GPU. */
bool quantity_detects_contention(const Quantity *quantity);
/* Whether the quantity is worked out from other quantities. */
bool quantity_is_derived(const Quantity *quantity);
/* Whether another process on the GPU can disturb a measurement of the quantity. Counts and limits
 * are safe. So is the clock, because the cycle counter keeps running during others' time slices. */
bool quantity_suffers_from_contention(const Quantity *quantity);
/* Whether the probe's workload and reducer can measure this quantity at all. */
bool quantity_accepts(const Quantity *quantity, const Probe *probe, Error *error);

#endif
