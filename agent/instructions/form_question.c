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

bool question_asks_for_form(const char *question, const Form *form, FormFigure figure) {
    StringList words = words_of(question);
    Text phrase = {0};
    size_t mentions = 0;
    for (size_t i = 0; i < words.count; i++) {
        if (strcasecmp(words.items[i], form->ptx) == 0)
            mentions++;
        else if (!is_listed_word(FILLERS, words.items[i]))
            text_join(&phrase, "-", "%s", words.items[i]);
    }
    bool asks =
        mentions == 1 && phrase.length && is_listed_word(FIGURE_PHRASES[figure], phrase.data);
    text_free(&phrase);
    string_list_free(&words);
    return asks;
}

void suggest_form_question(const char *question, Text *text) {
    StringList words = words_of(question);
    bool has_suggested = false;
    for (size_t i = 0; i < words.count && !has_suggested; i++) {
        if (!strchr(words.items[i], '.'))
            continue;
        StringList filter = {0};
        string_list_add(&filter, words.items[i]);
        Forms forms = forms_load();
        has_suggested = forms_filter(&forms, &filter, &(Error){0});
        if (has_suggested) {
            const char *figure =
                forms.items[0].has_figure[FIGURE_LATENCY] ? "latency" : "throughput";
            text_add(text,
                     "\nWith no model, 'sonde instructions %s' times such forms of PTX, and so "
                     "does a question like '%s of %s'.",
                     words.items[i], figure, forms.items[0].ptx);
        }
        forms_free(&forms);
        string_list_free(&filter);
    }
    string_list_free(&words);
}
