/* An entry is a gzip file with two lines: the key, and the code. The key is the whole input of the
 * compile, and is compared byte for byte, so the digest that names the file need not be unique.
 * gzip's checksum shows a damaged entry. An entry is written under another name and then renamed.
 *
 * The file "sonde-size" holds the bytes of all entries, and is locked while that changes. Past the
 * limit, the entries that were used longest ago are removed. */
#include "runtime/compile/code_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { CACHE_FORMAT = 1, DEFAULT_LIMIT_MIB = 512, MAX_ENTRY_BYTES = 256 << 20 };
/* Entries are removed until this share of the limit is left, so that most stores remove nothing. */
static const double TRIMMED_SHARE = 0.8;
/* An entry's name starts so, and so does a draft's. No other file in the folder is ever removed. */
static const char ENTRY_PREFIX[] = "sonde-code-";

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static double limit_bytes(void) {
    const char *text = variable("SONDE_CACHE_MIB");
    return 0x1p20 * (text ? strtod(text, NULL) : DEFAULT_LIMIT_MIB);
}

static char *chosen_folder(void) {
    if (variable("SONDE_CACHE"))
        return copy_string(variable("SONDE_CACHE"));
    if (variable("XDG_CACHE_HOME"))
        return format_string("%s/sonde", variable("XDG_CACHE_HOME"));
    return variable("HOME") ? format_string("%s/.cache/sonde", variable("HOME")) : NULL;
}

/* Whoever can write to the folder chooses the code that runs, so it must be the user's alone. */
static bool make_private_folder(const char *folder) {
    struct stat status;
    if (!directory_exists(folder) && directory_create(folder, &(Error){0}))
        chmod(folder, S_IRWXU);
    return stat(folder, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & S_IWOTH);
}

/* Returns the value of the option at this index, if it is spelled in one of these two ways. */
static const char *option_value(const StringList *options, size_t index, const char *short_name,
                                const char *long_name) {
    const char *option = options->items[index];
    const char *name = starts_with(option, long_name) ? long_name : short_name;
    if (!option || !name || !starts_with(option, name))
        return NULL;
    const char *value = option + strlen(name) + strspn(option + strlen(name), "= ");
    return !*value && index + 1 < options->count ? options->items[index + 1] : value;
}

