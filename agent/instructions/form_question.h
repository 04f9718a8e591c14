/* Reads a question about one form of PTX instruction, such as "how long does div.u32 take?". Like
 * any question, it is understood only if every word is. */
#ifndef SONDE_FORM_QUESTION_H
#define SONDE_FORM_QUESTION_H

#include "agent/instructions/forms.h"

/* Returns the name of the target that the question asks for, which the caller frees. Returns NULL
 * unless the question spells out one form, and asks for one figure of it and nothing else. */
char *form_target_asked_for(const char *question);
/* Adds a line on how to ask about a form, if a word of the question selects any. */
void suggest_form_question(const char *question, Text *text);

#endif
