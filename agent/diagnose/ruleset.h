/* What templates/diagnosis/ holds: facts worked out from metrics, and rules over the facts. Metrics
 * and facts share one numbering, so a launch's values are one array. */
#ifndef SONDE_RULESET_H
#define SONDE_RULESET_H

#include "agent/common/formula.h"
#include "runtime/base/pattern.h"
#include "runtime/ncu/report.h"

typedef enum { WAY_FIRST, WAY_FORMULA, WAY_SUM, WAY_MAX } WayKind;

/* One way to a value. A formula needs all its inputs; a sum or a maximum takes those that are
 * there. */
typedef struct {
    WayKind kind;
    Formula formula;
    Values scope; /* the inputs' names, and room for their values */
    size_t *inputs;
} Derivation;

typedef struct {
    const char *name;
    Derivation *ways; /* the first that gives a value counts; a metric has none */
    size_t way_count;
} Fact;

typedef struct {
    json_t *json; /* "cause", "evidence" and "fixes" */
    Derivation when, saves;
    Derivation *unless; /* one that cannot be worked out does not count */
    size_t unless_count;
    Derivation blame;    /* how much of it lies on one source line, from that line's metrics */
    Pattern *opcodes;    /* or the instructions that it is about; may be NULL */
    Derivation holds_up; /* the samples, on any line, of warps that only wait because of it */
} Case;

typedef struct {
    json_t *json; /* "explains" and "sections" */
    const char *id;
    bool is_limit; /* it says that the hardware is the limit, not that there is a fault */
    Case *cases;   /* the first that holds counts */
    size_t case_count;
} DiagnosisRule;

/* A figure that a details page gives only in a rule's text. */
typedef struct {
    Pattern *pattern;
    size_t metric;
} Quote;

/* A row of the timeline, and one metric that can give it. */
typedef struct {
    json_t *json; /* "id", "title", and what is "full" */
    Pattern *metric;
} Track;

typedef struct {
    json_t *facts_json, *rules_json, *cards;
    json_t *slots; /* a name to its index in `facts` */
    Wanted wanted;
    Fact *facts;
    DiagnosisRule *rules;
    Quote *quotes;
    Track *tracks;
    size_t fact_count, rule_count, quote_count, track_count;
} Ruleset;

/* Free it whether or not this succeeds. */
bool ruleset_load(Ruleset *ruleset, Error *error);
/* SIZE_MAX for a name that is no metric or fact. */
size_t knowledge_slot(const Ruleset *ruleset, const char *name);
/* NaN if it lacks an input. */
double way_value(const Derivation *way, const double values[]);
void ruleset_free(Ruleset *ruleset);

#endif
