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
/* Takes the events of a transcript of any kind. To give it state, embed it as the first member of a
 * larger struct. */
typedef struct EventReader EventReader;
struct EventReader {
    bool (*take)(EventReader *self, json_t *event, Error *error);
};
/* Does what transcript_read does, but gives each event to the reader. */
bool transcript_read_events(const char *path, Transcript *transcript, EventReader *reader,
                            Error *error);
/* Prepares a transcript that was read for more events: a killed run may have left half a line, or a
 * whole event without its newline. The descriptor must append to it. */
bool transcript_mend(const Transcript *transcript, int descriptor, Error *error);
/* Returns a first event, or one that resumes a run, with the time and the version of sonde. */
json_t *transcript_opening(const char *name, int format);
/* Returns the event at `*offset` and advances the offset, or returns NULL at the end. Start with an
 * offset of 0, in a transcript that was read without error. The caller releases each event. */
json_t *transcript_next(const Transcript *transcript, size_t *offset);
/* Returns the path of the transcript in a run directory, or a copy of any other path. The caller
 * frees it. */
char *transcript_path(const char *path);
/* Whether the path is a transcript whose first event has this name, or a directory that has one. */
bool transcript_begins_with(const char *path, const char *event);

#endif
