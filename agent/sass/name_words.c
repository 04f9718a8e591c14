/* Applies the rows of templates/sass/words.json to the words of a quantity's name. A row of
 * "operations" says what is done, such as an add. A row of "qualifiers" says on which type or in
 * which memory. A name fits only if every one of its words is accounted for. */
#include "agent/sass/name_words.h"

#include <string.h>

#include "agent/sass/names.h"
#include "agent/sass/wording.h"
#include "runtime/base/memory.h"

const char *const LEVEL_NAMES[] = {[LEVEL_UNSTATED] = "unstated",
                                   [LEVEL_L1] = "L1",
                                   [LEVEL_L2] = "L2",
                                   [LEVEL_DRAM] = "DRAM",
                                   NULL};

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
    for (size_t i = 0; i < json_array_size(word_table(key)); i++) {
        const json_t *row = json_array_get(word_table(key), i);
        const char *word = first_listed(words, string_in(row, "words"));
        if (!word && !is_rate && member(row, "unless_rate"))
            word = first_listed(words, string_in(row, "unless_rate"));
        bool applies = !first_listed(words, string_in(row, "unless")) &&
                       (!member(row, "given") || first_listed(words, string_in(row, "given")));
        if (word && applies)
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

/* Whether a part of the instruction's name, between dots, colons or spaces, is the word. */
static bool instruction_has_word(const char *instruction, const char *word) {
    StringList parts = words_of(instruction);
    bool has_it = string_list_has(&parts, word);
    string_list_free(&parts);
    return has_it;
}

static bool is_in_an_instruction(NamedOperation operation, const char *word) {
    for (size_t i = 0; i < operation.timed->count; i++)
        if (instruction_has_word(operation.timed->items[i], word))
            return true;
    for (size_t i = 0; i < operation.declaration->count; i++)
        if (instruction_has_word(operation.declaration->items[i].written, word))
            return true;
    return false;
}

static bool is_in_a_row(Rows rows, const char *word) {
    static const char *const KEYS[] = {"words", "unless_rate", "with"};
    for (const Row *row = rows.items; row < rows.items + rows.count; row++)
        for (size_t i = 0; i < COUNT_OF(KEYS); i++)
            if (member(row->json, KEYS[i]) && word_is_listed(word, string_in(row->json, KEYS[i])))
                return true;
    return false;
}

static bool describes_the_launch(NamedOperation operation, const char *word) {
    char *rest;
    unsigned long count = strtoul(word, &rest, 10);
    if (strings_equal(rest, "threads"))
        return count == operation.block;
    return operation.is_per_sm && word_is_listed(word, json_string_value(word_table("per_sm")));
}

/* A label such as "case2" only tells two targets apart. */
static bool is_neutral(const char *word) {
    char *label = format_string("%.*s", (int)strcspn(word, "0123456789"), word);
    bool is_label = is_listed_word(json_string_value(word_table("labels")), label);
    free(label);
    return is_label || word_is_listed(word, json_string_value(word_table("neutral"))) ||
           word_is_listed(word, json_string_value(word_table("sequences")));
}

/* Whether the name has the very mnemonic of an instruction whose time depends on nothing else. */
static bool names_plain_instruction(NamedOperation operation, const StringList *words) {
    if (operation.timed->count != 1)
        return false;
    const char *instruction = operation.timed->items[0];
    InstructionKind kind = instruction_kind(instruction);
    StringList parts = words_of(instruction);
    bool is_named = parts.count && string_list_has(words, parts.items[0]);
    string_list_free(&parts);
    return is_named && (kind == KIND_ARITHMETIC || kind == KIND_SLOW);
}

/* A word that sonde does not know may set any condition, such as "uncached" or "grid-wide". Beside
 * the mnemonic of a plain instruction, only a number or a "per" can. */
static void require_known_words(NamedOperation operation, Rows operations, Rows qualifiers,
                                Error *why) {
    StringList words = words_of(operation.asked_as);
    bool is_plain = names_plain_instruction(operation, &words);
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (is_plain && !strpbrk(word, "_0123456789"))
            continue;
        if (!is_neutral(word) && !is_in_a_row(operations, word) && !is_in_a_row(qualifiers, word) &&
            !describes_the_launch(operation, word) && !is_in_an_instruction(operation, word))
            error_set(why,
                      "sonde cannot tell that the probe meets the word \"%s\" in the quantity's "
                      "name",
                      word);
    }
    string_list_free(&words);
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
                      "only one instruction. Time that one alone, if need be by taking the bits of "
                      "its result as its next input",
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
        !any_row_matches(operations, "related", timed) &&
        !any_row_matches(operations.count ? operations : qualifiers, "sass", timed))
        return NAME_CONTRADICTED;
    if (!is_spelled && !operations.count && !any_row_matches(qualifiers, "alone", timed))
        error_set(why, "sonde cannot tell from the quantity's name that it means %s",
                  timed->count ? timed->items[0] : "this code");
    const char *condition = first_listed(words, json_string_value(word_table("conditions")));
    if (condition)
        error_set(why,
                  "the word \"%s\" in the quantity's name sets a condition that sonde cannot check",
                  condition);
    if (!first_listed(words, json_string_value(word_table("sequences")))) {
        require_single_operation(operations, timed, why);
        require_rows_of_each(operations, qualifiers, operation.variants, why);
    }
    require_known_words(operation, operations, qualifiers, why);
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
    for (size_t i = 0; i < json_array_size(word_table("qualifiers")); i++) {
        json_t *row = json_array_get(word_table("qualifiers"), i);
        Error ignored = {0};
        if (member(row, "level") && name_has_any_word(name, string_in(row, "words")))
            level = (MemoryLevel)field_choice((Fields){row, &ignored}, "level", LEVEL_NAMES,
                                              LEVEL_UNSTATED);
    }
    return level;
}
