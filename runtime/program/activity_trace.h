/* Times a program's launches with CUPTI's activity records. Unlike under ncu, the program keeps its
 * speed, its kernels may overlap, and there is no limit of a few thousand launches. */
#ifndef SONDE_ACTIVITY_TRACE_H
#define SONDE_ACTIVITY_TRACE_H

#include "runtime/base/string_list.h"
#include "runtime/program/launch_list.h"
#include "runtime/program/memory_file.h"

typedef struct {
    MemoryFile library, records;
    StringList words; /* the start of a command; the caller adds the program's own words */
} ActivityTrace;

/* `range` is the name of an NVTX range, or NULL. Returns false if CUPTI cannot be found, and then
 * there is nothing to free. */
bool activity_trace_begin(ActivityTrace *trace, const char *range);
/* Reads what the program's processes have recorded. The list may be empty. */
LaunchList activity_trace_read(const ActivityTrace *trace, const char *range);
void activity_trace_free(ActivityTrace *trace);

#endif
