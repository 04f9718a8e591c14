/* Separators and capitals only hint at where words end, since users glue words together and pull
 * them apart. So the name is squashed, and cut again into the fewest terms that cover all of it. */
#include "agent/names/words.h"

#include <ctype.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

typedef enum { TERM_WORD, TERM_UNIT, TERM_PER } TermKind;

typedef struct {
    TermKind kind;
    const char *tag; /* the word, the unit's name, or "second" or "cycle" */
    json_t *entry;
    Pattern *pattern;
} VocabularyTerm;

struct Vocabulary {
    json_t *json;
    VocabularyTerm *terms;
    size_t count;
};

static const char FILLER[] = "filler";

Vocabulary *vocabulary_load(Error *error) {
    static const char *const sections[] = {
        [TERM_WORD] = "words", [TERM_UNIT] = "units", [TERM_PER] = "per"};
    const char *tag;
    Vocabulary *vocabulary = NEW(Vocabulary);
    vocabulary->json = embedded_json("names/words.json", error);
    for (TermKind kind = 0; kind < COUNT_OF(sections); kind++) {
        json_t *entry;
        json_object_foreach(json_object_get(vocabulary->json, sections[kind]), tag, entry) {
            const char *source =
                json_is_string(entry) ? json_string_value(entry) : string_in(entry, "match");
            *PUSH(vocabulary->terms, vocabulary->count) =
                (VocabularyTerm){kind, tag, entry, pattern_compile(source, error)};
        }
    }
    if (!error_is_set(error))
        return vocabulary;
    vocabulary_free(vocabulary);
    return NULL;
}

void vocabulary_free(Vocabulary *vocabulary) {
    if (!vocabulary)
        return;
    for (size_t i = 0; i < vocabulary->count; i++)
        pattern_free(vocabulary->terms[i].pattern);
    free(vocabulary->terms);
    json_decref(vocabulary->json);
    free(vocabulary);
}

bool vocabulary_has(const Vocabulary *vocabulary, const char *tag) {
    return json_object_get(json_object_get(vocabulary->json, "words"), tag) != NULL;
}

static void add_marks(Text *marks, size_t count, bool opens_word) {
    for (size_t i = 0; i < count; i++)
        text_add_bytes(marks, i == 0 && opens_word ? "|" : " ", 1);
}

/* `edges`, if given, gets a '|' for each place where a word may end, and else a space. */
static char *squash(const char *name, Text *edges) {
    Text letters = {0}, marks = {0};
    bool edge = true;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        bool micro =
            starts_with((const char *)at, "\xC2\xB5") || starts_with((const char *)at, "\xCE\xBC");
        bool degree = starts_with((const char *)at, "\xC2\xB0");
        const char *word = *at == '/' ? "per" : *at == '%' ? "percent" : micro ? "u" : NULL;
        size_t before = letters.length;
        if (word)
            text_add(&letters, "%s", word);
        else if (isalnum(*at) || (*at >= 0x80 && !degree))
            text_add_bytes(&letters, &(char){(char)tolower(*at)}, 1);
        edge = edge || word || (isupper(*at) && letters.length > 1 && islower(at[-1]));
        add_marks(&marks, letters.length - before, edge);
        edge = letters.length == before || (word && !micro);
        at += micro || degree;
    }
    text_add(&marks, "|");
    if (edges)
        *edges = marks;
    else
        text_free(&marks);
    return text_take(&letters);
}

char *name_squash(const char *name) { return squash(name, NULL); }

/* How best to reach one place in the name. */
typedef struct {
    size_t cost, from;          /* a cost of 0 means that it is not reached */
    const VocabularyTerm *term; /* NULL for a part that is not known */
} Cut;

static void offer_cut(Cut *cuts, size_t from, size_t to, const VocabularyTerm *term) {
    enum { UNKNOWN_COST = 1000 };
    size_t cost = cuts[from].cost + (term ? 1 : UNKNOWN_COST + to - from);
    if (!cuts[to].cost || cost < cuts[to].cost)
        cuts[to] = (Cut){cost, from, term};
}

/* A term may join whole words, or be part of one; a very short one must touch that word's edge. */
static bool may_cut(const char *edges, size_t from, size_t to) {
    bool opens = edges[from] == '|', closes = edges[to] == '|';
    return memchr(edges + from + 1, '|', to - from - 1) ? opens && closes : to - from > 1 || closes;
}

