/* sonde diagnose and sonde diff. Neither needs a GPU. */
#include "agent/commands/diagnose.h"

#include <math.h>

#include "agent/cli/common_options.h"
#include "agent/cli/diagnose_session.h"
#include "agent/diagnose/diff.h"
#include "agent/report/diagnosis_report.h"
#include "agent/report/diagnosis_text.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

typedef struct {
    const char *report, *after, *html;
    DiagnosisOptions diagnosis;
    double slower_pct;
    bool json, quiet;
} DiagnoseOptions;

static bool read_report(DiagnoseSession *session, size_t index, const char *path) {
    if (!study_open(&session->studies[index], &session->ruleset, path, session->filter,
                    &session->error))
        return false;
    diagnose_session_adopt(session, &session->studies[index]);
    return true;
}

/* A launch at a time, since a report may hold very many. */
static void print_json(const KernelGroups *study, json_t *verdicts) {
    fputs("{\"launches\": [\n", stdout);
    for (size_t i = 0; i < study->launch_count; i++) {
        json_t *diagnosis = study_diagnose_with(study, study->launches[i], verdicts);
        char *line = dump_line(diagnosis);
        printf("%s%s", i ? "," : "", line);
        free(line);
        json_decref(diagnosis);
    }
    fputs("]}\n", stdout);
}

static ExitStatus pause_for_reply(const DiagnoseOptions *options, char *request) {
    json_t *json = json_pack("{so}", "request", make_string(request));
    char *line = dump_line(json);
    print_plain(stdout, "%s", options->json ? line : request);
    fputs("sonde: give this request to the model, save its answer, and add --reply FILE to this "
          "command.\n",
          stderr);
    json_decref(json);
    free(line);
    free(request);
    return EXIT_PAUSED;
}

static ExitStatus present(DiagnoseSession *session, const DiagnoseOptions *options,
                          KernelGroups *study) {
    study_look_closely(study, options->report);
    char *request;
    json_t *verdicts = diagnose_session_consult(session, study, &request);
    if (request)
        return pause_for_reply(options, request);
    char *page =
        options->html
            ? diagnosis_report(&(Diagnosed){file_name(options->report), study, verdicts, NULL},
                               MARKUP_HTML)
            : NULL;
    if (strings_equal(options->html, "-"))
        fputs(page ? page : "", stdout);
    else if (options->json)
        print_json(study, verdicts);
    else
        study_print(stdout, study, verdicts);
    bool written = !page || strings_equal(options->html, "-") ||
                   file_replace(options->html, page, &session->error);
    free(page);
    json_decref(verdicts);
    return written ? EXIT_ANSWERED : EXIT_PROBLEM;
}

static bool check_page(const DiagnoseOptions *options, Error *error) {
    if (strings_equal(options->html, "-"))
        return !options->json ||
               FAIL(error, "with --json, --html needs a file, as in --html page.html");
    if (options->html && files_are_same(options->html, options->report))
        return FAIL(error, "%s: the page would overwrite the report", options->html);
    return !options->html || file_can_replace(options->html, error);
}

static ExitStatus diagnose(const DiagnoseOptions *options) {
    DiagnoseSession session;
    bool ready = diagnose_session_open(&session, &options->diagnosis, options->quiet) &&
                 check_page(options, &session.error) && diagnose_session_open_judge(&session) &&
                 read_report(&session, 0, options->report);
    return diagnose_session_close(&session, ready ? present(&session, options, &session.studies[0])
                                                  : EXIT_BAD_INPUT);
}

static ExitStatus diff_reports(const DiagnoseOptions *options) {
    DiagnoseSession session;
    if (!diagnose_session_open(&session, &options->diagnosis, options->quiet) ||
        !read_report(&session, 0, options->report) || !read_report(&session, 1, options->after))
        return diagnose_session_close(&session, EXIT_BAD_INPUT);
    json_t *diff = diff_studies(&session.studies[0], &session.studies[1], options->slower_pct);
    char *text = dump_pretty(diff);
    if (options->json)
        fputs(text, stdout);
    else
        diff_print(stdout, diff);
    bool failed = json_is_false(json_object_get(json_object_get(diff, "gate"), "passed"));
    free(text);
    json_decref(diff);
    return diagnose_session_close(&session, failed ? EXIT_PROBLEM : EXIT_ANSWERED);
}

/* "--html report.csv" names the report, and "--html page.html report.csv" the page. */
static bool is_page_name(const CommandLine *line, const char *word) {
    return line->operands_given > 0 || ends_with(word, ".html") || ends_with(word, ".htm");
}

ExitStatus diagnose_main(CommandLine *line) {
    DiagnoseOptions options = {0};
    command_line_operand(line, (Operand){"REPORT", .text = &options.report});
    command_line_section(line, "What to diagnose");
    declare_kernel_option(line, &options.diagnosis);
    declare_ceilings_option(line, &options.diagnosis);
    command_line_section(line, "Output");
    declare_json_option(line, &options.json);
    command_line_option(
        line, (Option){"--html", 0, "[FILE.html]",
                       "Write a web page. With no file, it goes to standard output.",
                       .text = &options.html, .value_if_absent = "-", .claims_word = is_page_name});
    judge_options_declare(line, &options.diagnosis);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        options.quiet = line->quiet;
        status = diagnose(&options);
    }
    command_line_free(line);
    return status;
}

ExitStatus diff_main(CommandLine *line) {
    DiagnoseOptions options = {.slower_pct = NAN};
    command_line_operand(line, (Operand){"BEFORE", .text = &options.report});
    command_line_operand(line, (Operand){"AFTER", .text = &options.after});
    command_line_section(line, "What to compare");
    declare_kernel_option(line, &options.diagnosis);
    command_line_option(
        line,
        (Option){
            "--fail-if-slower", 0, "PCT",
            "Exit with status 1 if a kernel got slower by more than this, or its time is missing.",
            .number = &options.slower_pct, .max = 1e6, .is_percent = true});
    command_line_section(line, "Output");
    declare_json_option(line, &options.json);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        options.quiet = line->quiet;
        status = diff_reports(&options);
    }
    command_line_free(line);
    return status;
}
