/* Parses evidence.json files quickly, by leaving out the keys that a comparison does not read. */
#ifndef SONDE_EVIDENCE_READER_H
#define SONDE_EVIDENCE_READER_H

#include "runtime/base/json.h"

typedef struct {
    const char *path;
    json_t *json; /* a new value, or NULL if the file cannot be read or is not JSON */
    Error error;
} EvidenceFile;

/* Reads several files at a time. A file whose error is already set is passed over. */
void evidence_files_read(EvidenceFile *files, size_t count);

#endif
