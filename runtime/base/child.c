#include "runtime/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

enum { MAX_LINE_BYTES = 64 << 20, FAREWELL_BYTES = 600 };
/* A process stuck in the kernel's GPU driver ignores SIGKILL; we do not wait for it for ever. */
static const double KILL_PATIENCE_S = 15;

struct Child {
    pid_t pid;
    int input, output, errors;
    Text received;
    size_t consumed;
    bool may_ask, has_terminal, was_denied;
};

static bool names_a_key(const char *entry) {
    static const char *const endings[] = {"API_KEY", "_TOKEN", "_SECRET", "_ACCESS_KEY"};
    char *name = format_string("%.*s", (int)strcspn(entry, "="), entry);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        found = found || ends_with(name, endings[i]);
    free(name);
    return found;
}

/* Free the array, not the strings. */
static char **environment_without_keys(void) {
    char **kept = NULL;
    size_t count = 0;
    for (char **entry = environ; *entry; entry++)
        if (!names_a_key(*entry))
            *PUSH(kept, count) = *entry;
    *PUSH(kept, count) = NULL;
    return kept;
}

static void become_child(char *const argv[], char *const environment[], const int streams[3],
                         pid_t parent) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(127);
    for (int i = 0; i < 3; i++)
        dup2(streams[i], i);
    execvpe(argv[0], argv, environment);
    dprintf(STDERR_FILENO, "cannot start %s: %s\n", argv[0], strerror(errno));
    _exit(127);
}

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* From the background, that would stop us. */
static bool pass_terminal(pid_t from, pid_t to) {
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    sigset_t quiet, before;
    sigemptyset(&quiet);
    sigaddset(&quiet, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &quiet, &before);
    bool passed = terminal >= 0 && tcgetpgrp(terminal) == from && tcsetpgrp(terminal, to) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close_descriptor(&terminal);
    return passed;
}

void child_may_ask(Child *child, bool may) {
    if (!may && child->has_terminal)
        child->has_terminal = !pass_terminal(child->pid, getpgrp());
    child->may_ask = may;
}

/* Being a background job, a child is stopped when it touches the terminal. */
static void attend_to_question(Child *child) {
    siginfo_t state = {0};
    if (!child->may_ask || waitid(P_PID, (id_t)child->pid, &state, WSTOPPED | WNOHANG) != 0 ||
        !state.si_pid || state.si_status == SIGSTOP)
        return;
    child->has_terminal = child->has_terminal || pass_terminal(getpgrp(), child->pid);
    child->was_denied = !child->has_terminal;
    kill(-child->pid, child->has_terminal ? SIGCONT : SIGKILL);
}

static void child_free(Child *child) {
    child_may_ask(child, false);
    close_descriptor(&child->input);
    close_descriptor(&child->output);
    close_descriptor(&child->errors);
    text_free(&child->received);
    free(child);
}

Child *child_start(const StringList *words, Error *error) {
    char **argv = string_list_to_argv(words);
    int down[2] = {-1, -1}, up[2] = {-1, -1};
    int errors = memfd_create("stderr", MFD_CLOEXEC);
    bool wired = errors >= 0 && pipe2(down, O_CLOEXEC) == 0 && pipe2(up, O_CLOEXEC) == 0;
    char **environment = environment_without_keys();
    pid_t parent = getpid(), pid = wired ? fork() : -1;
    if (pid == 0)
        become_child(argv, environment, (int[]){down[0], up[1], errors}, parent);
    if (pid < 0)
        error_set(error, "cannot start %s: %s", argv[0], strerror(errno));
    free(environment);
    free(argv);
    close_descriptor(&down[0]);
    close_descriptor(&up[1]);
    Child *child = NEW(Child);
    *child = (Child){.pid = pid, .input = down[1], .output = up[0], .errors = errors};
    if (pid < 0) {
        child_free(child);
        return NULL;
    }
    setpgid(pid, pid);
    fcntl(child->input, F_SETFL, O_NONBLOCK);
    return child;
}

static ChildStatus await(Child *child, int descriptor, short events, double deadline) {
    for (;;) {
        if (interrupted())
            return CHILD_INTERRUPTED;
        double left = deadline - now_seconds();
        struct pollfd watched = {.fd = descriptor, .events = events};
        if (poll(&watched, 1, (int)ceil(fmax(0, fmin(left, 0.2)) * 1e3)) > 0)
            return CHILD_OK;
        if (left <= 0)
            return CHILD_LATE;
        attend_to_question(child);
    }
}

ChildStatus child_write(Child *child, const char *bytes, size_t count, double deadline) {
    while (count) {
        ChildStatus status = await(child, child->input, POLLOUT, deadline);
        if (status != CHILD_OK)
            return status;
        ssize_t written = write(child->input, bytes, count);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return CHILD_GONE;
        if (written > 0) {
            bytes += written;
            count -= (size_t)written;
        }
    }
    return CHILD_OK;
}

