/* What the opcodes of each architecture mean, from templates/sass/opcodes.json. From sm_75 on, an
 * instruction is 128 bits long and has its operands in the same few slots. */
#ifndef SONDE_OPCODES_H
#define SONDE_OPCODES_H

#include "runtime/base/json.h"

typedef struct {
    uint64_t low, high;
} Encoding;

/* The slots that an operand can stand in. D is a result and A, B and C are sources. GUARD is the
 * predicate that an instruction runs under, P and Q are predicates that it sets, and S is one that
 * it reads. */
typedef enum {
    SLOT_D,
    SLOT_A,
    SLOT_B,
    SLOT_C,
    SLOT_GUARD,
    SLOT_P,
    SLOT_Q,
    SLOT_S,
    SLOT_COUNT
} Slot;

typedef struct {
    bool is_used;
    bool is_uniform; /* it names a register or predicate that the whole warp shares */
    bool is_address;
} SlotUse;

typedef struct ModifierField ModifierField;

typedef struct {
    const char *mnemonic;
    SlotUse slots[SLOT_COUNT];
    ModifierField *fields; /* in the order in which their modifiers are spelled */
    size_t field_count;
} Opcode;

typedef struct InstructionSet InstructionSet;

/* NULL for an architecture that the table lacks. The set is kept until the process ends. */
const InstructionSet *instruction_set_for(int architecture);
/* NULL if the architecture has no such opcode. */
const Opcode *opcode_of(const InstructionSet *set, Encoding encoding);
/* Whether any architecture has it. */
bool is_known_mnemonic(const char *mnemonic);
/* Adds the modifiers that follow the mnemonic, such as ".E.64.STRONG.GPU". */
void opcode_spell_modifiers(const Opcode *opcode, Encoding encoding, Text *name);

/* Returns the number in `count` bits, of which there may be up to 64, from bit `first` on. */
static inline uint64_t encoding_bits(Encoding encoding, unsigned first, unsigned count) {
    uint64_t bits = first < 64 ? encoding.low >> first : encoding.high >> (first - 64);
    if (first > 0 && first < 64)
        bits |= encoding.high << (64 - first);
    return count < 64 ? bits & ((UINT64_C(1) << count) - 1) : bits;
}

#endif
