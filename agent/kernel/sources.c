/* Follows each #include that leads to a file beside the includer or in an include folder, and
 * rewrites it to that file's real path. NVRTC has none of the host's headers, so those get a stub.
 * Host code is removed only where the compiler's log shows that it fails. */
#include "agent/kernel/sources.h"

#include <errno.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/kernel/confinement.h"
#include "agent/kernel/host_code.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"
#include "runtime/base/utf16.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_FILES = 5000, MAX_DEPTH = 200 };

static const char STUB[] = "harness/stand_in.cuh";

typedef struct {
    Sources *sources;
    const StringList *folders;
    Error *error;
} Gathering;

static bool has_file(const Sources *sources, const char *path) {
    return name_index_find(&sources->file_paths, path, &(size_t){0});
}

static char *file_in(const char *folder, size_t length, const char *name) {
    char *path =
        *name == '/' ? copy_string(name) : format_string("%.*s/%s", (int)length, folder, name);
    char *real = directory_exists(path) ? NULL : realpath(path, NULL);
    free(path);
    return real;
}

static char *find_header(const Gathering *gathering, const char *includer, const char *name,
                         bool quoted) {
    char *found =
        quoted ? file_in(includer, (size_t)(strrchr(includer, '/') - includer), name) : NULL;
    const StringList *folders = gathering->folders;
    for (size_t i = 0; !found && i < folders->count; i++)
        found = file_in(folders->items[i], strlen(folders->items[i]), name);
    return found;
}

/* If the line is an #include, returns the quote or the angle bracket that opens the name. */
static const char *included_on(const char *line) {
    line += strspn(line, " \t");
    if (*line != '#')
        return NULL;
    line += 1 + strspn(line + 1, " \t");
    if (!starts_with(line, "include"))
        return NULL;
    line += strlen("include") + strspn(line + strlen("include"), " \t");
    return *line == '"' || *line == '<' ? line : NULL;
}

/* `rule` is the header's entry in templates/harness/headers.json, or NULL if it has none. */
static void add_stub(Sources *sources, const char *name, const json_t *rule) {
    const json_t *instead = member(rule, "instead");
    Text text = {0};
    text_add(&text, "%s", embedded_text(STUB));
    for (size_t i = 0; string_at(instead, i); i++) {
        const char *header = string_at(instead, i);
        text_add(&text, "#if __has_include(<%s>)\n#include <%s>\n", header, header);
        if (member(rule, "as_std"))
            text_add(&text,
                     "namespace cuda::std {}\nnamespace std { using namespace cuda::std; }\n");
        text_add(&text, "#endif\n");
    }
    if (string_in(rule, "then"))
        text_add(&text, "%s", embedded_text(string_in(rule, "then")));
    if (!string_list_has(&sources->stubbed, name))
        string_list_add(&sources->stubbed, name);
    compile_unit_set_header(sources->unit, name, text.data);
    text_free(&text);
}

/* NVRTC finds some of the toolkit's host headers, and then fails deep inside them without saying
 * which include led there. And each header that it lacks would cost a failed compile. So those
 * that headers.json lists get a stub before the first compile. */
static void stub_if_listed(Gathering *gathering, const char *name) {
    const json_t *rules = member(embedded_table("harness/headers.json"), "headers"), *rule;
    for (size_t i = 0; (rule = json_array_get(rules, i)); i++) {
        Pattern *pattern = pattern_compile(string_in(rule, "match"), gathering->error);
        if (pattern && pattern_finds(pattern, name))
            add_stub(gathering->sources, name, rule);
        pattern_free(pattern);
    }
}

static void gather(Gathering *gathering, const char *path, int depth);

/* If the line includes a header that can be found, this adds the line up to the end of the header's
 * name, with the name changed to the real path. Returns the part of the line that is still to add.
 */
