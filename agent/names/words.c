/* Users join words together and pull them apart, so separators and capitals are only hints of where
 * a word ends. The name is therefore stripped of its separators, and then split again into the
 * fewest terms of the vocabulary that cover all of it, by dynamic programming. */
#include "agent/names/words.h"

#include <ctype.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/names/other_meanings.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

/* A TERM_PER is the denominator of a unit: "per second" or "per cycle". */
typedef enum { TERM_WORD, TERM_UNIT, TERM_PER } TermKind;

typedef struct {
    TermKind kind;
    const char *tag; /* its key in words.json */
    json_t *entry;
    Pattern *pattern;
} VocabularyTerm;

struct Vocabulary {
    json_t *json;
    VocabularyTerm *terms;
    size_t count;
    OtherMeanings *other_meanings;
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
    vocabulary->other_meanings = other_meanings_load(vocabulary->json, error);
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
    other_meanings_free(vocabulary->other_meanings);
    json_decref(vocabulary->json);
    free(vocabulary);
}

bool vocabulary_has(const Vocabulary *vocabulary, const char *tag) {
    return json_object_get(json_object_get(vocabulary->json, "words"), tag) != NULL;
}

/* The letters that one character of a name stands for: none for a separator. */
typedef struct {
    char letters[sizeof "percent"];
    size_t bytes; /* how long the character is in the name */
    bool starts_word, ends_word;
} Transcription;

static Transcription transcribe(const char *name, const char *at) {
    unsigned char byte = (unsigned char)*at;
    if (byte == '/')
        return (Transcription){"per", 1, .starts_word = true, .ends_word = true};
    if (byte == '%')
        return (Transcription){"percent", 1, .starts_word = true, .ends_word = true};
    if (starts_with(at, "->"))
        return (Transcription){"to", 2, .starts_word = true, .ends_word = true};
    /* The "s" of "the GPU's memory in GB" is not a second. */
    if (byte == '\'' && tolower((unsigned char)at[1]) == 's' && !isalnum((unsigned char)at[2]))
        return (Transcription){"", 2, .ends_word = true};
    if (starts_with(at, "\xC2\xB5") || starts_with(at, "\xCE\xBC")) /* the micro sign, and mu */
        return (Transcription){"u", 2, .starts_word = true};
    if (starts_with(at, "\xC2\xB0")) /* the degree sign */
        return (Transcription){"", 2, .ends_word = true};
    if (byte < 0x80 && !isalnum(byte))
        return (Transcription){"", 1, .ends_word = true};
    bool is_camel_case = at > name && isupper(byte) && islower((unsigned char)at[-1]);
    return (Transcription){{(char)tolower(byte)}, 1, .starts_word = is_camel_case};
}

/* `edges`, if given, gets a mark for each letter and one for the end: '|' where a word may begin or
 * end, and a space elsewhere. */
static char *squash(const char *name, Text *edges) {
    Text letters = {0}, marks = {0};
    bool after_word = true;
    for (const char *at = name; *at;) {
        Transcription next = transcribe(name, at);
        for (size_t i = 0; next.letters[i]; i++) {
            text_add_bytes(&letters, &next.letters[i], 1);
            text_add_bytes(&marks, i == 0 && (after_word || next.starts_word) ? "|" : " ", 1);
        }
        after_word = next.ends_word;
        at += next.bytes;
    }
    text_add(&marks, "|");
    if (edges)
        *edges = marks;
    else
        text_free(&marks);
    return text_take(&letters);
}

char *name_squash(const char *name) { return squash(name, NULL); }

/* The cheapest way to split the name up to one position, by its last piece. */
typedef struct {
    size_t cost;                /* 0 if no split ends at this position */
    size_t from;                /* where the last piece begins */
    const VocabularyTerm *term; /* what that piece is; NULL if it is not in the vocabulary */
} Cut;

/* A known term costs 1, so any split into known terms is cheaper than one with an unknown piece. */
static void offer_cut(Cut *cuts, size_t from, size_t to, const VocabularyTerm *term) {
    enum { UNKNOWN_COST = 1000 };
    size_t cost = cuts[from].cost + (term ? 1 : UNKNOWN_COST + to - from);
    if (!cuts[to].cost || cost < cuts[to].cost)
        cuts[to] = (Cut){cost, from, term};
}

/* A term may span several whole words, or be part of one word. A term of one letter must be at the
 * end of its word, since such letters would otherwise be found everywhere. */
