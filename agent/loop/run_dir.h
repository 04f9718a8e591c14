/* A run directory: the folder that holds the record of one run, and the transcript that is being
 * written in it. A new run never overwrites an existing directory. */
#ifndef SONDE_RUN_DIR_H
#define SONDE_RUN_DIR_H

#include "runtime/base/json.h"
#include "runtime/worker/compile_unit.h"

typedef struct {
    char *path;
    int transcript; /* the transcript's file descriptor, or -1 */
} RunDir;

/* Returns whether a new run may use the path `wanted`: it must not exist, or be an empty folder.
 * NULL stands for the default path, which is always free. */
bool run_dir_is_free(const char *wanted, Error *error);
/* Creates the directory and an empty transcript. If `wanted` is NULL, the directory is a new
 * sonde-runs/TIME. Call run_dir_close whether or not this succeeds. */
bool run_dir_create(RunDir *dir, const char *wanted, Error *error);
/* Works like run_dir_create, but creates no transcript. */
bool run_dir_create_bare(RunDir *dir, const char *wanted, Error *error);
/* Opens an earlier run's transcript for appending. Fails while another process is writing it. */
bool run_dir_open(RunDir *dir, const char *path, Error *error);
bool run_dir_append(const RunDir *dir, const char *line, Error *error);
/* Appends the event as one line. A run that has no directory yet writes nothing. */
bool run_dir_append_event(const RunDir *dir, const json_t *event, Error *error);
/* Writes a file atomically. `name` is relative to the directory, and may include one subfolder. */
bool run_dir_write(const RunDir *dir, const char *name, const char *content, Error *error);
/* Works like run_dir_write, and then frees the content. */
bool run_dir_write_taken(const RunDir *dir, const char *name, char *content, Error *error);
bool run_dir_write_json(const RunDir *dir, const char *name, const json_t *json, Error *error);
/* Saves a compile unit's source as kernels/PROBE-HASH.cu, with its headers beside it. */
bool run_dir_keep_kernel(const RunDir *dir, const char *probe, const CompileUnit *unit,
                         Error *error);
void run_dir_close(RunDir *dir);

#endif