static const char *rewrite_include(Gathering *gathering, const char *path, const char *line,
                                   int depth, Text *text) {
    const char *opening = included_on(line);
    size_t length = opening ? strcspn(opening + 1, "\">\n") : 0;
    if (!length || !opening[1 + length] || opening[1 + length] == '\n')
        return line;
    char *name = format_string("%.*s", (int)length, opening + 1);
    char *found = find_header(gathering, path, name, *opening == '"');
    if (found) {
        text_add(text, "%.*s\"%s\"", (int)(opening - line), line, found);
        gather(gathering, found, depth + 1);
    } else {
        if (*name == '/' || strstr(name, "../")) /* NVRTC would follow it. */
            path_check_confined(name, gathering->error);
        stub_if_listed(gathering, name);
        if (*opening == '"')
            string_list_add(&gathering->sources->missing, name);
    }
    line = found ? opening + length + 2 : line;
    free(found);
    free(name);
    return line;
}

/* A path becomes a key in the JSON that is sent to the worker, and so must be UTF-8. */
static bool is_utf8(const char *string) {
    Text cleaned = {0};
    text_add_utf8(&cleaned, string, strlen(string));
    bool is_unchanged = strings_equal(text_string(&cleaned), string);
    text_free(&cleaned);
    return is_unchanged;
}

static void gather(Gathering *gathering, const char *path, int depth) {
    Sources *sources = gathering->sources;
    Text read = {0}, text = {0};
    if (sources->file_count >= MAX_FILES || depth > MAX_DEPTH)
        error_set(gathering->error,
                  "it includes more than %d files, or nests them more than %d deep", MAX_FILES,
                  MAX_DEPTH);
    if (error_is_set(gathering->error) || has_file(sources, path) ||
        !path_check_confined(path, gathering->error) ||
        !file_read(path, MAX_FILE_BYTES, &read, gathering->error))
        return;
    text_from_utf16(&read);
    if (strlen(text_string(&read)) != read.length)
        error_set(gathering->error,
                  "%s: is not a text file. To profile a program, put -- before it", path);
    if (!is_utf8(path))
        error_set(gathering->error, "%s: its path is not valid UTF-8", path);
    name_index_set(&sources->file_paths, path, sources->file_count);
    *PUSH(sources->files, sources->file_count) =
        (SourceFile){copy_string(path), copy_string(text_string(&read))};
    for (const char *line = text_string(&read); *line;) {
        line = rewrite_include(gathering, path, line, depth, &text);
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        text_add_bytes(&text, line, length);
        line += length;
    }
    if (depth)
        compile_unit_set_header(sources->unit, path, text_string(&text));
    else
        compile_unit_set_source(sources->unit, text_string(&text));
    text_free(&read);
    text_free(&text);
}

bool sources_read(const char *path, const StringList *folders, Sources *sources, Error *error) {
    *sources = (Sources){0};
    char *real = realpath(path, NULL);
    if (!real)
        return FAIL(error, "%s: %s", path, strerror(errno));
    sources->unit = compile_unit_for_user_file(real);
    gather(&(Gathering){sources, folders, error}, real, 0);
    free(real);
    return !error_is_set(error);
}

/* A missing header that is included in quotes is taken for the user's own, and stays an error,
 * unless its name is one of C's, C++'s or CUDA's. */
static bool may_get_stub(const Sources *sources, const char *name) {
    if (!string_list_has(&sources->missing, name))
        return true;
    const char *standard_names = string_in(embedded_table("harness/headers.json"), "standard");
    Pattern *standard = pattern_compile(standard_names, &(Error){0});
    bool is_standard = standard && pattern_finds(standard, name);
    pattern_free(standard);
    return is_standard;
}

static bool stub_missing_header(Sources *sources, const char *message) {
    static const char mark[] = "open source file \"";
    const char *at = strstr(message, mark);
    if (!at)
        return false;
    at += strlen(mark);
    char *name = format_string("%.*s", (int)strcspn(at, "\""), at);
    bool gets_stub = !string_list_has(&sources->stubbed, name) && may_get_stub(sources, name);
    if (gets_stub)
        add_stub(sources, name, NULL);
    free(name);
    return gets_stub;
}

/* nvcc includes some host headers by itself, so a file may use uint32_t or INFINITY with no include
 * at all. If an undefined identifier is one that the stub defines, the stub is included first. */
