/* The driver writes what kernels print to descriptor 1. So that descriptor is given to a memfd,
 * which is read and emptied after each job. */
#include "runtime/worker/replies.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { PRINTED_BYTES = 1024, PIPE_BYTES = 1 << 20 };

bool replies_open(Replies *replies, Error *error) {
    replies->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    int catcher = memfd_create("printed", 0);
    bool ok = (replies->descriptor >= 0 && catcher >= 0 && dup2(catcher, STDOUT_FILENO) >= 0) ||
              FAIL(error, "cannot set up the standard streams: %s", strerror(errno));
    if (catcher >= 0)
        close(catcher);
    /* The pipe is enlarged to hold all the replies to one job. Otherwise a slow connection would
     * put pauses between the job's launches. */
    fcntl(replies->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    return ok;
}

void replies_send(const Replies *replies, json_t *message) {
    char *line = dump_line(message);
    /* A failed write means that the agent is gone. The worker's input then ends too. */
    file_write_all(replies->descriptor, line, strlen(line));
    free(line);
    json_decref(message);
}

bool replies_are_abandoned(const Replies *replies) {
    /* With no events asked for, poll reports only an error or a hang-up. */
    return poll(&(struct pollfd){.fd = replies->descriptor}, 1, 0) > 0;
}

char *take_printed_text(void) {
    char start[PRINTED_BYTES];
    fflush(stdout);
    ssize_t count = pread(STDOUT_FILENO, start, sizeof start, 0);
    if (count <= 0 || ftruncate(STDOUT_FILENO, 0) != 0)
        return NULL;
    lseek(STDOUT_FILENO, 0, SEEK_SET);
    Text printed = {0};
    text_add_utf8(&printed, start, (size_t)count);
    return text_take(&printed);
}
