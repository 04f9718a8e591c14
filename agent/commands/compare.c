/* sonde compare. It reads only evidence.json, and needs no GPU. */
#include "agent/commands/compare.h"

#include <math.h>

#include "agent/cli/common_options.h"
#include "agent/compare/comparison.h"
#include "agent/report/comparison_text.h"
#include "runtime/base/memory.h"

typedef struct {
    StringList runs;
    const char *expect;
    int64_t cards; /* 0 for any number */
    double spread_pct;
    bool json, quiet;
} CompareOptions;

static ExitStatus compare(const CompareOptions *options, const Catalogue *catalogue,
                          const Expectation *expectation) {
    PastRuns runs = {0};
    for (size_t i = 0; i < options->runs.count; i++)
        past_runs_add(&runs, options->runs.items[i], catalogue);
    json_t *comparison = compare_runs(&runs, expectation, options->spread_pct / 100);
    char *text = options->json ? dump_pretty(comparison) : NULL;
    if (text)
        fputs(text, stdout);
    else
        comparison_print(stdout, comparison, options->quiet);
    bool passed = json_is_true(member(comparison, "passed"));
    free(text);
    json_decref(comparison);
    past_runs_free(&runs);
    return passed ? EXIT_ANSWERED : EXIT_PROBLEM;
}

static ExitStatus load_and_compare(const CompareOptions *options) {
    Error error = {0};
    Catalogue catalogue;
    Expectation expectation = {.cards = NAN, .hosts = NAN};
    bool ready =
        catalogue_load_built_in(&catalogue, &error) &&
        (!options->expect || expectation_read(options->expect, &catalogue, &expectation, &error));
    if (options->cards)
        expectation.cards = (double)options->cards;
    ExitStatus status = ready ? compare(options, &catalogue, &expectation) : print_failure(&error);
    expectation_free(&expectation);
    catalogue_free(&catalogue);
    return status;
}

ExitStatus compare_main(CommandLine *line) {
    CompareOptions options = {.spread_pct = NAN};
    command_line_operand(line, (Operand){"RUN_DIR...", .list = &options.runs});
    command_line_section(line, "What to check");
    command_line_option(line,
                        (Option){"--expect", 0, "FILE", "Limits that every GPU and host must meet.",
                                 .text = &options.expect});
    command_line_option(line, (Option){"--cards", 0, "N", "How many GPUs each host must have.",
                                       .integer = &options.cards, .min = 1, .max = 1e6});
    command_line_option(line, (Option){"--tolerance", 0, "PCT",
                                       "The smallest difference that counts, in percent. Default: "
                                       "each quantity's own tolerance.",
                                       .number = &options.spread_pct, .min = 0.001, .max = 1000,
                                       .is_percent = true});
    command_line_section(line, "Output");
    declare_json_option(line, &options.json);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        options.quiet = line->quiet;
        status = load_and_compare(&options);
    }
    command_line_free(line);
    return status;
}
