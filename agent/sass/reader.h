/* Reads what a launch will execute from its cubin and its parameters, with no GPU and no tool. */
#ifndef SONDE_SASS_READER_H
#define SONDE_SASS_READER_H

#include "agent/sass/timed_code.h"
#include "runtime/worker/job.h"

/* One decoded kernel, which can be read for any number of launches. */
typedef struct CodeReader CodeReader;

typedef struct {
    /* A thorough reading traces every lane of a warp, every warp of a block and several blocks, and
     * watches what is written to the records. Otherwise only the first and the last thread of the
     * launch are traced. */
    bool is_thorough;
    bool counts_whole_kernel; /* count everything, and not only what lies between its timer's reads
                               */
} ReadingOptions;

CodeReader *code_reader_open(const Text *cubin, const char *kernel, int architecture, Error *error);
/* Reads the job's timed step, which must be a launch of the reader's kernel. */
TimedCode code_reader_read(CodeReader *reader, const Job *job, ReadingOptions options);
void code_reader_close(CodeReader *reader);

#endif
