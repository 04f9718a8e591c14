/* The folders are real paths, so a prefix of another real path tells whether that lies inside. */
#include "agent/kernel/confinement.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"

static bool is_inside(const char *real, const char *folders) {
    for (const char *folder = folders; *folder; folder += strspn(folder, "\n")) {
        size_t length = strcspn(folder, "\n");
        if (strncmp(real, folder, length) == 0 &&
            (length == 1 || !real[length] || real[length] == '/'))
            return true;
        folder += length;
    }
    return false;
}

bool path_check_confined(const char *path, Error *error) {
    const char *folders = getenv(CONFINEMENT_VARIABLE);
    char *real = folders ? realpath(path, NULL) : NULL;
    bool is_allowed = !folders || (real && is_inside(real, folders));
    free(real);
    return is_allowed ||
           FAIL(error,
                "%.300s: it does not exist inside the folders that 'sonde mcp' was started with",
                path);
}

bool option_check_confined(const char *option, Error *error) {
    const char *name = option + strspn(option, " -");
    bool may_name_file = *name == 'I' || strstr(name, "include") || strstr(name, "pch") ||
                         strstr(name, "file") || strstr(name, "trace") || strchr(name, '/');
    return !getenv(CONFINEMENT_VARIABLE) || !may_name_file ||
           FAIL(error,
                "the option %.100s may name a path, so 'sonde mcp' refuses it; use \"include\" or "
                "\"define\"",
                option);
}
