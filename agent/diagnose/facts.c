/* Copies a launch's metrics into their slots, and then works out the facts in the order of their
 * slots. A fact uses only earlier slots, so one pass is enough. */
#include "agent/diagnose/facts.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* A term of a sum is cited only if it is more than the sum divided by this. */
static const double CITED_TERM_DIVISOR = 50;

static void set_if_unknown(Facts *facts, size_t slot, double value) {
    if (isnan(facts->values[slot]))
        facts->values[slot] = value;
}

/* Some formats give the grid, the block and the architecture only in a launch's heading, and some
 * metrics only in the text of ncu's own rules. */
static void take_metrics(Facts *facts) {
    const Ruleset *ruleset = facts->ruleset;
    const KernelLaunch *launch = facts->launch;
    for (size_t i = 0; i < launch->metric_count; i++)
        set_if_unknown(facts, launch->metrics[i].id, launch->metrics[i].value);
    set_if_unknown(facts, ruleset_slot(ruleset, "launch__grid_size"), launch->grid);
    set_if_unknown(facts, ruleset_slot(ruleset, "launch__block_size"), launch->block);
    if (launch->architecture) {
        set_if_unknown(facts, ruleset_slot(ruleset, "device__attribute_compute_capability_major"),
                       floor(launch->architecture / 10.0));
        set_if_unknown(facts, ruleset_slot(ruleset, "device__attribute_compute_capability_minor"),
                       launch->architecture % 10);
    }
    for (size_t i = 0; i < ruleset->quote_count; i++) {
        const QuotedMetric *quote = &ruleset->quotes[i];
        for (size_t j = 0; j < launch->advice_count && isnan(facts->values[quote->slot]); j++)
            facts->values[quote->slot] = pattern_number(quote->pattern, launch->advice[j].text);
    }
}

Facts facts_of(const Ruleset *ruleset, const Report *report, const KernelLaunch *launch,
               double measured_dram_rate) {
    size_t count = ruleset->fact_count;
    Facts facts = {ruleset, report, launch, allocate(count, sizeof(double)),
                   allocate(count, sizeof(Derivation *))};
    for (size_t slot = 0; slot < count; slot++)
        facts.values[slot] = NAN;
    take_metrics(&facts);
    set_if_unknown(&facts, ruleset_slot(ruleset, "sonde__dram_bytes.per_second"),
                   measured_dram_rate);
    for (size_t slot = 0; slot < count; slot++) {
        const FactDefinition *definition = &ruleset->facts[slot];
        for (size_t i = 0; i < definition->derivation_count && isnan(facts.values[slot]); i++) {
            facts.chosen[slot] = &definition->derivations[i];
            facts.values[slot] = derivation_value(facts.chosen[slot], facts.values);
        }
    }
    return facts;
}

double fact(const Facts *facts, const char *name) {
    size_t slot = ruleset_slot(facts->ruleset, name);
    return slot == SIZE_MAX ? (double)NAN : facts->values[slot];
}

/* This relies on every derivation of "duration" being a plain metric. */
double launch_duration_ns(const Ruleset *ruleset, const KernelLaunch *launch) {
    const FactDefinition *duration = &ruleset->facts[ruleset_slot(ruleset, "duration")];
    for (size_t i = 0; i < duration->derivation_count; i++)
        for (size_t j = 0; j < launch->metric_count; j++)
            if (launch->metrics[j].id == duration->derivations[i].inputs[0])
                return launch->metrics[j].value;
    return NAN;
}

static void cite_metric(const Facts *facts, size_t slot, EvidenceList *evidence) {
    const char *name = facts->ruleset->facts[slot].name;
    for (size_t i = 0; i < evidence->count; i++)
        if (strings_equal(evidence->items[i].metric, name))
            return;
    const char *unit = facts->report->metric_types[slot].unit;
    if (!*unit && strstr(name, ".pct"))
        unit = "%";
    *PUSH(evidence->items, evidence->count) =
        (Evidence){.metric = name, .unit = unit, .value = facts->values[slot]};
}

static bool is_worth_citing(const Derivation *derivation, double input, double result) {
    if (derivation->kind == DERIVE_MAX)
        return input == result;
    if (derivation->kind == DERIVE_SUM)
        return input > result / CITED_TERM_DIVISOR;
    return true;
}

void facts_cite(const Facts *facts, size_t slot, EvidenceList *evidence) {
    const Derivation *derivation = facts->chosen[slot];
    if (isnan(facts->values[slot]))
        return;
    if (!derivation) {
        cite_metric(facts, slot, evidence);
        return;
    }
    for (size_t i = 0; i < derivation->input_count; i++) {
        size_t input = derivation->inputs[i];
        if (is_worth_citing(derivation, facts->values[input], facts->values[slot]))
            facts_cite(facts, input, evidence);
    }
}

bool facts_fill_in(const Facts *facts, const char *text, Text *filled) {
    bool all_known = true;
    for (const char *open; (open = strchr(text, '{')) && strchr(open, '}');
         text = strchr(open, '}') + 1) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)identifier_length(open + 1), open + 1);
        double value = fact(facts, name);
        all_known = all_known && !isnan(value);
        text_add_bytes(filled, text, (size_t)(open - text));
        text_add(filled, fabs(value) >= 100 ? "%.0f" : "%.3g", value);
    }
    text_add(filled, "%s", text);
    return all_known;
}

void facts_add_sentences(const Facts *facts, const StringList *sentences, Text *text) {
    for (size_t i = 0; i < sentences->count; i++) {
        Text sentence = {0};
        if (facts_fill_in(facts, sentences->items[i], &sentence))
            text_join(text, " ", "%s", sentence.data);
        text_free(&sentence);
    }
}

void facts_free(Facts *facts) {
    free(facts->values);
    free(facts->chosen);
}

json_t *evidence_list_to_json(EvidenceList evidence) {
    json_t *array = json_array();
    for (size_t i = 0; i < evidence.count; i++) {
        json_t *entry = json_object();
        put_string(entry, "metric", evidence.items[i].metric);
        put_number(entry, "value", evidence.items[i].value);
        if (evidence.items[i].unit)
            put_string(entry, "unit", evidence.items[i].unit);
        json_array_append_new(array, entry);
    }
    return array;
}
