#include "agent/profile/sources.h"

#include <errno.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/profile/host_code.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"
#include "runtime/base/utf16.h"

enum { MAX_FILE_BYTES = 16 << 20, MAX_FILES = 5000, MAX_DEPTH = 200 };

static const char STAND_IN[] = "harness/stand_in.cuh";

typedef struct {
    Sources *sources;
    json_t *folders, *known;
    Error *error;
} Gathering;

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
    const char *folder;
    for (size_t i = 0; !found && (folder = string_at(gathering->folders, i)); i++)
        found = file_in(folder, strlen(folder), name);
    return found;
}

/* Where the name's opening quote or bracket is, if the line is an #include. */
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

static void stand_in(Sources *sources, const char *name, json_t *rule) {
    json_t *instead = json_object_get(rule, "instead");
    Text text = {0};
    text_add(&text, "%s", embedded_text(STAND_IN));
    for (size_t i = 0; string_at(instead, i); i++)
        text_add(&text, "#if __has_include(<%s>)\n#include <%s>\n%s#endif\n", string_at(instead, i),
                 string_at(instead, i),
                 json_object_get(rule, "as_std") ? "namespace std { using namespace cuda::std; }\n"
                                                 : "");
    if (!strings_contain(sources->stood_in, name))
        json_array_append_new(sources->stood_in, make_string(name));
    compile_unit_set_header(sources->unit, name, text.data);
    text_free(&text);
}

/* Some of the toolkit's headers are found, and then fail with no word of who included them. */
static void stand_in_if_known(Gathering *gathering, const char *name) {
    json_t *rule;
    for (size_t i = 0; (rule = json_array_get(gathering->known, i)); i++) {
        Pattern *pattern = pattern_compile(string_in(rule, "match"), gathering->error);
        if (pattern && pattern_finds(pattern, name))
            stand_in(gathering->sources, name, rule);
        pattern_free(pattern);
    }
}

static void gather(Gathering *gathering, const char *path, int depth);

/* Adds the line as far as its header's name, with that changed to the real path. */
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
        stand_in_if_known(gathering, name);
        if (*opening == '"')
            json_array_append_new(gathering->sources->lacking, make_string(name));
    }
    line = found ? opening + length + 2 : line;
    free(found);
    free(name);
    return line;
}

static void gather(Gathering *gathering, const char *path, int depth) {
    Sources *sources = gathering->sources;
    Text read = {0}, text = {0};
    if (json_object_size(sources->original) >= MAX_FILES || depth > MAX_DEPTH)
        error_set(gathering->error, "it includes more than %d files, or more than %d deep",
                  MAX_FILES, MAX_DEPTH);
    if (error_is_set(gathering->error) || json_object_get(sources->original, path) ||
        !file_read(path, MAX_FILE_BYTES, &read, gathering->error))
        return;
    text_from_utf16(&read);
    if (strlen(text_string(&read)) != read.length)
        error_set(gathering->error, "%s: is not text. To profile a program, put -- before it",
                  path);
    if (json_object_set_new(sources->original, path, make_string(text_string(&read))) != 0)
        error_set(gathering->error, "%s: its name is not UTF-8", path);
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

bool sources_read(const char *path, json_t *folders, Sources *sources, Error *error) {
    char *real = realpath(path, NULL);
    if (!real)
        error_set(error, "%s: %s", path, strerror(errno));
    *sources = (Sources){.unit = compile_unit_for_user_file(real ? real : path),
                         .original = json_object(),
                         .lacking = json_array(),
                         .stood_in = json_array()};
    json_t *rules = embedded_json("harness/headers.json", error);
    if (real)
        gather(&(Gathering){sources, folders, json_object_get(rules, "headers"), error}, real, 0);
    json_decref(rules);
    free(real);
    return !error_is_set(error);
}

/* One in quotes is the user's own, unless it is plainly C's or CUDA's. */
static bool may_stand_in(const Sources *sources, const char *name) {
    Pattern *standard = pattern_compile("^(std\\w+|math|assert|float|limits|string|time|ctype|"
                                        "unistd|inttypes|cuda\\w*|device_\\w+)\\.h$|^[^.]+$",
                                        &(Error){0});
    bool may = !strings_contain(sources->lacking, name) || pattern_finds(standard, name);
    pattern_free(standard);
    return may;
}

static bool stand_in_for_header(Sources *sources, const char *message) {
    static const char mark[] = "open source file \"";
    const char *at = strstr(message, mark);
    if (!at)
        return false;
    at += strlen(mark);
    char *name = format_string("%.*s", (int)strcspn(at, "\""), at);
    bool fresh = !strings_contain(sources->stood_in, name) && may_stand_in(sources, name);
    if (fresh)
        stand_in(sources, name, NULL);
    free(name);
    return fresh;
}

/* nvcc includes some of the host's headers unasked. */
static bool include_stand_in(Sources *sources, const char *message) {
    static const char mark[] = "identifier \"";
    if (!starts_with(message, mark) || json_array_size(sources->stood_in))
        return false;
    message += strlen(mark);
    char *defined = format_string("define %.*s ", (int)strcspn(message, "\""), message),
         *typed = format_string(" %.*s;", (int)strcspn(message, "\""), message);
    bool has_it =
        strstr(embedded_text(STAND_IN), defined) || strstr(embedded_text(STAND_IN), typed);
    if (has_it) {
        stand_in(sources, "stdint.h", NULL);
        string_list_add(&sources->unit->options, "--pre-include=stdint.h");
    }
    free(defined);
    free(typed);
    return has_it;
}

static bool leave_out(Sources *sources, const char *path, int line, const char *message) {
    CompileUnit *unit = sources->unit;
    bool is_main = strings_equal(path, unit->path);
    if (!json_object_get(sources->original, path) ||
        starts_with(message, "static assertion failed"))
        return false;
    char *text = copy_string(is_main ? unit->source : compile_unit_header(unit, path));
    LineSpan span;
    bool blanked = blank_host_code(text, line, &span);
    if (blanked) {
        if (is_main)
            compile_unit_set_source(unit, text);
        else
            compile_unit_set_header(unit, path, text);
        text_add(&sources->left_out, "%s:%d-%d (%s)\n", file_name(path), span.first, span.last,
                 message);
    }
    free(text);
    return blanked;
}

/* "PATH(LINE): error: MESSAGE", or "catastrophic error". It may change the line. */
static bool mend_error(Sources *sources, char *line, bool may_leave_out) {
    char *mark = strstr(line, "): error"), *message;
    mark = mark ? mark : strstr(line, "): catastrophic error");
    if (!mark || !(message = strstr(mark + 2, ": ")))
        return false;
    *mark = '\0';
    char *opening = strrchr(line, '(');
    if (!opening)
        return false;
    *opening = '\0';
    if (may_leave_out)
        return leave_out(sources, line, (int)strtol(opening + 1, NULL, 10), message + 2);
    return stand_in_for_header(sources, message) || include_stand_in(sources, message + 2);
}

/* A missing header first, since errors may only follow from that. */
bool sources_mend(Sources *sources, const char *log) {
    bool mended = false;
    for (int may_leave_out = 0; may_leave_out < 2 && !mended; may_leave_out++) {
        char *copy = copy_string(log), *rest = copy;
        for (char *line; (line = strsep(&rest, "\n"));)
            mended = mend_error(sources, line, may_leave_out) || mended;
        free(copy);
    }
    return mended;
}

void sources_free(Sources *sources) {
    compile_unit_free(sources->unit);
    json_decref(sources->original);
    json_decref(sources->lacking);
    json_decref(sources->stood_in);
    text_free(&sources->left_out);
}
