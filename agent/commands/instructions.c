/* sonde instructions, and the replay of its transcript. agent/instructions does the measuring. */
#include "agent/commands/instructions.h"

#include <math.h>

#include "agent/cli/common_options.h"
#include "agent/display/console.h"
#include "agent/report/instruction_output.h"

bool instructions_measure(const InstructionsOptions *options, Reporter *reporter,
                          InstructionsResult *result, Error *error) {
    Forms forms = forms_load();
    WorkerOptions worker_options = gpu_options_for_worker(&options->gpu, reporter);
    worker_options.uses_compile_helpers = true;
    Worker *worker = worker_create(worker_options);
    bool ok = forms_filter(&forms, &options->filters, error) &&
              run_dir_is_free(options->run_dir, error) &&
              (worker_start(worker, NULL, INFINITY, error) ||
               error_reclassify(error, ERROR_UNAVAILABLE)) &&
              run_dir_create(&result->dir, options->run_dir, error) &&
              measure_forms(&forms, worker, &result->dir, &result->table, error);
    worker_free(worker);
    forms_free(&forms);
    return ok;
}

void instructions_result_free(InstructionsResult *result) {
    instruction_table_free(&result->table);
    if (result->dir.path)
        run_dir_close(&result->dir);
}

typedef struct {
    bool json, csv;
} TableOutput;

static void declare_output(CommandLine *line, TableOutput *output, const char **run_dir) {
    command_line_section(line, "Output");
    declare_json_option(line, &output->json);
    command_line_option(
        line, (Option){"--csv", 0, NULL, "Print the table as CSV.", .flag = &output->csv});
    declare_run_dir_option(line, run_dir);
}

static bool check_output(TableOutput output, Error *error) {
    return !(output.json && output.csv) || FAIL(error, "give either --json or --csv");
}

/* A chain that the compiler folds is a fact about the compiler, and no fault of the run. */
static bool has_problem(const InstructionTable *table) {
    bool has_figure = false;
    for (size_t i = 0; i < table->count; i++) {
        if (table->rows[i].status == STATUS_DISPUTED || table->rows[i].problem)
            return true;
        has_figure = has_figure || table->rows[i].status != STATUS_FAILED;
    }
    return !table->is_finished || !has_figure;
}

static void print_table(const InstructionTable *table, TableOutput output) {
    if (output.json) {
        print_json_output(instruction_table_to_json(table));
    } else if (output.csv) {
        char *csv = instruction_table_to_csv(table);
        fputs(csv, stdout);
        free(csv);
    } else {
        instruction_table_print(stdout, table);
    }
}

static ExitStatus show_result(const InstructionsResult *result, TableOutput output,
                              Reporter *reporter, Error *error) {
    const InstructionTable *table = &result->table;
    if (!table->start)
        return print_failure(error);
    print_table(table, output);
    Error unsaved = {0};
    if (result->dir.path && instruction_table_write(table, &result->dir, &unsaved))
        report_progress(reporter, "The table is in %s, as JSON, CSV and report.html.",
                        result->dir.path);
    if (!table->is_finished)
        report_warning(reporter, "The run was cut short, so the table is not whole.");
    else if (!table->count)
        report_warning(reporter, "This GPU has none of those instructions.");
    if (error_is_set(error) || error_is_set(&unsaved))
        return print_failure(error_is_set(error) ? error : &unsaved);
    return has_problem(table) ? EXIT_PROBLEM : EXIT_ANSWERED;
}

ExitStatus instructions_main(CommandLine *line) {
    InstructionsOptions options = {0};
    TableOutput output = {0};
    command_line_operand(line,
                         (Operand){"FILTER...", .list = &options.filters, .is_optional = true});
    command_line_section(line, "The GPU");
    gpu_options_declare(line, &options.gpu, NULL);
    gpu_options_declare_timeouts(line, &options.gpu);
    declare_output(line, &output, &options.run_dir);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        Console console = console_open(line->quiet);
        InstructionsResult result = {0};
        Error error = {0};
        if (check_output(output, &error))
            instructions_measure(&options, &console.reporter, &result, &error);
        status = show_result(&result, output, &console.reporter, &error);
        instructions_result_free(&result);
    }
    command_line_free(line);
    return status;
}

ExitStatus replay_instructions_main(CommandLine *line) {
    const char *path = NULL, *run_dir = NULL;
    TableOutput output = {0};
    command_line_operand(line, (Operand){"TRANSCRIPT", .text = &path});
    declare_output(line, &output, &run_dir);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        Console console = console_open(line->quiet);
        InstructionsResult result = {0};
        Transcript transcript = {0};
        Error error = {0};
        bool ok =
            check_output(output, &error) &&
            instruction_table_read(path, &transcript, &result.table, &error) &&
            (!run_dir || (run_dir_create(&result.dir, run_dir, &error) &&
                          run_dir_append(&result.dir, text_string(&transcript.text), &error)));
        status =
            ok ? show_result(&result, output, &console.reporter, &error) : print_failure(&error);
        text_free(&transcript.text);
        instructions_result_free(&result);
    }
    command_line_free(line);
    return status;
}
