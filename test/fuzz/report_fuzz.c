/* Reads the input as an ncu report, and diagnoses and draws its first launches. It calls
 * report_parse and not report_read, which would start ncu for an .ncu-rep file. */
#include "agent/kernel_report/diagnosis_charts.h"
#include "test/fuzz/fuzz.h"

enum { MAX_DIAGNOSED = 3 };

static const Ruleset *ruleset;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    Error error = {0};
    ruleset = ruleset_built_in(&error);
    require(ruleset != NULL, error.message);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Report report = {.text = text_of(data, size)};
    Ceilings ceilings = no_ceilings();
    Error error = {0};
    bool ok = checked(report_parse(&ruleset->wanted, &report, &error), &error);
    for (size_t i = 0; ok && i < report.launch_count && i < MAX_DIAGNOSED; i++) {
        Diagnosis diagnosis = diagnose_launch(ruleset, &report, &report.launches[i], &ceilings);
        Text plots = {0};
        plot_chart(&plots, kernel_roofline_chart(&diagnosis.roofline), GLYPHS_ASCII);
        draw_timeline_bars(&plots, &diagnosis, GLYPHS_ASCII);
        text_free(&plots);
        dump_and_drop(diagnosis_to_json(&diagnosis));
        diagnosis_free(&diagnosis);
    }
    report_free(&report);
    return 0;
}
