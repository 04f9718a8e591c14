#include "agent/diagnose/facts.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

static void offer(Facts *facts, size_t slot, double value) {
    if (isnan(facts->values[slot]))
        facts->values[slot] = value;
}

static void take_metrics(Facts *facts) {
    const Ruleset *ruleset = facts->ruleset;
    const KernelLaunch *launch = facts->launch;
    for (size_t i = 0; i < launch->metric_count; i++)
        offer(facts, launch->metrics[i].id, launch->metrics[i].value);
    offer(facts, knowledge_slot(ruleset, "launch__grid_size"), launch->grid);
    offer(facts, knowledge_slot(ruleset, "launch__block_size"), launch->block);
    if (launch->architecture) {
        offer(facts, knowledge_slot(ruleset, "device__attribute_compute_capability_major"),
              floor(launch->architecture / 10.0));
        offer(facts, knowledge_slot(ruleset, "device__attribute_compute_capability_minor"),
              launch->architecture % 10);
    }
    for (const Quote *quote = ruleset->quotes; quote < ruleset->quotes + ruleset->quote_count;
         quote++)
        for (size_t i = 0; i < launch->advice_count && isnan(facts->values[quote->metric]); i++)
            facts->values[quote->metric] = pattern_number(quote->pattern, launch->advice[i].text);
}

Facts facts_of(const Ruleset *ruleset, const Report *report, const KernelLaunch *launch) {
    size_t count = ruleset->fact_count;
    Facts facts = {ruleset, report, launch, allocate(count, sizeof(double)),
                   allocate(count, sizeof(Derivation *))};
    for (size_t slot = 0; slot < count; slot++)
        facts.values[slot] = NAN;
    take_metrics(&facts);
    for (size_t slot = 0; slot < count; slot++) {
        const Fact *each = &ruleset->facts[slot];
        for (size_t i = 0; i < each->way_count && isnan(facts.values[slot]); i++)
            facts.values[slot] = way_value(facts.chosen[slot] = &each->ways[i], facts.values);
    }
    return facts;
}

double fact(const Facts *facts, const char *name) {
    size_t slot = knowledge_slot(facts->ruleset, name);
    return slot == SIZE_MAX ? (double)NAN : facts->values[slot];
}

double launch_fact(const Ruleset *ruleset, const KernelLaunch *launch, const char *name) {
    const Fact *wanted = &ruleset->facts[knowledge_slot(ruleset, name)];
    for (const Derivation *way = wanted->ways; way < wanted->ways + wanted->way_count; way++)
        for (size_t i = 0; i < launch->metric_count; i++)
            if (launch->metrics[i].id == way->inputs[0])
                return launch->metrics[i].value;
    return NAN;
}

static void cite_metric(const Facts *facts, size_t slot, json_t *evidence) {
    const char *name = facts->ruleset->facts[slot].name, *unit = facts->report->units[slot].name;
    for (size_t i = 0; i < json_array_size(evidence); i++)
        if (strings_equal(string_in(json_array_get(evidence, i), "metric"), name))
            return;
    json_array_append_new(
        evidence, json_pack("{ss so so}", "metric", name, "value", make_number(facts->values[slot]),
                            "unit", make_string(!*unit && strstr(name, ".pct") ? "%" : unit)));
}

/* Of a maximum, only the input that is it. */
void facts_cite(const Facts *facts, size_t slot, json_t *evidence) {
    const Derivation *way = facts->chosen[slot];
    if (isnan(facts->values[slot]))
        return;
    if (!way)
        cite_metric(facts, slot, evidence);
    for (size_t i = 0; way && i < way->scope.count; i++) {
        double part = facts->values[way->inputs[i]];
        if (way->kind == WAY_MAX ? part == facts->values[slot]
                                 : way->kind != WAY_SUM || part > facts->values[slot] / 50)
            facts_cite(facts, way->inputs[i], evidence);
    }
}

bool facts_fill_in(const Facts *facts, const char *text, Text *filled) {
    bool whole = true;
    for (const char *open; (open = strchr(text, '{')) && strchr(open, '}');
         text = strchr(open, '}') + 1) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)identifier_length(open + 1), open + 1);
        double value = fact(facts, name);
        whole = whole && !isnan(value);
        text_add(filled, fabs(value) >= 100 ? "%.*s%.0f" : "%.*s%.3g", (int)(open - text), text,
                 value);
    }
    text_add(filled, "%s", text);
    return whole;
}

void facts_tell(const Facts *facts, json_t *sentences, Text *text) {
    for (size_t i = 0; string_at(sentences, i); i++) {
        Text sentence = {0};
        if (facts_fill_in(facts, string_at(sentences, i), &sentence))
            text_join(text, " ", "%s", sentence.data);
        text_free(&sentence);
    }
}

void facts_free(Facts *facts) {
    free(facts->values);
    free(facts->chosen);
}
