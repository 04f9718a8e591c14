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

enum { CHUNK_BYTES = 65536 };

static void drop_byte_order_mark(Text *content) {
    if (content->length < 3 || !starts_with(content->data, "\xEF\xBB\xBF"))
        return;
    content->length -= 3;
    memmove(content->data, content->data + 3, content->length + 1);
}

static bool too_large(const char *path, size_t limit, Error *error) {
    return FAIL(error, "%s: larger than the limit of %zu bytes", path, limit);
}

/* Refuses a regular file by its size, before any of it is read. */
static bool size_is_allowed(int descriptor, const char *path, size_t limit, Error *error) {
    struct stat status;
    bool has_size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    return !has_size || (size_t)status.st_size <= limit || too_large(path, limit, error);
}

/* Text has few control characters. Single NULs are not counted, since UTF-16 is full of them. */
static bool looks_binary(const char *bytes, size_t count) {
    size_t controls = 0;
    for (size_t i = 1; i < count; i++) {
        if (bytes[i])
            controls += (unsigned char)bytes[i] < ' ' && !strchr("\b\t\n\f\r\033", bytes[i]);
        else
            controls += !bytes[i - 1];
    }
    return controls > count / 20;
}

/* Adds a chunk that was read from the file. A file that must be text is judged by its first full
 * chunk. A shorter file costs nothing to read, and its parser can say more about what is wrong. */
static bool add_chunk(const char *path, size_t limit, bool must_be_text, const char *chunk,
                      size_t count, Text *content, Error *error) {
    if (must_be_text && !content->length && count == CHUNK_BYTES && looks_binary(chunk, count))
        return FAIL(error, "%s: it holds binary data, where text is expected", path);
    if (content->length + count > limit)
        return too_large(path, limit, error);
    text_add_bytes(content, chunk, count);
    return true;
}

static bool finish_reading(bool ok, Text *content) {
    if (ok)
        drop_byte_order_mark(content);
    else
        text_free(content);
    return ok;
}

static bool read_uncompressed(const char *path, size_t limit, bool must_be_text, Text *content,
                              Error *error) {
    /* Opening /dev/stdin fails if standard input is a socket, so the open stream is used. */
    bool is_input = strings_equal(path, "/dev/stdin");
    FILE *file = is_input ? stdin : fopen(path, "rbe");
    if (!file)
        return FAIL(error, "%s: %s", path, strerror(errno));
    char chunk[CHUNK_BYTES];
    size_t count;
    bool ok = size_is_allowed(fileno(file), path, limit, error);
    while (ok && (count = fread(chunk, 1, sizeof chunk, file)) > 0)
        ok = add_chunk(path, limit, must_be_text, chunk, count, content, error);
    ok = ok && (!ferror(file) || FAIL(error, "%s: %s", path, strerror(errno)));
    if (!is_input)
        fclose(file);
    return finish_reading(ok, content);
}

bool file_read(const char *path, size_t limit, Text *content, Error *error) {
    return read_uncompressed(path, limit, false, content, error);
}

bool file_read_text(const char *path, size_t limit, Text *content, Error *error) {
    return read_uncompressed(path, limit, true, content, error);
}

bool file_read_gzip(const char *path, size_t limit, Text *content, Error *error) {
    bool is_input = strings_equal(path, "/dev/stdin");
    int descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    gzFile file = gzdopen(descriptor, "rb");
    if (!file) {
        close(descriptor);
        return FAIL(error, "%s: there is not enough memory to read it", path);
    }
    char chunk[CHUNK_BYTES];
    int count, status;
    bool ok = size_is_allowed(descriptor, path, limit, error);
    while (ok && (count = gzread(file, chunk, sizeof chunk)) > 0)
        ok = add_chunk(path, limit, true, chunk, (size_t)count, content, error);
    const char *cause = gzerror(file, &status); /* It has the form "<fd:N>: cause". */
    if (ok && status != Z_OK)
        ok = FAIL(error, "%s:%s", path, cause + strcspn(cause, " "));
    gzclose(file);
    return finish_reading(ok, content);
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

/* If `replaced` is not NULL, the new file gets its permissions before it gets any content. */
static bool write_new(const char *path, int flags, const struct stat *replaced,
                      const char *content) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC | flags, replaced ? 0600 : 0666);
    if (descriptor < 0)
        return false;
    if (replaced) /* A file system without permissions refuses this, which does no harm. */
        fchmod(descriptor, replaced->st_mode & 0777);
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
        return write_new(path, O_APPEND, NULL, content) ||
               FAIL(error, "%s: %s", path, strerror(errno));
    char *real = follow_links(path);
    char *draft = format_string("%s.%ld.tmp", real, (long)getpid());
    struct stat status;
    const struct stat *replaced = stat(real, &status) == 0 ? &status : NULL;
    bool ok = write_new(draft, O_CREAT | O_TRUNC | O_NOFOLLOW, replaced, content) &&
              rename(draft, real) == 0;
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
