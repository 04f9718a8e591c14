/* A user's file with the headers of theirs that it includes, as a unit that NVRTC can take. Each is
 * named by its real path, so that messages and line info point at the user's own files. */
#ifndef SONDE_SOURCES_H
#define SONDE_SOURCES_H

#include "runtime/base/json.h"
#include "runtime/worker/compile_unit.h"

typedef struct {
    CompileUnit *unit;
    json_t *original; /* each path to the text as it was read */
    json_t *lacking;  /* names included in quotes that were not found */
    Text left_out;    /* what was done to make it compile, a line each */
    json_t *stood_in; /* the headers that were not found, and were left nearly empty */
} Sources;

/* `folders` are those of -I. Free the sources in any case. */
bool sources_read(const char *path, json_t *folders, Sources *sources, Error *error);
/* Gets round the errors in NVRTC's log that are about host code. False if there are none. */
bool sources_mend(Sources *sources, const char *log);
void sources_free(Sources *sources);

#endif
