/* Searches the table of built-in files by path. Tables that have been parsed are cached in one JSON
 * object, with their paths as keys. */
#include "agent/common/embedded.h"

#include <string.h>

const char *embedded_text(const char *path) {
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->path; file++)
        if (strings_equal(file->path, path))
            return (const char *)file->text;
    return NULL;
}

json_t *embedded_json(const char *path, Error *error) {
    return parse_json(path, embedded_text(path), strlen(embedded_text(path)), error);
}

json_t *embedded_table(const char *path) {
    static json_t *tables;
    if (!tables)
        tables = json_object();
    if (!json_object_get(tables, path))
        json_object_set_new(tables, path, embedded_json(path, &(Error){0}));
    return json_object_get(tables, path);
}