static void forget_consumed(Child *child) {
    Text *received = &child->received;
    if (!child->consumed)
        return;
    received->length -= child->consumed;
    memmove(received->data, received->data + child->consumed, received->length + 1);
    child->consumed = 0;
}

ChildStatus child_read_line(Child *child, double deadline, const char **line) {
    Text *received = &child->received;
    forget_consumed(child);
    for (size_t searched = 0;;) {
        size_t fresh = received->length - searched;
        char *end = fresh ? memchr(received->data + searched, '\n', fresh) : NULL;
        if (end) {
            *end = '\0';
            child->consumed = (size_t)(end - received->data) + 1;
            *line = received->data;
            return CHILD_OK;
        }
        searched = received->length;
        ChildStatus status = await(child, child->output, POLLIN, deadline);
        if (status != CHILD_OK)
            return status;
        char chunk[65536];
        ssize_t count = read(child->output, chunk, sizeof chunk);
        if (count == 0 || (count < 0 && errno != EINTR) || searched > MAX_LINE_BYTES)
            return CHILD_GONE;
        for (char *nul = chunk;
             count > 0 && (nul = memchr(nul, '\0', (size_t)(chunk + count - nul)));)
            *nul = ' '; /* it would hide the rest of its line */
        if (count > 0)
            text_add_bytes(received, chunk, (size_t)count);
    }
}

void child_hang_up(Child *child) { close_descriptor(&child->input); }

static bool reap(pid_t pid, double patience_s, int *status) {
    double deadline = now_seconds() + patience_s;
    while (waitpid(pid, status, WNOHANG) == 0) {
        if (now_seconds() >= deadline)
            return false;
        usleep(500);
    }
    return true;
}

static void describe_end(const Child *child, int status, Text *farewell) {
    if (child->was_denied)
        text_add(farewell, "wanted to ask something on the terminal, which it cannot have here");
    else if (WIFSIGNALED(status))
        text_add(farewell, "ended by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else
        text_add(farewell, "exited with status %d", WEXITSTATUS(status));
    char tail[FAREWELL_BYTES];
    off_t size = lseek(child->errors, 0, SEEK_END);
    off_t from = size > FAREWELL_BYTES ? size - FAREWELL_BYTES : 0;
    ssize_t count = pread(child->errors, tail, sizeof tail, from);
    while (count > 0 && tail[count - 1] == '\n')
        count--;
    if (count > 0) {
        text_add(farewell, ": ");
        text_add_utf8(farewell, tail, (size_t)count);
    }
}

void child_stop(Child *child, double grace_s, Text *farewell) {
    if (!child)
        return;
    int status = 0;
    child_hang_up(child);
    if (!reap(child->pid, grace_s, &status)) {
        kill(-child->pid, SIGKILL);
        reap(child->pid, KILL_PATIENCE_S, &status);
    }
    if (farewell)
        describe_end(child, status, farewell);
    child_free(child);
}

bool child_release(Child *child, double deadline) {
    int status;
    bool ended;
    child_hang_up(child);
    close_descriptor(&child->output);
    do
        ended = reap(child->pid, 0.2, &status);
    while (!ended && !interrupted() && now_seconds() < deadline);
    child_free(child);
    return ended;
}

void outlast_parent(void) { prctl(PR_SET_PDEATHSIG, 0); }

static void *watch(void *descriptor) {
    struct pollfd watched = {.fd = *(const int *)descriptor};
    while (poll(&watched, 1, -1) < 0 && errno == EINTR) {
    }
    if (watched.revents & (POLLERR | POLLHUP))
        _exit(1);
    return NULL;
}

void leave_when_unheard(int descriptor) {
    static int watched = -1;
    pthread_t thread;
    if (watched < 0 && (watched = descriptor) >= 0 &&
        pthread_create(&thread, NULL, watch, &watched) == 0)
        pthread_detach(thread);
}

/* The variable is the user's own command line, so a shell reads it. The path stays an argument. */
bool run_editor(const char *path, Error *error) {
    char shell[] = "sh", flag[] = "-c", script[] = "eval \"${VISUAL:-${EDITOR:-vi}}\" '\"$1\"'";
    char *file = format_string("%s%s", *path == '/' ? "" : "./", path);
    char **environment = environment_without_keys();
    pid_t pid;
    int status = 0,
        failure = posix_spawnp(&pid, shell, NULL, NULL,
                               (char *[]){shell, flag, script, shell, file, NULL}, environment);
    while (!failure && waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    free(environment);
    free(file);
    if (failure)
        return FAIL(error, "cannot start the editor: %s", strerror(failure));
    return status == 0 || FAIL(error, "the editor failed; check $VISUAL and $EDITOR");
}
