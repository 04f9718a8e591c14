/* Applies every rule, drops those that are only symptoms of another or would save too little, and
 * ranks the rest by the time that a fix could save. */
#include "agent/diagnose/diagnosis.h"

#include <math.h>

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

/* A bottleneck is reported if a fix could save this much of the time. The bar is higher when some
 * unit of the GPU is already at its limit. */
static const double MIN_SAVING_PCT = 5, MIN_SAVING_AT_A_LIMIT_PCT = 10;
/* A cause hides a symptom only if its saving is at least this fraction of the symptom's. */
static const double MIN_EXPLAINED_FRACTION = 1.0 / 3;

/* The result of applying one rule. */
typedef struct {
    const DiagnosisRule *rule;
    const RuleCase *matched; /* NULL if no case holds */
    bool was_checked;        /* the report has the metrics for at least one case */
    bool is_dropped;
    double saving_pct;
} Ruling;

static bool is_limit(const Ruling *ruling) { return ruling->rule->kind == FINDING_LIMIT; }

static bool is_reported(const Ruling *ruling) { return ruling->matched && !ruling->is_dropped; }

static bool has_exception(const RuleCase *rule_case, const double values[]) {
    for (size_t i = 0; i < rule_case->unless_count; i++)
        if (derivation_value(&rule_case->unless[i], values) > 0)
            return true;
    return false;
}

/* No fix can bring a launch below its floor. A fix that changes the arithmetic has its own. */
static double saving_of(const RuleCase *rule_case, const Facts *facts) {
    double saving_pct = derivation_value(&rule_case->saves, facts->values);
    double floor_pct = rule_case->floor.formula.present
                           ? derivation_value(&rule_case->floor, facts->values)
                           : fact(facts, "floor_share");
    return saving_pct > 100 - floor_pct ? 100 - floor_pct : saving_pct;
}

static Ruling apply_rule(const DiagnosisRule *rule, const Facts *facts) {
    const double *values = facts->values;
    Ruling ruling = {.rule = rule};
    for (size_t i = 0; i < rule->case_count && !ruling.matched; i++) {
        const RuleCase *rule_case = &rule->cases[i];
        double holds = derivation_value(&rule_case->when, values);
        ruling.was_checked = ruling.was_checked || !isnan(holds);
        if (at_most_or_unknown(holds, 0) || has_exception(rule_case, values))
            continue;
        /* A bottleneck is reported even if the metrics to estimate its saving are missing. */
        double saving_pct = saving_of(rule_case, facts);
        if (is_limit(&ruling) || at_least_or_unknown(saving_pct, MIN_SAVING_PCT)) {
            ruling.matched = rule_case;
            ruling.saving_pct = isnan(saving_pct) ? saving_pct : fmin(fmax(saving_pct, 0), 99);
        }
    }
    return ruling;
}

static bool explains(const Ruling *cause, const Ruling *symptom) {
    if (!is_reported(cause) || !symptom->matched ||
        !string_list_has(&cause->matched->explains, symptom->rule->id))
        return false;
    return is_limit(cause) || is_limit(symptom) ||
           at_least_or_unknown(cause->saving_pct, MIN_EXPLAINED_FRACTION * symptom->saving_pct);
}

/* Causes are listed before their symptoms. So by the time that a rule could hide another, it is
 * known whether it has been dropped itself, and a dropped rule hides nothing. */
static void drop_symptoms(Ruling rulings[], size_t count) {
    bool is_at_a_limit = false;
    for (size_t i = 0; i < count; i++)
        is_at_a_limit = is_at_a_limit || (rulings[i].matched && is_limit(&rulings[i]));
    for (size_t i = 0; i < count; i++) {
        Ruling *ruling = &rulings[i];
        ruling->is_dropped =
            is_at_a_limit && !is_limit(ruling) && ruling->saving_pct < MIN_SAVING_AT_A_LIMIT_PCT;
        for (size_t j = 0; j < i && !ruling->is_dropped; j++)
            ruling->is_dropped = explains(&rulings[j], ruling);
    }
}

/* Limits rank below every bottleneck, and the limit that leaves the least to gain is first. */
static double rank_of(const Ruling *ruling) {
    if (is_limit(ruling))
        return -1 - ruling->saving_pct;
    return isnan(ruling->saving_pct) ? 0 : ruling->saving_pct;
}

static int highest_rank_first(const void *left, const void *right) {
    const Ruling *a = left, *b = right;
    if (rank_of(a) != rank_of(b))
        return (rank_of(a) < rank_of(b)) - (rank_of(a) > rank_of(b));
    return (a->rule > b->rule) - (a->rule < b->rule);
}

