/* Tries each reading of a name in turn: a quantity's id, a name that is certainly a metric of
 * ncu's, a question about a program, a description in words, a sentence, and last a name that only
 * looks like a metric. For a name that is none of these, it suggests the nearest quantities. */
#include "agent/names/resolve.h"

#include <string.h>

#include "agent/names/metrics.h"
#include "agent/names/question.h"
#include "agent/names/rewording.h"
#include "agent/names/spelling.h"
#include "runtime/base/memory.h"

struct Resolver {
    const Catalogue *catalogue;
    Vocabulary *vocabulary;
    MetricRules *metrics;
    NameIndex squashed_ids; /* each quantity by its id in lower case, without separators */
};

static void check_form(const Resolver *resolver, const Quantity *quantity, const char *form,
                       Error *error) {
    for (const char *at = form; *at;) {
        size_t length = identifier_length(at);
        char *tag = format_string("%.*s", (int)length, at);
        if (length && !vocabulary_has(resolver->vocabulary, tag))
            error_set(error,
                      "the \"names\" of %s use \"%.80s\", which is not one of the words in "
                      "templates/names/words.json",
                      quantity->id, tag);
        free(tag);
        at += length ? length : 1;
    }
}

/* If two ids differ only in case or separators, the first one is kept. */
static void index_id(Resolver *resolver, size_t position) {
    char *letters = name_squash(resolver->catalogue->quantities[position]->id);
    size_t earlier;
    if (!name_index_find(&resolver->squashed_ids, letters, &earlier))
        name_index_set(&resolver->squashed_ids, letters, position);
    free(letters);
}

Resolver *resolver_open(const Catalogue *catalogue, Error *error) {
    Resolver *resolver = NEW(Resolver);
    resolver->catalogue = catalogue;
    resolver->vocabulary = vocabulary_load(error);
    resolver->metrics = metric_rules_load(error);
    for (size_t i = 0; i < catalogue->quantity_count && !error_is_set(error); i++) {
        const Quantity *quantity = catalogue->quantities[i];
        index_id(resolver, i);
        for (size_t j = 0; j < json_array_size(quantity->names); j++)
            check_form(resolver, quantity, string_at(quantity->names, j), error);
    }
    if (!error_is_set(error))
        return resolver;
    resolver_close(resolver);
    return NULL;
}

void resolver_close(Resolver *resolver) {
    if (!resolver)
        return;
    vocabulary_free(resolver->vocabulary);
    metric_rules_free(resolver->metrics);
    name_index_free(&resolver->squashed_ids);
    free(resolver);
}

Lexicon resolver_lexicon(const Resolver *resolver) {
    return (Lexicon){resolver->catalogue, resolver->vocabulary};
}

const Quantity *resolve_id(const Resolver *resolver, const char *name) {
    const Quantity *found = catalogue_quantity(resolver->catalogue, name);
    if (found)
        return found;
    char *letters = name_squash(name);
    size_t position;
    if (name_index_find(&resolver->squashed_ids, letters, &position))
        found = resolver->catalogue->quantities[position];
    free(letters);
    return found;
}

static void take_as(const Quantity *quantity, const Unit *unit, Meaning *meaning) {
    meaning->quantity = quantity;
    meaning->unit = unit;
    text_add(&meaning->reason, "The name is taken to mean %s.", quantity->id);
    if (!unit && !strings_equal(quantity->unit->name, "count"))
        text_add(&meaning->reason, " It names no unit, so the answer is in %s.",
                 quantity->unit->name);
}

static void resolve_as_sentence(const Resolver *resolver, const char *name, Meaning *meaning) {
    Meaning asked = resolve_sentence(resolver_lexicon(resolver), name).meaning;
    if (asked.quantity)
        take_as(asked.quantity, asked.unit, meaning);
    else
        text_add(&meaning->reason, "%s", text_string(&asked.reason));
    meaning_free(&asked);
}

