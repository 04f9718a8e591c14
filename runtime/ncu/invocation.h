/* An invocation is one run of ncu that writes a report file. This module builds its command line,
 * reads its log for errors, and imports the launches that it profiled. */
#ifndef SONDE_INVOCATION_H
#define SONDE_INVOCATION_H

#include "runtime/base/string_list.h"
#include "runtime/ncu/capture.h"

typedef struct {
    char *ncu, *report, *log; /* paths */
    StringList words; /* the command so far; the caller adds further options, then the program */
} Invocation;

/* Like ncu_find, and records a problem in the capture if ncu is not found. */
char *capture_find_ncu(Capture *capture);
/* Records a problem in the capture unless ncu_starts. */
void capture_check_ncu_starts(const char *ncu, Capture *capture);

/* The run will write NAME.ncu-rep and NAME.log in the directory. Returns false if ncu is not found.
 * Free the invocation in either case. */
bool invocation_begin(Invocation *invocation, const char *directory, const char *name,
                      Capture *capture);
/* Adds the options that collect the full set of metrics, and the source files. */
void invocation_collect_everything(Invocation *invocation);
/* Call this when the command is complete, just before running it. It adds the command to the
 * capture, and shows the capture to the observer, which may be NULL. */
void invocation_record(const Invocation *invocation, Capture *capture, CaptureObserver *observer);
/* Returns ncu's log, which the caller frees, and records a problem if ncu itself failed. `output`
 * is the end of what the profiled program printed. */
Text invocation_check_log(const Invocation *invocation, const char *output, Capture *capture);
bool invocation_has_report(const Invocation *invocation);
/* Adds up to `count` launches from the report to the capture, and returns how many it added. */
size_t invocation_import(const Invocation *invocation, size_t count, Capture *capture);
/* Does the same for the launches with these indices. */
size_t invocation_import_some(const Invocation *invocation, const size_t indices[], size_t count,
                              Capture *capture);
void capture_fail_to_import(Capture *capture, const char *report, const Error *error);
void invocation_free(Invocation *invocation);

#endif
