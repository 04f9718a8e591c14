/* A run's own directory, and the transcript being written in it. */
#ifndef SONDE_RUN_DIR_H
#define SONDE_RUN_DIR_H

#include "runtime/base/json.h"
#include "runtime/worker/compile_unit.h"

typedef struct {
    char *path;
    int transcript;
} RunDir;

/* Whether `wanted` is free for a new run; NULL, for the default, always is. */
bool run_dir_is_free(const char *wanted, Error *error);
/* NULL picks a new sonde-runs/TIME. Close the directory whether or not this succeeds. */
bool run_dir_create(RunDir *dir, const char *wanted, Error *error);
/* The same for a profile, which has no transcript. */
bool run_dir_create_bare(RunDir *dir, const char *wanted, Error *error);
/* Takes up an earlier run's directory. Fails while another process is writing it. */
bool run_dir_open(RunDir *dir, const char *path, Error *error);
/* Drops what follows the transcript's last whole line. */
bool run_dir_truncate(const RunDir *dir, size_t length, Error *error);
bool run_dir_append(const RunDir *dir, const char *line, Error *error);
/* `name` is relative to the directory and may name one subfolder. */
bool run_dir_write(const RunDir *dir, const char *name, const char *content, Error *error);
/* Like run_dir_write, and frees the content. */
bool run_dir_write_taken(const RunDir *dir, const char *name, char *content, Error *error);
bool run_dir_write_json(const RunDir *dir, const char *name, const json_t *json, Error *error);
/* Keeps a compile unit under kernels/, as PROBE-HASH.cu with its headers beside it. */
bool run_dir_keep_kernel(const RunDir *dir, const char *probe, const CompileUnit *unit,
                         Error *error);
void run_dir_close(RunDir *dir);

#endif
