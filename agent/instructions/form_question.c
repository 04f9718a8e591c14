/* The form is taken out of the question, and the rest is reworded as any question is. What is left
 * must be the words for one figure. */
#include "agent/instructions/form_question.h"

#include <string.h>
#include <strings.h>

#include "agent/names/rewording.h"
#include "runtime/base/memory.h"

static const char *const FIGURE_WORDS[FIGURE_COUNT] = {
    [FIGURE_LATENCY] = "latency cycles clocks",
    [FIGURE_RATE] = "rate throughput",
};
static const char FILLERS[] = "what is of for in on this gpu ptx instruction";

/* Returns the question without the form, or NULL if it does not have the form. The caller frees it.
 */
static char *without_form(const char *question, const char *ptx) {
    static const char SEPARATORS[] = " `'\"?!,:";
    size_t form_length = strlen(ptx);
    for (const char *at = question; *at; at += strspn(at, SEPARATORS)) {
        size_t length = strcspn(at, SEPARATORS);
        bool ends_sentence = length == form_length + 1 && at[form_length] == '.';
        if ((length == form_length || ends_sentence) && strncasecmp(at, ptx, form_length) == 0)
            return format_string("%.*s%s", (int)(at - question), question, at + length);
        at += length;
    }
    return NULL;
}

static bool words_name_figure(const char *words, FormFigure figure) {
    bool names_figure = false, has_other_word = false;
    for (const char *at = words; *at; at += strspn(at, " ")) {
        char *word = format_string("%.*s", (int)strcspn(at, " "), at);
        if (is_listed_word(FIGURE_WORDS[figure], word))
            names_figure = true;
        else if (!is_listed_word(FILLERS, word))
            has_other_word = true;
        at += strlen(word);
        free(word);
    }
    return names_figure && !has_other_word;
}

bool question_asks_for_form(const char *question, const Form *form, FormFigure figure) {
    char *rest = without_form(question, form->ptx);
    if (!rest)
        return false;
    char *words = reword(rest);
    bool asks = words_name_figure(words, figure);
    free(words);
    free(rest);
    return asks;
}
