/* Reads the table that .tools/opcodes.py makes. A row of its "opcodes" has a mnemonic, the opcode,
 * the slots in use, the fields of its modifiers and the architectures that have it. A row of its
 * "fields" has a list of bits, and the modifiers for each value of those bits. */
#include "agent/sass/opcodes.h"

#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

/* The opcode is the low 12 bits, with the bit that selects uniform operands above them. */
enum { OPCODE_BITS = 12, UNIFORM_BIT = 91, OPCODE_COUNT = 2 << OPCODE_BITS };
enum { COLUMN_MNEMONIC, COLUMN_CODE, COLUMN_SLOTS, COLUMN_FIELDS, COLUMN_ARCHITECTURES };

struct InstructionSet {
    int architecture;
    Opcode *opcodes[OPCODE_COUNT];
    InstructionSet *next;
};

static const json_t *table(const char *key) {
    return member(embedded_table("sass/opcodes.json"), key);
}

uint64_t encoding_bits(Encoding encoding, unsigned first, unsigned count) {
    uint64_t bits = first < 64 ? encoding.low >> first : encoding.high >> (first - 64);
    if (first > 0 && first < 64)
        bits |= encoding.high << (64 - first);
    return count < 64 ? bits & ((UINT64_C(1) << count) - 1) : bits;
}

static bool lists_number(const json_t *numbers, int wanted) {
    for (size_t i = 0; i < json_array_size(numbers); i++)
        if (json_integer_value(json_array_get(numbers, i)) == wanted)
            return true;
    return false;
}

/* The slots are words such as "d", "Ua" for a uniform register and "a[" for an address. */
static void read_slots(const char *words, Opcode *opcode) {
    static const char letters[SLOT_COUNT + 1] = "dabcgpqs";
    for (Slot slot = 0; slot < SLOT_COUNT; slot++) {
        const char *letter = strchr(words, letters[slot]);
        if (letter)
            opcode->slots[slot] =
                (SlotUse){true, letter > words && letter[-1] == 'U', letter[1] == '['};
    }
}

static InstructionSet *read_set(int architecture) {
    InstructionSet *set = NEW(InstructionSet);
    set->architecture = architecture;
    const json_t *rows = table("opcodes");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!lists_number(json_array_get(row, COLUMN_ARCHITECTURES), architecture))
            continue;
        Opcode *opcode = NEW(Opcode);
        opcode->mnemonic = string_at(row, COLUMN_MNEMONIC);
        opcode->fields = json_array_get(row, COLUMN_FIELDS);
        read_slots(string_at(row, COLUMN_SLOTS), opcode);
        set->opcodes[json_integer_value(json_array_get(row, COLUMN_CODE)) % OPCODE_COUNT] = opcode;
    }
    return set;
}

const InstructionSet *instruction_set_for(int architecture) {
    static InstructionSet *sets;
    for (const InstructionSet *set = sets; set; set = set->next)
        if (set->architecture == architecture)
            return set;
    if (!lists_number(table("architectures"), architecture))
        return NULL;
    InstructionSet *set = read_set(architecture);
    set->next = sets;
    sets = set;
    return set;
}

const Opcode *opcode_of(const InstructionSet *set, Encoding encoding) {
    return set->opcodes[encoding_bits(encoding, 0, OPCODE_BITS) |
                        encoding_bits(encoding, UNIFORM_BIT, 1) << OPCODE_BITS];
}

bool is_known_mnemonic(const char *mnemonic) {
    const json_t *rows = table("opcodes");
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strings_equal(string_at(json_array_get(rows, i), COLUMN_MNEMONIC), mnemonic))
            return true;
    return false;
}

static const char *modifiers_from(const json_t *field, Encoding encoding) {
    const json_t *bits = json_array_get(field, 0);
    uint64_t value = 0;
    for (size_t i = 0; i < json_array_size(bits); i++)
        value |= encoding_bits(encoding, (unsigned)json_integer_value(json_array_get(bits, i)), 1)
                 << i;
    char key[24];
    snprintf(key, sizeof key, "%u", (unsigned)value);
    return string_in(json_array_get(field, 1), key);
}

void opcode_spell(const Opcode *opcode, Encoding encoding, Text *name) {
    const json_t *fields = table("fields");
    const char *previous = NULL;
    text_add_bytes(name, opcode->mnemonic, strlen(opcode->mnemonic));
    for (size_t i = 0; i < json_array_size(opcode->fields); i++) {
        size_t number = (size_t)json_integer_value(json_array_get(opcode->fields, i));
        const char *modifiers = modifiers_from(json_array_get(fields, number), encoding);
        /* Two fields may name the same modifier. Only a type, which has a digit, can stand twice.
         */
        bool is_repeat = strings_equal(modifiers, previous) && !strpbrk(modifiers, "0123456789");
        if (!modifiers || is_repeat)
            continue;
        text_add_bytes(name, ".", 1);
        text_add_bytes(name, modifiers, strlen(modifiers));
        previous = modifiers;
    }
}
