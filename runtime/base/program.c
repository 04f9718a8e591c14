/* A keeper process stands between sonde and the program. Orphans fall to it, so it can end even
 * those that left the process group, and it is told when sonde dies. */
#include "runtime/base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

/* A process stuck in the GPU's driver ignores SIGKILL. */
enum { NAP_US = 2000, MOST_NAPS = 7500, NAPS_OF_GRACE = 1000 };

static int shell_status(int status) {
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void kill_own_children(void) {
    char list[4096];
    int file = open("/proc/thread-self/children", O_RDONLY);
    ssize_t length = file < 0 ? 0 : read(file, list, sizeof list);
    pid_t pid = 0;
    for (ssize_t i = 0; i < length; i++) {
        if (list[i] == ' ' && pid)
            kill(pid, SIGKILL);
        pid = list[i] == ' ' ? 0 : 10 * pid + (list[i] - '0');
    }
    if (file >= 0)
        close(file);
}

static void become_program(char *const argv[], int output) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    setpgid(0, 0);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execvp(argv[0], argv);
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", argv[0], strerror(errno));
    _exit(127);
}

static void become_keeper(char *const argv[], int output, const sigset_t *awaited, pid_t parent) {
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    pid_t program = getppid() == parent ? fork() : -1, ended = 0;
    if (program == 0)
        become_program(argv, output);
    if (program < 0)
        _exit(127);
    int status = SIGKILL, other;
    while (ended != program && sigwaitinfo(awaited, NULL) != SIGTERM)
        while (ended != program && (ended = waitpid(-1, &other, WNOHANG)) > 0)
            status = ended == program ? other : status;
    if (ended != program)
        kill(-program, SIGINT); /* so that it can save what it has */
    for (int naps = 0; ended != program && naps < NAPS_OF_GRACE &&
                       waitpid(-1, &other, WNOHANG) >= 0 && kill(-program, 0) == 0;
         naps++)
        usleep(NAP_US);
    kill(-program, SIGKILL);
    for (int naps = 0; naps < MOST_NAPS && (ended = waitpid(-1, &other, WNOHANG)) >= 0; naps++) {
        kill_own_children();
        if (!ended)
            usleep(NAP_US);
    }
    _exit(shell_status(status));
}

static pid_t start_keeper(const StringList *words, int output) {
    char **argv = string_list_to_argv(words);
    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &awaited, &before);
    pid_t parent = getpid(), keeper = argv[0] ? fork() : -1;
    if (keeper == 0)
        become_keeper(argv, output, &awaited, parent);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    free(argv);
    return keeper;
}

ProgramEnd program_run(Program program, int *status, Error *error) {
    int output = open(program.output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    pid_t keeper = output < 0 ? -1 : start_keeper(program.words, output);
    if (keeper < 0)
        error_set(error, "%s: %s", output < 0 ? program.output : "cannot start a process",
                  strerror(errno));
    if (output >= 0)
        close(output);
    ProgramEnd end = keeper < 0 ? PROGRAM_NOT_STARTED : PROGRAM_ENDED;
    int raw = 0;
    while (keeper > 0 && waitpid(keeper, &raw, WNOHANG) == 0) {
        if (end == PROGRAM_ENDED && (interrupted() || now_seconds() >= program.deadline)) {
            end = interrupted() ? PROGRAM_INTERRUPTED : PROGRAM_LATE;
            kill(keeper, SIGTERM);
        }
        usleep(NAP_US);
    }
    *status = shell_status(raw);
    return end;
}

/* Takes the path. */
static char *if_runnable(char *path) {
    if (access(path, X_OK) == 0 && !directory_exists(path))
        return path;
    free(path);
    return NULL;
}

char *program_find(const char *word) {
    if (strchr(word, '/'))
        return if_runnable(copy_string(word));
    char *found = NULL;
    for (const char *at = getenv("PATH"); at && *at && !found; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        found = length ? if_runnable(format_string("%.*s/%s", length, at, word)) : NULL;
        at += length;
    }
    return found;
}

static const char *take_word(const char *at, Text *word, Error *error) {
    char quote = '\0';
    for (; *at && (quote || !strchr(" \t\r\n", *at)); at++) {
        if (!quote && strchr("|&;<>`$", *at))
            error_set(error,
                      "no shell reads it, so %c would mean nothing; quote it, or write sh -c '...'",
                      *at);
        if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\", at[1]))))
            text_add_bytes(word, ++at, 1);
        else
            text_add_bytes(word, at, 1);
    }
    if (quote)
        error_set(error, "a quote in it never ends");
    return at;
}

bool command_split(const char *line, StringList *words, Error *error) {
    *words = (StringList){0};
    while (*(line += strspn(line, " \t\r\n"))) {
        Text word = {0};
        line = take_word(line, &word, error);
        string_list_add(words, text_string(&word));
        text_free(&word);
    }
    if (!words->count)
        error_set(error, "it is empty");
    return !error_is_set(error);
}

void command_quote(const StringList *words, Text *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/%@";
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i], *quote = *word && !word[strspn(word, plain)] ? "" : "'";
        text_add(text, "%s%s", i ? " " : "", quote);
        for (const char *at = word; *at; at++)
            text_add(text, *at == '\'' ? "'\\''" : "%c", *at);
        text_add(text, "%s", quote);
    }
}
