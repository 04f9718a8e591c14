/* The stream remembers which launches and files it has sent, and on each update sends the rest, in
 * pieces. A thread watches standard input while the main thread is busy with ncu. */
#include "runtime/server/capture_stream.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/worker/job.h"
#include "runtime/worker/transfer.h"

typedef struct {
    Reporter reporter;
    const Replies *replies;
} ProgressForwarder;

struct CaptureStream {
    CaptureObserver observer;
    ProgressForwarder progress;
    const Replies *replies;
    char *agent_directory;
    char *scratch; /* where ncu writes if the files are to be sent, and otherwise NULL */
    size_t launches_sent;
    StringList files_sent; /* the name, size and modification time of each */
    Text file_problems;    /* sentences on files that could not be sent */
    pthread_t watcher;
    int stop_watcher[2]; /* a pipe; closing its writing end stops the thread */
};

/* Releases the fields. Each message begins with "protocol", because any may be this worker's first,
 * and the agent finds the first one by that key. */
static void send_message(const Replies *replies, json_t *fields) {
    json_t *message = json_pack("{si}", "protocol", WORKER_PROTOCOL);
    json_object_update_new(message, fields);
    replies_send(replies, message);
}

/* After an interrupt the agent reads no more, so a large write could block for ever. */
static bool is_wanted(const CaptureStream *stream) {
    return !interrupted() && !replies_are_abandoned(stream->replies);
}

static void send_launch(const CaptureStream *stream, const LaunchPages *launch) {
    for (int page = 0; page < LAUNCH_PAGE_COUNT; page++) {
        const Text *text = &launch->pages[page];
        for (size_t from = 0; from < text->length && is_wanted(stream);
             from += TRANSFER_PIECE_BYTES) {
            size_t left = text->length - from;
            size_t count = left < TRANSFER_PIECE_BYTES ? left : TRANSFER_PIECE_BYTES;
            send_message(stream->replies, json_pack("{si so}", "page", page, "data",
                                                    bytes_to_json(text->data + from, count)));
        }
    }
    if (is_wanted(stream))
        send_message(stream->replies, json_pack("{sb}", "launch_complete", true));
}

/* An empty file is sent as one empty piece. */
static void send_file(CaptureStream *stream, const char *path) {
    FILE *file = fopen(path, "rbe");
    char *piece = allocate(TRANSFER_PIECE_BYTES, 1);
    for (bool is_first = true; file && !feof(file) && !ferror(file) && is_wanted(stream);
         is_first = false) {
        size_t count = fread(piece, 1, TRANSFER_PIECE_BYTES, file);
        send_message(stream->replies,
                     json_pack("{so sb so}", "file", make_string(file_name(path)), "first",
                               is_first, "data", bytes_to_json(piece, count)));
    }
    if (!file || ferror(file))
        text_add(&stream->file_problems, "\nThe worker could not read %s to send it: %s.",
                 file_name(path), strerror(errno));
    free(piece);
    if (file)
        fclose(file);
}

/* A run of ncu that is repeated writes to the same files, so a file that has changed is sent
 * again. */
