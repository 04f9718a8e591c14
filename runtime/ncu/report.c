#include "runtime/ncu/report.h"

#include <math.h>
#include <string.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/utf16.h"
#include "runtime/ncu/parse.h"

static const size_t MAX_REPORT_BYTES = (size_t)8 << 30;

/* The last is a line of source, from a file saved on Windows, at the end of its cell. */
static bool is_spare_return(const char *at) {
    return starts_with(at, "\r\n") || starts_with(at, "\r\r") || starts_with(at, "\r\",");
}

/* NULs, a terminal's colour codes, byte order marks where files were joined, and lone CRs. */
static void clean(Text *text) {
    char *to = text->data, *end = text->data + text->length;
    for (const char *from = text->data; from < end;) {
        size_t plain = strcspn(from, "\033\r\xEF");
        if (to != from)
            memmove(to, from, plain);
        to += plain;
        from += plain;
        if (starts_with(from, "\033[")) {
            from += 2 + strspn(from + 2, "0123456789;");
            from += from < end;
        } else if (starts_with(from, "\xEF\xBB\xBF")) {
            from += 3;
        } else if (from < end) {
            if (*from && !is_spare_return(from))
                *to++ = (char)(*from == '\r' ? '\n' : *from);
            from++;
        }
    }
    *to = '\0';
    text->length = (size_t)(to - text->data);
}

static void settle_numbers(Report *report, char decimal_mark) {
    for (KernelLaunch *launch = report->launches; launch < report->launches + report->launch_count;
         launch++) {
        size_t kept = 0;
        for (Metric *metric = launch->metrics; metric < launch->metrics + launch->metric_count;
             metric++) {
            double value = metric->cell ? metric->value * number_read(metric->cell, decimal_mark)
                                        : metric->value;
            /* 14.46 us is 14460 ns, not a hair more. */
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

static bool explain_emptiness(const Report *report, bool ran_no_kernel, bool has_ncus_lines,
                              Error *error) {
    if (report->problem == NCU_NO_PERMISSION)
        return FAIL(error,
                    "ncu had no permission to read the GPU's counters (ERR_NVGPUCTRPERM). %s",
                    ncu_cure(report->problem));
    if (report->problem)
        return FAIL(error,
                    "it holds no launch, since ncu failed: %s Check that the program runs without "
                    "ncu, and that "
                    "ncu is as new as the driver.",
                    text_string(&report->complaints));
    if (ran_no_kernel)
        return FAIL(
            error,
            "ncu says that no kernels were profiled. Check that the program launches one, that the "
            "filters "
            "(-k, -s, -c) let it through, and for a child process give --target-processes all.");
    return FAIL(
        error,
        has_ncus_lines
            ? "it holds ncu's progress but no table. If ncu was given -o, diagnose that file."
            : "it is no ncu report: neither a details, raw or source page nor an export");
}

bool report_parse(Wanted wanted, Report *report, Error *error) {
    text_from_utf16(&report->text);
    text_add(&report->text, "%s", "");
    clean(&report->text);
    char *at = report->text.data;
    report->units = allocate(wanted.id_count, sizeof *report->units);
    report->problem = ncu_problem_in(at, &report->complaints);
    bool ran_no_kernel = strstr(at, "No kernels were profiled"),
         has_ncus_lines = strstr(at, "==PROF==");
    Reader reader = {.report = report, .wanted = wanted};
    while (*at)
        if (!read_table_form(&reader, &at) && !read_pairs_form(&reader, &at) &&
            !read_source_form(&reader, &at) && !read_text_form(&reader, &at))
            take_line(&at);
    row_free(&reader.row);
    settle_numbers(report, locale_decimal_mark(&reader.locale));
    return report->launch_count || explain_emptiness(report, ran_no_kernel, has_ncus_lines, error);
}

#define TAKE_OVER(to, from, items, count)                                                          \
    if (!(to)->items) {                                                                            \
        (to)->items = (from)->items;                                                               \
        (to)->count = (from)->count;                                                               \
        (from)->items = NULL;                                                                      \
        (from)->count = 0;                                                                         \
    }

/* The raw page has the metrics; ncu's rules, the source and the samples each have their own. This
 * takes the page, which is about `count` launches from `first` on. */
static void attach(Report *report, size_t first, size_t count, Wanted wanted, Text *page) {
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

static bool read_binary(const char *path, Wanted wanted, Report *report, Error *error) {
    char *ncu = ncu_find();
    if (!ncu) {
        report->problem = NCU_MISSING;
        return FAIL(error,
                    "only ncu can read this form, and it was not found. %s Or export the report "
                    "where it was made, with 'ncu --import FILE --csv --page raw'.",
                    ncu_cure(NCU_MISSING));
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

void report_read_closely(const char *path, Wanted wanted, Report *report, const size_t launches[],
                         size_t count) {
    char *ncu = is_binary_report(path) ? ncu_find() : NULL;
    if (!ncu)
        return;
    Text *pages = allocate(2 * count, sizeof *pages);
    Import *imports = allocate(2 * count, sizeof *imports);
    for (size_t i = 0; i < 2 * count; i++)
        imports[i] = (Import){path, i % 2 ? PAGE_SAMPLES : PAGE_SOURCE, launches[i / 2], &pages[i]};
    ncu_import(ncu, imports, 2 * count, &(Error){0});
    for (size_t i = 0; i < 2 * count; i++)
        attach(report, launches[i / 2], 1, wanted, &pages[i]);
    free(imports);
    free(pages);
    free(ncu);
}

bool report_from_pages(const LaunchPages launches[], size_t count, Wanted wanted, Report *report,
                       Error *error) {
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

bool report_read(const char *path, Wanted wanted, Report *report, Error *error) {
    *report = (Report){0};
    const char *file = input_path(path);
    if (is_binary_report(file))
        return read_binary(file, wanted, report, error) || FAIL_WITHIN(error, "%s", path);
    if (!file_read(file, MAX_REPORT_BYTES, &report->text, error))
        return false;
    if (strings_equal(report->text.data, "NVR"))
        return FAIL(error, "%s: an .ncu-rep must be a file, not a stream", path);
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
    free(report->units);
    text_free(&report->text);
    text_free(&report->complaints);
    *report = (Report){0};
}
