/* Runs a program under a supervisor process, which is sonde's child and the program's parent. The
 * supervisor adopts the program's orphans, so it can kill even those that left the program's
 * process group. SIGTERM tells it to stop the program. sonde sends that signal at the deadline or
 * on an interrupt, and the kernel sends it if sonde dies. */
#include "runtime/base/program.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"

/* A program that must stop gets SIGINT and this long to save its work, and then SIGKILL. */
static const double STOP_GRACE_S = 2;

static int shell_status(int status) {
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Blocked and ignored signals survive exec, so sonde's settings must be undone for the program. */
static void restore_default_signals(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
}

/* Collects children until the program ends, and then returns true with its wait status. Returns
 * false if SIGTERM comes first. `signals` holds SIGCHLD and SIGTERM, which must be blocked. */
static bool wait_for_program(pid_t program, const sigset_t *signals, int *status) {
    while (sigwaitinfo(signals, NULL) != SIGTERM) {
        int child_status;
        for (pid_t ended; (ended = waitpid(-1, &child_status, WNOHANG)) > 0;) {
            if (ended == program) {
                *status = child_status;
                return true;
            }
        }
    }
    return false;
}

/* The supervisor exits with the program's status, or as if by SIGKILL if it stopped the program. */
static _Noreturn void supervise(char *const argv[], int output, const sigset_t *signals) {
    process_adopt_orphans();
    pid_t program = process_fork(0);
    if (program < 0)
        _exit(PROCESS_START_FAILED);
    if (program == 0) {
        restore_default_signals();
        int no_input = open("/dev/null", O_RDONLY | O_CLOEXEC);
        process_exec(argv, environ, (ProcessStreams){no_input, output, output});
    }
    int status = W_EXITCODE(0, SIGKILL);
    if (!wait_for_program(program, signals, &status)) {
        kill(-program, SIGINT);
        process_wait_for_group(program, STOP_GRACE_S);
    }
    process_kill_descendants(program);
    _exit(shell_status(status));
}

/* The signals are blocked before the fork, so that the supervisor cannot miss an early one. */
static pid_t start_supervisor(const StringList *words, int output) {
    char **argv = string_list_to_argv(words);
    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    pid_t supervisor = argv[0] ? process_fork(SIGTERM) : -1;
    if (supervisor == 0)
        supervise(argv, output, &signals);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(argv);
    return supervisor;
}

static ProgramEnd wait_for_supervisor(pid_t supervisor, double deadline, int *status) {
    WaitResult result = process_wait(supervisor, deadline, status);
    if (result == WAIT_ENDED)
        return PROGRAM_ENDED;
    kill(supervisor, SIGTERM);
    /* The supervisor limits its own waits, so this one needs no deadline. */
    process_wait_ignoring_interrupts(supervisor, INFINITY, status);
    return result == WAIT_INTERRUPTED ? PROGRAM_INTERRUPTED : PROGRAM_LATE;
}

ProgramEnd program_run(Program program, int *status, Error *error) {
    *status = 0;
    int output = open(program.output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (output < 0) {
        error_set(error, "%s: %s", program.output, strerror(errno));
        return PROGRAM_NOT_STARTED;
    }
    pid_t supervisor = start_supervisor(program.words, output);
    if (supervisor < 0)
        error_set(error, "cannot start a process: %s", strerror(errno));
    close(output);
    if (supervisor < 0)
        return PROGRAM_NOT_STARTED;
    int wait_status = 0;
    ProgramEnd end = wait_for_supervisor(supervisor, program.deadline, &wait_status);
    *status = shell_status(wait_status);
    return end;
}

/* Returns the path if it names an executable file. Otherwise it frees the path and returns NULL. */
static char *keep_if_executable(char *path) {
    if (access(path, X_OK) == 0 && !directory_exists(path))
        return path;
    free(path);
    return NULL;
}

char *program_find(const char *word) {
    if (strchr(word, '/'))
        return keep_if_executable(copy_string(word));
    char *found = NULL;
    const char *folder = getenv("PATH");
    while (folder && *folder && !found) {
        int length = (int)strcspn(folder, ":");
        if (length > 0)
            found = keep_if_executable(format_string("%.*s/%s", length, folder, word));
        folder += length;
        folder += strspn(folder, ":");
    }
    return found;
}
