/* A capture is the result of running a program under ncu: the pages of each profiled launch, the
 * commands that were run, and what went wrong. The worker makes it and sends it to the agent. */
#ifndef SONDE_CAPTURE_H
#define SONDE_CAPTURE_H

#include "runtime/ncu/report.h"

typedef enum {
    CAPTURE_FINE,
    CAPTURE_NO_NCU,
    CAPTURE_NO_PERMISSION,
    CAPTURE_NCU_FAILED,
    CAPTURE_NO_PROGRAM,
    CAPTURE_NO_KERNELS,
    CAPTURE_CRASHED,
    CAPTURE_HUNG,
    CAPTURE_INTERRUPTED,
} CaptureProblem;
extern const char *const CAPTURE_PROBLEM_NAMES[];

/* The time that a program spent in one kernel, over all the launches that were timed. */
typedef struct {
    char *name;
    double launches, total_ns;
} KernelTotal;

/* What timed a program's launches. An older worker does not say. */
typedef enum { TIMED_BY_UNKNOWN, TIMED_BY_NCU, TIMED_BY_CUPTI } LaunchTimer;
extern const char *const LAUNCH_TIMER_NAMES[];

/* A zeroed Capture is empty. It may hold launches even if it has a problem. */
typedef struct {
    CaptureProblem problem;
    Text message;         /* sentences on the problem, and on anything else the user should know */
    StringList commands;  /* each run of ncu, quoted for a shell */
    KernelTotal *kernels; /* every kernel that the timing run saw, the costliest first */
    LaunchPages *launches;
    size_t kernel_count, launch_count;
    LaunchTimer timer;
    bool has_idle_pct;
    double idle_pct; /* of the time from the first counted launch to the last, with no kernel
                        running */
} Capture;

/* Sees a capture just before each run of ncu, so that it can pass on what there is so far. To give
 * it state, embed it as the first member of a larger struct. */
typedef struct CaptureObserver CaptureObserver;
struct CaptureObserver {
    void (*before_run)(CaptureObserver *self, const Capture *capture);
};

/* Only the first problem is kept, because later ones usually have the same cause. */
void capture_fail(Capture *capture, CaptureProblem problem, const char *format, ...) PRINTF_LIKE(3);
void capture_fail_as_interrupted(Capture *capture);
void capture_drop_launches(Capture *capture);
void capture_free(Capture *capture);

json_t *capture_kernels_to_json(const Capture *capture);
/* The status is all of a capture except its launches, which can be too large for one message. */
json_t *capture_status_to_json(const Capture *capture);
/* Replaces the capture's status, and leaves its launches. */
bool capture_status_from_json(json_t *json, Capture *capture, Error *error);
json_t *capture_to_json(const Capture *capture);
bool capture_from_json(json_t *json, Capture *capture, Error *error);

void launch_pages_free(LaunchPages *launch);
/* Whether this is the name of a report, a log or a program's output, with no directory in it. */
bool is_capture_file(const char *name);

#endif
