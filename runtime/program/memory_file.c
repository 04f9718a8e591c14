/* A memory file is a memfd, reached through /proc. */
#include "runtime/program/memory_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool memory_file_create(MemoryFile *file, Error *error) {
    file->descriptor = memfd_create("sonde", MFD_CLOEXEC);
    if (file->descriptor < 0)
        return FAIL(error, "cannot create a file in memory: %s", strerror(errno));
    snprintf(file->path, sizeof file->path, "/proc/%ld/fd/%d", (long)getpid(), file->descriptor);
    return true;
}

void memory_file_close(MemoryFile *file) { close(file->descriptor); }
