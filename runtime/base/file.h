/* Reads and writes whole files, and creates and removes directories. Every error message names the
 * path that it is about. */
#ifndef SONDE_FILE_H
#define SONDE_FILE_H

#include "runtime/base/text.h"

/* Reads the whole file into `content`, without its UTF-8 byte order mark if it has one. A file of
 * more than `limit` bytes is an error. */
bool file_read(const char *path, size_t limit, Text *content, Error *error);
/* Reads like file_read, but refuses a large binary file after its first bytes. */
bool file_read_text(const char *path, size_t limit, Text *content, Error *error);
/* Reads like file_read_text a file that may be compressed with gzip. The limit is on its
 * uncompressed bytes. */
bool file_read_gzip(const char *path, size_t limit, Text *content, Error *error);
/* Returns the path for an input file named on the command line, where "-" means standard input. */
const char *input_path(const char *operand);
/* Returns the last whole lines of the file that fit in `count` bytes. The text is empty if the file
 * cannot be read. */
Text file_tail(const char *path, size_t count);
/* Replaces the file atomically, so that a reader sees either all of the old content or all of the
 * new. The file keeps its permissions. A device or a pipe cannot be replaced, so it is written to
 * directly. */
bool file_replace(const char *path, const char *content, Error *error);
/* Checks, without changing anything, that file_replace could write to this path. */
bool file_can_replace(const char *path, Error *error);
/* Repeats write() until every byte is written. On failure, errno holds the cause. */
bool file_write_all(int descriptor, const char *bytes, size_t count);
/* Returns the part of the path after its last slash. */
const char *file_name(const char *path);
/* Whether the path names standard output, a pipe, a device or a socket. */
bool file_is_stream(const char *path);
/* Whether both paths lead to the same regular file. */
bool files_are_same(const char *a, const char *b);

/* Creates the directory and any missing parents. It is not an error if the directory exists. */
bool directory_create(const char *path, Error *error);
bool directory_exists(const char *path);
/* Returns a fingerprint that tells the directory from any copy of it, on this machine or another.
 * It is NULL if the directory cannot be examined or belongs to another user. The caller frees it.
 */
char *directory_identity(const char *path);
/* Creates a temporary directory that only this user can enter, and returns its path or NULL. The
 * caller frees the path. */
char *directory_for_scratch(Error *error);
/* Removes the directory and the files in it. The directory must have no subdirectories. */
void directory_remove(const char *path);
/* Returns the path of the running program, or NULL. The caller frees it. */
char *own_executable(void);

#endif
