/* Unwraps a report's text, offers each line to the parser of each format, and converts the numbers
 * once the whole file has shown its locale. An .ncu-rep is first turned into CSV by ncu. */
#include "runtime/ncu/report.h"

#include <math.h>
#include <string.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/parse.h"
#include "runtime/ncu/unwrap.h"

static const size_t MAX_REPORT_BYTES = (size_t)2 << 30;

static void convert_numbers(Report *report, char decimal_mark) {
    for (KernelLaunch *launch = report->launches; launch < report->launches + report->launch_count;
         launch++) {
        size_t kept = 0;
        for (Metric *metric = launch->metrics; metric < launch->metrics + launch->metric_count;
             metric++) {
            double value = metric->cell ? metric->value * number_read(metric->cell, decimal_mark)
                                        : metric->value;
            /* Scaling leaves a rounding error, so 14.46 us would not be exactly 14460 ns. */
            if (metric->cell && metric->value > 1 &&
                fabs(value - round(value)) < 1e-12 * fabs(value))
                value = round(value);
            if (isfinite(value))
                launch->metrics[kept++] = (Metric){metric->id, value, NULL};
        }
        launch->metric_count = kept;
        for (size_t i = 0; i < launch->sampling_count; i++)
            launch->samplings[i].decimal_mark = decimal_mark;
    }
}

static bool explain_emptiness(const Report *report, bool ran_no_kernel, bool has_progress_lines,
                              Error *error) {
    if (report->problem == NCU_NO_PERMISSION)
        return FAIL(error,
                    "ncu had no permission to read the GPU's counters (ERR_NVGPUCTRPERM). %s",
                    ncu_cure(report->problem));
    if (report->problem)
        return FAIL(error,
                    "it holds no launch, because ncu failed: %s Check that the program runs "
                    "without ncu, and that ncu is as new as the driver.",
                    text_string(&report->complaints));
    if (ran_no_kernel)
        return FAIL(error, "ncu says that no kernels were profiled. Check that the program "
                           "launches a kernel, and that ncu's filters (-k, -s, -c) match it. If a "
                           "child process launches it, give ncu --target-processes all.");
    if (has_progress_lines)
        return FAIL(error, "it holds ncu's progress messages, but no table of metrics. If ncu was "
                           "run with -o FILE, diagnose that file instead.");
    return FAIL(error, "it is not an ncu report. Give an .ncu-rep file, ncu's details, raw or "
                       "source page, or a CSV export from the GUI.");
}

static void allocate_metric_types(Report *report, const WantedMetrics *wanted) {
    report->metric_types = allocate(wanted->id_count, sizeof *report->metric_types);
    report->metric_type_count = wanted->id_count;
}

static bool parse_all_formats(Reader reader, Error *error) {
    Report *report = reader.report;
    if (!unwrap_report(&report->text, error))
        return false;
    reader.lacks_last_newline = !ends_with(report->text.data, "\n");
    char *at = report->text.data;
    report->problem = ncu_problem_in(at, &report->complaints);
    bool ran_no_kernel = strstr(at, "No kernels were profiled") != NULL;
    bool has_progress_lines = strstr(at, "==PROF==") != NULL;
    while (*at)
        if (!parse_csv_table(&reader, &at) && !parse_gui_export(&reader, &at) &&
            !parse_source_page(&reader, &at) && !parse_text(&reader, &at))
            take_line(&at);
    row_free(&reader.row);
    if (reader.is_cut_off)
        return FAIL(error, "it breaks off in the middle of a table's row, so a value may be "
                           "incomplete. Copy or export it again. If that row is whole, end it with "
                           "a newline; if the rest is lost, delete the row.");
    if (reader.has_doubtful_time)
        return FAIL(error, "the unit of a kernel's duration is missing or unknown. Keep ncu's "
                           "units, or export the report with --print-units base.");
    if (reader.wanted)
        convert_numbers(report, locale_decimal_mark(&reader.locale));
    else
        convert_numbers(report, '.');
    return report->launch_count ||
           explain_emptiness(report, ran_no_kernel, has_progress_lines, error);
}

bool report_parse(const WantedMetrics *wanted, Report *report, Error *error) {
    allocate_metric_types(report, wanted);
    return parse_all_formats((Reader){.report = report, .wanted = wanted}, error);
}

bool report_parse_as_printed(Report *report, Error *error) {
    return parse_all_formats((Reader){.report = report}, error);
}

/* Moves an array from one launch to another, unless the receiver has one already. */
#define TAKE_OVER(to, from, items, count)                                                          \
    if (!(to)->items) {                                                                            \
        (to)->items = (from)->items;                                                               \
        (to)->count = (from)->count;                                                               \
        (from)->items = NULL;                                                                      \
        (from)->count = 0;                                                                         \
    }

/* The raw page has only the metrics. This adds what another page says about the `count` launches
 * from `first` on: ncu's own rules, the source lines or the PM samples. It takes the page's text.
 * These pages are optional, so an empty or unreadable one is not an error. */
