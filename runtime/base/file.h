/* Whole files and directories. Every error message names the path. */
#ifndef SONDE_FILE_H
#define SONDE_FILE_H

#include "runtime/base/text.h"

/* Refuses a file of more than `limit` bytes. A UTF-8 byte order mark is dropped. */
bool file_read(const char *path, size_t limit, Text *content, Error *error);
/* The file that an input operand names: "-" stands for standard input. */
const char *input_path(const char *operand);
/* The last whole lines that fit in `count` bytes; empty if the file cannot be read. */
Text file_tail(const char *path, size_t count);
/* Readers see the old content or the new, never a part. Devices and pipes are written in place. */
bool file_replace(const char *path, const char *content, Error *error);
/* Whether file_replace could work, found out without touching the file. */
bool file_can_replace(const char *path, Error *error);
bool file_write_all(int descriptor, const char *bytes, size_t count);
/* What follows the last slash. */
const char *file_name(const char *path);
/* A pipe, a device or a socket. */
bool file_is_stream(const char *path);
bool files_are_same(const char *a, const char *b);

/* Creates the parents too; an existing directory is no error. */
bool directory_create(const char *path, Error *error);
bool directory_exists(const char *path);
/* Text that no copy of the directory would give, here or elsewhere; NULL if it cannot be had. The
 * caller frees it. */
char *directory_identity(const char *path);
/* A new directory that only this user can enter, or NULL. */
char *directory_for_scratch(Error *error);
/* With the files in it; it must hold no directory. */
void directory_remove(const char *path);
/* The running program's path, or NULL. The caller frees it. */
char *own_executable(void);

#endif