static Finding finding_of(const Diagnosis *diagnosis, const Ruling *ruling) {
    const Facts *facts = &diagnosis->facts;
    const RuleCase *rule_case = ruling->matched;
    Text cause = {0};
    facts_fill_in(facts, rule_case->cause, &cause);
    double saving_pct = round(ruling->saving_pct);
    Finding finding = {.rule = ruling->rule,
                       .rule_case = rule_case,
                       .fixes = rule_case->fixes,
                       .fix_count = rule_case->fix_count,
                       .cause = text_take(&cause),
                       .saving_pct = saving_pct,
                       .saving_ns = round(saving_pct / 100 * diagnosis->duration_ns),
                       .lines = blamed_lines_of(facts, rule_case)};
    if (diagnosis->library.library) {
        finding.fixes = library_fix_for(ruling->rule->id);
        finding.fix_count = finding.fixes ? 1 : 0;
    }
    for (size_t i = 0; i < rule_case->evidence_count; i++)
        facts_cite(facts, rule_case->evidence[i], &finding.evidence);
    return finding;
}

static void apply_rules(Diagnosis *diagnosis) {
    const Ruleset *ruleset = diagnosis->facts.ruleset;
    size_t count = ruleset->rule_count;
    Ruling *rulings = allocate(count, sizeof *rulings);
    for (size_t i = 0; i < count; i++) {
        rulings[i] = apply_rule(&ruleset->rules[i], &diagnosis->facts);
        if (!rulings[i].was_checked)
            *PUSH(diagnosis->unchecked, diagnosis->unchecked_count) = rulings[i].rule;
    }
    drop_symptoms(rulings, count);
    qsort(rulings, count, sizeof *rulings, highest_rank_first);
    for (size_t i = 0; i < count; i++) {
        if (is_reported(&rulings[i])) {
            Finding finding = finding_of(diagnosis, &rulings[i]);
            *PUSH(diagnosis->findings, diagnosis->finding_count) = finding;
        }
    }
    free(rulings);
}

/* Adds what the report shows for the rules that lack some of their metrics. */
static bool add_unrated(const Diagnosis *diagnosis, Text *text) {
    size_t before = text->length;
    for (size_t i = 0; i < diagnosis->unchecked_count; i++) {
        const char *unrated = diagnosis->unchecked[i]->unrated;
        Text sentence = {0};
        if (unrated && facts_fill_in(&diagnosis->facts, unrated, &sentence))
            text_join(text, " ", "%s", sentence.data);
        text_free(&sentence);
    }
    return text->length > before;
}

static const char *why_no_finding(const Diagnosis *diagnosis) {
    if (4 * diagnosis->unchecked_count > 3 * diagnosis->facts.ruleset->rule_count)
        return "The report holds too few metrics to name a bottleneck.";
    if (diagnosis->unchecked_count)
        return "The metrics that the report holds show no bottleneck, and no unit of the GPU at "
               "its limit.";
    return "No single bottleneck stands out, and no unit of the GPU is at its limit.";
}

static char *summary_of(const Diagnosis *diagnosis) {
    Text text = {0};
    floor_describe(diagnosis->floor, diagnosis->duration_ns, &text);
    if (!diagnosis->finding_count) {
        if (!add_unrated(diagnosis, &text))
            text_join(&text, " ", "%s", why_no_finding(diagnosis));
        return text_take(&text);
    }
    const Finding *first = &diagnosis->findings[0];
    if (first->rule->kind == FINDING_LIMIT)
        text_join(&text, " ", "The kernel is at a limit of the hardware%s.",
                  diagnosis->unchecked_count ? ", as far as this report shows" : "");
    text_join(&text, " ", "%s", first->cause);
    return text_take(&text);
}

static char *reasoning_of(const Diagnosis *diagnosis) {
    Text text = {0};
    roofline_describe(&diagnosis->roofline, &text);
    facts_add_sentences(&diagnosis->facts, &diagnosis->facts.ruleset->remarks, &text);
    return text_take(&text);
}

static void add_hot_lines_and_timeline(Diagnosis *diagnosis) {
    const RuleCase *leading = diagnosis->finding_count ? diagnosis->findings[0].rule_case : NULL;
    diagnosis->hot_lines = hot_lines_of(&diagnosis->facts, leading);
    const DiagnosisRule *tail_rule = NULL;
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const Finding *finding = &diagnosis->findings[i];
        hot_lines_mark(&diagnosis->hot_lines, finding->lines, finding->rule->id);
        if (!tail_rule && finding->rule->tail_cause)
            tail_rule = finding->rule;
    }
    diagnosis->timeline = timeline_of(&diagnosis->facts, tail_rule);
}

