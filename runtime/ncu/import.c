/* Starts one ncu process for each page, a few at a time, and collects what each prints. */
#include "runtime/ncu/import.h"

#include <string.h>

#include "runtime/base/child.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/ncu.h"

/* This many read all the pages of a program's three costliest kernels side by side. */
enum { AT_ONCE = 12 };
static const double IMPORT_TIMEOUT_S = 900;

bool is_binary_report(const char *path) {
    /* Looking at the start of a stream would consume it. */
    if (file_is_stream(path) || strings_equal(path, "/dev/stdin"))
        return false;
    char start[4] = "";
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    bool read = fread(start, 1, sizeof start, file) == sizeof start;
    fclose(file);
    return read && (memcmp(start, "NVR", sizeof start) == 0 || ends_with(path, ".ncu-repz"));
}

static Child *start_import(const char *ncu, const Import *import, Error *error) {
    enum { MOST_WORDS = 7 };
    static const char *const pages[][MOST_WORDS] = {
        [PAGE_RAW] = {"--page", "raw"},
        [PAGE_DETAILS] = {"--page", "details"},
        [PAGE_SOURCE] = {"--page", "source", "--print-source", "cuda,sass"},
        /* The pattern leaves out the colon of "pmsampling:", because with it ncu matches nothing.
         */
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
    Text ending = {0}, complaint = {0};
    bool ok = child_stop(child, interrupted() ? 0 : 10, &ending);
    if (!ok && (import->page == PAGE_RAW || import->page == PAGE_SYMBOLS)) {
        bool has_complaint = ncu_problem_in(text_string(import->csv), &complaint) != NCU_FINE;
        error_set(error,
                  "ncu could not read it: %s. ncu refuses reports from a newer version, and "
                  "crashes on some very old ones. Export the report where it was made, with 'ncu "
                  "--import FILE --csv --page raw'",
                  text_string(has_complaint ? &complaint : &ending));
    }
    if (!ok)
        text_free(import->csv);
    text_free(&ending);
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
