/* Compiles the "other_meanings" of words.json. In their patterns, <tag> stands for every spelling
 * of that word, so that a new synonym needs no change to them. */
#include "agent/names/other_meanings.h"

#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

typedef struct {
    const char *means;
    Pattern *match, *unless; /* the second may be NULL */
} MeaningRule;

struct OtherMeanings {
    MeaningRule *rules;
    size_t count;
};

static void add_spellings(Text *pattern, const json_t *words, const char *tag, Error *error) {
    const char *spellings = string_in(words, tag);
    if (spellings)
        text_add(pattern, "(?:%s)", spellings);
    else
        error_set(error, "\"other_meanings\" uses <%s>, which is not one of the words", tag);
}

/* The pattern matches only whole terms. */
static Pattern *compile(const json_t *words, const char *source, Error *error) {
    Text whole = {0};
    text_add(&whole, "(?<![^ ])(?:");
    for (const char *at = source; *at; at++) {
        size_t length = *at == '<' ? identifier_length(at + 1) : 0;
        if (!length || at[length + 1] != '>') {
            text_add_bytes(&whole, at, 1);
            continue;
        }
        char *tag = format_string("%.*s", (int)length, at + 1);
        add_spellings(&whole, words, tag, error);
        free(tag);
        at += length + 1;
    }
    text_add(&whole, ")(?![^ ])");
    Pattern *pattern = pattern_compile(text_string(&whole), error);
    text_free(&whole);
    return pattern;
}

OtherMeanings *other_meanings_load(const json_t *vocabulary, Error *error) {
    const json_t *entries = member(vocabulary, "other_meanings");
    const json_t *words = member(vocabulary, "words");
    OtherMeanings *meanings = NEW(OtherMeanings);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *unless = string_in(entry, "unless");
        *PUSH(meanings->rules, meanings->count) =
            (MeaningRule){.means = string_in(entry, "means"),
                          .match = compile(words, string_or_empty(entry, "match"), error),
                          .unless = unless ? compile(words, unless, error) : NULL};
    }
    return meanings;
}

void other_meanings_free(OtherMeanings *meanings) {
    for (size_t i = 0; i < meanings->count; i++) {
        pattern_free(meanings->rules[i].match);
        pattern_free(meanings->rules[i].unless);
    }
    free(meanings->rules);
    free(meanings);
}

const char *other_meaning_of(const OtherMeanings *meanings, const char *terms) {
    for (size_t i = 0; i < meanings->count; i++) {
        const MeaningRule *rule = &meanings->rules[i];
        bool is_excepted = rule->unless && pattern_finds(rule->unless, terms);
        if (!is_excepted && pattern_finds(rule->match, terms))
            return rule->means;
    }
    return NULL;
}
