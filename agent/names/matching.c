/* Tries a phrase on every form of every quantity, and ranks the quantities by how well it fits. */
#include "agent/names/matching.h"

#include <string.h>

#include "runtime/base/memory.h"

enum { MOST_SUGGESTIONS = 3, MOST_TYPOS = 2 };

static Fit best_fit(Lexicon lexicon, const Phrase *phrase, const Quantity *quantity) {
    Fit best = {.mismatches = INT16_MAX};
    for (size_t i = 0; i < json_array_size(quantity->names); i++) {
        Fit fit = phrase_fit(lexicon.vocabulary, phrase, string_at(quantity->names, i));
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
static int nearness(Lexicon lexicon, const Phrase *phrase, const char *name,
                    const Quantity *quantity) {
    size_t typos = typos_between(name, quantity->id);
    if (typos != SIZE_MAX)
        return 1000 - (int)typos;
    Fit fit = best_fit(lexicon, phrase, quantity);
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

/* Returns the ids of at most `most` quantities that have a score, the highest first. It frees the
 * scores. */
static StringList take_ranking(const Catalogue *catalogue, int *scores, size_t most) {
    StringList ids = {0};
    while (ids.count < most) {
        size_t best = 0;
        for (size_t i = 0; i < catalogue->quantity_count; i++)
            if (is_nearer(catalogue, scores, i, best))
                best = i;
        if (scores[best] <= 0)
            break;
        string_list_add(&ids, catalogue->quantities[best]->id);
        scores[best] = 0;
    }
    free(scores);
    return ids;
}

void matches_suggest_nearest(Lexicon lexicon, const Phrase *phrase, const char *name,
                             Text *reason) {
    const Catalogue *catalogue = lexicon.catalogue;
    int *scores = allocate(catalogue->quantity_count, sizeof *scores);
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        scores[i] = nearness(lexicon, phrase, name, catalogue->quantities[i]);
    StringList ids = take_ranking(catalogue, scores, MOST_SUGGESTIONS);
    for (size_t i = 0; i < ids.count; i++)
        text_add(reason, "%s%s", i ? ", then " : " The nearest is ", ids.items[i]);
    text_add(reason, ids.count ? "." : " 'sonde list' shows the quantities that it can measure.");
    string_list_free(&ids);
}

static bool fits_unit(const Phrase *phrase, const Quantity *quantity) {
    return !phrase->has_bad_unit && (!phrase->unit || units_convert(quantity->unit, phrase->unit));
}

/* A user's own quantity may well be a hit rate, so only its "names" say what means it. */
static bool means_something_else(Lexicon lexicon, const Phrase *phrase, const Quantity *quantity) {
    return phrase->other_meaning &&
           !string_list_has(&lexicon.catalogue->users_quantities, quantity->id);
}

Matches matches_find(Lexicon lexicon, const Phrase *phrase) {
    Matches matches = {0};
    if (phrase->unknown.length)
        return matches;
    for (size_t i = 0; i < lexicon.catalogue->quantity_count; i++) {
        const Quantity *quantity = lexicon.catalogue->quantities[i];
        if (best_fit(lexicon, phrase, quantity).mismatches ||
            means_something_else(lexicon, phrase, quantity))
            continue;
        if (!fits_unit(phrase, quantity)) {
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

/* A score that is higher if the phrase lacks fewer of the quantity's words, or 0 if the phrase has
 * a word that none of the quantity's forms allows. */
static int completeness(Lexicon lexicon, const Phrase *phrase, const Quantity *quantity) {
    int best = 0;
    for (size_t i = 0; i < json_array_size(quantity->names); i++) {
        Fit fit = phrase_fit(lexicon.vocabulary, phrase, string_at(quantity->names, i));
        if (fit.mismatches == fit.missing && 100 - fit.missing > best)
            best = 100 - fit.missing;
    }
    return best;
}

StringList matches_with_more_words(Lexicon lexicon, const Phrase *phrase) {
    const Catalogue *catalogue = lexicon.catalogue;
    if (phrase->unknown.length || phrase->other_meaning || (!phrase->tags.count && !phrase->unit))
        return (StringList){0};
    int *scores = allocate(catalogue->quantity_count, sizeof *scores);
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        if (fits_unit(phrase, catalogue->quantities[i]))
            scores[i] = completeness(lexicon, phrase, catalogue->quantities[i]);
    return take_ranking(catalogue, scores, SIZE_MAX);
}
