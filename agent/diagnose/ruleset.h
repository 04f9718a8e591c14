/* The diagnosis rules and all that they use, from templates/diagnosis/. A metric is a number in an
 * ncu report. A fact is a named value that is worked out from metrics and earlier facts, and a rule
 * is a condition on facts. Metrics and facts share one numbering, the slots, so that all the values
 * of a launch fit in one array. */
#ifndef SONDE_RULESET_H
#define SONDE_RULESET_H

#include "agent/common/formula.h"
#include "runtime/base/pattern.h"
#include "runtime/ncu/report.h"

typedef enum {
    DERIVE_COPY,    /* the value of one metric */
    DERIVE_FORMULA, /* unknown unless all its inputs are known */
    DERIVE_SUM,     /* of those inputs that are known */
    DERIVE_MAX,     /* of those inputs that are known */
} DerivationKind;

/* One way to work out a value from the values in other slots. */
typedef struct {
    DerivationKind kind;
    Formula formula;
    Values scope; /* a formula's names, in the order of `inputs`, with room for their values */
    size_t *inputs;
    size_t input_count;
} Derivation;

typedef struct {
    const char *name;
    Derivation *derivations; /* the first that gives a value is used; a metric has none */
    size_t derivation_count;
} FactDefinition;

typedef enum {
    FINDING_BOTTLENECK, /* a change to the kernel could remove it; the JSON calls it a "fault" */
    FINDING_LIMIT,      /* the kernel already runs near a limit of the hardware */
} FindingKind;

typedef struct {
    const char *text, *rationale;
} Fix;

/* One condition under which a rule holds, with what is then said. */
typedef struct {
    Derivation when;
    Derivation *unless; /* exceptions; one whose inputs are missing does not apply */
    Derivation saves;   /* the percentage of the launch's time that a fix could save */
    Derivation floor;   /* the percentage that must remain; by default the fact "floor_share" */
    const char *cause;  /* a sentence, with {fact} for each value to fill in */
    size_t *evidence;   /* the slots of the facts to cite */
    Fix *fixes;
    size_t unless_count, evidence_count, fix_count;
    StringList explains; /* the ids of later rules that are only symptoms of this one */

    /* A source line's part in the finding comes from a formula over that line's metrics, if there
     * is one, and otherwise from its instructions that match `opcodes`, which may be NULL. */
    Derivation blame;
    Pattern *opcodes;
    /* On any line, the samples of warps that only wait in a queue which the blamed lines fill. */
    Derivation holds_up;
} RuleCase;

typedef struct {
    const char *id;
    FindingKind kind;
    char *ncu_command; /* collects the metrics that the rule needs */
    /* If the finding can leave most SMs idle at the end of a launch, a clause that says why. */
    const char *tail_cause;
    /* If the rule cannot be checked, a sentence on what the report does show, or NULL. */
    const char *unrated;
    RuleCase *cases; /* the first that holds is used */
    size_t case_count;
} DiagnosisRule;

/* A metric that ncu's details page gives only inside the text of one of its own rules. */
typedef struct {
    Pattern *pattern; /* its first group is the value */
    size_t slot;
} QuotedMetric;

typedef enum {
    FULL_SCALE_FIXED,   /* a sample of `full_scale` is 100% */
    FULL_SCALE_CYCLES,  /* samples count cycles, so the cycles in one interval are 100% */
    FULL_SCALE_HIGHEST, /* nothing says what 100% is, so the highest sample stands for it */
} FullScaleKind;

/* A sampled metric that can give a row of the timeline. Of the tracks with one id, the first that
 * the report has is used. */
typedef struct {
    const char *id, *title;
    Pattern *metric;
    FullScaleKind full_scale_kind;
    double full_scale;
} Track;

/* A fact that is shown to the user under a title. */
typedef struct {
    size_t slot;
    const char *title, *unit;
} ShownFact;

typedef struct {
    ShownFact *items;
    size_t count;
} ShownFacts;

/* A GPU's published peak rates, from templates/chips.json. */
typedef struct {
    Pattern *name; /* matches the GPU's name, in lower case and with only its letters and digits */
    double architecture, sms, dram_gbps;
    Values tflops; /* by the name of the precision */
} Datasheet;

typedef struct {
    NameIndex slots;
    WantedMetrics wanted;  /* each metric's id is its slot */
    FactDefinition *facts; /* indexed by slot */
    DiagnosisRule *rules;  /* each cause comes before its symptoms */
    QuotedMetric *quotes;
    Track *tracks;
    Datasheet *datasheets;
    size_t fact_count, rule_count, quote_count, track_count, datasheet_count;
    StringList remarks;  /* the sentences of a diagnosis's reasoning */
    ShownFacts figures;  /* the terminal's table */
    ShownFacts stalls;   /* the reasons for which warps stall */
    ShownFacts compared; /* what 'sonde diff' compares */
} Ruleset;

/* Loads the built-in rules on first use, and keeps them until the process ends. Returns NULL, with
 * the error set, if the templates have a mistake in them. */
const Ruleset *ruleset_built_in(Error *error);
/* Returns SIZE_MAX for a name that is neither a metric nor a fact. */
size_t ruleset_slot(const Ruleset *ruleset, const char *name);
/* `values` is indexed by slot. Returns NaN if an input that is needed is unknown. */
double derivation_value(const Derivation *derivation, const double values[]);

#endif
