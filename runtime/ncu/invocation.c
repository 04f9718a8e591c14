/* ncu is told to write its report and its log to files, so that neither mixes with the output of
 * the profiled program. Both are read after it has ended. */
#include "runtime/ncu/invocation.h"

#include <string.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/base/shell_words.h"

enum { MAX_LOG_BYTES = 64 << 20 };

/* ncu expands % in the names of its files, so each one is doubled. */
static void add_path_option(StringList *words, const char *option, const char *path) {
    Text escaped = {0};
    for (const char *at = path; *at; at++)
        text_add(&escaped, *at == '%' ? "%c%%" : "%c", *at);
    STRING_LIST_ADD(words, option, text_string(&escaped));
    text_free(&escaped);
}

char *capture_find_ncu(Capture *capture) {
    char *ncu = ncu_find();
    if (!ncu) {
        char *why = ncu_why_missing();
        capture_fail(capture, CAPTURE_NO_NCU, "%s. %s", why, ncu_cure(NCU_MISSING));
        free(why);
    }
    return ncu;
}

void capture_check_ncu_starts(const char *ncu, Capture *capture) {
    Text complaint = {0};
    if (!ncu_starts(ncu, &complaint))
        capture_fail(capture, CAPTURE_NO_NCU, "%.300s does not start: %s %s", ncu,
                     text_string(&complaint), ncu_cure(NCU_MISSING));
    text_free(&complaint);
}

bool invocation_begin(Invocation *invocation, const char *directory, const char *name,
                      Capture *capture) {
    /* With "./" before it, a relative path cannot be taken for an option. */
    const char *lead = *directory == '/' ? "" : "./";
    *invocation = (Invocation){.ncu = capture_find_ncu(capture),
                               .report = format_string("%s%s/%s.ncu-rep", lead, directory, name),
                               .log = format_string("%s%s/%s.log", lead, directory, name)};
    if (!invocation->ncu)
        return false;
    ncu_begin_command(&invocation->words, invocation->ncu);
    STRING_LIST_ADD(&invocation->words, "--target-processes", "all");
    add_path_option(&invocation->words, "--export", invocation->report);
    add_path_option(&invocation->words, "--log-file", invocation->log);
    return true;
}

void invocation_collect_everything(Invocation *invocation) {
    STRING_LIST_ADD(&invocation->words, "--set", "full", "--import-source", "yes");
}

void invocation_record(const Invocation *invocation, Capture *capture, CaptureObserver *observer) {
    Text line = {0};
    command_quote(&invocation->words, &line);
    string_list_add(&capture->commands, text_string(&line));
    text_free(&line);
    if (observer)
        observer->before_run(observer, capture);
}

/* ncu prints "==ERROR==" both for its own failures and for those of the profiled program. This
 * looks for one of its own. */
static bool has_ncu_error(const char *log) {
    static const char *const program_errors[] = {"The application returned", "LaunchFailed",
                                                 "Failed to profile",
                                                 "An error occurred while trying"};
    for (const char *at = log; (at = strstr(at, "==ERROR=="));) {
        at += strlen("==ERROR==");
        at += strspn(at, " ");
        bool is_about_program = false;
        for (size_t i = 0; i < COUNT_OF(program_errors); i++)
            is_about_program = is_about_program || starts_with(at, program_errors[i]);
        if (!is_about_program)
            return true;
    }
    return false;
}

Text invocation_check_log(const Invocation *invocation, const char *output, Capture *capture) {
    Text log = {0}, complaint = {0};
    /* There is no log if ncu failed before it opened one. Its errors then go to the program's
     * output, as do those that it raises from inside the program. */
    file_read(invocation->log, MAX_LOG_BYTES, &log, &(Error){0});
    bool is_in_output = !invocation_has_report(invocation) && has_ncu_error(output);
    NcuProblem problem = ncu_problem_in(is_in_output ? output : text_string(&log), &complaint);
    if (problem == NCU_NO_PERMISSION)
        capture_fail(capture, CAPTURE_NO_PERMISSION,
                     "ncu has no permission to read the GPU's counters (ERR_NVGPUCTRPERM). %s",
                     ncu_cure(problem));
    else if (is_in_output || has_ncu_error(text_string(&log)))
        capture_fail(capture, CAPTURE_NCU_FAILED, "ncu failed: %s %s", text_string(&complaint),
                     ncu_cure(problem));
    else if (!capture->problem && !log.length && !invocation_has_report(invocation))
        capture_check_ncu_starts(invocation->ncu, capture);
    text_free(&complaint);
    return log;
}

bool invocation_has_report(const Invocation *invocation) {
    return access(invocation->report, F_OK) == 0;
}

/* For an index past the report's last launch, ncu prints no row after the header. */
static bool holds_a_launch(const LaunchPages *launch) {
    return strstr(text_string(&launch->pages[PAGE_RAW]), "\n\"") != NULL;
}

void capture_fail_to_import(Capture *capture, const char *report, const Error *error) {
    if (interrupted())
        capture_fail_as_interrupted(capture);
    else
        capture_fail(capture, CAPTURE_NCU_FAILED, "%s: %s.", report, error->message);
}

size_t invocation_import_some(const Invocation *invocation, const size_t indices[], size_t count,
                              Capture *capture) {
    if (!invocation_has_report(invocation))
        return 0;
    LaunchPages *launches = allocate(count, sizeof *launches);
    Import *imports = allocate(count * LAUNCH_PAGE_COUNT, sizeof *imports);
    for (size_t i = 0; i < count * LAUNCH_PAGE_COUNT; i++) {
        size_t launch = i / LAUNCH_PAGE_COUNT, page = i % LAUNCH_PAGE_COUNT;
        imports[i] = (Import){invocation->report, (Page)page, indices[launch],
                              &launches[launch].pages[page]};
    }
    Error error = {0};
    if (!ncu_import(invocation->ncu, imports, count * LAUNCH_PAGE_COUNT, &error))
        capture_fail_to_import(capture, invocation->report, &error);
    size_t before = capture->launch_count;
    for (size_t i = 0; i < count; i++) {
        if (holds_a_launch(&launches[i]))
            *PUSH(capture->launches, capture->launch_count) = launches[i];
        else
            launch_pages_free(&launches[i]);
    }
    free(imports);
    free(launches);
    return capture->launch_count - before;
}

size_t invocation_import(const Invocation *invocation, size_t count, Capture *capture) {
    size_t *indices = allocate(count, sizeof *indices);
    for (size_t i = 0; i < count; i++)
        indices[i] = i;
    size_t added = invocation_import_some(invocation, indices, count, capture);
    free(indices);
    return added;
}

void invocation_free(Invocation *invocation) {
    free(invocation->ncu);
    free(invocation->report);
    free(invocation->log);
    string_list_free(&invocation->words);
}
