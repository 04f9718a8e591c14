/* Says whether a name clearly asks for something other than a given quantity. A model may take a
 * name that sonde does not understand to mean a known quantity, but not against the name's own
 * words: "popc_latency" is not the latency of an FP32 multiply-add. */
#ifndef SONDE_NAME_CONFLICT_H
#define SONDE_NAME_CONFLICT_H

#include "agent/names/matching.h"

/* `name` may also be a question or a definition. If it conflicts, `why` gets a clause that quotes
 * the word at fault. A word that sonde knows nothing of is no conflict. */
bool name_conflicts(Lexicon lexicon, const char *name, const Quantity *quantity, Error *why);

#endif
