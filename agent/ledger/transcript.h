/* Reads a transcript, the file in which a run records its events as one JSON object to a line.
 * Applying those events in order rebuilds the run's ledger, for a replay or a resumed run. */
#ifndef SONDE_TRANSCRIPT_H
#define SONDE_TRANSCRIPT_H

#include "agent/ledger/ledger.h"

typedef struct {
    Text text;         /* the file's complete lines */
    bool cut_mid_line; /* the last line was incomplete, and was dropped */
    size_t file_bytes; /* the offset in the file at which the complete lines end */
} Transcript;

/* Reads the transcript at `path`, which may also be a run directory, and applies every event to the
 * empty ledger. An error names the line. The caller must free the transcript's text and the ledger,
 * whether or not this succeeds. */
bool transcript_read(const char *path, Transcript *transcript, Ledger *ledger, Error *error);
/* Returns the event at `*offset` and advances the offset, or returns NULL at the end. Start with an
 * offset of 0, in a transcript that was read without error. The caller releases each event. */
json_t *transcript_next(const Transcript *transcript, size_t *offset);
/* Returns the path of the transcript in a run directory, or a copy of any other path. The caller
 * frees it. */
char *transcript_path(const char *path);

#endif
