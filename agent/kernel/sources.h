/* Gathers a user's file, and those of the user's headers that it includes, into one compile unit.
 * The worker then needs none of the files. Each is named by its real path, so that the compiler's
 * messages and ncu's hot lines point at the user's own files. */
#ifndef SONDE_SOURCES_H
#define SONDE_SOURCES_H

#include "runtime/base/name_index.h"
#include "runtime/worker/compile_unit.h"

typedef struct {
    char *path;
    char *text; /* as it was read, before any include was rewritten or any code was removed */
} SourceFile;

typedef struct {
    CompileUnit *unit;
    SourceFile *files; /* the user's file first, and then its headers */
    size_t file_count;
    NameIndex file_paths;
    StringList missing; /* headers that are included in quotes, but were not found */
    StringList stubbed; /* headers that were replaced by templates/harness/stand_in.cuh */
    Text left_out;      /* a line for each piece of host code that was removed */
} Sources;

/* `folders` are the include folders. Free the sources whether or not this succeeds. */
bool sources_read(const char *path, const StringList *folders, Sources *sources, Error *error);
/* Changes the unit to avoid those errors in NVRTC's log that come from host code or host headers.
 * Returns false if it changed nothing, so that another compile would fail in the same way. */
bool sources_work_around_errors(Sources *sources, const char *log);
void sources_free(Sources *sources);

#endif