static void resolve_by_words(const Resolver *resolver, const char *name, Meaning *meaning) {
    Phrase phrase = phrase_read(resolver->vocabulary, name);
    Matches matches = matches_find(resolver_lexicon(resolver), &phrase);
    Text *reason = &meaning->reason;
    if (matches.count == 1) {
        take_as(matches.last, phrase.unit, meaning);
    } else if (matches.count > 1) {
        text_add(reason, "The name is ambiguous: it could mean %s.", matches.ids.data);
    } else if (matches.wrong_unit_count) {
        text_add(reason, "The name's unit does not fit. The nearest is %s, which is in %s.",
                 matches.last_in_wrong_unit->id, matches.last_in_wrong_unit->unit->name);
    } else if (starts_with(name, "ptx_")) {
        text_add(reason,
                 "No form of instruction has this name. 'sonde instructions WORD --json' gives "
                 "the \"targets\" of each form.");
    } else if (prose_is_sentence(name)) {
        resolve_as_sentence(resolver, name, meaning);
    } else if (phrase.other_meaning && !phrase.unknown.length) {
        text_add(reason, "The name speaks of %s.", phrase.other_meaning);
        matches_suggest_nearest(resolver_lexicon(resolver), &phrase, name, reason);
    } else {
        text_add(reason, "sonde knows no quantity by this name");
        if (phrase.unknown.length)
            text_add(reason, ", and does not recognise %.200s", phrase.unknown.data);
        text_add(reason, ".");
        matches_suggest_nearest(resolver_lexicon(resolver), &phrase, name, reason);
    }
    text_free(&matches.ids);
    phrase_free(&phrase);
}

CounterMeaning counter_meaning_of(json_t *json) {
    return (CounterMeaning){.json = json,
                            .metric = string_in(json, "metric"),
                            .quantity = string_in(json, "quantity"),
                            .load = string_in(json, "load"),
                            .unit = string_in(json, "unit"),
                            .of_program = json_is_true(member(json, "of_program"))};
}

static void resolve_metric(const Resolver *resolver, const char *name, const char *metric,
                           bool has_program, Meaning *meaning) {
    json_t *plan = metric_plan(resolver->metrics, metric);
    bool is_attribute = json_is_true(json_object_get(plan, "attribute"));
    text_free(&meaning->reason);
    if (has_program && !is_attribute) {
        meaning->counter =
            counter_meaning_of(json_pack("{ss sO sb}", "metric", metric, "spellings",
                                         json_object_get(plan, "spellings"), "of_program", true));
    } else {
        meaning->quantity = catalogue_quantity(resolver->catalogue, string_in(plan, "same_as"));
        if (meaning->quantity)
            meaning->unit = unit_named(string_in(plan, "unit"));
        if (!json_is_true(json_object_get(plan, "needs_no_counter")))
            meaning->counter = counter_meaning_of(json_incref(plan));
    }
    if (!strings_equal(name, metric))
        text_add(&meaning->reason, "The name is taken to mean ncu's %s.", metric);
    json_decref(plan);
}

/* For a name that is neither a quantity's id nor certain to be a metric. */
static void resolve_description(const Resolver *resolver, const char *name, bool has_program,
                                Meaning *meaning) {
    meaning->counter = counter_meaning_of(topic_named(resolver->metrics, name));
    if (!meaning->counter.json)
        resolve_by_words(resolver, name, meaning);
    else if (!has_program)
        text_add(&meaning->reason,
                 "This target is about a program, but the spec has no \"run\" that names one.");
}

static Meaning resolve_plain(const Resolver *resolver, const char *name, bool has_program) {
    bool is_surely_a_metric;
    char *metric = metric_named(resolver->metrics, name, &is_surely_a_metric);
    Meaning meaning = {.quantity = resolve_id(resolver, name)};
    /* Some reported quantities have an attribute of ncu's as their id. They are resolved as
     * metrics, so that ncu is asked for them too. */
    if (is_surely_a_metric && meaning.quantity && meaning.quantity->origin == ORIGIN_REPORTED)
        meaning.quantity = NULL;
    if (!meaning.quantity && !is_surely_a_metric)
        resolve_description(resolver, name, has_program, &meaning);
    if (!meaning.quantity && !meaning.counter.json && metric)
        resolve_metric(resolver, name, metric, has_program, &meaning);
    free(metric);
    return meaning;
}

Meaning resolve(const Resolver *resolver, const char *name, bool has_program) {
    char *plain = plain_spelling(name);
    Meaning meaning = resolve_plain(resolver, plain, has_program);
    free(plain);
    return meaning;
}

const char *meaning_unit_name(const Meaning *meaning) {
    if (meaning->unit)
        return meaning->unit->name;
    if (meaning->quantity)
        return meaning->quantity->unit->name;
    if (meaning->counter.metric && strstr(meaning->counter.metric, ".pct"))
        return "%";
    return meaning->counter.of_program ? meaning->counter.unit : NULL;
}

bool meaning_needs_model(const Meaning *meaning) {
    const Quantity *quantity = meaning->quantity;
    if (!quantity)
        return !meaning->counter.json;
    return quantity->origin == ORIGIN_MEASURED && !quantity->method_count;
}

void meaning_free(Meaning *meaning) {
    json_decref(meaning->counter.json);
    text_free(&meaning->reason);
}