static void attach(Report *report, size_t first, size_t count, const WantedMetrics *wanted,
                   Text *page) {
    Report extra = {.text = *page};
    *page = (Text){0};
    if (report_parse(wanted, &extra, &(Error){0}) && extra.launch_count == count) {
        for (size_t i = 0; i < count; i++) {
            KernelLaunch *to = &report->launches[first + i], *from = &extra.launches[i];
            TAKE_OVER(to, from, advice, advice_count)
            TAKE_OVER(to, from, lines, line_count)
            TAKE_OVER(to, from, samplings, sampling_count)
        }
        *PUSH(report->attached, report->attached_count) = extra.text;
        extra.text = (Text){0};
    }
    report_free(&extra);
}

static bool read_binary(const char *path, const WantedMetrics *wanted, Report *report,
                        Error *error) {
    char *ncu = ncu_find();
    if (!ncu) {
        char *why = ncu_why_missing();
        error_set_kind(error, ERROR_UNAVAILABLE,
                       "only ncu can read an .ncu-rep file, and %s. %s Or export "
                       "the report where it was made, with 'ncu --import FILE --csv --page raw'.",
                       why, ncu_cure(NCU_MISSING));
        free(why);
        return false;
    }
    Text details = {0};
    const Import imports[] = {{path, PAGE_RAW, EVERY_LAUNCH, &report->text},
                              {path, PAGE_DETAILS, EVERY_LAUNCH, &details}};
    if (ncu_import(ncu, imports, COUNT_OF(imports), error) && report_parse(wanted, report, error))
        attach(report, 0, report->launch_count, wanted, &details);
    text_free(&details);
    free(ncu);
    return !error_is_set(error);
}

void report_read_source_and_samples(const char *path, const WantedMetrics *wanted, Report *report,
                                    const size_t launches[], size_t count) {
    char *ncu = is_binary_report(path) ? ncu_find() : NULL;
    if (!ncu)
        return;
    Text *pages = allocate(2 * count, sizeof *pages);
    Import *imports = allocate(2 * count, sizeof *imports);
    for (size_t i = 0; i < 2 * count; i++)
        imports[i] = (Import){path, i % 2 ? PAGE_SAMPLES : PAGE_SOURCE, launches[i / 2], &pages[i]};
    ncu_import(ncu, imports, 2 * count, &(Error){0}); /* A page that fails stays empty. */
    for (size_t i = 0; i < 2 * count; i++)
        attach(report, launches[i / 2], 1, wanted, &pages[i]);
    free(imports);
    free(pages);
    free(ncu);
}

bool report_from_pages(const LaunchPages launches[], size_t count, const WantedMetrics *wanted,
                       Report *report, Error *error) {
    *report = (Report){0};
    for (size_t i = 0; i < count; i++)
        text_add(&report->text, "%s", text_string(&launches[i].pages[PAGE_RAW]));
    if (!report_parse(wanted, report, error))
        return false;
    for (size_t i = 0; i < count && report->launch_count == count; i++) {
        for (size_t page = PAGE_DETAILS; page < LAUNCH_PAGE_COUNT; page++) {
            Text copy = {0};
            text_add(&copy, "%s", text_string(&launches[i].pages[page]));
            attach(report, i, 1, wanted, &copy);
        }
    }
    return true;
}

Report report_of_values(const char *kernel, const KnownMetric values[], size_t count,
                        const WantedMetrics *wanted) {
    Report report = {0};
    allocate_metric_types(&report, wanted);
    text_add(&report.text, "%s", kernel);
    Reader reader = {.report = &report, .wanted = wanted};
    KernelLaunch *launch = reader_add_launch(&reader, text_string(&report.text));
    for (const KnownMetric *known = values; known < values + count; known++) {
        Slot slot = reader_slot(&reader, known->metric, known->unit);
        if (slot.is_wanted && isfinite(known->value))
            *PUSH(launch->metrics, launch->metric_count) = (Metric){slot.id, known->value, NULL};
    }
    return report;
}

bool report_read(const char *path, const WantedMetrics *wanted, Report *report, Error *error) {
    *report = (Report){0};
    const char *file = input_path(path);
    if (is_binary_report(file))
        return read_binary(file, wanted, report, error) || FAIL_WITHIN(error, "%s", path);
    if (!file_read_gzip(file, MAX_REPORT_BYTES, &report->text, error))
        return false;
    if (strings_equal(report->text.data, "NVR"))
        return FAIL(error, "%s: ncu cannot read an .ncu-rep from a pipe; give the file's path",
                    path);
    return report_parse(wanted, report, error) || FAIL_WITHIN(error, "%s", path);
}

static void launch_free(KernelLaunch *launch) {
    for (size_t i = 0; i < launch->line_count; i++) {
        free(launch->lines[i].metrics);
        free(launch->lines[i].instructions);
    }
    free(launch->metrics);
    free(launch->advice);
    free(launch->lines);
    free(launch->samplings);
}

void report_free(Report *report) {
    for (size_t i = 0; i < report->launch_count; i++)
        launch_free(&report->launches[i]);
    for (size_t i = 0; i < report->attached_count; i++)
        text_free(&report->attached[i]);
    free(report->attached);
    free(report->launches);
    free(report->metric_types);
    text_free(&report->text);
    text_free(&report->complaints);
    *report = (Report){0};
}
