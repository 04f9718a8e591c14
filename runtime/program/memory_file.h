/* A file that lives in the worker's memory, yet has a path that the worker's child processes can
 * open. It goes when the worker does, so a worker that is killed leaves nothing on disk. */
#ifndef SONDE_MEMORY_FILE_H
#define SONDE_MEMORY_FILE_H

#include "runtime/base/error.h"

typedef struct {
    int descriptor;
    char path[48];
} MemoryFile;

bool memory_file_create(MemoryFile *file, Error *error);
void memory_file_close(MemoryFile *file);

#endif
