/* Collects the files that the catalogue is made from: first the built-in ones, and then those in
 * each of the user's folders. A source or header is known by its base name, and a manifest or
 * quantity by the name inside it. A later file replaces an earlier one of the same name, in
 * whichever folder. */
#ifndef SONDE_TEMPLATE_FILES_H
#define SONDE_TEMPLATE_FILES_H

#include "runtime/base/reporter.h"
#include "runtime/base/string_list.h"

typedef enum { TEMPLATE_PROBE, TEMPLATE_QUANTITY, TEMPLATE_KIND_COUNT } TemplateKind;

/* Each JSON object here is a table whose keys are names. A template stays JSON until the catalogue
 * parses it. */
typedef struct {
    json_t *sources, *headers;              /* each file's text */
    json_t *templates[TEMPLATE_KIND_COUNT]; /* each template, with its "like" resolved */
    json_t *paths[TEMPLATE_KIND_COUNT];     /* the path of each template, for messages */
    StringList users_files;      /* the names of the user's own probes, sources and headers */
    StringList users_quantities; /* the ids of the user's own quantities */
    StringList changed_code;     /* the user's sources and headers that differ from built-in ones */
} TemplateFiles;

/* Templates that the program has made for one run. They come after the built-in ones, and before
 * the user's. Each object is a table as in TemplateFiles. */
typedef struct {
    json_t *sources, *templates[TEMPLATE_KIND_COUNT];
} MadeTemplates;

void made_templates_free(MadeTemplates *made);

/* Reads all the files, and reports each name that a user's folder replaces. The caller must free
 * the files, whether or not this succeeds. `made` may be NULL. */
bool template_files_load(TemplateFiles *files, const MadeTemplates *made,
                         const StringList *directories, Reporter *reporter, Error *error);
/* Puts the path of the template's file before the error's message, and returns false. */
bool template_files_blame(const TemplateFiles *files, TemplateKind kind, const char *name,
                          Error *error);
void template_files_free(TemplateFiles *files);

#endif
