/* Turns an .ncu-rep file into CSV. The format is ncu's own, so this runs "ncu --import". */
#ifndef SONDE_IMPORT_H
#define SONDE_IMPORT_H

#include "runtime/base/text.h"

typedef enum {
    PAGE_RAW,     /* every metric */
    PAGE_DETAILS, /* has the results of ncu's own rules */
    PAGE_SOURCE,  /* counts for each source line and instruction */
    PAGE_SAMPLES, /* PM sampling */
    PAGE_SYMBOLS, /* the raw page with mangled kernel names, which ncu's filters match exactly */
} Page;
/* A launch is described by the pages before PAGE_SYMBOLS. */
enum { LAUNCH_PAGE_COUNT = PAGE_SYMBOLS };

#define EVERY_LAUNCH SIZE_MAX

typedef struct {
    const char *path;
    Page page;
    size_t launch; /* the index of one launch in the report, or EVERY_LAUNCH */
    Text *csv;     /* receives the page, with its values in base units */
} Import;

bool is_binary_report(const char *path);
/* Runs several imports at a time. Every report has a raw page, so failing to read PAGE_RAW or
 * PAGE_SYMBOLS is an error. Any other page that cannot be read is left empty. */
bool ncu_import(const char *ncu, const Import imports[], size_t count, Error *error);

#endif
