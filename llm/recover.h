/* Tool calls and code that arrive as text. */
#ifndef SONDE_RECOVER_H
#define SONDE_RECOVER_H

#include "llm/chat.h"

/* If the turn has no calls, finds calls to the offered tools in its text: as JSON, bare or in any
 * wrapping, or as <function=NAME> markup. Then gives fenced code to the calls that lack theirs. */
void recover_calls(Turn *turn, json_t *tools);

#endif
