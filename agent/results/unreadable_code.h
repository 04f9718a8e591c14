/* Sums up the launches of a run whose machine code sonde could not read, so that the terminal, the
 * reports and the evidence can each say so once. */
#ifndef SONDE_UNREADABLE_CODE_H
#define SONDE_UNREADABLE_CODE_H

#include "agent/ledger/ledger.h"

typedef struct {
    StringList probes;   /* the names of the probes; empty if no code was unreadable */
    StringList problems; /* each different cause, as a clause */
    Text summary;        /* the causes and what follows from them, in sentences; may be empty */
} UnreadableCode;

/* Covers the launches on the present GPU. The caller frees the result. */
UnreadableCode unreadable_code_of(const Ledger *ledger);
void unreadable_code_free(UnreadableCode *unreadable);
/* Sets the key "unreadable_code", unless no code was unreadable. */
void put_unreadable_code(json_t *json, const Ledger *ledger);

#endif