static bool exists_in(const char *folder, const char *name) {
    char *path = format_string("%s/%s", folder, name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* Whether NVRTC would read this header from one of the user's folders. */
static bool is_users_file(const CompileUnit *unit, const char *name) {
    if (compile_unit_header(unit, name))
        return false;
    char *path = copy_string(unit->path);
    bool found = *name == '/' || exists_in(dirname(path), name) || exists_in(".", name);
    free(path);
    for (size_t i = 0; !found && i < unit->options.count; i++) {
        const char *folder = option_value(&unit->options, i, "-I", "--include-path");
        found = folder && exists_in(folder, name);
    }
    return found;
}

/* `at` points just after a '#'. An include through a macro may lead anywhere. */
static bool directive_reads_users_file(const CompileUnit *unit, const char *at) {
    at += strspn(at, " \t");
    if (!starts_with(at, "include") && !starts_with(at, "embed"))
        return false;
    at += identifier_length(at);
    at += strspn(at, " \t");
    if (*at != '"' && *at != '<')
        return true;
    char *name = format_string("%.*s", (int)strcspn(at + 1, "\">\n"), at + 1);
    bool reads = is_users_file(unit, name);
    free(name);
    return reads;
}

static bool text_reads_users_file(const CompileUnit *unit, const char *text) {
    for (const char *at = text; (at = strchr(at, '#')); at++)
        if (directive_reads_users_file(unit, at + 1))
            return true;
    return false;
}

static bool is_self_contained(const CompileUnit *unit) {
    if (unit->kind == UNIT_PROBE)
        return true;
    for (size_t i = 0; i < unit->options.count; i++) {
        const char *header = option_value(&unit->options, i, "-include", "--pre-include");
        if (header && is_users_file(unit, header))
            return false;
    }
    for (size_t i = 0; i < unit->header_count; i++)
        if (text_reads_users_file(unit, unit->headers[i].text))
            return false;
    return !text_reads_users_file(unit, unit->source);
}

CacheSlot cache_slot_for(const Compiler *compiler, const CompileUnit *unit, CodeTarget target) {
    char *folder = limit_bytes() > 0 ? chosen_folder() : NULL;
    if (!folder || !is_self_contained(unit) || !make_private_folder(folder)) {
        free(folder);
        return (CacheSlot){0};
    }
    json_t *key = json_pack("[i o o]", CACHE_FORMAT, compiler_describe(compiler, unit, target),
                            compile_unit_to_json(unit));
    CacheSlot slot = {folder, dump_line(key)};
    json_decref(key);
    return slot;
}

static char *entry_path(const CacheSlot *slot) {
    return format_string("%s/%s%s.gz", slot->folder, ENTRY_PREFIX,
                         digest_of(slot->key, strlen(slot->key)).text);
}

bool cache_load(const CacheSlot *slot, Code *code) {
    *code = (Code){0};
    if (!slot->key)
        return false;
    char *path = entry_path(slot);
    Text text = {0};
    Error error = {0};
    json_t *json = NULL;
    if (file_read_gzip(path, MAX_ENTRY_BYTES, &text, &error) &&
        starts_with(text_string(&text), slot->key))
        json = json_loads(text.data + strlen(slot->key), 0, NULL);
    bool found = json && code_from_json(json, code, &error) && code->image;
    if (found)
        utimensat(AT_FDCWD, path, NULL, 0);
    else
        code_free(code);
    json_decref(json);
    text_free(&text);
    free(path);
    return found;
}

typedef struct {
    char *name;
    double used_s, bytes;
} StoredEntry;

static int by_last_use(const void *a, const void *b) {
    double first = ((const StoredEntry *)a)->used_s, second = ((const StoredEntry *)b)->used_s;
    return (first > second) - (first < second);
}

/* Returns the bytes that are left. */
static double remove_oldest(const char *folder, double most_bytes) {
    DIR *listing = opendir(folder);
    if (!listing)
        return 0;
    StoredEntry *entries = NULL;
    size_t count = 0;
    double total = 0;
    struct stat status;
    for (const struct dirent *file; (file = readdir(listing));) {
        if (!starts_with(file->d_name, ENTRY_PREFIX) ||
            fstatat(dirfd(listing), file->d_name, &status, 0) != 0)
            continue;
        double used_s = (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
        *PUSH(entries, count) =
            (StoredEntry){copy_string(file->d_name), used_s, (double)status.st_size};
        total += (double)status.st_size;
    }
    if (count)
        qsort(entries, count, sizeof *entries, by_last_use);
    for (size_t i = 0; i < count; i++) {
        if (total > most_bytes && unlinkat(dirfd(listing), entries[i].name, 0) == 0)
            total -= entries[i].bytes;
        free(entries[i].name);
    }
    free(entries);
    closedir(listing);
    return total;
}

/* A total that is missing or unreadable is counted afresh. */
static void add_to_size(const char *folder, double bytes) {
    char *path = format_string("%s/sonde-size", folder);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    free(path);
    if (file < 0)
        return;
    flock(file, LOCK_EX);
    char text[32] = "";
    double before = pread(file, text, sizeof text - 1, 0) > 0 ? strtod(text, NULL) : 0;
    double total = before + bytes;
    if (!(before > 0 && total <= limit_bytes()))
        total = remove_oldest(folder, TRIMMED_SHARE * limit_bytes());
    dprintf(file, "%20.0f\n", total);
    flock(file, LOCK_UN); /* Closing would not do, since a forked child may share the lock. */
    close(file);
}

/* Closes the descriptor. */
static bool write_entry(int descriptor, const char *key, const Code *code) {
    gzFile file = gzdopen(descriptor, "wb1");
    if (!file) {
        close(descriptor);
        return false;
    }
    json_t *json = code_to_json(code);
    char *line = dump_line(json);
    bool is_written = gzputs(file, key) > 0 && gzputs(file, line) > 0;
    free(line);
    json_decref(json);
    return gzclose(file) == Z_OK && is_written;
}

void cache_store(const CacheSlot *slot, const Code *code) {
    if (!slot->key || !code->image)
        return;
    char *path = entry_path(slot), *draft = format_string("%s.XXXXXX", path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    struct stat status;
    if (descriptor >= 0 && write_entry(descriptor, slot->key, code) && stat(draft, &status) == 0 &&
        rename(draft, path) == 0)
        add_to_size(slot->folder, (double)status.st_size);
    else if (descriptor >= 0)
        unlink(draft);
    free(draft);
    free(path);
}

void cache_slot_free(CacheSlot *slot) {
    free(slot->folder);
    free(slot->key);
}
