/* Splits prose into lower-case words, and then applies each rule of questions.json in order. The
 * rules are compiled when they are used, since a run rewords only a few short texts. */
#include "agent/names/rewording.h"

#include <ctype.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/names/spelling.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

/* Ends the rewriting if a rule keeps matching its own result. */
enum { MOST_REWRITES = 256 };

/* Each of these is a word by itself, because "a+b" and "a*b" are different things. */
static const char OPERATORS[] = "+*/%<>=&|^~";

/* Returns the length of the "'s" at this position, as in "what's" or "the GPU's", or 0. */
static size_t contraction_length(const char *at) {
    if (*at != '\'' || tolower((unsigned char)at[1]) != 's')
        return 0;
    return isalnum((unsigned char)at[2]) ? 0 : 2;
}

static bool is_decimal_point(const char *prose, const char *at) {
    return *at == '.' && at > prose && isdigit((unsigned char)at[-1]) &&
           isdigit((unsigned char)at[1]);
}

/* A text without spaces may be written as "numSMs". In a sentence, capitals inside a word belong to
 * a name such as "atomicMax", which must stay whole. */
static bool starts_camel_word(const char *prose, const char *at) {
    return at > prose && isupper((unsigned char)*at) && islower((unsigned char)at[-1]) &&
           !strchr(prose, ' ');
}

/* Frees the text, and returns it with single spaces between its words and none at its ends. */
static char *tidy_spaces(char *text) {
    Text tidy = {0};
    for (const char *at = text + strspn(text, " "); *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        text_join(&tidy, " ", "%.*s", (int)length, at);
        at += length;
    }
    free(text);
    return text_take(&tidy);
}

static char *split_words(const char *typed, bool keeps_contractions) {
    char *prose = plain_spelling(typed);
    Text words = {0};
    for (const char *at = prose; *at;) {
        unsigned char byte = (unsigned char)*at;
        size_t skipped = keeps_contractions ? 0 : contraction_length(at);
        bool is_in_word = isalnum(byte) || byte >= 0x80 || is_decimal_point(prose, at);
        if (!skipped && is_in_word)
            text_add(&words, "%s%c", starts_camel_word(prose, at) ? " " : "", tolower(byte));
        else if (strchr(OPERATORS, byte))
            text_add(&words, " %c ", byte);
        else
            text_add(&words, " ");
        at += skipped ? skipped : 1;
    }
    free(prose);
    return tidy_spaces(text_take(&words));
}

static const json_t *table(const char *key) {
    return member(embedded_table("names/questions.json"), key);
}

/* The pattern matches only whole words. A mistake in a built-in pattern is a bug, which the unit
 * tests find, so it is not reported. */
static Pattern *compile_on_words(const char *before, const char *source, const char *after) {
    char *whole = format_string("%s(?<![^ ])(?:%s)(?![^ ])%s", before, source, after);
    Pattern *pattern = pattern_compile(whole, &(Error){0});
    free(whole);
    if (!pattern)
        abort();
    return pattern;
}

static bool has_words(const char *words, const char *source) {
    Pattern *pattern = compile_on_words("", source, "");
    bool is_found = pattern_finds(pattern, words);
    pattern_free(pattern);
    return is_found;
}

static bool rule_applies(const json_t *rule, const char *words) {
    const char *required = string_in(rule, "if"), *forbidden = string_in(rule, "unless");
    return (!required || has_words(words, required)) && !(forbidden && has_words(words, forbidden));
}

/* Frees the words, and returns them with every match of the rule replaced. */
static char *apply_rule(const json_t *rule, char *words) {
    Pattern *pattern = compile_on_words("", string_in(rule, "from"), "");
    for (int i = 0; i < MOST_REWRITES; i++) {
        char *rewritten = pattern_replace(pattern, words, string_in(rule, "to"));
        if (!rewritten)
            break;
        free(words);
        words = tidy_spaces(rewritten);
    }
    pattern_free(pattern);
    return words;
}

char *reword(const char *prose) {
    const json_t *rules = table("rewrites");
    char *words = split_words(prose, false);
    for (size_t i = 0; i < json_array_size(rules); i++)
        if (rule_applies(json_array_get(rules, i), words))
            words = apply_rule(json_array_get(rules, i), words);
    return words;
}

bool prose_is_sentence(const char *text) {
    char *words = split_words(text, false);
    bool is_sentence = strchr(text, '?') || has_words(words, json_string_value(table("sentence")));
    free(words);
    return is_sentence;
}

char *reworded_condition(const char *words) {
    const json_t *conditions = table("conditions");
    char *found = NULL;
    for (size_t i = 0; !found && i < json_array_size(conditions); i++) {
        Pattern *pattern = compile_on_words("^.*?(", string_at(conditions, i), ").*$");
        found = pattern_replace(pattern, words, "$1");
        pattern_free(pattern);
    }
    return found;
}

static char *without_spaces(const char *prose) {
    char *letters = split_words(prose, true), *end = letters;
    for (const char *at = letters; *at; at++)
        if (*at != ' ')
            *end++ = *at;
    *end = '\0';
    return letters;
}

bool prose_has_words(const char *prose) {
    char *letters = without_spaces(prose);
    bool has_any = *letters != '\0';
    free(letters);
    return has_any;
}

bool prose_is_same(const char *a, const char *b) {
    if (!a || !b)
        return false;
    char *first = without_spaces(a), *second = without_spaces(b);
    bool is_same = strings_equal(first, second);
    free(first);
    free(second);
    return is_same;
}