static void send_file_if_new(CaptureStream *stream, const char *name) {
    char *path = format_string("%s/%s", stream->scratch, name);
    struct stat status;
    if (is_capture_file(name) && stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        char *version = format_string("%s %lld %lld.%ld", name, (long long)status.st_size,
                                      (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
        if (!string_list_has(&stream->files_sent, version)) {
            send_file(stream, path);
            string_list_add(&stream->files_sent, version);
        }
        free(version);
    }
    free(path);
}

static void send_new_files(CaptureStream *stream) {
    DIR *listing = opendir(stream->scratch);
    if (!listing) {
        text_add(&stream->file_problems, "\nThe worker could not list ncu's files: %s.",
                 strerror(errno));
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        send_file_if_new(stream, entry->d_name);
    closedir(listing);
}

/* A capture's message names files in the temporary directory, but the user will find them in the
 * agent's. */
static Text message_for_agent(const CaptureStream *stream, const char *message) {
    Text text = {0};
    for (const char *found; stream->scratch && (found = strstr(message, stream->scratch));) {
        text_add(&text, "%.*s%s", (int)(found - message), message, stream->agent_directory);
        message = found + strlen(stream->scratch);
    }
    text_add(&text, "%s", message);
    if (stream->file_problems.length)
        text_join(&text, "\n", "%s", stream->file_problems.data + 1);
    return text;
}

static void send_update(CaptureStream *stream, const Capture *capture, bool is_last) {
    if (stream->scratch)
        send_new_files(stream);
    for (; stream->launches_sent < capture->launch_count; stream->launches_sent++)
        send_launch(stream, &capture->launches[stream->launches_sent]);
    Capture shown = *capture; /* It borrows everything but the message. */
    shown.message = message_for_agent(stream, text_string(&capture->message));
    send_message(stream->replies,
                 json_pack("{so sb}", "status", capture_status_to_json(&shown), "done", is_last));
    text_free(&shown.message);
}

static void send_update_before_run(CaptureObserver *self, const Capture *capture) {
    send_update((CaptureStream *)self, capture, false);
}

static void forward_progress(Reporter *self, MessageKind kind, const char *text) {
    (void)kind;
    send_message(((ProgressForwarder *)self)->replies,
                 json_pack("{so}", "progress", make_string(text)));
}

/* The agent sends nothing during a capture, so any event on standard input means that it has closed
 * the pipe or is gone. */
static void *watch_input(void *argument) {
    const CaptureStream *stream = argument;
    struct pollfd watched[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                               {.fd = stream->stop_watcher[0], .events = POLLIN}};
    while (poll(watched, COUNT_OF(watched), -1) < 0 && errno == EINTR) {
    }
    /* interrupts_catch has made this signal set the flag that interrupted() reads. */
    if (watched[0].revents && !interrupted())
        raise(SIGTERM);
    return NULL;
}

static bool start_watcher(CaptureStream *stream, Error *error) {
    signal(SIGTERM, SIG_DFL); /* interrupts_catch would leave an ignored signal ignored. */
    interrupts_catch();
    if (pipe2(stream->stop_watcher, O_CLOEXEC) != 0)
        return FAIL(error, "cannot create a pipe: %s", strerror(errno));
    int failure = pthread_create(&stream->watcher, NULL, watch_input, stream);
    if (!failure)
        return true;
    close(stream->stop_watcher[0]);
    close(stream->stop_watcher[1]);
    return FAIL(error, "cannot start a thread: %s", strerror(failure));
}

static void stop_watcher(CaptureStream *stream) {
    close(stream->stop_watcher[1]);
    pthread_join(stream->watcher, NULL);
    close(stream->stop_watcher[0]);
}

static void stream_free(CaptureStream *stream) {
    if (stream->scratch)
        directory_remove(stream->scratch);
    free(stream->scratch);
    free(stream->agent_directory);
    string_list_free(&stream->files_sent);
    text_free(&stream->file_problems);
    free(stream);
}

CaptureStream *capture_stream_open(const Replies *replies, Fields request) {
    Error *error = request.error;
    CaptureStream *stream = NEW(CaptureStream);
    stream->observer.before_run = send_update_before_run;
    stream->progress = (ProgressForwarder){{forward_progress}, replies};
    stream->replies = replies;
    stream->agent_directory = exact_string_from_json(field(request, "directory"), error);
    if (field_flag(request, "send_files") && !error_is_set(error))
        stream->scratch = directory_for_scratch(error);
    if (!error_is_set(error) && start_watcher(stream, error))
        return stream;
    stream_free(stream);
    return NULL;
}

const char *capture_stream_directory(const CaptureStream *stream) {
    return stream->scratch ? stream->scratch : stream->agent_directory;
}

Reporter *capture_stream_reporter(CaptureStream *stream) { return &stream->progress.reporter; }

CaptureObserver *capture_stream_observer(CaptureStream *stream) { return &stream->observer; }

void capture_stream_close(CaptureStream *stream, const Capture *capture) {
    send_update(stream, capture, true);
    stop_watcher(stream);
    stream_free(stream);
}
