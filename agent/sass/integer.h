/* Works out, on the host, the integer instructions that a kernel's loop counters and branches
 * depend on. Whatever else an instruction computes, and whatever comes from memory, is unknown. */
#ifndef SONDE_INTEGER_H
#define SONDE_INTEGER_H

#include "agent/sass/decode.h"

enum { CONSTANT_BANK_WORDS = 1024 };

/* What one thread can know of its launch. */
typedef struct {
    uint32_t constants[CONSTANT_BANK_WORDS]; /* the start of constant bank 0 */
    bool constant_is_known[CONSTANT_BANK_WORDS];
    uint32_t block, thread;
    uint64_t cycles_between_reads; /* the made-up time from one read of a timer to the next */
} ThreadInputs;

typedef struct {
    uint32_t values[LOCATION_COUNT];
    bool is_known[LOCATION_COUNT];
} Registers;

typedef enum {
    OPERATION_UNKNOWN,
    OPERATION_MOVE,
    OPERATION_ADD,
    OPERATION_MULTIPLY_ADD,
    OPERATION_SHIFT_ADD,
    OPERATION_LOGIC,
    OPERATION_FUNNEL_SHIFT,
    OPERATION_SELECT,
    OPERATION_COMPARE,
    OPERATION_PREDICATE_LOGIC,
    OPERATION_MIN_MAX,
    OPERATION_ADD_MIN_MAX,
    OPERATION_PERMUTE,
    OPERATION_ABSOLUTE,
    OPERATION_LOAD_CONSTANT,
    OPERATION_READ_SPECIAL,
    /* The compiler divides integers by way of these three. */
    OPERATION_TO_FLOAT,
    OPERATION_RECIPROCAL,
    OPERATION_TO_INTEGER,
} OperationKind;

typedef enum { OPERAND_REGISTER, OPERAND_IMMEDIATE, OPERAND_CONSTANT, OPERAND_UNKNOWN } OperandKind;

typedef struct {
    OperandKind kind;
    Location location;
    uint64_t number; /* an immediate, or an offset in constant bank 0 */
    bool is_wide, is_negated;
} IntegerOperand;

/* An instruction, decoded for being worked out many times. */
typedef struct {
    OperationKind kind;
    IntegerOperand a, b, c;
    Condition predicates[3]; /* carries, or the predicates that it combines or selects by */
    Location result, first_predicate, second_predicate;
    bool is_wide, is_signed, is_high, is_extended;
    bool shifts_right, wraps, has_wide_type;
    unsigned
        control; /* a shift, a truth table, a special register or the outcomes of a comparison */
    unsigned combiner; /* a second truth table */
} Operation;

Operation operation_decode(const Kernel *kernel, const Instruction *instruction);
/* Writes the locations that it reads into `sources`, and gives how many. */
enum { MAX_OPERATION_SOURCES = 9 };
size_t operation_sources(const Operation *operation, Location sources[MAX_OPERATION_SOURCES]);

Registers registers_unknown(void);
/* Sets the instruction's results, or forgets them if they cannot be worked out. */
void operation_execute(const Operation *operation, const Instruction *instruction,
                       const ThreadInputs *inputs, Registers *registers);
void registers_forget(Registers *registers, const Instruction *instruction);

#endif
