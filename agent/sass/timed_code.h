/* What one launch executes between the start and the stop of its timer, as read from its machine
 * code. It is stored with the launch in the transcript, so a replay needs neither cubin nor tool.
 */
#ifndef SONDE_TIMED_CODE_H
#define SONDE_TIMED_CODE_H

#include "agent/sass/names.h"
#include "runtime/base/json.h"

/* All instructions of one name. The counts are those of the thread that does the most. An
 * instruction whose predicate was false only takes an issue slot, and is counted as a NOP. */
typedef struct {
    char name[INSTRUCTION_NAME_SIZE];
    double executed;
    double in_chain;     /* those on the longest chain, in which each waits for the one before */
    double conditional;  /* further ones that may run, depending on data */
    double fewest;       /* what the traced thread that executes the fewest of them executes */
    double stall_cycles; /* the waits that the compiler put after the executed ones */
} InstructionCount;

typedef enum {
    CODE_ABSENT,         /* the worker gave no cubin, or the transcript is older than this */
    CODE_UNREADABLE,     /* sonde cannot read this architecture's code, or this kernel's */
    CODE_DATA_DEPENDENT, /* it was read, but how long a loop runs depends on data */
    CODE_COUNTED,
} CodeState;

typedef struct {
    CodeState state;
    char *problem;            /* why it is unreadable, or NULL */
    char *listing;            /* the main loop, for people and models; may be NULL */
    InstructionCount *counts; /* the most frequent first */
    size_t count;
    double taken_branches;
    double loop_instructions; /* the length of the main loop's body */
    /* The offsets in the kernel of the main loop's first and last instructions, in bytes. They are
     * of use only with the cubin, so the JSON form leaves them out. */
    size_t loop_first_byte, loop_last_byte;
    int working_warps; /* of one block */
    bool diverges;     /* some threads spend the timed region in other code */
    bool is_timed; /* the kernel reads a timer twice; otherwise the region is the whole kernel */
    bool reads_timer_inside;
    /* These two are set only if the reading watched the records. */
    bool value_is_known; /* the `value` that it reports follows from its parameters alone */
    bool reports_timer;  /* the `cycles` that it reports are its timer's stop less its start */
    bool has_launch_bounds;
} TimedCode;

static inline bool timed_code_was_read(const TimedCode *code) {
    return code->state == CODE_DATA_DEPENDENT || code->state == CODE_COUNTED;
}

TimedCode timed_code_unreadable(const char *problem);
/* The listing is left out unless it is asked for, since many launches share one. */
json_t *timed_code_to_json(const TimedCode *code, bool with_listing);
/* NULL gives CODE_ABSENT. Free the code whether or not this succeeds. */
bool timed_code_from_json(json_t *json, TimedCode *code, Error *error);
/* Adds such as "1 FFMA, 0.016 IADD3": the most frequent instructions, divided by `operations`. */
void timed_code_describe(const TimedCode *code, double operations, Text *text);
void timed_code_free(TimedCode *code);

#endif
