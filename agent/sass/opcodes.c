/* Reads the table that .tools/opcodes.py makes. A row of its "opcodes" has a mnemonic, the opcode,
 * the slots in use, the fields of its modifiers and the architectures that have it. A row of its
 * "fields" has a list of bits, and the modifiers for each value of those bits. */
#include "agent/sass/opcodes.h"

#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

/* The opcode is the low 12 bits, with the bit that selects uniform operands above them. */
enum { OPCODE_BITS = 12, UNIFORM_BIT = 91, OPCODE_COUNT = 2 << OPCODE_BITS };
/* A modifier that starts with this is a mnemonic, which shares its opcode with the row's own. */
enum { OTHER_MNEMONIC = '=' };
enum { COLUMN_MNEMONIC, COLUMN_CODE, COLUMN_SLOTS, COLUMN_FIELDS, COLUMN_ARCHITECTURES };

/* Some bits of an instruction, and the modifiers that each of their values stands for. */
struct ModifierField {
    const json_t *bits;      /* their positions, the least significant first */
    const json_t *modifiers; /* an object whose keys are the values, in decimal */
};

struct InstructionSet {
    int architecture;
    Opcode *opcodes[OPCODE_COUNT];
    InstructionSet *next;
};

static const json_t *table(const char *key) {
    return member(embedded_table("sass/opcodes.json"), key);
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

static void read_fields(const json_t *indices, Opcode *opcode) {
    const json_t *fields = table("fields");
    opcode->field_count = json_array_size(indices);
    opcode->fields = allocate(opcode->field_count, sizeof *opcode->fields);
    for (size_t i = 0; i < opcode->field_count; i++) {
        size_t index = (size_t)json_integer_value(json_array_get(indices, i));
        const json_t *field = json_array_get(fields, index);
        opcode->fields[i] = (ModifierField){json_array_get(field, 0), json_array_get(field, 1)};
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
        read_fields(json_array_get(row, COLUMN_FIELDS), opcode);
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

static bool replaces_a_mnemonic(const char *mnemonic) {
    const json_t *fields = table("fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const char *value;
        json_t *modifiers;
        json_object_foreach(json_array_get(json_array_get(fields, i), 1), value, modifiers) {
            const char *text = json_string_value(modifiers);
            if (*text == OTHER_MNEMONIC && strings_equal(text + 1, mnemonic))
                return true;
        }
    }
    return false;
}

bool is_known_mnemonic(const char *mnemonic) {
    const json_t *rows = table("opcodes");
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strings_equal(string_at(json_array_get(rows, i), COLUMN_MNEMONIC), mnemonic))
            return true;
    return replaces_a_mnemonic(mnemonic);
}

/* Returns NULL if the field's value has no modifier. */
static const char *modifiers_from(ModifierField field, Encoding encoding) {
    uint64_t value = 0;
    for (size_t i = json_array_size(field.bits); i-- > 0;) {
        unsigned bit = (unsigned)json_integer_value(json_array_get(field.bits, i));
        value = value << 1 | encoding_bits(encoding, bit, 1);
    }
    /* snprintf would take most of the time that decoding does. */
    char digits[24], *end = digits + sizeof digits, *key = end;
    do {
        *--key = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    return json_string_value(json_object_getn(field.modifiers, key, (size_t)(end - key)));
}

static void replace_mnemonic(Text *name, const char *mnemonic_and_modifiers) {
    char *earlier = text_take(name);
    text_add(name, "%s%s", mnemonic_and_modifiers, earlier + strcspn(earlier, "."));
    free(earlier);
}

void opcode_spell_modifiers(const Opcode *opcode, Encoding encoding, Text *name) {
    const char *previous = NULL;
    for (size_t i = 0; i < opcode->field_count; i++) {
        const char *modifiers = modifiers_from(opcode->fields[i], encoding);
        /* Two fields may name the same modifier. Only a type, which has a digit, can stand twice.
         */
        bool is_repeat = strings_equal(modifiers, previous) && !strpbrk(modifiers, "0123456789");
        if (!modifiers || is_repeat)
            continue;
        if (*modifiers == OTHER_MNEMONIC) {
            replace_mnemonic(name, modifiers + 1);
            continue;
        }
        text_add_bytes(name, ".", 1);
        text_add_bytes(name, modifiers, strlen(modifiers));
        previous = modifiers;
    }
}
