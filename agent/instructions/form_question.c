/* The form and a few fillers are taken out of the question. What is left must be one of the phrases
 * for a figure. The rules that reword other questions are not used, since they drop words such as
 * "FLOPS" that ask for another unit than a row has. */
#include "agent/instructions/form_question.h"

#include <string.h>
#include <strings.h>

#include "runtime/base/memory.h"

/* A phrase is written with '-' between its words. */
static const char *const FIGURE_PHRASES[FIGURE_COUNT] = {
    [FIGURE_LATENCY] =
        "latency latency-cycles latency-clock-cycles latency-instruction instruction-latency "
        "how-long how-long-instruction how-many-cycles how-many-clock-cycles",
    [FIGURE_RATE] =
        "rate throughput how-fast rate-per-sm throughput-per-sm throughput-per-cycle-per-sm",
};
static const char FILLERS[] = "what whats what's is the a an of for in on does do it take takes to "
                              "run execute this my gpu ptx";
/* These name instructions even without a type after them, and are no ordinary words. */
static const char BARE_OPERATIONS[] =
    "popc clz brev bfind prmt lop3 dp4a dp2a redux rcp rsqrt sqrt "
    "ex2 lg2 tanh cvt ldmatrix";

/* Returns the words in lower case. A dot within a word stays. */
static StringList words_of(const char *question) {
    static const char SEPARATORS[] = " `\"?!,:()";
    StringList words = {0};
    for (const char *at = question + strspn(question, SEPARATORS); *at;
         at += strspn(at, SEPARATORS)) {
        size_t length = strcspn(at, SEPARATORS), first = strspn(at, "'"), end = length;
        while (end > first && strchr(".'", at[end - 1]))
            end--;
        if (end > first) {
            string_list_add_format(&words, "%.*s", (int)(end - first), at + first);
            to_lower_case(words.items[words.count - 1]);
        }
        at += length;
    }
    return words;
}

/* Returns the words that are neither fillers nor `form`, with '-' between them. Returns NULL unless
 * `form` is among the words just once. The caller frees the result. */
static char *phrase_around(const StringList *words, const Form *form) {
    Text phrase = {0};
    size_t mentions = 0;
    for (size_t i = 0; i < words->count; i++) {
        if (strcasecmp(words->items[i], form->ptx) == 0)
            mentions++;
        else if (!is_listed_word(FILLERS, words->items[i]))
            text_join(&phrase, "-", "%s", words->items[i]);
    }
    if (mentions == 1 && phrase.length)
        return text_take(&phrase);
    text_free(&phrase);
    return NULL;
}

char *form_target_asked_for(const char *question) {
    if (!strchr(question, '.'))
        return NULL;
    StringList words = words_of(question);
    Forms forms = forms_load();
    char *target = NULL;
    for (const Form *form = forms.items; !target && form < forms.items + forms.count; form++) {
        char *phrase = phrase_around(&words, form);
        for (FormFigure figure = 0; phrase && !target && figure < FIGURE_COUNT; figure++)
            if (form->has_figure[figure] && is_listed_word(FIGURE_PHRASES[figure], phrase))
                target = form_target_name(form->ptx, figure);
        free(phrase);
    }
    forms_free(&forms);
    string_list_free(&words);
    return target;
}

static void suggest_whole_form(const char *word, Text *text) {
    StringList filter = {0};
    string_list_add(&filter, word);
    Forms forms = forms_load();
    if (forms_filter(&forms, &filter, &(Error){0})) {
        const char *figure = forms.items[0].has_figure[FIGURE_LATENCY] ? "latency" : "throughput";
        text_add(text,
                 "\nWith no model, 'sonde instructions %s' times such forms of PTX, and so does a "
                 "question like '%s of %s'.",
                 word, figure, forms.items[0].ptx);
    }
    forms_free(&forms);
    string_list_free(&filter);
}

void suggest_form_question(const char *question, Text *text) {
    StringList words = words_of(question);
    Forms forms = forms_load();
    size_t length_before = text->length;
    for (size_t i = 0; i < words.count && text->length == length_before; i++) {
        const char *word = words.items[i];
        if (filter_kind(word, &forms) == FILTER_MNEMONIC)
            text_add(text,
                     "\nWith no model, 'sonde instructions %s' times the forms of PTX that may "
                     "become that machine instruction.",
                     word);
        else if (strchr(word, '.') || is_listed_word(BARE_OPERATIONS, word))
            suggest_whole_form(word, text);
    }
    forms_free(&forms);
    string_list_free(&words);
}
