/* Starts the editor through sh, because $VISUAL and $EDITOR may hold a whole command line. The path
 * is passed as a separate argument, so the shell never interprets it. Unlike sonde's other
 * children, the editor stays in sonde's process group, so that it can use the terminal. */
#include "runtime/base/editor.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "runtime/base/process.h"
#include "runtime/base/text.h"

bool run_editor(const char *path, Error *error) {
    char shell[] = "sh", flag[] = "-c", script[] = "eval \"${VISUAL:-${EDITOR:-vi}}\" '\"$1\"'";
    /* The "./" stops the editor from taking a name that starts with '-' for an option. */
    char *file = format_string("%s%s", *path == '/' ? "" : "./", path);
    char *const argv[] = {shell, flag, script, shell, file, NULL};
    char **environment = process_environment_without_keys();
    pid_t pid;
    int failure = posix_spawnp(&pid, shell, NULL, NULL, argv, environment);
    free(environment);
    free(file);
    if (failure)
        return FAIL(error, "cannot start the editor: %s", strerror(failure));
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0 || FAIL(error, "the editor failed; check $VISUAL and $EDITOR");
}