Diagnosis diagnose_launch(const Ruleset *ruleset, const Report *report, const KernelLaunch *launch,
                          const Ceilings *ceilings) {
    Facts facts = facts_of(ruleset, report, launch, ceilings->dram_bytes);
    Diagnosis diagnosis = {.launch = launch,
                           .facts = facts,
                           .duration_ns = fact(&facts, "duration"),
                           .compute_sol_pct = fact(&facts, "compute_sol"),
                           .memory_sol_pct = fact(&facts, "memory_sol"),
                           .roofline = roofline_of(&facts, ceilings),
                           .floor = floor_of(&facts),
                           .library = library_kernel_of(launch->kernel)};
    diagnosis.category = category_of(diagnosis.compute_sol_pct, diagnosis.memory_sol_pct);
    apply_rules(&diagnosis);
    diagnosis.summary = summary_of(&diagnosis);
    diagnosis.reasoning = reasoning_of(&diagnosis);
    add_hot_lines_and_timeline(&diagnosis);
    return diagnosis;
}

bool diagnosis_has_finding(const Diagnosis *diagnosis, const DiagnosisRule *rule) {
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        if (diagnosis->findings[i].rule == rule)
            return true;
    return false;
}

bool diagnosis_checked(const Diagnosis *diagnosis, const DiagnosisRule *rule) {
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        if (diagnosis->unchecked[i] == rule)
            return false;
    return true;
}

static json_t *finding_to_json(const Finding *finding) {
    static const char *const kinds[] = {[FINDING_BOTTLENECK] = "fault", [FINDING_LIMIT] = "limit"};
    json_t *fixes = json_array();
    for (size_t i = 0; i < finding->fix_count; i++) {
        Fix fix = finding->fixes[i];
        json_array_append_new(fixes,
                              json_pack("{ss ss}", "fix", fix.text, "rationale", fix.rationale));
    }
    json_t *json = json_object();
    put_string(json, "id", finding->rule->id);
    put_string(json, "kind", kinds[finding->rule->kind]);
    put_string(json, "cause", finding->cause);
    json_object_set_new(json, "evidence", evidence_list_to_json(finding->evidence));
    json_object_set_new(json, "fixes", fixes);
    put_number(json, "est_speedup_pct", finding->saving_pct);
    put_number(json, "est_saving_ns", finding->saving_ns);
    json_object_set_new(json, "lines", blamed_lines_to_json(finding->lines));
    return json;
}

static json_t *advice_to_json(const NcuAdvice *advice) {
    return json_pack("{so so so sb}", "rule", make_string(advice->rule), "text",
                     make_string(advice->text), "est_speedup_pct", make_number(advice->speedup_pct),
                     "local", advice->is_local);
}

json_t *diagnosis_to_json(const Diagnosis *diagnosis) {
    const KernelLaunch *launch = diagnosis->launch;
    json_t *findings = json_array(), *unchecked = json_array(), *advice = json_array();
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        json_array_append_new(findings, finding_to_json(&diagnosis->findings[i]));
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        json_array_append_new(unchecked,
                              json_pack("{ss ss}", "id", diagnosis->unchecked[i]->id, "command",
                                        diagnosis->unchecked[i]->ncu_command));
    for (size_t i = 0; i < launch->advice_count; i++)
        json_array_append_new(advice, advice_to_json(&launch->advice[i]));

    json_t *json = json_object();
    put_string(json, "kernel", launch->kernel);
    put_number(json, "invocations", launch->invocations);
    put_number(json, "duration_ns", diagnosis->duration_ns);
    put_number(json, "compute_sol_pct", diagnosis->compute_sol_pct);
    put_number(json, "memory_sol_pct", diagnosis->memory_sol_pct);
    put_string(json, "category", CATEGORY_NAMES[diagnosis->category]);
    put_string(json, "summary", diagnosis->summary);
    put_string(json, "reasoning", diagnosis->reasoning);
    json_object_set_new(json, "floor", floor_to_json(diagnosis->floor));
    json_object_set_new(json, "library", library_kernel_to_json(&diagnosis->library));
    json_object_set_new(json, "roofline", roofline_to_json(&diagnosis->roofline));
    json_object_set_new(json, "findings", findings);
    json_object_set_new(json, "not_checked", unchecked);
    json_object_set_new(json, "ncu_rules", advice);
    json_object_set_new(json, "hot_lines", hot_lines_to_json(diagnosis->hot_lines));
    json_object_set_new(json, "timeline", timeline_to_json(&diagnosis->timeline));
    if (diagnosis->verdict)
        json_object_set_new(json, "judge", judge_verdict_to_json(diagnosis->verdict));
    return json;
}

void diagnosis_free(Diagnosis *diagnosis) {
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        free(diagnosis->findings[i].cause);
        free(diagnosis->findings[i].evidence.items);
        free(diagnosis->findings[i].lines.items);
    }
    free(diagnosis->findings);
    free(diagnosis->unchecked);
    free(diagnosis->summary);
    free(diagnosis->reasoning);
    library_kernel_free(&diagnosis->library);
    hot_lines_free(&diagnosis->hot_lines);
    timeline_free(&diagnosis->timeline);
    facts_free(&diagnosis->facts);
}
