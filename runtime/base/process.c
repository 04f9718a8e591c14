/* Supervises processes with fork and Linux's prctl. posix_spawn would not do, because it can set
 * neither a parent-death signal nor a subreaper. waitpid has no timeout, so every wait here polls.
 * A forked child of a threaded process may not allocate memory, so the functions that a child calls
 * before exec use none. */
#include "runtime/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

enum { POLL_INTERVAL_US = 1000 };
/* A process that is stuck inside the GPU driver does not die on SIGKILL, so the wait is limited. */
static const double KILL_TIMEOUT_S = 15;

pid_t process_fork(int parent_death_signal) {
    pid_t parent = getpid();
    pid_t pid = fork();
    /* Both sides set the group, so that it exists whichever of them runs first. */
    if (pid > 0)
        setpgid(pid, pid);
    if (pid != 0)
        return pid;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, parent_death_signal);
    /* If the parent died before the call to prctl, the signal will never come. */
    if (getppid() != parent)
        _exit(PROCESS_START_FAILED);
    return 0;
}

void process_exec(char *const argv[], char *const environment[], ProcessStreams streams) {
    dup2(streams.input, STDIN_FILENO);
    dup2(streams.output, STDOUT_FILENO);
    dup2(streams.errors, STDERR_FILENO);
    execvpe(argv[0], argv, environment);
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", argv[0], strerror(errno));
    _exit(PROCESS_START_FAILED);
}

/* `entry` has the form NAME=VALUE. */
static bool looks_like_key(const char *entry) {
    static const char *const endings[] = {"API_KEY", "_TOKEN", "_SECRET", "_ACCESS_KEY"};
    char *name = format_string("%.*s", (int)strcspn(entry, "="), entry);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        found = found || ends_with(name, endings[i]);
    free(name);
    return found;
}

char **process_environment_without_keys(void) {
    char **kept = NULL;
    size_t count = 0;
    for (char **entry = environ; *entry; entry++)
        if (!looks_like_key(*entry))
            *PUSH(kept, count) = *entry;
    *PUSH(kept, count) = NULL;
    return kept;
}

static WaitResult poll_for_exit(pid_t pid, double deadline, bool stops_on_interrupt, int *status) {
    while (waitpid(pid, status, WNOHANG) == 0) {
        if (stops_on_interrupt && interrupted())
            return WAIT_INTERRUPTED;
        if (now_seconds() >= deadline)
            return WAIT_TIMED_OUT;
        usleep(POLL_INTERVAL_US);
    }
    return WAIT_ENDED;
}

WaitResult process_wait(pid_t pid, double deadline, int *status) {
    return poll_for_exit(pid, deadline, true, status);
}

bool process_wait_ignoring_interrupts(pid_t pid, double deadline, int *status) {
    return poll_for_exit(pid, deadline, false, status) == WAIT_ENDED;
}

void process_kill(pid_t pid, int *status) {
    kill(-pid, SIGKILL);
    process_wait_ignoring_interrupts(pid, now_seconds() + KILL_TIMEOUT_S, status);
}

void process_adopt_orphans(void) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

/* Collects the children that have ended, and returns whether any child is still running. */
static bool collect_ended_children(void) {
    pid_t ended;
    do
        ended = waitpid(-1, NULL, WNOHANG);
    while (ended > 0);
    return ended == 0;
}

void process_wait_for_group(pid_t group, double grace_s) {
    double deadline = now_seconds() + grace_s;
    /* Signal 0 is not delivered. It only tests whether the group has a member. */
    while (collect_ended_children() && kill(-group, 0) == 0 && now_seconds() < deadline)
        usleep(POLL_INTERVAL_US);
}

static void kill_direct_children(void) {
    int file = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    char list[4096];
    ssize_t length = read(file, list, sizeof list - 1);
    close(file);
    list[length > 0 ? length : 0] = '\0';
    /* The kernel writes a space after every pid. A number without one was cut off by the end of the
     * buffer, and could be the pid of an unrelated process. */
    for (char *next = list;;) {
        long pid = strtol(next, &next, 10);
        if (pid <= 0 || *next != ' ')
            return;
        kill((pid_t)pid, SIGKILL);
    }
}

/* Killing a child turns its children into children of this process, so each pass of the loop
 * reaches one generation further. */
void process_kill_descendants(pid_t group) {
    double deadline = now_seconds() + KILL_TIMEOUT_S;
    kill(-group, SIGKILL);
    while (collect_ended_children() && now_seconds() < deadline) {
        kill_direct_children();
        usleep(POLL_INTERVAL_US);
    }
}

void outlast_parent(void) { prctl(PR_SET_PDEATHSIG, 0); }

/* No events are requested, so poll returns only on an error or a hang-up. */
static void *exit_on_hang_up(void *descriptor) {
    struct pollfd watched = {.fd = *(const int *)descriptor};
    while (poll(&watched, 1, -1) < 0 && errno == EINTR) {
    }
    if (watched.revents & (POLLERR | POLLHUP))
        _exit(1);
    return NULL;
}

void leave_when_unheard(int descriptor) {
    static int watched = -1;
    if (watched >= 0 || descriptor < 0)
        return;
    watched = descriptor;
    pthread_t thread;
    if (pthread_create(&thread, NULL, exit_on_hang_up, &watched) == 0)
        pthread_detach(thread);
}
