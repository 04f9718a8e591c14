/* Reads a question about one form of PTX instruction, such as "how long does div.u32 take?". Like
 * any question, it is understood only if every word is. */
#ifndef SONDE_FORM_QUESTION_H
#define SONDE_FORM_QUESTION_H

#include "agent/instructions/forms.h"

/* Whether the question spells out this form, and asks for this figure of it and nothing else. */
bool question_asks_for_form(const char *question, const Form *form, FormFigure figure);
/* Adds a line on how to ask about a form, if a word of the question selects any. */
void suggest_form_question(const char *question, Text *text);

#endif
