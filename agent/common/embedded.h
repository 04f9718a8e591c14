/* Gives access to the files under templates/, which are compiled into the binary. The build
 * generates EMBEDDED_FILES with .tools/embed.sh. */
#ifndef SONDE_EMBEDDED_H
#define SONDE_EMBEDDED_H

#include "runtime/base/json.h"

typedef struct {
    const char *path; /* relative to templates/, such as "chips.json"; NULL ends the table */
    const unsigned char *text;
} EmbeddedFile;

extern const EmbeddedFile EMBEDDED_FILES[];

/* Returns the text of the built-in file with this path, or NULL if there is none. */
const char *embedded_text(const char *path);
/* Parses a built-in JSON file, which must exist. The caller releases the result. */
json_t *embedded_json(const char *path, Error *error);

/* Returns a built-in JSON file that is parsed once and kept until the process ends. The caller must
 * not change or release it. */
json_t *embedded_table(const char *path);

#endif
