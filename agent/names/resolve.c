/* Tries each reading of a name in turn: a quantity's id, a name that is certainly a metric of
 * ncu's, a question about a program, a description in words, and last a name that only looks like a
 * metric. For a name that is none of these, it suggests the nearest quantities. */
#include "agent/names/resolve.h"

#include <string.h>

#include "agent/names/metrics.h"
#include "agent/names/words.h"
#include "runtime/base/memory.h"

enum { MOST_SUGGESTIONS = 3, MOST_TYPOS = 2 };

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

/* The quantity whose id is the name, apart from case and separators; or NULL. */
static const Quantity *quantity_with_id(const Resolver *resolver, const char *name) {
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

static Fit best_fit(const Resolver *resolver, const Phrase *phrase, const Quantity *quantity) {
    Fit best = {.mismatches = INT16_MAX};
    for (size_t i = 0; i < json_array_size(quantity->names); i++) {
        Fit fit = phrase_fit(resolver->vocabulary, phrase, string_at(quantity->names, i));
        if (fit.mismatches < best.mismatches)
            best = fit;
    }
    return best;
}

/* How many edits turn the name into the id, or SIZE_MAX if they are too many for typing errors. */
static size_t typos_between(const char *name, const char *id) {
    size_t length = strlen(name), id_length = strlen(id);
    if (length >= NAME_SIZE || length > id_length + MOST_TYPOS || id_length > length + MOST_TYPOS)
        return SIZE_MAX;
    size_t edits = edit_distance(name, id);
    return edits <= MOST_TYPOS && edits <= length / 3 ? edits : SIZE_MAX;
}

/* A score for suggesting the quantity, or 0 if it is not near the name. An id that the name only
 * mistypes outranks any quantity that shares words with it. */
static int nearness(const Resolver *resolver, const Phrase *phrase, const char *name,
                    const Quantity *quantity) {
    size_t typos = typos_between(name, quantity->id);
    if (typos != SIZE_MAX)
        return 1000 - (int)typos;
    Fit fit = best_fit(resolver, phrase, quantity);
    if (!fit.matches || fit.mismatches > fit.matches)
        return 0;
    return 100 + 2 * fit.matches - 3 * fit.mismatches;
}

/* A tie goes to the shorter id, which usually names the more common quantity. */
static bool is_nearer(const Catalogue *catalogue, const int *scores, size_t a, size_t b) {
    if (scores[a] != scores[b])
        return scores[a] > scores[b];
    return strlen(catalogue->quantities[a]->id) < strlen(catalogue->quantities[b]->id);
}

static void suggest_nearest(const Resolver *resolver, const Phrase *phrase, const char *name,
                            Text *reason) {
    const Catalogue *catalogue = resolver->catalogue;
    int *scores = allocate(catalogue->quantity_count, sizeof *scores);
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        scores[i] = nearness(resolver, phrase, name, catalogue->quantities[i]);
    size_t shown = 0;
    for (; shown < MOST_SUGGESTIONS; shown++) {
        size_t best = 0;
        for (size_t i = 0; i < catalogue->quantity_count; i++)
            if (is_nearer(catalogue, scores, i, best))
                best = i;
        if (scores[best] <= 0)
            break;
        text_add(reason, "%s%s", shown ? ", then " : " The nearest is ",
                 catalogue->quantities[best]->id);
        scores[best] = 0;
    }
    text_add(reason, shown ? "." : " 'sonde list' shows the quantities that it can measure.");
    free(scores);
}

/* The quantities whose words a phrase fits. */
typedef struct {
    size_t count; /* of those that also fit its unit */
    const Quantity *last;
    Text ids;
    size_t wrong_unit_count; /* of those that do not fit its unit */
    const Quantity *last_in_wrong_unit;
} Matches;

static Matches find_matches(const Resolver *resolver, const Phrase *phrase) {
    Matches matches = {0};
    if (phrase->unknown.length)
        return matches;
    for (size_t i = 0; i < resolver->catalogue->quantity_count; i++) {
        const Quantity *quantity = resolver->catalogue->quantities[i];
        if (best_fit(resolver, phrase, quantity).mismatches)
            continue;
        if (phrase->has_bad_unit ||
            (phrase->unit && !units_convert(quantity->unit, phrase->unit))) {
            matches.wrong_unit_count++;
            matches.last_in_wrong_unit = quantity;
            continue;
        }
        matches.count++;
        matches.last = quantity;
        text_join(&matches.ids, " or ", "%s", quantity->id);
    }
    return matches;
}

static void resolve_by_words(const Resolver *resolver, const char *name, Meaning *meaning) {
    Phrase phrase = phrase_read(resolver->vocabulary, name);
    Matches matches = find_matches(resolver, &phrase);
    Text *reason = &meaning->reason;
    if (matches.count == 1) {
        meaning->quantity = matches.last;
        meaning->unit = phrase.unit;
        text_add(reason, "The name is taken to mean %s.", matches.last->id);
        if (!phrase.unit && !strings_equal(matches.last->unit->name, "count"))
            text_add(reason, " It names no unit, so the answer is in %s.",
                     matches.last->unit->name);
    } else if (matches.count > 1) {
        text_add(reason, "The name is ambiguous: it could mean %s.", matches.ids.data);
    } else if (matches.wrong_unit_count) {
        text_add(reason, "The name's unit does not fit. The nearest is %s, which is in %s.",
                 matches.last_in_wrong_unit->id, matches.last_in_wrong_unit->unit->name);
    } else {
        text_add(reason, "sonde knows no quantity by this name");
        if (phrase.unknown.length)
            text_add(reason, ", and does not recognise %.200s", phrase.unknown.data);
        text_add(reason, ".");
        suggest_nearest(resolver, &phrase, name, reason);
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

Meaning resolve(const Resolver *resolver, const char *name, bool has_program) {
    bool is_surely_a_metric;
    char *metric = metric_named(resolver->metrics, name, &is_surely_a_metric);
    Meaning meaning = {.quantity = quantity_with_id(resolver, name)};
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

void meaning_free(Meaning *meaning) {
    json_decref(meaning->counter.json);
    text_free(&meaning->reason);
}
