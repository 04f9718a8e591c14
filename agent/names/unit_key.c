/* Resolves the name alone, and then applies the key to what it means. Where that fails, the key is
 * read as a last word of the name, since it may tell quantities apart: "L2" in "MB" is a size. */
#include "agent/names/unit_key.h"

#include <ctype.h>
#include <string.h>

#include "agent/names/spelling.h"
#include "runtime/base/memory.h"

/* Whether the key has only a unit, and words that describe the quantity, as in "KB per block". */
static bool only_restates(const Vocabulary *vocabulary, const Phrase *key,
                          const Quantity *quantity) {
    for (size_t i = 0; i < key->tags.count; i++) {
        bool is_allowed = false;
        for (size_t j = 0; quantity && j < json_array_size(quantity->names); j++)
            if (form_allows(vocabulary, string_at(quantity->names, j), key->tags.items[i]))
                is_allowed = true;
        if (!is_allowed)
            return false;
    }
    return !key->unknown.length && !key->has_bad_unit;
}

/* The quantity may be NULL. */
static const Unit *read_unit(const Resolver *resolver, const char *text, const Quantity *quantity) {
    if (unit_named(text))
        return unit_named(text);
    if (strstr(text, "b/s") && isupper((unsigned char)text[0]))
        return NULL; /* "Gb/s" may mean bits */
    const Vocabulary *vocabulary = resolver_lexicon(resolver).vocabulary;
    char *plain = plain_spelling(text);
    Phrase key = phrase_read(vocabulary, plain);
    const Unit *unit = only_restates(vocabulary, &key, quantity) ? key.unit : NULL;
    phrase_free(&key);
    free(plain);
    return unit;
}

const Unit *unit_spelled(const Resolver *resolver, const char *text) {
    return read_unit(resolver, text, NULL);
}

/* A quantity's id is not read by its words, yet most ids end in a unit. */
static const Unit *unit_in_name(const Resolver *resolver, const char *name,
                                const Meaning *meaning) {
    if (meaning->unit)
        return meaning->unit;
    Phrase phrase = phrase_read_whole_words(resolver_lexicon(resolver).vocabulary, name);
    const Unit *unit = phrase.unit;
    phrase_free(&phrase);
    return unit && units_convert(meaning->quantity->unit, unit) ? unit : NULL;
}

/* Returns whether the name and the key together mean a quantity. If so, that is the meaning. */
static bool read_key_as_part_of_name(const Resolver *resolver, SpecTarget target,
                                     Meaning *meaning) {
    const Unit *unit = unit_spelled(resolver, target.unit);
    if (!unit)
        return false;
    char *whole = format_string("%s %s", target.name, target.unit);
    Meaning together = resolve(resolver, whole, target.has_program);
    free(whole);
    if (!together.quantity || together.counter.json || together.unit != unit) {
        meaning_free(&together);
        return false;
    }
    meaning_free(meaning);
    *meaning = together;
    return true;
}

static void apply_to_metric(const Resolver *resolver, SpecTarget target, const Meaning *meaning,
                            Text *warning) {
    const Unit *unit = unit_spelled(resolver, target.unit);
    if (!unit || !strings_equal(unit->name, meaning_unit_name(meaning)))
        text_add(warning, "Its \"unit\" is ignored, because ncu's metrics keep ncu's own unit.");
}

static void apply_to_quantity(const Resolver *resolver, SpecTarget target, Meaning *meaning,
                              Text *warning) {
    const Quantity *quantity = meaning->quantity;
    const Unit *unit = read_unit(resolver, target.unit, quantity);
    const Unit *named = unit_in_name(resolver, target.name, meaning);
    if (named) {
        if (named != unit)
            text_add(warning, "Its \"unit\" is ignored, because the name itself asks for %s.",
                     named->name);
    } else if (unit && units_convert(quantity->unit, unit)) {
        meaning->unit = unit;
        text_free(&meaning->reason);
        text_add(&meaning->reason, "The name is taken to mean %s.", quantity->id);
    } else if (read_key_as_part_of_name(resolver, target, meaning)) {
        return;
    } else if (strings_equal(quantity->unit->name, "count")) {
        text_add(warning, "Its \"unit\" is ignored, because %s is a count.", quantity->id);
    } else {
        text_add(warning, "Its \"unit\", \"%.80s\", does not fit %s, which is in %s.", target.unit,
                 quantity->id, quantity->unit->name);
        meaning_free(meaning);
        *meaning = (Meaning){0};
    }
}

Meaning resolve_spec_target(const Resolver *resolver, SpecTarget target, Reporter *reporter) {
    Meaning meaning = resolve(resolver, target.name, target.has_program);
    if (!target.unit)
        return meaning;
    Text warning = {0};
    if (meaning.counter.json)
        apply_to_metric(resolver, target, &meaning, &warning);
    else if (meaning.quantity)
        apply_to_quantity(resolver, target, &meaning, &warning);
    else
        read_key_as_part_of_name(resolver, target, &meaning);
    if (warning.length) {
        report_warning(reporter, "%s: %s", target.name, warning.data);
        text_join(&meaning.reason, " ", "%s", warning.data);
    }
    text_free(&warning);
    return meaning;
}
