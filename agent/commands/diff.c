/* sonde diff. It reads both reports, and leaves the comparison to agent/diagnose/diff.c. */
#include "agent/commands/diff.h"

#include <math.h>

#include "agent/cli/common_options.h"
#include "agent/cli/diagnose_session.h"
#include "agent/display/console.h"
#include "agent/kernel_report/diagnosis_text.h"

static bool read_report(const char *path, const Pattern *filter, Reporter *reporter,
                        KernelGroups *kernels, Error *error) {
    if (!kernel_groups_read(kernels, path, filter, error))
        return false;
    kernel_groups_warn(kernels, reporter);
    return true;
}

bool diff_reports(const DiffOptions *options, Reporter *reporter, DiffResult *result,
                  Error *error) {
    *result = (DiffResult){0};
    Pattern *filter = options->kernel ? pattern_compile(options->kernel, error) : NULL;
    bool ok = !error_is_set(error) &&
              read_report(options->before, filter, reporter, &result->before, error) &&
              read_report(options->after, filter, reporter, &result->after, error);
    if (ok)
        result->diff = diff_kernels(&result->before, &result->after, options->gate_pct);
    pattern_free(filter);
    return ok;
}

void diff_result_free(DiffResult *result) {
    diff_free(&result->diff);
    kernel_groups_free(&result->before);
    kernel_groups_free(&result->after);
}

static ExitStatus print_result(const Diff *diff, bool as_json) {
    if (as_json)
        print_json_output(diff_to_json(diff));
    else
        print_diff(stdout, diff);
    return diff->failure_count ? EXIT_PROBLEM : EXIT_ANSWERED;
}

ExitStatus diff_main(CommandLine *line) {
    DiffOptions options = {.gate_pct = NAN};
    bool json = false;
    command_line_operand(line, (Operand){"BEFORE", .text = &options.before});
    command_line_operand(line, (Operand){"AFTER", .text = &options.after});
    command_line_section(line, "What to compare");
    declare_kernel_option(line, &options.kernel);
    command_line_option(
        line,
        (Option){
            "--fail-if-slower", 0, "PCT",
            "Exit with status 1 if a kernel got slower by more than this, or its time is missing.",
            .number = &options.gate_pct, .max = 1e6, .is_percent = true});
    command_line_section(line, "Output");
    declare_json_option(line, &json);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        Console console = console_open(line->quiet);
        DiffResult result;
        Error error = {0};
        if (diff_reports(&options, &console.reporter, &result, &error))
            status = print_result(&result.diff, json);
        else
            status = print_failure(&error);
        diff_result_free(&result);
    }
    command_line_free(line);
    return status;
}
