/* Tries each reading of a question in turn: the question that a stored quantity was defined for, a
 * quantity's id or a metric of ncu's, and last its reworded form as a description. */
#include "agent/names/question.h"

#include <string.h>

#include "agent/names/rewording.h"
#include "runtime/base/memory.h"

enum { MOST_CANDIDATES_SHOWN = 10 };

static void refuse_as_ambiguous(const StringList *ids, QuestionMeaning *result) {
    Text *reason = &result->meaning.reason;
    result->is_ambiguous = true;
    text_add(reason, "It could mean ");
    for (size_t i = 0; i < ids->count && i < MOST_CANDIDATES_SHOWN; i++)
        text_add(reason, "%s%s", i ? " or " : "", ids->items[i]);
    if (ids->count > MOST_CANDIDATES_SHOWN)
        text_add(reason, ", or one of %zu more", ids->count - MOST_CANDIDATES_SHOWN);
    text_add(reason, ".");
}

/* Returns whether any quantity was defined for this question. */
static bool resolve_as_asked_before(const Catalogue *catalogue, const char *question,
                                    QuestionMeaning *result) {
    StringList ids = {0};
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        if (prose_is_same(catalogue->quantities[i]->asked_as, question))
            string_list_add(&ids, catalogue->quantities[i]->id);
    bool was_asked = ids.count > 0;
    if (ids.count == 1)
        result->meaning.quantity = catalogue_quantity(catalogue, ids.items[0]);
    else if (was_asked)
        refuse_as_ambiguous(&ids, result);
    string_list_free(&ids);
    return was_asked;
}

/* Returns whether the question is just a quantity's id, or the name of one of ncu's metrics. */
static bool resolve_as_exact_name(const Resolver *resolver, const char *question,
                                  Meaning *meaning) {
    meaning->quantity = resolve_id(resolver, question);
    if (meaning->quantity)
        return true;
    if (strchr(question, ' ') || !strstr(question, "__"))
        return false;
    Meaning metric = resolve(resolver, question, false);
    if (!metric.quantity && !metric.counter.json) {
        meaning_free(&metric);
        return false;
    }
    *meaning = metric;
    return true;
}

static void explain_no_match(Lexicon lexicon, const Phrase *phrase, const char *question,
                             const char *condition, Text *reason) {
    text_add(reason, "sonde cannot match this to a quantity");
    if (condition)
        text_add(reason, ": the question speaks of \"%.200s\"", condition);
    else if (phrase->other_meaning)
        text_add(reason, ": the question speaks of %s", phrase->other_meaning);
    else if (phrase->unknown.length)
        text_add(reason, ", and does not recognise %.200s", phrase->unknown.data);
    text_add(reason, ".");
    matches_suggest_nearest(lexicon, phrase, question, reason);
}

/* `words` is the reworded question. */
static void resolve_reworded(Lexicon lexicon, const char *question, const char *words,
                             QuestionMeaning *result) {
    Meaning *meaning = &result->meaning;
    char *condition = reworded_condition(words);
    Phrase phrase = phrase_read_whole_words(lexicon.vocabulary, words);
    Matches matches = condition ? (Matches){0} : matches_find(lexicon, &phrase);
    StringList candidates = condition ? (StringList){0} : matches_with_more_words(lexicon, &phrase);
    if (matches.count == 1) {
        meaning->quantity = matches.last;
        meaning->unit = phrase.unit;
    } else if (candidates.count > 1) {
        refuse_as_ambiguous(&candidates, result);
    } else if (matches.wrong_unit_count) {
        text_add(&meaning->reason,
                 "The catalogue has no such quantity in that unit. The nearest is %s, which is in "
                 "%s.",
                 matches.last_in_wrong_unit->id, matches.last_in_wrong_unit->unit->name);
    } else {
        explain_no_match(lexicon, &phrase, question, condition, &meaning->reason);
    }
    string_list_free(&candidates);
    text_free(&matches.ids);
    phrase_free(&phrase);
    free(condition);
}

QuestionMeaning resolve_sentence(Lexicon lexicon, const char *sentence) {
    QuestionMeaning result = {0};
    char *words = reword(sentence);
    resolve_reworded(lexicon, sentence, words, &result);
    free(words);
    return result;
}

QuestionMeaning resolve_question(const Resolver *resolver, const char *question) {
    Lexicon lexicon = resolver_lexicon(resolver);
    QuestionMeaning result = {0};
    Meaning *meaning = &result.meaning;
    if (!resolve_as_asked_before(lexicon.catalogue, question, &result) &&
        !resolve_as_exact_name(resolver, question, meaning))
        result = resolve_sentence(lexicon, question);
    if (meaning->quantity && !meaning->counter.json && !meaning->reason.length)
        text_add(&meaning->reason, "The question is taken to mean %s.", meaning->quantity->id);
    return result;
}

static const Quantity *quantity_defined_as(const Catalogue *catalogue, const char *words) {
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        if (!catalogue->quantities[i]->by_model &&
            prose_is_same(catalogue->quantities[i]->definition, words))
            return catalogue->quantities[i];
    return NULL;
}

static const Quantity *quantity_meant_by(const Resolver *resolver, const char *words) {
    QuestionMeaning result = resolve_question(resolver, words);
    const Quantity *meant = result.meaning.quantity;
    meaning_free(&result.meaning);
    return meant;
}

const Quantity *resolve_in_unit(const Resolver *resolver, const char *words, const Unit *unit) {
    const Quantity *meant = quantity_defined_as(resolver_lexicon(resolver).catalogue, words);
    if (!meant)
        meant = quantity_meant_by(resolver, words);
    return meant && units_convert(meant->unit, unit) ? meant : NULL;
}
