/* The child is sonde itself, with no standard input, so that it cannot touch the protocol's
 * streams. */
#include "agent/mcp/job.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"

enum { MOST_LOG_BYTES = 8000 };
static const double GRACE_S = 3;

static _Noreturn void become_command(const ToolJob *job, int messages) {
    char *path = format_string("%s/" JOB_OUTPUT_FILE, job->places.folder);
    ProcessStreams streams = {open("/dev/null", O_RDONLY | O_CLOEXEC),
                              open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), messages};
    char **words = allocate(job->words.count + 1, sizeof *words);
    memcpy(words, job->words.items, job->words.count * sizeof *words);
    signal(SIGINT, SIG_DFL); /* A client may have started the server with it ignored. */
    process_exec(words, environ, streams);
}

void job_start(ToolJob *job) {
    int ends[2] = {-1, -1};
    job->process = pipe2(ends, O_CLOEXEC) == 0 ? process_fork(SIGKILL) : -1;
    if (job->process == 0)
        become_command(job, ends[1]);
    if (job->process < 0)
        text_add(&job->log, "sonde could not be started: %s\n", strerror(errno));
    close(ends[1]);
    job->messages = ends[0];
    job->state = job->process > 0 ? JOB_RUNNING : JOB_ENDED;
    fcntl(job->messages, F_SETFL, O_NONBLOCK);
}

static void close_messages(ToolJob *job) {
    if (job->messages >= 0)
        close(job->messages);
    job->messages = -1;
}

/* Returns whether a line has been completed. */
static bool read_messages(ToolJob *job) {
    char bytes[4096];
    bool has_line = false;
    ssize_t count = -1;
    while (job->messages >= 0 && (count = read(job->messages, bytes, sizeof bytes)) > 0) {
        has_line = has_line || memchr(bytes, '\n', (size_t)count);
        text_add_bytes(&job->log, bytes, (size_t)count);
        if (job->log.length > 2 * MOST_LOG_BYTES) {
            memmove(job->log.data, job->log.data + job->log.length - MOST_LOG_BYTES,
                    MOST_LOG_BYTES + 1);
            job->log.length = MOST_LOG_BYTES;
        }
    }
    if (count == 0)
        close_messages(job);
    return has_line;
}

/* A message begins with sonde's label, and may be wrapped over several lines. */
static char *last_message(const Text *log) {
    static const char label[] = "sonde: ";
    const char *start = NULL;
    for (const char *line = log->data, *end; (end = strchr(line, '\n')); line = end + 1)
        if (*line != ' ' && *line != '\n')
            start = starts_with(line, label) ? line + strlen(label) : line;
    Text message = {0};
    for (const char *end; start && (end = strchr(start, '\n')); start = end + 1) {
        start += strspn(start, " ");
        text_add(&message, "%s%.*s", message.length ? " " : "", (int)(end - start), start);
    }
    return message.data;
}

char *job_poll(ToolJob *job) {
    if (now_seconds() >= job->kill_at)
        kill(-job->process, SIGKILL);
    int status = 0;
    bool has_ended = waitpid(job->process, &status, WNOHANG) != 0;
    char *line = read_messages(job) ? last_message(&job->log) : NULL;
    if (has_ended) {
        job->state = JOB_ENDED;
        job->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
        if (WIFSIGNALED(status) && !job->is_cancelled)
            text_add(&job->log, "sonde was ended by signal %d.\n", WTERMSIG(status));
        close_messages(job);
    }
    return line;
}

void job_cancel(ToolJob *job) {
    if (job->state == JOB_ENDED || job->is_cancelled)
        return;
    job->is_cancelled = true;
    job->kill_at = now_seconds() + GRACE_S;
    if (job->state == JOB_RUNNING)
        kill(job->process, SIGINT);
    else
        job->state = JOB_ENDED;
}

void tool_job_free(ToolJob *job) {
    if (job->state == JOB_RUNNING)
        process_kill(job->process, &(int){0});
    close_messages(job);
    free(job->places.folder);
    free(job->places.run);
    string_list_free(&job->words);
    text_free(&job->log);
}
