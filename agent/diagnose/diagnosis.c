#include "agent/diagnose/diagnosis.h"

#include <math.h>

#include "agent/diagnose/hot_lines.h"
#include "agent/diagnose/timeline.h"
#include "runtime/base/memory.h"

static const double BUSY_PCT = 60;
/* A fault is worth naming if mending it could save this much; more, once some unit is saturated. */
static const double WORTH_PCT = 5, WORTH_AT_A_LIMIT_PCT = 10;
/* A cause accounts for a symptom only if it could save at least this share of what the symptom
 * costs. */
static const double ACCOUNTS_FOR = 1.0 / 3;

typedef struct {
    const DiagnosisRule *rule;
    const Case *holds; /* NULL if none does */
    bool checked, dropped;
    double saves_pct;
} Ruling;

static bool is_excepted(const Case *each, const double values[]) {
    for (size_t i = 0; i < each->unless_count; i++)
        if (way_value(&each->unless[i], values) > 0)
            return true;
    return false;
}

static Ruling apply_rule(const DiagnosisRule *rule, const double values[]) {
    Ruling ruling = {.rule = rule};
    for (const Case *each = rule->cases; each < rule->cases + rule->case_count && !ruling.holds;
         each++) {
        double holds = way_value(&each->when, values),
               saves = holds > 0 ? way_value(&each->saves, values) : 0;
        ruling.checked = ruling.checked || !isnan(holds);
        /* Without the metrics to size it, a fault is still named. */
        if (holds > 0 && !is_excepted(each, values) && (rule->is_limit || !(saves < WORTH_PCT))) {
            ruling.holds = each;
            ruling.saves_pct = isnan(saves) ? saves : fmin(fmax(saves, 0), 99);
        }
    }
    return ruling;
}

static bool explains(const Ruling *cause, const Ruling *symptom) {
    return cause->holds && !cause->dropped && symptom->holds &&
           strings_contain(json_object_get(cause->holds->json, "explains"), symptom->rule->id) &&
           (cause->rule->is_limit || symptom->rule->is_limit ||
            !(cause->saves_pct < ACCOUNTS_FOR * symptom->saves_pct));
}

/* Rules are listed with causes before their symptoms, so one that is itself explained explains
 * nothing. */
static void weigh(Ruling rulings[], size_t count) {
    bool at_a_limit = false;
    for (size_t i = 0; i < count; i++)
        at_a_limit = at_a_limit || (rulings[i].holds && rulings[i].rule->is_limit);
    for (size_t i = 0; i < count; i++) {
        rulings[i].dropped =
            at_a_limit && !rulings[i].rule->is_limit && rulings[i].saves_pct < WORTH_AT_A_LIMIT_PCT;
        for (size_t j = 0; j < i; j++)
            rulings[i].dropped = rulings[i].dropped || explains(&rulings[j], &rulings[i]);
    }
}

static double rank_of(const Ruling *ruling) {
    return ruling->rule->is_limit     ? -1 - ruling->saves_pct
           : isnan(ruling->saves_pct) ? 0
                                      : ruling->saves_pct;
}

static int by_rank(const void *left, const void *right) {
    const Ruling *a = left, *b = right;
    return rank_of(a) != rank_of(b) ? (rank_of(a) < rank_of(b)) - (rank_of(a) > rank_of(b))
                                    : (a->rule > b->rule) - (a->rule < b->rule);
}

static json_t *finding_to_json(const Facts *facts, const Ruling *ruling) {
    json_t *json = ruling->holds->json, *names = json_object_get(json, "evidence"),
           *evidence = json_array();
    for (size_t i = 0; i < json_array_size(names); i++)
        facts_cite(facts, knowledge_slot(facts->ruleset, string_at(names, i)), evidence);
    Text cause = {0};
    facts_fill_in(facts, string_in(json, "cause"), &cause);
    double saves = round(ruling->saves_pct);
    json_t *finding = json_pack("{ss ss ss so sO so so}", "id", ruling->rule->id, "kind",
                                ruling->rule->is_limit ? "limit" : "fault", "cause", cause.data,
                                "evidence", evidence, "fixes", json_object_get(json, "fixes"),
                                "est_speedup_pct", make_number(saves), "est_saving_ns",
                                make_number(round(saves / 100 * fact(facts, "duration"))));
    json_object_set_new(finding, "lines", lines_to_blame(facts, ruling->holds));
    text_free(&cause);
    return finding;
}

