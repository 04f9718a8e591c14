/* The files under templates/, compiled into the binary. The build generates the table. */
#ifndef SONDE_EMBEDDED_H
#define SONDE_EMBEDDED_H

#include "runtime/base/json.h"

typedef struct {
    const char *path; /* such as "probes/ring.cuh"; NULL ends the table */
    const unsigned char *text;
} EmbeddedFile;

extern const EmbeddedFile EMBEDDED_FILES[];

/* A file under templates/, or NULL. */
const char *embedded_text(const char *path);
json_t *embedded_json(const char *path, Error *error);

/* A JSON file that is parsed once and kept until the process ends. Do not change or release it. */
json_t *embedded_table(const char *path);

#endif
