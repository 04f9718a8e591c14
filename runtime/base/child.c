/* Talks to a child through two pipes, and uses poll to keep to deadlines. The child's standard
 * error goes to a file in memory, so that the child never blocks on it and its last lines can
 * explain a failure. */
#include "runtime/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"

enum { MAX_LINE_BYTES = 64 << 20, ERROR_TAIL_BYTES = 600 };
/* How often a wait on a pipe checks for an interrupt, and for a child that wants the terminal. */
static const double CHECK_INTERVAL_S = 0.2;
/* child_release gives an idle child this long to exit, even after the deadline or an interrupt. */
static const double SHORTEST_RELEASE_WAIT_S = 0.2;

struct Child {
    pid_t pid;
    int input, output, errors; /* the parent's ends of the child's standard streams */
    Text received;
    size_t consumed; /* the bytes at the start of `received` that were returned as the last line */
    bool may_ask, has_terminal, was_denied_terminal;
};

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* Makes `to` the terminal's foreground process group, provided that `from` is that now. SIGTTOU is
 * blocked meanwhile, because tcsetpgrp would otherwise stop sonde when sonde is in the background.
 */
static bool pass_terminal(pid_t from, pid_t to) {
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    sigset_t blocked, before;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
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

/* The child is a background job, so the kernel stops it when it tries to use the terminal. A stop
 * by SIGSTOP does not count, because somebody sent that signal on purpose. */
static bool is_waiting_for_terminal(const Child *child) {
    siginfo_t state = {0};
    if (waitid(P_PID, (id_t)child->pid, &state, WSTOPPED | WNOHANG) != 0)
        return false;
    return state.si_pid != 0 && state.si_status != SIGSTOP;
}

/* If sonde has no terminal to give, the child is killed, because it would stay stopped for ever. */
static void lend_terminal_if_wanted(Child *child) {
    if (!child->may_ask || !is_waiting_for_terminal(child))
        return;
    if (!child->has_terminal)
        child->has_terminal = pass_terminal(getpgrp(), child->pid);
    child->was_denied_terminal = !child->has_terminal;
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
    char **environment = process_environment_without_keys();
    int to_child[2] = {-1, -1}, from_child[2] = {-1, -1};
    int errors = memfd_create("stderr", MFD_CLOEXEC);
    pid_t pid = -1;
    if (errors >= 0 && pipe2(to_child, O_CLOEXEC) == 0 && pipe2(from_child, O_CLOEXEC) == 0)
        pid = process_fork(SIGKILL);
    if (pid == 0)
        process_exec(argv, environment, (ProcessStreams){to_child[0], from_child[1], errors});
    if (pid < 0)
        error_set(error, "cannot start %s: %s", argv[0], strerror(errno));
    free(environment);
    free(argv);
    close_descriptor(&to_child[0]);
    close_descriptor(&from_child[1]);
    Child *child = NEW(Child);
    *child = (Child){.pid = pid, .input = to_child[1], .output = from_child[0], .errors = errors};
    if (pid < 0) {
        child_free(child);
        return NULL;
    }
    fcntl(child->input, F_SETFL, O_NONBLOCK);
    return child;
}

static ChildStatus wait_until_ready(Child *child, int descriptor, short events, double deadline) {
    for (;;) {
        if (interrupted())
            return CHILD_INTERRUPTED;
        double left_s = deadline - now_seconds();
        int timeout_ms = (int)ceil(fmax(0, fmin(left_s, CHECK_INTERVAL_S)) * 1e3);
        struct pollfd watched = {.fd = descriptor, .events = events};
        if (poll(&watched, 1, timeout_ms) > 0)
            return CHILD_OK;
        if (left_s <= 0)
            return CHILD_LATE;
        lend_terminal_if_wanted(child);
    }
}

ChildStatus child_write(Child *child, const char *bytes, size_t count, double deadline) {
    while (count) {
        ChildStatus status = wait_until_ready(child, child->input, POLLOUT, deadline);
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

/* A line is returned as a C string, so a NUL byte in it would hide the rest of that line. */
static void replace_nuls_with_spaces(char *bytes, size_t count) {
    char *nul = memchr(bytes, '\0', count);
    while (nul) {
        *nul = ' ';
        nul = memchr(nul, '\0', (size_t)(bytes + count - nul));
    }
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
        ChildStatus status = wait_until_ready(child, child->output, POLLIN, deadline);
        if (status != CHILD_OK)
            return status;
        char chunk[65536];
        ssize_t count = read(child->output, chunk, sizeof chunk);
        if (count == 0 || (count < 0 && errno != EINTR) || searched > MAX_LINE_BYTES)
            return CHILD_GONE;
        if (count > 0) {
            replace_nuls_with_spaces(chunk, (size_t)count);
            text_add_bytes(received, chunk, (size_t)count);
        }
    }
}

void child_hang_up(Child *child) { close_descriptor(&child->input); }

static void describe_ending(const Child *child, int status, Text *ending) {
    if (child->was_denied_terminal)
        text_add(ending, "tried to prompt on the terminal, but sonde is not in the foreground of "
                         "one");
    else if (WIFSIGNALED(status))
        text_add(ending, "ended by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        text_add(ending, "exited with status %d", WEXITSTATUS(status));
    char tail[ERROR_TAIL_BYTES];
    off_t size = lseek(child->errors, 0, SEEK_END);
    off_t from = size > ERROR_TAIL_BYTES ? size - ERROR_TAIL_BYTES : 0;
    ssize_t count = pread(child->errors, tail, sizeof tail, from);
    while (count > 0 && tail[count - 1] == '\n')
        count--;
    if (count > 0) {
        text_add(ending, ": ");
        text_add_utf8(ending, tail, (size_t)count);
    }
}

bool child_stop(Child *child, double grace_s, Text *ending) {
    if (!child)
        return false;
    int status = 0;
    child_hang_up(child);
    if (!process_wait_ignoring_interrupts(child->pid, now_seconds() + grace_s, &status))
        process_kill(child->pid, &status);
    if (ending)
        describe_ending(child, status, ending);
    bool succeeded = !child->was_denied_terminal && WIFEXITED(status) && WEXITSTATUS(status) == 0;
    child_free(child);
    return succeeded;
}

bool child_release(Child *child, double deadline) {
    int status;
    child_hang_up(child);
    close_descriptor(&child->output);
    double earliest_end = now_seconds() + SHORTEST_RELEASE_WAIT_S;
    bool ended = process_wait_ignoring_interrupts(child->pid, earliest_end, &status);
    if (!ended)
        ended = process_wait(child->pid, deadline, &status) == WAIT_ENDED;
    child_free(child);
    return ended;
}