static bool include_stub_for_identifier(Sources *sources, const char *message) {
    static const char mark[] = "identifier \"";
    static const char option[] = "--pre-include=stdint.h";
    if (!starts_with(message, mark) || string_list_has(&sources->unit->options, option))
        return false;
    const char *name = message + strlen(mark);
    int length = (int)strcspn(name, "\"");
    char *as_macro = format_string("define %.*s ", length, name);
    char *as_type = format_string(" %.*s;", length, name);
    bool is_in_stub = strstr(embedded_text(STUB), as_macro) || strstr(embedded_text(STUB), as_type);
    if (is_in_stub) {
        add_stub(sources, "stdint.h", NULL);
        string_list_add(&sources->unit->options, option);
    }
    free(as_macro);
    free(as_type);
    return is_in_stub;
}

static void note_left_out(Sources *sources, const char *path, LineSpan span, const char *why) {
    text_add(&sources->left_out, "%s:%d-%d (%s)\n", file_name(path), span.first, span.last, why);
}

/* A failed static_assert is the file's own guard against a wrong macro, so it is never removed. */
static bool leave_out(Sources *sources, const char *path, int line, const char *message) {
    CompileUnit *unit = sources->unit;
    bool is_main = strings_equal(path, unit->path);
    if (!has_file(sources, path) || starts_with(message, "static assertion failed"))
        return false;
    const char *original = is_main ? unit->source : compile_unit_header(unit, path);
    char *text = copy_string(original);
    LineSpan span;
    bool blanked = blank_host_code(text, line, &span);
    if (blanked) {
        note_left_out(sources, path, span, message);
        LineSpans callers = blank_callers(original, text);
        for (size_t i = 0; i < callers.count; i++)
            note_left_out(sources, path, callers.items[i], "it calls host code");
        free(callers.items);
        if (is_main)
            compile_unit_set_source(unit, text);
        else
            compile_unit_set_header(unit, path, text);
    }
    free(text);
    return blanked;
}

typedef enum { ADD_STUBS, REMOVE_HOST_CODE } Remedy;

/* An error reads "PATH(LINE): error: MESSAGE", or has "catastrophic error" in the middle. This cuts
 * the line into those parts in place. */
static bool work_around_error(Sources *sources, char *line, Remedy remedy) {
    char *mark = strstr(line, "): error");
    if (!mark)
        mark = strstr(line, "): catastrophic error");
    const char *message = mark ? strstr(mark + 2, ": ") : NULL;
    if (!message)
        return false;
    message += strlen(": ");
    *mark = '\0';
    char *opening = strrchr(line, '(');
    if (!opening)
        return false;
    *opening = '\0';
    if (remedy == REMOVE_HOST_CODE)
        return leave_out(sources, line, (int)strtol(opening + 1, NULL, 10), message);
    return stub_missing_header(sources, message) || include_stub_for_identifier(sources, message);
}

static bool apply_to_each_error(Sources *sources, const char *log, Remedy remedy) {
    bool has_changed = false;
    char *copy = copy_string(log), *rest = copy;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (work_around_error(sources, line, remedy))
            has_changed = true;
    free(copy);
    return has_changed;
}

static bool define_macros_late(Sources *sources, const char *log) {
    StringList *options = &sources->unit->options;
    Pattern *pattern =
        pattern_compile("(?m)^__nv_nvrtc_builtin_header\\.h\\(\\d+\\): error", &(Error){0});
    bool helps =
        pattern && pattern_finds(pattern, log) && !string_list_has(options, LATE_MACROS_OPTION);
    pattern_free(pattern);
    if (helps)
        string_list_add(options, LATE_MACROS_OPTION);
    return helps;
}

/* Stubs are tried first, because a missing header can cause errors in good device code. */
bool sources_work_around_errors(Sources *sources, const char *log) {
    return define_macros_late(sources, log) || apply_to_each_error(sources, log, ADD_STUBS) ||
           apply_to_each_error(sources, log, REMOVE_HOST_CODE);
}

void sources_free(Sources *sources) {
    compile_unit_free(sources->unit);
    for (size_t i = 0; i < sources->file_count; i++) {
        free(sources->files[i].path);
        free(sources->files[i].text);
    }
    free(sources->files);
    name_index_free(&sources->file_paths);
    string_list_free(&sources->missing);
    string_list_free(&sources->stubbed);
    text_free(&sources->left_out);
}
