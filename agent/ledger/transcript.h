/* Reading a transcript back into a loop. */
#ifndef SONDE_TRANSCRIPT_H
#define SONDE_TRANSCRIPT_H

#include "agent/ledger/ledger.h"

typedef struct {
    Text text;         /* whole lines only */
    bool cut_mid_line; /* a last line without its end was dropped */
    size_t file_bytes; /* where the whole lines end in the file */
} Transcript;

/* `path` may be a run directory. Applies every event to the empty ledger, and errors name the line.
 * Free both whether or not this succeeds. */
bool transcript_read(const char *path, Transcript *transcript, Ledger *ledger, Error *error);
/* Steps through a transcript that was read without error: NULL at its end. */
json_t *transcript_next(const Transcript *transcript, size_t *offset);
/* The file that `path` stands for. The caller frees it. */
char *transcript_path(const char *path);

#endif
