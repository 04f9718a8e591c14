/* Wraps the POSIX calls for files and directories. A file is replaced by writing a temporary file
 * beside it and renaming that over it, because a rename within one directory is atomic. */
#include "runtime/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "runtime/base/memory.h"

static void drop_byte_order_mark(Text *content) {
    if (content->length < 3 || !starts_with(content->data, "\xEF\xBB\xBF"))
        return;
    content->length -= 3;
    memmove(content->data, content->data + 3, content->length + 1);
}

bool file_read(const char *path, size_t limit, Text *content, Error *error) {
    /* Opening /dev/stdin fails if standard input is a socket, so the open stream is used. */
    bool is_input = strings_equal(path, "/dev/stdin");
    FILE *file = is_input ? stdin : fopen(path, "rbe");
    if (!file)
        return FAIL(error, "%s: %s", path, strerror(errno));
    char chunk[65536];
    size_t count;
    while (content->length <= limit && (count = fread(chunk, 1, sizeof chunk, file)) > 0)
        text_add_bytes(content, chunk, count);
    bool ok = !ferror(file) || FAIL(error, "%s: %s", path, strerror(errno));
    if (!is_input)
        fclose(file);
    if (ok && content->length > limit)
        ok = FAIL(error, "%s: larger than the limit of %zu bytes", path, limit);
    if (ok)
        drop_byte_order_mark(content);
    else
        text_free(content);
    return ok;
}

bool file_read_gzip(const char *path, size_t limit, Text *content, Error *error) {
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return FAIL(error, "%s: %s", path, strerror(errno));
    char chunk[65536];
    int count = 0;
    while (content->length <= limit && (count = gzread(file, chunk, sizeof chunk)) > 0)
        text_add_bytes(content, chunk, (size_t)count);
    int status;
    const char *cause = gzerror(file, &status); /* It starts with the path. */
    bool ok = status == Z_OK || FAIL(error, "%s", cause);
    gzclose(file);
    if (ok && content->length > limit)
        ok = FAIL(error, "%s: larger than the limit of %zu bytes", path, limit);
    if (ok)
        drop_byte_order_mark(content);
    else
        text_free(content);
    return ok;
}

Text file_tail(const char *path, size_t count) {
    Text tail = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return tail;
    char *bytes = allocate(count, 1);
    off_t size = lseek(descriptor, 0, SEEK_END);
    off_t from = size > (off_t)count ? size - (off_t)count : 0;
    ssize_t length = pread(descriptor, bytes, count, from);
    while (length > 0 && bytes[length - 1] == '\n')
        length--;
    const char *start = bytes;
    /* If the read began inside the file, its first line is probably incomplete and is skipped. */
    if (from > 0 && length > 0) {
        const char *newline = memchr(bytes, '\n', (size_t)length);
        if (newline)
            start = newline + 1;
    }
    if (length > 0)
        text_add_utf8(&tail, start, (size_t)(bytes + length - start));
    free(bytes);
    close(descriptor);
    return tail;
}

bool file_write_all(int descriptor, const char *bytes, size_t count) {
    while (count) {
        ssize_t written = write(descriptor, bytes, count);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        bytes += written;
        count -= (size_t)written;
    }
    return true;
}

static bool write_new(const char *path, int flags, const char *content) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (descriptor < 0)
        return false;
    bool written = file_write_all(descriptor, content, strlen(content));
    return close(descriptor) == 0 && written;
}

const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool file_is_stream(const char *path) {
    struct stat status;
    return strings_equal(path, "/dev/stdout") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* Symbolic links are resolved before a rename, which would otherwise replace the link itself
 * instead of the file that it points to. */
static char *follow_links(const char *path) {
    char *real = realpath(path, NULL);
    return real ? real : copy_string(path);
}

bool file_replace(const char *path, const char *content, Error *error) {
    if (file_is_stream(path))
        return write_new(path, O_APPEND, content) || FAIL(error, "%s: %s", path, strerror(errno));
    char *real = follow_links(path);
    char *draft = format_string("%s.%ld.tmp", real, (long)getpid());
    bool ok = write_new(draft, O_CREAT | O_TRUNC | O_NOFOLLOW, content) && rename(draft, real) == 0;
    if (!ok) {
        error_set(error, "%s: %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    free(real);
    return ok;
}

bool file_can_replace(const char *path, Error *error) {
    if (!*path)
        return FAIL(error, "the file name is empty");
    if (directory_exists(path) || ends_with(path, "/"))
        return FAIL(error, "%s: is a directory", path);
    if (file_is_stream(path))
        return true;
    char *real = follow_links(path);
    const char *parent = dirname(real);
    bool ok = access(parent, W_OK) == 0 || FAIL(error, "%s: %s", path, strerror(errno));
    if (ok && !directory_exists(parent))
        ok = FAIL(error, "%s: %s is not a directory", path, parent);
    free(real);
    return ok;
}

bool files_are_same(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool directory_exists(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool directory_create(const char *path, Error *error) {
    char *partial = copy_string(path);
    for (char *slash = strchr(partial, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0777); /* if a parent cannot be made, the final mkdir reports it */
        *slash = '/';
    }
    free(partial);
    if (mkdir(path, 0777) == 0)
        return true;
    int cause = errno;
    return directory_exists(path) || FAIL(error, "%s: %s", path, strerror(cause));
}

/* The fingerprint is the inode number and the creation time. On a file system that records no
 * creation time, the device number and the owner are used in its place. */
char *directory_identity(const char *path) {
    struct statx status = {0};
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME | STATX_UID, &status) != 0 ||
        status.stx_uid != geteuid())
        return NULL;
    unsigned long long inode = status.stx_ino;
    if (status.stx_mask & STATX_BTIME)
        return format_string("%llx-%llx-%x", inode, (unsigned long long)status.stx_btime.tv_sec,
                             status.stx_btime.tv_nsec);
    return format_string("%llx-%x-%x", inode, status.stx_dev_minor, status.stx_uid);
}

char *directory_for_scratch(Error *error) {
    const char *parent = getenv("TMPDIR");
    char *path = format_string("%s/sonde-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(path))
        return path;
    error_set(error, "%s: %s", path, strerror(errno));
    free(path);
    return NULL;
}

void directory_remove(const char *path) {
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    if (listing)
        closedir(listing);
    rmdir(path);
}

char *own_executable(void) { return realpath("/proc/self/exe", NULL); }

const char *input_path(const char *operand) {
    return strings_equal(operand, "-") ? "/dev/stdin" : operand;
}
