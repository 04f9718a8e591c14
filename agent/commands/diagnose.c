/* sonde diagnose. It reads the report and asks the model, if one is named. The launches are then
 * diagnosed one at a time, as they are printed as text, JSON or a web page. */
#include "agent/commands/diagnose.h"

#include "agent/cli/common_options.h"
#include "agent/display/console.h"
#include "agent/kernel_report/diagnosis_report.h"
#include "agent/kernel_report/diagnosis_text.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

bool diagnose_report(const DiagnoseOptions *options, Reporter *reporter, DiagnoseResult *result,
                     Error *error) {
    *result = (DiagnoseResult){0};
    KernelGroups *kernels = &result->kernels;
    DiagnoseSession session;
    bool ok = diagnose_session_open(&session, &options->diagnosis, reporter, error) &&
              kernel_groups_read(kernels, options->report, session.filter, error);
    if (ok) {
        kernels->ceilings = session.ceilings;
        kernel_groups_warn(kernels, reporter);
        kernel_groups_read_source_and_samples(kernels, options->report);
        result->request = diagnose_session_ask_model(&session, kernels, NULL);
    }
    diagnose_session_close(&session);
    return ok;
}

void diagnose_result_free(DiagnoseResult *result) {
    kernel_groups_free(&result->kernels);
    free(result->request);
}

typedef struct {
    bool json, verbose;
    const char *html; /* a path, "-" for standard output, or NULL for no page */
} OutputOptions;

/* A report may hold very many launches, so only one at a time is held as JSON. */
static void print_json(const KernelGroups *kernels) {
    fputs("{\"launches\": [\n", stdout);
    for (size_t i = 0; i < kernels->launch_count; i++) {
        Diagnosis diagnosis = kernel_groups_diagnose(kernels, kernels->launches[i]);
        json_t *json = diagnosis_to_json(&diagnosis);
        char *line = dump_line(json);
        printf("%s%s", i ? "," : "", line);
        free(line);
        json_decref(json);
        diagnosis_free(&diagnosis);
    }
    fputs("]}\n", stdout);
}

static void print_text(const KernelGroups *kernels, Verbosity verbosity) {
    print_group_rows(stdout, kernels);
    print_group_findings(stdout, kernels, verbosity);
}

static ExitStatus print_request(const char *request, bool as_json) {
    json_t *json = json_pack("{so}", "request", make_string(request));
    char *line = dump_line(json);
    print_plain(stdout, "%s", as_json ? line : request);
    fputs("sonde: give this request to the model, save its answer, and add --reply FILE to this "
          "command.\n",
          stderr);
    json_decref(json);
    free(line);
    return EXIT_PAUSED;
}

static ExitStatus print_result(const DiagnoseResult *result, const char *report,
                               OutputOptions output) {
    if (result->request)
        return print_request(result->request, output.json);
    const KernelGroups *kernels = &result->kernels;
    char *page = output.html ? diagnosis_report(file_name(report), kernels, MARKUP_HTML) : NULL;
    bool page_is_printed = page && strings_equal(output.html, "-");
    if (page_is_printed)
        fputs(page, stdout);
    else if (output.json)
        print_json(kernels);
    else
        print_text(kernels, output.verbose ? VERBOSE : BRIEF);
    Error error = {0};
    ExitStatus status = EXIT_ANSWERED;
    if (page && !page_is_printed && !file_replace(output.html, page, &error)) {
        error.kind = ERROR_FAILED;
        status = print_failure(&error);
    }
    free(page);
    return status;
}

static bool check_output(OutputOptions output, const char *report, Error *error) {
    if (!output.html)
        return true;
    if (strings_equal(output.html, "-"))
        return !output.json ||
               FAIL(error, "with --json, --html needs a file, as in --html page.html");
    if (files_are_same(output.html, report))
        return FAIL(error, "%s: the page would overwrite the report", output.html);
    return file_can_replace(output.html, error);
}

/* The value of --html may be left out. In "--html report.csv" the next word is the report, and in
 * "--html page.html report.csv" it is the page. */
static bool is_page_name(const CommandLine *line, const char *word) {
    return line->operands_given > 0 || ends_with(word, ".html") || ends_with(word, ".htm");
}

ExitStatus diagnose_main(CommandLine *line) {
    DiagnoseOptions options = {0};
    OutputOptions output = {0};
    command_line_operand(line, (Operand){"REPORT", .text = &options.report});
    command_line_section(line, "What to diagnose");
    declare_kernel_option(line, &options.diagnosis.kernel);
    declare_ceilings_option(line, &options.diagnosis);
    command_line_section(line, "Output");
    declare_json_option(line, &output.json);
    declare_verbose_option(line, &output.verbose);
    command_line_option(
        line, (Option){"--html", 0, "[FILE.html]",
                       "Write a web page. With no file, it goes to standard output.",
                       .text = &output.html, .value_if_absent = "-", .claims_word = is_page_name});
    judge_options_declare(line, &options.diagnosis);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        Console console = console_open(line->quiet);
        DiagnoseResult result = {0};
        Error error = {0};
        if (check_output(output, options.report, &error) &&
            diagnose_report(&options, &console.reporter, &result, &error))
            status = print_result(&result, options.report, output);
        else
            status = print_failure(&error);
        diagnose_result_free(&result);
    }
    command_line_free(line);
    return status;
}
