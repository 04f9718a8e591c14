#include "runtime/ncu/import.h"

#include <string.h>

#include "runtime/base/child.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/ncu.h"

enum { AT_ONCE = 6 };
static const double IMPORT_TIMEOUT_S = 900;

bool is_binary_report(const char *path) {
    char start[4] = "";
    FILE *file =
        file_is_stream(path) || strings_equal(path, "/dev/stdin") ? NULL : fopen(path, "rbe");
    bool read = file && fread(start, 1, sizeof start, file) == sizeof start;
    if (file)
        fclose(file);
    return read && (memcmp(start, "NVR", sizeof start) == 0 || ends_with(path, ".ncu-repz"));
}

static Child *start_import(const char *ncu, const Import *import, Error *error) {
    enum { MOST_WORDS = 7 };
    static const char *const pages[][MOST_WORDS] = {
        [PAGE_RAW] = {"--page", "raw"},
        [PAGE_DETAILS] = {"--page", "details"},
        [PAGE_SOURCE] = {"--page", "source", "--print-source", "cuda,sass"},
        /* With a colon in this pattern, ncu matches nothing. */
        [PAGE_SAMPLES] = {"--page", "raw", "--print-metric-instances", "details", "--metrics",
                          "regex:(Triage|pmsampling).*(active|throughput|executed)"},
        [PAGE_SYMBOLS] = {"--page", "raw", "--print-kernel-base", "mangled"},
    };
    char *file = format_string("%s%s", *import->path == '/' ? "" : "./", import->path);
    StringList words = {0};
    STRING_LIST_ADD(&words, "env", "LC_ALL=C", ncu, "--import", file, "--csv", "--print-units",
                    "base");
    string_list_add_array(&words, pages[import->page]);
    if (import->launch != EVERY_LAUNCH) {
        STRING_LIST_ADD(&words, "--launch-skip");
        string_list_add_format(&words, "%zu", import->launch);
        STRING_LIST_ADD(&words, "--launch-count", "1");
    }
    Child *child = child_start(&words, error);
    if (child)
        child_hang_up(child);
    free(file);
    string_list_free(&words);
    return child;
}

static void finish_import(Child *child, const Import *import, Error *error) {
    double deadline = now_seconds() + IMPORT_TIMEOUT_S;
    const char *line;
    while (child_read_line(child, deadline, &line) == CHILD_OK) {
        text_add_bytes(import->csv, line, strlen(line));
        text_add_bytes(import->csv, "\n", 1);
    }
    Text farewell = {0}, complaint = {0};
    child_stop(child, interrupted() ? 0 : 10, &farewell);
    bool ok = starts_with(text_string(&farewell), "exited with status 0");
    if (!ok && (import->page == PAGE_RAW || import->page == PAGE_SYMBOLS))
        error_set(error,
                  "ncu could not read it: %s. An ncu refuses the reports of a newer one, and "
                  "crashes on some very old ones; export it where it was made, with 'ncu --import "
                  "FILE --csv --page raw'",
                  ncu_problem_in(text_string(import->csv), &complaint) ? complaint.data
                                                                       : farewell.data);
    if (!ok)
        text_free(import->csv);
    text_free(&farewell);
    text_free(&complaint);
}

bool ncu_import(const char *ncu, const Import imports[], size_t count, Error *error) {
    Child *children[AT_ONCE];
    for (size_t done = 0, begun = 0; done < count; done++) {
        for (; begun < count && begun < done + AT_ONCE; begun++)
            children[begun % AT_ONCE] = start_import(ncu, &imports[begun], error);
        if (children[done % AT_ONCE])
            finish_import(children[done % AT_ONCE], &imports[done], error);
    }
    return !error_is_set(error);
}
