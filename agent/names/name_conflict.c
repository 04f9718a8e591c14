/* Rewords the name, and looks for four kinds of conflict: a condition or other meaning, a word of
 * the vocabulary that the quantity's "names" do not allow, a unit of another kind, and a word that
 * names an instruction. A quantity without "names" is described by its own wording instead. */
#include "agent/names/name_conflict.h"

#include <ctype.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/names/rewording.h"
#include "agent/sass/opcodes.h"
#include "runtime/base/memory.h"

/* A name or a quantity's wording, after rewording. */
typedef struct {
    char *words;
    Phrase phrase;
} Wording;

static Wording wording_read(Lexicon lexicon, const char *prose) {
    char *words = reword(prose);
    return (Wording){words, phrase_read_whole_words(lexicon.vocabulary, words)};
}

static void wording_free(Wording *wording) {
    free(wording->words);
    phrase_free(&wording->phrase);
}

/* A model's probes are held to its quantity's id and question, but not to its definition. So only
 * a person's definition says what a quantity is. */
static Wording wording_of_quantity(Lexicon lexicon, const Quantity *quantity) {
    bool uses_definition = !quantity->by_model && !json_array_size(quantity->names);
    char *own = quantity_wording(quantity);
    char *prose = format_string("%s %s", own, uses_definition ? quantity->definition : "");
    Wording wording = wording_read(lexicon, prose);
    free(prose);
    free(own);
    return wording;
}

static bool allows_tag(Lexicon lexicon, const Quantity *quantity, const Wording *own,
                       const char *tag) {
    if (strings_contain(member(embedded_table("names/questions.json"), "neutral"), tag))
        return true;
    for (size_t i = 0; i < json_array_size(quantity->names); i++)
        if (form_allows(lexicon.vocabulary, string_at(quantity->names, i), tag))
            return true;
    if (json_array_size(quantity->names))
        return false;
    return string_list_has(&own->phrase.tags, tag) || strings_equal(own->phrase.implied_tag, tag) ||
           form_allows(lexicon.vocabulary, "", tag);
}

static bool lists_share_a_word(const char *words, const char *others) {
    bool shares = false;
    for (const char *at = words; *at && !shares; at += strspn(at, " ")) {
        char *word = format_string("%.*s", (int)strcspn(at, " "), at);
        shares = is_listed_word(others, word);
        at += strlen(word);
        free(word);
    }
    return shares;
}

/* Returns the words of the row of templates/sass/words.json that has this word, or NULL. The words
 * of one row mean the same instructions. */
static const char *instruction_synonyms(const char *word) {
    static const char *const sections[] = {"operations", "qualifiers"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const json_t *rows = member(embedded_table("sass/words.json"), sections[i]);
        for (size_t j = 0; j < json_array_size(rows); j++)
            if (is_listed_word(string_in(json_array_get(rows, j), "words"), word))
                return string_in(json_array_get(rows, j), "words");
    }
    return NULL;
}

static bool is_mnemonic(const char *word) {
    char *capitals = copy_string(word);
    for (char *at = capitals; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    bool is_known = is_known_mnemonic(capitals);
    free(capitals);
    return is_known;
}

/* The word is one that the vocabulary of names lacks. */
static bool names_other_work(const char *word, const Wording *own) {
    const char *synonyms = instruction_synonyms(word);
    if (synonyms)
        return !lists_share_a_word(synonyms, own->words);
    const json_t *table = embedded_table("sass/words.json");
    bool names_work = is_listed_word(string_in(table, "conditions"), word) ||
                      is_listed_word(string_in(table, "sequences"), word) || is_mnemonic(word);
    return names_work && !is_listed_word(own->words, word);
}

static void check_condition(const Wording *name, const Wording *own, Error *why) {
    char *condition = reworded_condition(name->words);
    if (condition && !strstr(own->words, condition))
        error_set(why, "it speaks of \"%.80s\"", condition);
    free(condition);
    const char *other = name->phrase.other_meaning;
    if (other && !strings_equal(other, own->phrase.other_meaning))
        error_set(why, "it speaks of %s", other);
}

bool name_conflicts(Lexicon lexicon, const char *name, const Quantity *quantity, Error *why) {
    Wording given = wording_read(lexicon, name), own = wording_of_quantity(lexicon, quantity);
    const Phrase *phrase = &given.phrase;
    for (size_t i = 0; i < phrase->unknown_words.count; i++)
        if (names_other_work(phrase->unknown_words.items[i], &own))
            error_set(why, "it speaks of \"%.80s\"", phrase->unknown_words.items[i]);
    check_condition(&given, &own, why);
    for (size_t i = 0; i < phrase->tags.count; i++)
        if (!allows_tag(lexicon, quantity, &own, phrase->tags.items[i]))
            error_set(why, "it speaks of \"%s\"", phrase->tags.items[i]);
    /* A unit that implies no property, such as "bytes", may only say what is counted. */
    if (phrase->unit && phrase->implied_tag && !units_convert(quantity->unit, phrase->unit))
        error_set(why, "it asks for a value in %s", phrase->unit->name);
    wording_free(&given);
    wording_free(&own);
    return error_is_set(why);
}
