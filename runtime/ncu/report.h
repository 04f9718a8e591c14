/* Reads a report of Nsight Compute (ncu) in any of its formats, which are told apart by content.
 * Only the metrics that the caller wants are kept, and all strings point into the report's own
 * text, so a large report takes little more memory than its size. */
#ifndef SONDE_REPORT_H
#define SONDE_REPORT_H

#include "runtime/base/name_index.h"
#include "runtime/ncu/import.h"
#include "runtime/ncu/ncu.h"
#include "runtime/ncu/number.h"
#include "runtime/ncu/sampling.h"

typedef struct {
    size_t id;    /* as in WantedMetrics */
    double value; /* in the base unit */
    /* Only the parsers see this set. Until the file's locale is known, it holds the value as text,
     * and `value` holds the factor to the base unit. */
    const char *cell;
} Metric;

/* The result of one of ncu's own rules. */
typedef struct {
    const char *rule; /* NULL in a plain-text report, which does not name the rules */
    const char *text;
    double speedup_pct; /* NaN if the rule gives no estimate */
    bool is_local;      /* the estimate is for one hardware unit, not for the whole kernel */
} NcuAdvice;

typedef struct {
    const char *text; /* SASS */
    double samples;
} Instruction;

typedef struct {
    const char *file, *text;
    const char *stall; /* the most frequent reason for a stall on this line, or NULL */
    int line;
    double samples; /* how often ncu found a warp stalled here */
    Metric *metrics;
    Instruction *instructions;
    size_t metric_count, instruction_count;
} SourceLine;

typedef struct {
    const char *kernel;
    const char *device; /* the GPU's name, or NULL */
    double grid, block; /* blocks, and threads in a block; NaN if the report does not say */
    double invocations; /* more than 1 only in a per-kernel summary */
    int architecture;   /* 90 for sm_90; 0 if the report does not say */
    Metric *metrics;
    NcuAdvice *advice;
    SourceLine *lines;
    Sampling *samplings;
    size_t metric_count, advice_count, line_count, sampling_count;
} KernelLaunch;

/* What the values of one metric id have in common. */
typedef struct {
    const char *name;     /* set only by report_parse_as_printed */
    char unit[UNIT_SIZE]; /* empty if the metric has no unit, or is not in the report */
} MetricType;

typedef struct {
    Text text;
    Text *attached; /* the text of further pages, which the launches also point into */
    size_t attached_count;
    KernelLaunch *launches;
    size_t launch_count;
    MetricType *metric_types; /* indexed by id */
    size_t metric_type_count;
    NcuProblem problem; /* an error that ncu printed among the results */
    Text complaints;    /* the text of those errors */
} Report;

/* Maps the name or label of each wanted metric to an id below `id_count`. Several names may share
 * an id. For a value in percent, the key "LABEL|%" is tried before "LABEL". */
typedef struct {
    NameIndex ids;
    size_t id_count;
} WantedMetrics;

/* Names are matched in any case. */
void wanted_metrics_add(WantedMetrics *wanted, const char *name, size_t id);

/* All the pages that ncu prints about one launch, as CSV. */
typedef struct {
    Text pages[LAUNCH_PAGE_COUNT];
} LaunchPages;

/* The next four functions fail if the report holds no launch, and the error says why. Free the
 * report whether or not they succeed. */

/* The error is ERROR_UNAVAILABLE if the file is an .ncu-rep and ncu is not installed. */
bool report_read(const char *path, const WantedMetrics *wanted, Report *report, Error *error);
bool report_from_pages(const LaunchPages launches[], size_t count, const WantedMetrics *wanted,
                       Report *report, Error *error);
/* Parses the text that `report->text` already holds. */
bool report_parse(const WantedMetrics *wanted, Report *report, Error *error);
/* Parses a raw page in `report->text` that ncu printed in the C locale. Every column is kept, in
 * the unit that ncu printed, and `metric_types` names them. */
bool report_parse_as_printed(Report *report, Error *error);

/* Adds the source lines and the PM samples of the launches at these indices, if `path`, from which
 * the report was read, is an .ncu-rep. A page that the file lacks is left out. */
void report_read_source_and_samples(const char *path, const WantedMetrics *wanted, Report *report,
                                    const size_t launches[], size_t count);

/* A value that was measured without ncu, under the name of the ncu metric that means the same. */
typedef struct {
    const char *metric, *unit;
    double value; /* in the base unit; NaN if it is unknown */
} KnownMetric;

/* Makes a report of one launch from these values. */
Report report_of_values(const char *kernel, const KnownMetric values[], size_t count,
                        const WantedMetrics *wanted);
void report_free(Report *report);

#endif
