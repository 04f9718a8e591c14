/* Creates and writes run directories. The transcript is opened for appending and locked with flock,
 * so two processes cannot write the same run. Every other file is replaced atomically. */
#include "agent/loop/run_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"

static const char DEFAULT_PARENT[] = "sonde-runs";

/* A run that was killed before its first event has left at most its settings and an empty
 * transcript. There is nothing to resume, so its folder may be used again. */
static bool holds_nothing(DIR *listing, const char *name) {
    if (strings_equal(name, ".") || strings_equal(name, ".."))
        return true;
    struct stat status;
    return is_listed_word("transcript.jsonl settings.json", name) &&
           fstatat(dirfd(listing), "transcript.jsonl", &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode) && status.st_size == 0;
}

bool run_dir_is_free(const char *wanted, Error *error) {
    if (!wanted)
        return true;
    DIR *listing = opendir(wanted);
    if (!listing && errno == ENOENT && *wanted)
        return true;
    if (!listing)
        return FAIL(error, "%s: %s", wanted, strerror(errno));
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(listing));)
        empty = holds_nothing(listing, entry->d_name);
    closedir(listing);
    return empty || FAIL(error,
                         "%s: is not empty, and a run directory is never overwritten; choose a new "
                         "or empty folder",
                         wanted);
}

/* Runs that start within the same second get the suffixes -2, -3 and so on. */
static char *make_timestamped(Error *error) {
    if (!directory_create(DEFAULT_PARENT, error))
        return NULL;
    char stamp[32];
    struct tm now;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &now));
    for (int number = 1;; number++) {
        char *path = number == 1 ? format_string("%s/%s", DEFAULT_PARENT, stamp)
                                 : format_string("%s/%s-%d", DEFAULT_PARENT, stamp, number);
        if (mkdir(path, 0777) == 0)
            return path;
        if (errno != EEXIST)
            error_set(error, "%s: %s", path, strerror(errno));
        free(path);
        if (error_is_set(error))
            return NULL;
    }
}

static bool open_transcript(RunDir *dir, int flags, Error *error) {
    char *path = format_string("%s/transcript.jsonl", dir->path);
    dir->transcript = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | flags, 0666);
    if (dir->transcript < 0)
        error_set(error, "%s: %s", path, strerror(errno));
    else if (flock(dir->transcript, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        error_set(error, "%s: another sonde process is still writing it", path);
    free(path);
    return !error_is_set(error);
}

bool run_dir_create_bare(RunDir *dir, const char *wanted, Error *error) {
    *dir = (RunDir){.transcript = -1};
    if (wanted && !(run_dir_is_free(wanted, error) && directory_create(wanted, error)))
        return false;
    dir->path = wanted ? copy_string(wanted) : make_timestamped(error);
    return dir->path != NULL;
}

bool run_dir_create(RunDir *dir, const char *wanted, Error *error) {
    /* Another run may have used the folder before this one got the lock, so it is checked again. */
    return run_dir_create_bare(dir, wanted, error) &&
           open_transcript(dir, O_CREAT | O_NOFOLLOW, error) && run_dir_is_free(dir->path, error);
}

bool run_dir_open(RunDir *dir, const char *path, Error *error) {
    *dir = (RunDir){copy_string(path), -1};
    return open_transcript(dir, 0, error);
}

bool run_dir_append(const RunDir *dir, const char *line, Error *error) {
    return file_write_all(dir->transcript, line, strlen(line)) ||
           FAIL(error, "%s/transcript.jsonl: %s", dir->path, strerror(errno));
}

bool run_dir_append_event(const RunDir *dir, const json_t *event, Error *error) {
    if (!dir->path)
        return true;
    char *line = dump_line(event);
    bool ok = run_dir_append(dir, line, error);
    free(line);
    return ok;
}

bool run_dir_write(const RunDir *dir, const char *name, const char *content, Error *error) {
    const char *slash = strchr(name, '/');
    int subfolder_length = slash ? (int)(slash - name) : 0;
    char *folder = format_string("%s/%.*s", dir->path, subfolder_length, name);
    char *path = format_string("%s/%s", dir->path, name);
    bool ok = directory_create(folder, error) && file_replace(path, content, error);
    free(folder);
    free(path);
    return ok;
}

bool run_dir_write_taken(const RunDir *dir, const char *name, char *content, Error *error) {
    bool ok = run_dir_write(dir, name, content, error);
    free(content);
    return ok;
}

bool run_dir_write_json(const RunDir *dir, const char *name, const json_t *json, Error *error) {
    return run_dir_write_taken(dir, name, dump_pretty(json), error);
}

/* A header's name may come from a transcript that someone else made. A name with a slash could lead
 * out of the directory, so that file is not saved. */
static bool keep_once(const RunDir *dir, const char *file, const char *content, Error *error) {
    if (strchr(file, '/'))
        return true;
    char *name = format_string("kernels/%s", file), *path = format_string("%s/%s", dir->path, name);
    bool is_saved = access(path, F_OK) == 0;
    bool ok = is_saved || run_dir_write(dir, name, content, error);
    free(name);
    free(path);
    return ok;
}

bool run_dir_keep_kernel(const RunDir *dir, const char *probe, const CompileUnit *unit,
                         Error *error) {
    char *file = format_string("%s-%08x.cu", probe, string_hash(unit->source));
    bool ok = keep_once(dir, file, unit->source, error);
    free(file);
    for (size_t i = 0; ok && i < unit->header_count; i++)
        ok = keep_once(dir, unit->headers[i].name, unit->headers[i].text, error);
    return ok;
}

void run_dir_close(RunDir *dir) {
    if (dir->path && dir->transcript >= 0)
        close(dir->transcript);
    free(dir->path);
    *dir = (RunDir){0};
}
