/* Finds tool calls and source code that a model wrote in the text of its reply, instead of in the
 * protocol's fields for them. */
#ifndef SONDE_RECOVER_H
#define SONDE_RECOVER_H

#include "llm/chat.h"

/* If the turn has no calls, searches its text for calls to the given tools. A call may be a JSON
 * object, with or without tags or a code fence around it, or <function=NAME> markup. Then each call
 * that lacks its code argument gets the next fenced block of code from the text. */
void recover_calls(Turn *turn, json_t *tools);

#endif