static bool may_cut(const char *edges, size_t from, size_t to, bool splits_words) {
    bool starts_word = edges[from] == '|', ends_word = edges[to] == '|';
    bool spans_words = memchr(edges + from + 1, '|', to - from - 1) != NULL;
    if (spans_words || !splits_words)
        return starts_word && ends_word;
    return to - from > 1 || ends_word;
}

/* Gives a Cut for each position in the letters, and one for their end. The caller frees them. */
static Cut *find_cuts(const Vocabulary *vocabulary, const char *letters, const char *edges,
                      bool splits_words) {
    size_t length = strlen(letters), lengths[16];
    Cut *cuts = allocate(length + 1, sizeof *cuts);
    cuts[0].cost = 1;
    for (size_t from = 0; from < length; from++) {
        if (!cuts[from].cost)
            continue;
        for (size_t i = 0; i < vocabulary->count; i++) {
            size_t count = pattern_prefixes(vocabulary->terms[i].pattern, letters + from, lengths,
                                            COUNT_OF(lengths));
            for (size_t j = 0; j < count; j++)
                if (lengths[j] && may_cut(edges, from, from + lengths[j], splits_words))
                    offer_cut(cuts, from, from + lengths[j], &vocabulary->terms[i]);
        }
        if (edges[from] == '|') /* any whole word can be passed over as unknown */
            offer_cut(cuts, from, from + 1 + strcspn(edges + from + 1, "|"), NULL);
    }
    return cuts;
}

/* Whether the word that ends at `end` splits into terms only by accident, as "spin" does into "sp"
 * and "in". People run a short filler into other words only when they run several together. */
static bool splits_by_accident(const Cut *cuts, const char *edges, size_t end) {
    size_t pieces = 0, short_fillers = 0, meaningful = 0, to = end;
    do {
        const VocabularyTerm *term = cuts[to].term;
        bool is_filler = term && strings_equal(term->tag, FILLER);
        pieces++;
        short_fillers += is_filler && to - cuts[to].from <= 2;
        meaningful += !is_filler;
        to = cuts[to].from;
    } while (edges[to] != '|');
    return pieces > 1 && short_fillers > 0 && meaningful < 2;
}

/* Makes each such word of the cheapest split one unknown piece. */
static void undo_accidental_splits(Cut *cuts, const char *edges, size_t length) {
    for (size_t to = length; to; to = cuts[to].from) {
        if (edges[to] != '|' || !splits_by_accident(cuts, edges, to))
            continue;
        size_t start = to - 1;
        while (edges[start] != '|')
            start--;
        cuts[to] = (Cut){.from = start};
    }
}

/* Returns the pieces of the cheapest split, with a space between each two. The caller frees it. */
static char *spell_pieces(const Cut *cuts, const char *letters) {
    char *spelled = copy_string(letters);
    for (size_t at = cuts[strlen(letters)].from; at; at = cuts[at].from) {
        char *spaced = format_string("%.*s %s", (int)at, spelled, spelled + at);
        free(spelled);
        spelled = spaced;
    }
    return spelled;
}

/* A weak unit, such as "bytes" or "flops", may only say what is counted, as in
 * "bytes_read_gbps". It gives way to any other unit in the name. */
static bool is_weak(const VocabularyTerm *unit) {
    return json_is_true(json_object_get(unit->entry, "weak"));
}

static const VocabularyTerm *choose_unit(const VocabularyTerm *chosen, const VocabularyTerm *other,
                                         Phrase *phrase) {
    if (!chosen || chosen == other || is_weak(chosen))
        return other;
    if (!is_weak(other))
        phrase->has_bad_unit = true;
    return chosen;
}

/* NULL if the two terms make no unit together. */
static const Unit *combine_unit(const VocabularyTerm *unit, const VocabularyTerm *per) {
    if (!unit)
        return NULL;
    if (per)
        return unit_named(string_in(unit->entry, per->tag));
    const char *alone = string_in(unit->entry, "alone");
    return unit_named(alone ? alone : unit->tag);
}

static void set_unit(const Vocabulary *vocabulary, const VocabularyTerm *unit,
                     const VocabularyTerm *per, Phrase *phrase) {
    phrase->unit = combine_unit(unit, per);
    if (!phrase->unit && (unit || per))
        phrase->has_bad_unit = true;
    const char *implied = unit && !per ? string_in(unit->entry, "implies") : NULL;
    if (!implied && phrase->unit)
        implied = string_in(json_object_get(vocabulary->json, "implied"), phrase->unit->family);
    if (implied && *implied)
        phrase->implied_tag = implied;
}

