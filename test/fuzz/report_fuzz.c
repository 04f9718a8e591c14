/* An ncu report, and the diagnosis of its first launches. It enters below report_read, which would
 * start ncu for the binary form. */
#include "agent/report/chart_text.h"
#include "agent/report/diagnosis_text.h"
#include "test/fuzz/fuzz.h"

enum { MAX_DIAGNOSED = 3 };

static Ruleset ruleset;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    Error error = {0};
    require(ruleset_load(&ruleset, &error), error.message);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Report report = {.text = text_of(data, size)};
    Ceilings ceilings = no_ceilings();
    Error error = {0};
    bool ok = checked(report_parse(ruleset.wanted, &report, &error), &error);
    for (size_t i = 0; ok && i < report.launch_count && i < MAX_DIAGNOSED; i++) {
        Facts facts = facts_of(&ruleset, &report, &report.launches[i]);
        json_t *diagnosis = diagnose_launch(&facts, &ceilings);
        Text plots = {0};
        plot_chart(&plots, kernel_roofline_chart(diagnosis), GLYPHS_ASCII);
        plot_timeline(&plots, member(diagnosis, "timeline"), 1, GLYPHS_ASCII);
        text_free(&plots);
        dump_and_drop(diagnosis);
        facts_free(&facts);
    }
    report_free(&report);
    return 0;
}
