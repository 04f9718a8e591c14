/* sonde compare. It reads only each run's evidence.json, or the transcript of a table of
 * instructions, and needs no GPU. */
#include "agent/commands/compare.h"

#include <math.h>

#include "agent/cli/common_options.h"
#include "agent/report/comparison_text.h"
#include "agent/report/instruction_comparison.h"

bool comparison_make(const CompareOptions *options, Comparison *comparison, Error *error) {
    *comparison = (Comparison){0};
    Catalogue catalogue;
    Expectation expectation = {0};
    bool is_ready = catalogue_load_built_in(&catalogue, error);
    if (is_ready && options->expect)
        is_ready = expectation_read(options->expect, &catalogue, &expectation, error);
    if (is_ready) {
        if (options->gpus_per_host)
            expectation.gpus_per_host = options->gpus_per_host;
        PastRuns runs = past_runs_read(&options->runs, &catalogue);
        *comparison = compare_runs(runs, &expectation, options->tolerance_pct / 100);
    }
    expectation_free(&expectation);
    catalogue_free(&catalogue);
    return is_ready;
}

static ExitStatus print_result(const Comparison *comparison, bool json, bool quiet) {
    if (json)
        print_json_output(comparison_to_json(comparison));
    else
        comparison_print(stdout, comparison, quiet);
    return comparison_passed(comparison) ? EXIT_ANSWERED : EXIT_PROBLEM;
}

static bool names_instruction_table(const StringList *runs) {
    for (size_t i = 0; i < runs->count; i++)
        if (transcript_begins_with(runs->items[i], INSTRUCTIONS_EVENT))
            return true;
    return false;
}

static ExitStatus compare_instructions(const CompareOptions *options, bool json, bool quiet) {
    Error error = {0};
    if (options->expect || options->gpus_per_host) {
        error_set(&error, "--expect and --cards have no meaning for tables of instructions");
        return print_failure(&error);
    }
    double tolerance =
        isnan(options->tolerance_pct) ? FORM_TOLERANCE : options->tolerance_pct / 100;
    InstructionComparison comparison;
    ExitStatus status;
    if (instruction_comparison_make(&options->runs, tolerance, &comparison, &error)) {
        if (json)
            print_json_output(instruction_comparison_to_json(&comparison));
        else
            instruction_comparison_print(stdout, &comparison, quiet);
        status = instruction_comparison_differences(&comparison) ? EXIT_PROBLEM : EXIT_ANSWERED;
    } else {
        status = print_failure(&error);
    }
    instruction_comparison_free(&comparison);
    return status;
}

ExitStatus compare_main(CommandLine *line) {
    CompareOptions options = {.tolerance_pct = NAN};
    bool json = false;
    command_line_operand(line, (Operand){"RUN_DIR...", .list = &options.runs});
    command_line_section(line, "What to check");
    command_line_option(line,
                        (Option){"--expect", 0, "FILE", "Limits that every GPU and host must meet.",
                                 .text = &options.expect});
    command_line_option(line, (Option){"--cards", 0, "N", "How many GPUs each host must have.",
                                       .integer = &options.gpus_per_host, .min = 1, .max = 1e6});
    command_line_option(line, (Option){"--tolerance", 0, "PCT",
                                       "The smallest difference that counts, in percent. Default: "
                                       "each quantity's own tolerance.",
                                       .number = &options.tolerance_pct, .min = 0.001, .max = 1000,
                                       .is_percent = true});
    command_line_section(line, "Output");
    declare_json_option(line, &json);
    ExitStatus status;
    bool is_parsed = command_line_parse(line, &status);
    if (is_parsed && names_instruction_table(&options.runs)) {
        status = compare_instructions(&options, json, line->quiet);
    } else if (is_parsed) {
        Comparison comparison;
        Error error = {0};
        if (comparison_make(&options, &comparison, &error))
            status = print_result(&comparison, json, line->quiet);
        else
            status = print_failure(&error);
        comparison_free(&comparison);
    }
    command_line_free(line);
    return status;
}
