/* The files that the catalogue is made from: the built-in ones, then those of each of the user's
 * folders. A file is known by its base name, and a manifest or quantity by the name inside it, so a
 * later one of the same name replaces an earlier one whichever folder it lies in. */
#ifndef SONDE_TEMPLATE_FILES_H
#define SONDE_TEMPLATE_FILES_H

#include "runtime/base/reporter.h"
#include "runtime/base/string_list.h"

typedef enum { TEMPLATE_PROBE, TEMPLATE_QUANTITY, TEMPLATE_KIND_COUNT } TemplateKind;

/* The JSON objects are tables by name. Templates stay JSON until the catalogue parses them. */
typedef struct {
    json_t *sources, *headers;              /* to the file's text */
    json_t *templates[TEMPLATE_KIND_COUNT]; /* to the template, with its "like" resolved */
    json_t *paths[TEMPLATE_KIND_COUNT];     /* to the file that it came from, for messages */
    StringList users_files;      /* the names of the user's own probes, sources and headers */
    StringList users_quantities; /* the ids of the user's own quantities */
} TemplateFiles;

/* Reports which built-in files the user's folders replace. Free the files in any case. */
bool template_files_load(TemplateFiles *files, const StringList *directories, Reporter *reporter,
                         Error *error);
/* Puts the path of the template's file before the error's message, and returns false. */
bool template_files_blame(const TemplateFiles *files, TemplateKind kind, const char *name,
                          Error *error);
void template_files_free(TemplateFiles *files);

#endif
