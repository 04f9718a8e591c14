/* sonde compare. It reads only evidence.json, and needs no GPU. */
#include <math.h>

#include "agent/commands/commands.h"
#include "agent/compare/comparison.h"
#include "agent/report/comparison_text.h"
#include "runtime/base/memory.h"

static ExitStatus compare(const Options *options, const Catalogue *catalogue,
                          const Expectation *expectation) {
    PastRuns runs = {0};
    for (size_t i = 0; i < options->operands.count; i++)
        past_runs_add(&runs, options->operands.items[i], catalogue);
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

ExitStatus command_compare(Options *options) {
    Error error = {0};
    Catalogue catalogue;
    Expectation expectation = {.cards = NAN, .hosts = NAN};
    bool ready =
        catalogue_load(&catalogue, NULL, 0, &error) &&
        (!options->expect || expectation_read(options->expect, &catalogue, &expectation, &error));
    if (!isnan(options->cards))
        expectation.cards = options->cards;
    ExitStatus status =
        ready ? compare(options, &catalogue, &expectation) : complain(&error, EXIT_BAD_INPUT);
    expectation_free(&expectation);
    catalogue_free(&catalogue);
    return status;
}
