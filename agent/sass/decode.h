/* A kernel's machine code, decoded far enough to follow its control flow and its dependencies. */
#ifndef SONDE_DECODE_H
#define SONDE_DECODE_H

#include "agent/sass/cubin.h"
#include "agent/sass/names.h"
#include "agent/sass/opcodes.h"
#include "runtime/base/string_list.h"

enum { INSTRUCTION_BYTES = 16, MAX_KERNEL_INSTRUCTIONS = 1 << 16 };

/* Every register and predicate has a number, its location. ZERO stands for the registers that are
 * always 0, and TRUE for the predicates that always hold. */
typedef uint16_t Location;
enum {
    FIRST_REGISTER = 0,
    FIRST_UNIFORM_REGISTER = 256,
    FIRST_PREDICATE = 512,
    FIRST_UNIFORM_PREDICATE = 520,
    LOCATION_ZERO = 528,
    LOCATION_TRUE,
    LOCATION_COUNT
};

/* Registers that follow each other and hold one wide value. */
typedef struct {
    Location first;
    uint16_t count;
} Span;

typedef struct {
    Location location;
    bool is_negated;
} Condition;

typedef enum {
    FLOW_NEXT,
    FLOW_BRANCH,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_EXIT,
    FLOW_INDIRECT, /* it jumps to an address in a register */
} Flow;

typedef enum { TIMER_READ_NONE, TIMER_READ_CYCLES, TIMER_READ_NANOSECONDS } TimerRead;

enum { MAX_WRITES = 4, MAX_READS = 8 };

typedef struct {
    Encoding encoding;
    const Opcode *opcode; /* NULL if the table lacks it */
    const char *name;
    size_t name_index; /* in the kernel's `names`, which own the string */
    InstructionKind kind;
    /* The predicates that must all hold for it to take effect. Only a branch has more than one. */
    Condition conditions[3];
    size_t condition_count;
    Span writes[MAX_WRITES], reads[MAX_READS];
    size_t write_count, read_count;
    Flow flow;
    size_t target; /* of a branch or call, as an index */
    TimerRead timer;
    unsigned stall; /* the cycles that the compiler makes the warp wait after it */
} Instruction;

/* The first of every kernel's names is "NOP", whether or not it has that instruction. */
enum { NOP_NAME_INDEX = 0 };

typedef struct {
    int architecture;
    CubinKernel layout; /* its `code` is no longer set */
    Instruction *instructions;
    size_t count;
    StringList names; /* each distinct name of an instruction, once */
} Kernel;

/* Free the kernel whether or not this succeeds. */
bool kernel_decode(const Text *cubin, const char *name, int architecture, Kernel *kernel,
                   Error *error);
void kernel_free(Kernel *kernel);

/* The register in the eight bits from `bit` on, or the predicate in the four. */
Location register_at(const Kernel *kernel, const Instruction *instruction, unsigned bit,
                     bool is_uniform);
Condition predicate_at(const Instruction *instruction, unsigned bit, bool is_uniform);
/* The register or predicate in a slot: ZERO or TRUE if the instruction does not use that slot. */
Location slot_location(const Kernel *kernel, const Instruction *instruction, Slot slot);

#endif
