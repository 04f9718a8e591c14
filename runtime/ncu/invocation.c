#include "runtime/ncu/invocation.h"

#include <string.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"

enum { MAX_LOG_BYTES = 64 << 20 };

/* ncu expands % in the names of its files, so each one is doubled. */
static void add_path_option(StringList *words, const char *option, const char *path) {
    Text escaped = {0};
    for (const char *at = path; *at; at++)
        text_add(&escaped, *at == '%' ? "%c%%" : "%c", *at);
    STRING_LIST_ADD(words, option, text_string(&escaped));
    text_free(&escaped);
}

char *pass_find_ncu(Capture *capture) {
    char *ncu = ncu_find();
    if (!ncu)
        capture_fail(capture, CAPTURE_NO_NCU, "ncu was not found. %s", ncu_cure(NCU_MISSING));
    return ncu;
}

bool pass_open(Pass *pass, const char *directory, const char *name, Capture *capture) {
    const char *lead = *directory == '/' ? "" : "./";
    *pass = (Pass){.ncu = pass_find_ncu(capture),
                   .report = format_string("%s%s/%s.ncu-rep", lead, directory, name),
                   .log = format_string("%s%s/%s.log", lead, directory, name)};
    if (!pass->ncu)
        return false;
    STRING_LIST_ADD(&pass->words, pass->ncu, "--clock-control", "none", "--target-processes",
                    "all");
    add_path_option(&pass->words, "--export", pass->report);
    add_path_option(&pass->words, "--log-file", pass->log);
    return true;
}

void pass_ask_for_everything(Pass *pass) {
    STRING_LIST_ADD(&pass->words, "--set", "full", "--import-source", "yes");
}

void pass_note(const Pass *pass, Capture *capture) {
    Text line = {0};
    command_quote(&pass->words, &line);
    json_array_append_new(capture->commands, make_string(line.data));
    text_free(&line);
}

/* ncu reports the program's failures in the same way as its own. */
static bool has_own_error(const char *log) {
    static const char *const programs[] = {"The application returned", "LaunchFailed",
                                           "Failed to profile", "An error occurred while trying"};
    for (const char *at = log; (at = strstr(at, "==ERROR=="));) {
        at += strlen("==ERROR==");
        at += strspn(at, " ");
        bool is_own = true;
        for (size_t i = 0; i < COUNT_OF(programs); i++)
            is_own = is_own && !starts_with(at, programs[i]);
        if (is_own)
            return true;
    }
    return false;
}

Text pass_judge(const Pass *pass, const char *output, Capture *capture) {
    Text log = {0}, words = {0};
    file_read(pass->log, MAX_LOG_BYTES, &log, &(Error){0});
    /* Before its log is open, and from inside the program, ncu complains on the program's streams.
     */
    bool on_streams = !pass_has_report(pass) && has_own_error(output);
    NcuProblem problem = ncu_problem_in(on_streams ? output : text_string(&log), &words);
    if (problem == NCU_NO_PERMISSION)
        capture_fail(capture, CAPTURE_NO_PERMISSION,
                     "ncu has no permission to read the GPU's counters (ERR_NVGPUCTRPERM). %s",
                     ncu_cure(problem));
    else if (on_streams || has_own_error(text_string(&log)))
        capture_fail(capture, CAPTURE_NCU_FAILED, "ncu failed: %s %s", words.data,
                     ncu_cure(problem));
    text_free(&words);
    return log;
}

bool pass_has_report(const Pass *pass) { return access(pass->report, F_OK) == 0; }

size_t pass_import(const Pass *pass, size_t count, Capture *capture) {
    if (!pass_has_report(pass))
        return 0;
    LaunchPages *launches = allocate(count, sizeof *launches);
    Import *imports = allocate(count * LAUNCH_PAGE_COUNT, sizeof *imports);
    for (size_t i = 0; i < count * LAUNCH_PAGE_COUNT; i++) {
        size_t launch = i / LAUNCH_PAGE_COUNT, page = i % LAUNCH_PAGE_COUNT;
        imports[i] = (Import){pass->report, (Page)page, launch, &launches[launch].pages[page]};
    }
    Error error = {0};
    if (!ncu_import(pass->ncu, imports, count * LAUNCH_PAGE_COUNT, &error))
        capture_fail(capture, interrupted() ? CAPTURE_INTERRUPTED : CAPTURE_NCU_FAILED, "%s: %s.",
                     pass->report, interrupted() ? "interrupted" : error.message);
    size_t before = capture->launch_count;
    for (size_t i = 0; i < count; i++) {
        if (strstr(text_string(&launches[i].pages[PAGE_RAW]), "\n\""))
            *PUSH(capture->launches, capture->launch_count) = launches[i];
        else
            for (size_t page = 0; page < LAUNCH_PAGE_COUNT; page++)
                text_free(&launches[i].pages[page]);
    }
    free(imports);
    free(launches);
    return capture->launch_count - before;
}

void pass_free(Pass *pass) {
    free(pass->ncu);
    free(pass->report);
    free(pass->log);
    string_list_free(&pass->words);
}
