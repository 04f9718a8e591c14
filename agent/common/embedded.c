/* Finds the built-in template files by path. */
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
