/* A user's file as a build has left it: with its headers gathered, its host code left out and its
 * kernels chosen. It can be built again with other macros in one compile, and without the file. */
#ifndef SONDE_PREPARED_FILE_H
#define SONDE_PREPARED_FILE_H

#include "agent/kernel/candidate.h"

typedef struct {
    char *file;         /* as the user named it */
    CompileUnit *unit;  /* its options are only those that the build added */
    StringList kernels; /* the name that each step's kernel had */
    StringList template_parameters;
    uint64_t grid_syncs; /* as in Build */
} PreparedFile;

/* The candidate must have been built. */
PreparedFile prepared_file_of(const Candidate *candidate);
/* Makes a candidate for build_named_kernels. Free it whether or not this succeeds. */
bool prepared_file_vary(const PreparedFile *prepared, const LaunchSettings *settings,
                        CandidateRole role, Candidate *candidate, Error *error);
json_t *prepared_file_to_json(const PreparedFile *prepared);
/* Free the file whether or not this succeeds. */
bool prepared_file_from_json(json_t *json, PreparedFile *prepared, Error *error);
void prepared_file_free(PreparedFile *prepared);

#endif