static json_t *unchecked_to_json(const DiagnosisRule *rule) {
    json_t *sections = json_object_get(rule->json, "sections");
    Text command = {0};
    text_add(&command, "ncu --clock-control none --section SpeedOfLight");
    for (size_t i = 0; i < json_array_size(sections); i++)
        text_add(&command, " --section %s", string_at(sections, i));
    text_add(&command, " -o report PROGRAM");
    json_t *json = json_pack("{ss ss}", "id", rule->id, "command", command.data);
    text_free(&command);
    return json;
}

/* Gives the case of the first finding, or NULL. */
static const Case *apply_rules(const Facts *facts, json_t *findings, json_t *unchecked) {
    size_t count = facts->ruleset->rule_count;
    Ruling *rulings = allocate(count, sizeof *rulings);
    for (size_t i = 0; i < count; i++) {
        rulings[i] = apply_rule(&facts->ruleset->rules[i], facts->values);
        if (!rulings[i].checked)
            json_array_append_new(unchecked, unchecked_to_json(rulings[i].rule));
    }
    weigh(rulings, count);
    qsort(rulings, count, sizeof *rulings, by_rank);
    const Case *leading = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!rulings[i].holds || rulings[i].dropped)
            continue;
        leading = leading ? leading : rulings[i].holds;
        json_array_append_new(findings, finding_to_json(facts, &rulings[i]));
    }
    free(rulings);
    return leading;
}

static const char *category_of(double compute, double memory) {
    if (isnan(compute) || isnan(memory))
        return NULL;
    return fmax(compute, memory) < BUSY_PCT ? "underutilized"
           : compute > memory               ? "compute"
                                            : "memory";
}

static json_t *summary_of(json_t *findings, size_t unchecked, size_t rules) {
    json_t *first = json_array_get(findings, 0);
    Text text = {0};
    if (strings_equal(string_in(first, "kind"), "limit"))
        text_add(&text, "It is at a limit of the hardware%s. %s",
                 unchecked ? ", as far as this report shows" : "", string_in(first, "cause"));
    else if (first)
        text_add(&text, "%s", string_in(first, "cause"));
    else
        text_add(&text,
                 4 * unchecked > 3 * rules ? "The report holds too few metrics to tell."
                 : unchecked
                     ? "The metrics that the report holds show no fault, and no unit at its limit."
                     : "No single fault stands out, and no unit is at its limit.");
    json_t *summary = json_string(text.data);
    text_free(&text);
    return summary;
}

static json_t *reasoning_of(const Facts *facts, const Roofline *roofline) {
    json_t *remarks = json_object_get(facts->ruleset->rules_json, "remarks");
    Text text = {0};
    roofline_describe(roofline, &text);
    facts_tell(facts, remarks, &text);
    json_t *reasoning = json_string(text_string(&text));
    text_free(&text);
    return reasoning;
}

static json_t *advice_of(const KernelLaunch *launch) {
    json_t *json = json_array();
    for (const Advice *advice = launch->advice; advice < launch->advice + launch->advice_count;
         advice++)
        json_array_append_new(json, json_pack("{so so so sb}", "rule", make_string(advice->rule),
                                              "text", make_string(advice->text), "est_speedup_pct",
                                              make_number(advice->speedup_pct), "local",
                                              advice->is_local));
    return json;
}

json_t *diagnose_launch(const Facts *facts, const Ceilings *ceilings) {
    json_t *findings = json_array(), *unchecked = json_array(), *json = json_object();
    const Case *leading = apply_rules(facts, findings, unchecked);
    Roofline roofline = roofline_of(facts, ceilings);
    put_string(json, "kernel", facts->launch->kernel);
    put_number(json, "invocations", facts->launch->invocations);
    put_number(json, "duration_ns", fact(facts, "duration"));
    put_number(json, "compute_sol_pct", fact(facts, "compute_sol"));
    put_number(json, "memory_sol_pct", fact(facts, "memory_sol"));
    put_string(json, "category",
               category_of(fact(facts, "compute_sol"), fact(facts, "memory_sol")));
    json_object_update_new(
        json,
        json_pack("{so so so so so so so so}", "summary",
                  summary_of(findings, json_array_size(unchecked), facts->ruleset->rule_count),
                  "reasoning", reasoning_of(facts, &roofline), "roofline",
                  roofline_to_json(&roofline), "findings", findings, "not_checked", unchecked,
                  "ncu_rules", advice_of(facts->launch), "hot_lines",
                  hot_lines_of(facts, findings, leading), "timeline",
                  timeline_of(facts, findings)));
    return json;
}
