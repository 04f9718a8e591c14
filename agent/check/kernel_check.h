/* The verdict on whether a kernel is right: the reason, the evidence, and what it holds for. */
#ifndef SONDE_KERNEL_CHECK_H
#define SONDE_KERNEL_CHECK_H

#include "agent/kernel/launch_cases.h"
#include "runtime/worker/benchmark_client.h"

/* docs/checking.md explains each. */
typedef enum {
    CHECK_RIGHT,
    /* The kernel is wrong. */
    CHECK_DIFFERS,
    CHECK_UNWRITTEN,
    CHECK_INPUT_CHANGED,
    CHECK_PRECISION,
    CHECK_OUT_OF_BOUNDS,
    CHECK_FAULT,
    CHECK_TIMEOUT,
    CHECK_RACE,
    CHECK_UNINITIALISED,
    CHECK_TOO_FAST,
    /* Nothing is proved, because of the reference. */
    CHECK_REFERENCE_FAULTS,
    CHECK_REFERENCE_NOT_FINITE,
    CHECK_REFERENCE_VARIES,
    CHECK_REFERENCE_ONLY_ZEROS,
    CHECK_REFERENCE_WRITES_NOTHING
} CheckReason;
extern const char *const CHECK_REASON_NAMES[];

typedef struct {
    char *label;
    char name[NAME_SIZE];
    size_t argument; /* its position among the new kernel's arguments, counting from 1; or 0 */
    bool is_poisoned, is_passed_to_reference;
    BufferComparison comparison;
} CheckedBuffer;

/* Something that the verdict points out. The id is for programs, and is never freed. */
typedef struct {
    const char *id;
    char *text;
} Remark;

typedef struct {
    Remark *items;
    size_t count;
} Remarks;

/* The values that one buffer had, over all the kinds of input that were checked. */
typedef struct {
    char *label;
    double low, high;
    bool is_whole; /* it had only whole numbers */
} CheckedRange;

typedef struct {
    CheckReason reason;
    char *detail;           /* the words of the driver, the sanitizer or the roofs; may be NULL */
    Rounding gap_rounding;  /* for CHECK_PRECISION, the rounding that the differences fit */
    CheckedBuffer *buffers; /* those that either side changed, in the launch that decided */
    size_t buffer_count;
    bool has_module;    /* the reference is a PyTorch module */
    bool expects_files; /* some outputs are given by files */
    uint32_t seed;      /* from which all inputs and random sizes were drawn */

    /* The launch that showed the reason. The job has no contender if no one launch did. */
    BenchmarkJob failing_job;
    Values failing_sizes;
    char *failing_file; /* where its input was saved, or NULL */

    /* What was checked and found right. */
    SizeList sizes;   /* the timed sizes first */
    StringList cases; /* as the user gave them */
    bool kinds[INPUT_KIND_COUNT];
    CheckedRange *ranges;
    size_t range_count;
    StringList unvaried; /* the buffers that hold files or constants */
    size_t launches;     /* of the new kernel, each of which was compared */
    SanitizerFinding sanitizer;
    Remarks dropped, warnings;
} KernelCheck;

bool check_reason_blames_reference(CheckReason reason);
/* Does nothing if the list has this very remark. */
void remarks_add(Remarks *remarks, const char *id, const char *format, ...) PRINTF_LIKE(3);
bool remarks_have(const Remarks *remarks, const char *id);

/* Returns what a job's reply shows. The job must have been run, and must not have been refused. */
CheckReason check_reason_of(const BenchmarkJob *job, const BenchmarkReply *reply,
                            Rounding *gap_rounding);
/* Replaces the check's buffers with those of the result. */
void kernel_check_take_buffers(KernelCheck *check, const BenchmarkJob *job,
                               const BenchmarkResult *result);
/* Notes the ranges of the job's random buffers, and the names of its other inputs. */
void kernel_check_describe_inputs(KernelCheck *check, const BenchmarkJob *job,
                                  bool is_only_positive);
void kernel_check_free(KernelCheck *check);

#endif
