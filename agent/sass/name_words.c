/* Splits a quantity's name into words, and applies the rows of templates/sass/words.json. A row
 * of "operations" says what is done, such as an add. A row of "qualifiers" says on which type or in
 * which memory. */
#include "agent/sass/name_words.h"

#include <ctype.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/sass/names.h"
#include "runtime/base/memory.h"

const char *const LEVEL_NAMES[] = {[LEVEL_UNSTATED] = "unstated",
                                   [LEVEL_L1] = "L1",
                                   [LEVEL_L2] = "L2",
                                   [LEVEL_DRAM] = "DRAM",
                                   NULL};

static const json_t *table(const char *key) {
    return member(embedded_table("sass/words.json"), key);
}

/* Words end at anything but a letter or digit, and where a capital follows a small letter. */
static StringList words_of(const char *name) {
    StringList words = {0};
    Text word = {0};
    for (size_t i = 0; i <= strlen(name); i++) {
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

static const char *first_listed(const StringList *words, const char *listed) {
    for (size_t i = 0; i < words->count; i++)
        if (is_listed_word(listed, words->items[i]))
            return words->items[i];
    return NULL;
}

bool name_has_any_word(const char *quantity, const char *listed) {
    StringList words = words_of(quantity);
    bool has_one = first_listed(&words, listed) != NULL;
    string_list_free(&words);
    return has_one;
}

static bool any_matches(const StringList *names, const char *pattern) {
    for (size_t i = 0; i < names->count; i++)
        if (name_matches(names->items[i], pattern))
            return true;
    return false;
}

/* A row of the table, and the word of the name that selected it. */
typedef struct {
    const json_t *json;
    const char *word;
} Row;

typedef struct {
    Row *items;
    size_t count;
} Rows;

static Rows rows_for(const StringList *words, const char *key, bool is_rate) {
    Rows rows = {0};
    for (size_t i = 0; i < json_array_size(table(key)); i++) {
        const json_t *row = json_array_get(table(key), i);
        const char *word = first_listed(words, string_in(row, "words"));
        if (!word && !is_rate && member(row, "unless_rate"))
            word = first_listed(words, string_in(row, "unless_rate"));
        if (word)
            *PUSH(rows.items, rows.count) = (Row){row, word};
    }
    return rows;
}

static bool any_row_matches(Rows rows, const char *key, const StringList *timed) {
    for (size_t i = 0; i < rows.count; i++)
        if (member(rows.items[i].json, key) &&
            any_matches(timed, string_in(rows.items[i].json, key)))
            return true;
    return false;
}

static void require_rows(Rows rows, const StringList *timed, Error *why) {
    for (const Row *row = rows.items; row < rows.items + rows.count; row++)
        if (!any_matches(timed, string_in(row->json, "sass")))
            error_set(why,
                      "the word \"%s\" in the quantity's name calls for one of %s, and none of "
                      "those is timed",
                      row->word, string_in(row->json, "sass"));
}

/* Whether a word of the name is the mnemonic of a declared instruction, as "bfe" is of "bfe.u32".
 */
static bool spells_declared(const StringList *words, const Declaration *declaration) {
    for (size_t i = 0; i < declaration->count; i++) {
        const char *written = declaration->items[i].written;
        size_t length = strcspn(written, ". ");
        for (size_t j = 0; j < words->count; j++)
            if (strlen(words->items[j]) == length && !strncasecmp(words->items[j], written, length))
                return true;
    }
    return false;
}

/* A partner only feeds the result back into the chain, as a comparison does for a vote. Unless the
 * name speaks of a sequence, one instruction besides its partners is all that it can mean. */
static void require_single_operation(Rows operations, const StringList *timed, Error *why) {
    const char *first = NULL;
    for (size_t i = 0; i < timed->count; i++) {
        const StringList one = {.items = &timed->items[i], .count = 1};
        if (any_row_matches(operations, "partner", &one))
            continue;
        if (first)
            error_set(why,
                      "each operation includes both %s and %s, but the quantity's name speaks of "
                      "only one instruction",
                      first, timed->items[i]);
        first = timed->items[i];
    }
}

/* A pattern with alternatives could otherwise mix the named instruction with another. */
static void require_rows_of_each(Rows operations, Rows qualifiers, const StringList *variants,
                                 Error *why) {
    for (size_t i = 0; variants && i < variants->count; i++) {
        const StringList one = {.items = &variants->items[i], .count = 1};
        Error misfit = {0};
        require_rows(operations, &one, &misfit);
        require_rows(qualifiers, &one, &misfit);
        if (error_is_set(&misfit) && !any_row_matches(operations, "partner", &one))
            error_set(why, "it also times %s, which the quantity's name does not call for",
                      variants->items[i]);
    }
}

static NameFit fit_rows(NamedOperation operation, const StringList *words, Rows operations,
                        Rows qualifiers, Error *why) {
    const StringList *timed = operation.timed;
    bool is_spelled = spells_declared(words, operation.declaration);
    require_rows(operations, timed, why);
    require_rows(qualifiers, timed, why);
    if (!is_spelled && (operations.count || qualifiers.count) &&
        !any_row_matches(operations.count ? operations : qualifiers, "sass", timed))
        return NAME_CONTRADICTED;
    if (!is_spelled && !operations.count && !any_row_matches(qualifiers, "alone", timed))
        error_set(why, "sonde cannot tell from the quantity's name that it means %s",
                  timed->count ? timed->items[0] : "this code");
    const char *condition = first_listed(words, json_string_value(table("conditions")));
    if (condition)
        error_set(why,
                  "the word \"%s\" in the quantity's name sets a condition that sonde cannot check",
                  condition);
    if (!first_listed(words, json_string_value(table("sequences")))) {
        require_single_operation(operations, timed, why);
        require_rows_of_each(operations, qualifiers, operation.variants, why);
    }
    return error_is_set(why) ? NAME_UNCERTAIN : NAME_FITS;
}

NameFit name_fit(NamedOperation operation, Error *why) {
    StringList words = words_of(operation.name);
    Rows operations = rows_for(&words, "operations", operation.is_rate);
    Rows qualifiers = rows_for(&words, "qualifiers", operation.is_rate);
    NameFit fit = fit_rows(operation, &words, operations, qualifiers, why);
    free(operations.items);
    free(qualifiers.items);
    string_list_free(&words);
    return fit;
}

/* If the name has several levels, as in "misses L1 and hits L2", the farthest is meant. The rows
 * are in that order. */
MemoryLevel level_in_name(const char *name) {
    MemoryLevel level = LEVEL_UNSTATED;
    for (size_t i = 0; i < json_array_size(table("qualifiers")); i++) {
        json_t *row = json_array_get(table("qualifiers"), i);
        Error ignored = {0};
        if (member(row, "level") && name_has_any_word(name, string_in(row, "words")))
            level = (MemoryLevel)field_choice((Fields){row, &ignored}, "level", LEVEL_NAMES,
                                              LEVEL_UNSTATED);
    }
    return level;
}