static void prepend_unknown(Phrase *phrase, const char *part, size_t length) {
    string_list_add_format(&phrase->unknown_words, "%.*s", (int)length, part);
    Text later = phrase->unknown;
    phrase->unknown = (Text){0};
    text_add(&phrase->unknown, "\"%.*s\"", (int)length, part);
    if (later.length)
        text_add(&phrase->unknown, ", %s", later.data);
    text_free(&later);
}

/* The cheapest split is followed backwards, from the end of the name to its start. */
static Phrase read_terms(const Vocabulary *vocabulary, const char *name, bool splits_words) {
    Phrase phrase = {0};
    Text edges;
    char *letters = squash(name, &edges);
    Cut *cuts = find_cuts(vocabulary, letters, edges.data, splits_words);
    undo_accidental_splits(cuts, edges.data, strlen(letters));
    const VocabularyTerm *unit = NULL, *per = NULL;
    for (size_t to = strlen(letters); to; to = cuts[to].from) {
        const VocabularyTerm *term = cuts[to].term;
        if (!term) {
            prepend_unknown(&phrase, letters + cuts[to].from, to - cuts[to].from);
        } else if (term->kind == TERM_UNIT) {
            unit = choose_unit(unit, term, &phrase);
        } else if (term->kind == TERM_PER) {
            if (per)
                phrase.has_bad_unit = true;
            per = term;
        } else if (!strings_equal(term->tag, FILLER) && !string_list_has(&phrase.tags, term->tag)) {
            string_list_add(&phrase.tags, term->tag);
        }
    }
    set_unit(vocabulary, unit, per, &phrase);
    char *pieces = spell_pieces(cuts, letters);
    phrase.other_meaning = other_meaning_of(vocabulary->other_meanings, pieces);
    free(pieces);
    free(cuts);
    free(letters);
    text_free(&edges);
    return phrase;
}

Phrase phrase_read(const Vocabulary *vocabulary, const char *name) {
    return read_terms(vocabulary, name, true);
}

Phrase phrase_read_whole_words(const Vocabulary *vocabulary, const char *words) {
    return read_terms(vocabulary, words, false);
}

void phrase_free(Phrase *phrase) {
    string_list_free(&phrase->tags);
    string_list_free(&phrase->unknown_words);
    text_free(&phrase->unknown);
}

/* Whether the tag appears in the first `length` bytes of a form, or of one of its items. */
static bool mentions_tag(const char *form, size_t length, const char *tag) {
    for (const char *at = form; at < form + length; at += 1 + identifier_length(at))
        if (identifier_length(at) == strlen(tag) && starts_with(at, tag))
            return true;
    return false;
}

static void fit_item(const Phrase *phrase, const char *item, size_t length, Fit *fit) {
    bool is_in_name = false;
    for (size_t i = 0; !is_in_name && i < phrase->tags.count; i++)
        is_in_name = mentions_tag(item, length, phrase->tags.items[i]);
    if (*item == '!') {
        fit->mismatches += is_in_name;
        return;
    }
    if (item[length - 1] == '?')
        return;
    if (is_in_name || (phrase->implied_tag && mentions_tag(item, length, phrase->implied_tag))) {
        fit->matches++;
    } else {
        fit->mismatches++;
        fit->missing++;
    }
}

Fit phrase_fit(const Vocabulary *vocabulary, const Phrase *phrase, const char *form) {
    Fit fit = {0};
    for (const char *item = form + strspn(form, " "); *item; item += strspn(item, " ")) {
        size_t length = strcspn(item, " ");
        fit_item(phrase, item, length, &fit);
        item += length;
    }
    /* A tag that the form does not mention is surplus, unless any name may have it. */
    const json_t *always_allowed = json_object_get(vocabulary->json, "optional");
    for (size_t i = 0; i < phrase->tags.count; i++) {
        const char *tag = phrase->tags.items[i];
        if (!mentions_tag(form, strlen(form), tag) && !strings_contain(always_allowed, tag))
            fit.mismatches++;
    }
    return fit;
}

bool form_allows(const Vocabulary *vocabulary, const char *form, const char *tag) {
    Phrase alone = {0};
    string_list_add(&alone.tags, tag);
    Fit fit = phrase_fit(vocabulary, &alone, form);
    phrase_free(&alone);
    return fit.mismatches == fit.missing;
}
