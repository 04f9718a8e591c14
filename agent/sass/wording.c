/* Cuts a name at its separators, and then joins neighbouring words by the rules of join_pair. */
#include "agent/sass/wording.h"

#include <ctype.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

const json_t *word_table(const char *key) { return member(embedded_table("sass/words.json"), key); }

/* Words end at anything but a letter or digit, and where a capital follows a small letter. */
static StringList split_words(const char *name) {
    StringList words = {0};
    Text word = {0};
    for (size_t i = 0, length = strlen(name); i <= length; i++) {
        unsigned char letter = (unsigned char)name[i];
        bool starts_anew = i > 0 && isupper(letter) && islower((unsigned char)name[i - 1]);
        if (word.length && (!isalnum(letter) || starts_anew)) {
            string_list_add(&words, word.data);
            text_free(&word);
        }
        if (isalnum(letter))
            text_add(&word, "%c", tolower(letter));
    }
    return words;
}

bool word_is_listed(const char *word, const char *listed) {
    if (is_listed_word(listed, word))
        return true;
    size_t length = strlen(word);
    if (length < 4 || word[length - 1] != 's')
        return false;
    char *singular = format_string("%.*s", (int)length - 1, word);
    bool is_listed = is_listed_word(listed, singular);
    free(singular);
    return is_listed;
}

const char *first_listed(const StringList *words, const char *listed) {
    for (size_t i = 0; listed && i < words->count; i++)
        if (word_is_listed(words->items[i], listed))
            return words->items[i];
    return NULL;
}

/* Returns the one word for a count of bits, bytes or threads, or NULL. The caller frees it. */
static char *counted_word(long count, const char *what) {
    if (count <= 0 || count > 1 << 20)
        return NULL;
    if (word_is_listed(what, "bit"))
        return format_string("%ldbit", count);
    if (word_is_listed(what, "byte"))
        return format_string("%ldbit", 8 * count);
    return word_is_listed(what, "thread") ? format_string("%ldthreads", count) : NULL;
}

/* Returns the one word that the two make, or NULL. The caller frees it. */
static char *join_pair(const char *first, const char *second) {
    char *rest;
    long count = strtol(first, &rest, 10);
    if (!*rest)
        return counted_word(count, second);
    if (strings_equal(first, "per"))
        return format_string("per_%s", second);
    char *phrase = format_string("%s %s", first, second);
    const char *joined = string_in(word_table("phrases"), phrase);
    free(phrase);
    return joined ? copy_string(joined) : NULL;
}

/* Returns 'f' for a floating-point type, 'i' for an integer type, and otherwise 0. */
static char kind_of_type(const char *word) {
    if (word_is_listed(word, json_string_value(word_table("float_types"))))
        return 'f';
    return word_is_listed(word, json_string_value(word_table("integer_types"))) ? 'i' : 0;
}

/* Adds "f2i" for "float to int", and so on, since the order of the two types matters. */
static void add_conversions(StringList *words) {
    size_t count = words->count;
    char from = 0;
    bool follows_to = false;
    for (size_t i = 0; i < count; i++) {
        char kind = kind_of_type(words->items[i]);
        if (kind && from && follows_to)
            string_list_add_format(words, "%c2%c", from, kind);
        follows_to = !kind && (follows_to || is_listed_word("to into", words->items[i]));
        if (kind)
            from = kind;
    }
}

StringList words_of(const char *name) {
    StringList split = split_words(name), words = {0};
    for (size_t i = 0; i < split.count; i++) {
        const char *word = split.items[i];
        char *rest;
        long count = strtol(word, &rest, 10);
        char *joined = i + 1 < split.count ? join_pair(word, split.items[i + 1]) : NULL;
        if (joined)
            i++;
        else
            joined = counted_word(count, rest);
        string_list_add(&words, joined ? joined : word);
        free(joined);
    }
    string_list_free(&split);
    add_conversions(&words);
    return words;
}