static Cut *find_cuts(const Vocabulary *vocabulary, const char *letters, const char *edges) {
    size_t length = strlen(letters), lengths[16];
    Cut *cuts = allocate(length + 1, sizeof *cuts);
    cuts[0].cost = 1;
    for (size_t from = 0; from < length; from++) {
        for (size_t i = 0; cuts[from].cost && i < vocabulary->count; i++) {
            size_t count = pattern_prefixes(vocabulary->terms[i].pattern, letters + from, lengths,
                                            COUNT_OF(lengths));
            for (size_t j = 0; j < count; j++)
                if (lengths[j] && may_cut(edges, from, from + lengths[j]))
                    offer_cut(cuts, from, from + lengths[j], &vocabulary->terms[i]);
        }
        if (cuts[from].cost && edges[from] == '|')
            offer_cut(cuts, from, from + 1 + strcspn(edges + from + 1, "|"), NULL);
    }
    return cuts;
}

/* "bytes" and "flops" also name what is counted, so they give way to another unit. */
static const VocabularyTerm *choose_unit(const VocabularyTerm *held, const VocabularyTerm *other,
                                         Phrase *phrase) {
    if (!held || held == other || json_is_true(json_object_get(held->entry, "weak")))
        return other;
    phrase->units_clash =
        phrase->units_clash || !json_is_true(json_object_get(other->entry, "weak"));
    return held;
}

static void settle_unit(const Vocabulary *vocabulary, const VocabularyTerm *unit,
                        const VocabularyTerm *per, Phrase *phrase) {
    const char *name = !unit ? NULL : string_in(unit->entry, per ? per->tag : "alone");
    if (unit && !per && !name)
        name = unit->tag;
    phrase->unit = unit_named(name);
    phrase->units_clash = phrase->units_clash || (!phrase->unit && (unit || per));
    const char *implied =
        phrase->unit ? string_in(json_object_get(vocabulary->json, "implied"), phrase->unit->family)
                     : NULL;

    if (unit && !per && string_in(unit->entry, "implies"))
        implied = string_in(unit->entry, "implies");
    if (implied && *implied)
        json_array_append_new(phrase->implied, json_string(implied));
}

Phrase phrase_read(const Vocabulary *vocabulary, const char *name) {
    Phrase phrase = {.said = json_array(), .implied = json_array()};
    Text edges;
    char *letters = squash(name, &edges);
    Cut *cuts = find_cuts(vocabulary, letters, edges.data);
    const VocabularyTerm *unit = NULL, *per = NULL;
    for (size_t to = strlen(letters); to; to = cuts[to].from) {
        const VocabularyTerm *term = cuts[to].term;
        if (!term) {
            Text later = phrase.unknown;
            phrase.unknown = (Text){0};
            text_add(&phrase.unknown, "\"%.*s\"%s%s", (int)(to - cuts[to].from),
                     letters + cuts[to].from, later.length ? ", " : "", text_string(&later));
            text_free(&later);
        } else if (term->kind == TERM_UNIT) {
            unit = choose_unit(unit, term, &phrase);
        } else if (term->kind == TERM_PER) {
            phrase.units_clash = phrase.units_clash || per;
            per = term;
        } else if (!strings_equal(term->tag, FILLER) && !strings_contain(phrase.said, term->tag)) {
            json_array_append_new(phrase.said, json_string(term->tag));
        }
    }
    settle_unit(vocabulary, unit, per, &phrase);
    free(cuts);
    free(letters);
    text_free(&edges);
    return phrase;
}

void phrase_free(Phrase *phrase) {
    json_decref(phrase->said);
    json_decref(phrase->implied);
    text_free(&phrase->unknown);
}

/* Whether one of a form's items, `length` long, has the tag among its choices. */
static bool item_names(const char *item, size_t length, const char *tag) {
    for (const char *at = item; at < item + length; at += 1 + identifier_length(at))
        if (identifier_length(at) == strlen(tag) && starts_with(at, tag))
            return true;
    return false;
}

static bool item_names_any(const char *item, size_t length, json_t *tags) {
    for (size_t i = 0; i < json_array_size(tags); i++)
        if (item_names(item, length, string_at(tags, i)))
            return true;
    return false;
}

Fit phrase_fit(const Vocabulary *vocabulary, const Phrase *phrase, const char *form) {
    Fit fit = {0};
    for (const char *item = form + strspn(form, " "); *item; item += strspn(item, " ")) {
        size_t length = strcspn(item, " ");
        bool said = item_names_any(item, length, phrase->said);
        if (*item == '!') {
            fit.faults += said;
        } else if (item[length - 1] != '?') {
            said = said || item_names_any(item, length, phrase->implied);
            fit.faults += !said;
            fit.shared += said;
        }
        item += length;
    }
    for (size_t i = 0; i < json_array_size(phrase->said); i++) {
        const char *tag = string_at(phrase->said, i);
        fit.faults += !item_names(form, strlen(form), tag) &&
                      !strings_contain(json_object_get(vocabulary->json, "optional"), tag);
    }
    return fit;
}
