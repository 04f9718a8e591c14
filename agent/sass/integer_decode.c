/* Decodes the operands and modifiers of the integer instructions. Bits 9 to 11 of an arithmetic
 * opcode tell which of its sources is an immediate, a constant or a uniform register. That source
 * always stands in bits 32 to 63, and the other one of B and C in bits 64 to 71. */
#include <string.h>

#include "agent/sass/integer.h"
#include "runtime/base/memory.h"

enum {
    FORM_REGISTERS = 1,
    FORM_C_IMMEDIATE,
    FORM_C_CONSTANT,
    FORM_B_IMMEDIATE,
    FORM_B_CONSTANT,
    FORM_B_UNIFORM,
    FORM_C_UNIFORM
};
/* The outcomes for which a comparison holds, as the bits of Operation.control. */
enum { IF_LESS = 1, IF_EQUAL = 2, IF_GREATER = 4 };

typedef struct {
    const Kernel *kernel;
    const Instruction *instruction;
    bool is_uniform; /* it runs in the uniform datapath, so all its registers are uniform ones */
    Operation operation;
} Decoder;

static uint64_t bits(const Decoder *decoder, unsigned first, unsigned count) {
    return encoding_bits(decoder->instruction->encoding, first, count);
}

static bool has(const Decoder *decoder, const char *modifier) {
    return name_has_modifier(decoder->instruction->name, modifier);
}

static IntegerOperand register_operand(const Decoder *decoder, unsigned bit, bool is_uniform) {
    return (IntegerOperand){OPERAND_REGISTER,
                            register_at(decoder->kernel, decoder->instruction, bit, is_uniform), 0,
                            false, false};
}

static IntegerOperand immediate(uint64_t number) {
    return (IntegerOperand){.kind = OPERAND_IMMEDIATE, .number = number};
}

/* Only bank 0, which holds the parameters, is known. `offset_bit` is where the offset begins. */
static IntegerOperand constant_operand(const Decoder *decoder, unsigned offset_bit) {
    enum { BANK_BIT = 54 };
    bool is_known = bits(decoder, BANK_BIT, 5) == 0;
    return (IntegerOperand){.kind = is_known ? OPERAND_CONSTANT : OPERAND_UNKNOWN,
                            .number = bits(decoder, offset_bit, BANK_BIT - offset_bit)};
}

static IntegerOperand middle_operand(const Decoder *decoder, unsigned form, bool may_negate) {
    enum { INDIRECT_BANK_BIT = 91 };
    IntegerOperand operand;
    if (form == FORM_B_IMMEDIATE || form == FORM_C_IMMEDIATE)
        return immediate((uint64_t)(int64_t)(int32_t)bits(decoder, 32, 32));
    if (form == FORM_B_CONSTANT || form == FORM_C_CONSTANT) {
        operand = constant_operand(decoder, 38);
        if (bits(decoder, INDIRECT_BANK_BIT, 1))
            operand.kind = OPERAND_UNKNOWN;
    } else {
        operand = register_operand(decoder, 32, decoder->is_uniform || form != FORM_REGISTERS);
    }
    operand.is_negated = may_negate && bits(decoder, 63, 1);
    return operand;
}

/* Reads A, B and C, or only the first `count` of them. Only additions can negate a source. */
static void read_sources(Decoder *decoder, size_t count, bool may_negate) {
    Operation *operation = &decoder->operation;
    unsigned form = (unsigned)bits(decoder, 9, 3);
    IntegerOperand middle = middle_operand(decoder, form, may_negate),
                   last = register_operand(decoder, 64, decoder->is_uniform);
    last.is_negated = may_negate && bits(decoder, 75, 1);
    operation->a = register_operand(decoder, 24, decoder->is_uniform);
    operation->a.is_negated = may_negate && bits(decoder, 72, 1);
    bool middle_is_c =
        form == FORM_C_IMMEDIATE || form == FORM_C_CONSTANT || form == FORM_C_UNIFORM;
    operation->b = middle_is_c ? last : middle;
    if (count == 3)
        operation->c = middle_is_c ? middle : last;
    /* With two sources, this form is a 64-bit instruction's, and has a signed 33-bit immediate. */
    if (count < 3 && middle_is_c) {
        operation->b = immediate(bits(decoder, 32, 32) - (bits(decoder, 64, 1) << 32));
        if (form != FORM_C_IMMEDIATE || !operation->is_wide)
            operation->b.kind = OPERAND_UNKNOWN;
    }
    operation->a.is_wide = operation->b.is_wide = operation->c.is_wide = operation->is_wide;
}

static void read_only_b(Decoder *decoder) {
    read_sources(decoder, 2, false);
    decoder->operation.a = immediate(0);
}

static Condition predicate(const Decoder *decoder, unsigned bit) {
    return predicate_at(decoder->instruction, bit, decoder->is_uniform);
}

static const Condition NO_CARRY = {LOCATION_TRUE, true};

static void read_carries(Decoder *decoder, bool has_second) {
    Operation *operation = &decoder->operation;
    operation->predicates[0] = operation->is_extended ? predicate(decoder, 87) : NO_CARRY;
    operation->predicates[1] =
        operation->is_extended && has_second ? predicate(decoder, 77) : NO_CARRY;
}

static void decode_move(Decoder *decoder) {
    read_only_b(decoder);
    if (decoder->operation.is_wide && bits(decoder, 9, 3) == FORM_C_IMMEDIATE) {
        decoder->operation.b = immediate(bits(decoder, 24, 64));
        decoder->operation.b.is_wide = true;
    }
}

/* The compiler loads a constant as the FP16 result of -0 * 0 + the constant. */
static void decode_half_constant(Decoder *decoder) {
    read_sources(decoder, 3, false);
    Operation *operation = &decoder->operation;
    bool is_constant = bits(decoder, 9, 3) == FORM_C_IMMEDIATE &&
                       operation->a.location == LOCATION_ZERO &&
                       operation->b.location == LOCATION_ZERO;
    operation->b = operation->c;
    if (!is_constant)
        operation->kind = OPERATION_UNKNOWN;
}

static void decode_to_uniform(Decoder *decoder) {
    decoder->operation.b = register_operand(decoder, 24, false);
}

static void decode_add3(Decoder *decoder) {
    read_sources(decoder, 3, true);
    read_carries(decoder, true);
}

static void decode_add2(Decoder *decoder) {
    read_sources(decoder, 2, true);
    read_carries(decoder, false);
}

static void decode_multiply_add(Decoder *decoder) {
    Operation *operation = &decoder->operation;
    read_sources(decoder, 3, true);
    read_carries(decoder, false);
    operation->a.is_negated = false;
    operation->is_wide = has(decoder, "WIDE");
    operation->c.is_wide = operation->is_wide || operation->is_high;
}

static void decode_shift_add(Decoder *decoder) {
    Operation *operation = &decoder->operation;
    operation->is_signed = has(decoder, "SX32");
    read_sources(decoder, operation->is_high && !operation->is_signed ? 3 : 2, true);
    read_carries(decoder, false);
    operation->control = (unsigned)bits(decoder, 75, 5);
    /* The shift stands where other instructions negate their last source. */
    operation->c.is_negated = false;
    if (operation->a.is_negated || bits(decoder, 9, 3) == FORM_C_IMMEDIATE)
        operation->kind = OPERATION_UNKNOWN;
}

static void decode_logic(Decoder *decoder) {
    read_sources(decoder, 3, false);
    decoder->operation.control = (unsigned)bits(decoder, 72, 8);
    decoder->operation.predicates[0] = predicate(decoder, 87);
    if (has(decoder, "PAND"))
        decoder->operation.kind = OPERATION_UNKNOWN;
}

static void decode_funnel_shift(Decoder *decoder) {
    read_sources(decoder, 3, false);
    decoder->operation.shifts_right = has(decoder, "R");
    decoder->operation.wraps = has(decoder, "W");
}

static void decode_select(Decoder *decoder) {
    read_sources(decoder, 2, false);
    decoder->operation.predicates[0] = predicate(decoder, 87);
}

/* The compiler saves a predicate in a register as one bit of a mask, to test it later. */
static void decode_saved_predicate(Decoder *decoder) {
    Operation *operation = &decoder->operation;
    read_sources(decoder, 2, false);
    uint64_t mask = operation->b.kind == OPERAND_IMMEDIATE ? operation->b.number : 0;
    bool is_one_predicate = mask && mask < 1 << 7 && (mask & (mask - 1)) == 0;
    if (!is_one_predicate || operation->a.location != LOCATION_ZERO ||
        strchr(decoder->instruction->name, '.')) {
        operation->kind = OPERATION_UNKNOWN;
        return;
    }
    int first = decoder->is_uniform ? FIRST_UNIFORM_PREDICATE : FIRST_PREDICATE;
    operation->predicates[0] = (Condition){(Location)(first + __builtin_ctzll(mask)), false};
    operation->a = immediate(mask);
    operation->b = immediate(0);
}

/* A vote on "true" gives the lanes that are active, and warps are taken to be converged. */
static void decode_active_lanes(Decoder *decoder) {
    Condition voted = predicate_at(decoder->instruction, 87, false);
    decoder->operation.b = immediate(UINT32_MAX);
    if (voted.location != LOCATION_TRUE || voted.is_negated)
        decoder->operation.kind = OPERATION_UNKNOWN;
}

static void decode_min_max(Decoder *decoder) {
    decoder->operation.is_wide = decoder->operation.has_wide_type;
    decode_select(decoder);
}

static void decode_add_min_max(Decoder *decoder) {
    read_sources(decoder, 3, true);
    decoder->operation.a.is_negated = false;
    decoder->operation.predicates[0] = predicate(decoder, 87);
}

static void decode_compare(Decoder *decoder) {
    static const struct {
        const char *modifier;
        unsigned outcomes;
    } comparisons[] = {{"LT", IF_LESS},
                       {"EQ", IF_EQUAL},
                       {"LE", IF_LESS | IF_EQUAL},
                       {"GT", IF_GREATER},
                       {"NE", IF_LESS | IF_GREATER},
                       {"GE", IF_EQUAL | IF_GREATER},
                       {"T", IF_LESS | IF_EQUAL | IF_GREATER}};
    /* Truth tables of two inputs. */
    enum { TABLE_AND = 0x8, TABLE_OR = 0xe, TABLE_XOR = 0x6 };
    Operation *operation = &decoder->operation;
    operation->is_wide = operation->has_wide_type;
    decode_select(decoder);
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (has(decoder, comparisons[i].modifier))
            operation->control = comparisons[i].outcomes;
    operation->combiner = TABLE_AND;
    if (has(decoder, "OR"))
        operation->combiner = TABLE_OR;
    if (has(decoder, "XOR"))
        operation->combiner = TABLE_XOR;
    operation->is_extended = has(decoder, "EX");
    if (operation->is_extended)
        operation->predicates[1] = predicate(decoder, 68);
}

static void decode_predicate_logic(Decoder *decoder) {
    Operation *operation = &decoder->operation;
    operation->predicates[0] = predicate(decoder, 87);
    operation->predicates[1] = predicate(decoder, 77);
    operation->predicates[2] =
        predicate_at(decoder->instruction, 68, decoder->is_uniform || bits(decoder, 67, 1));
    operation->control = (unsigned)(bits(decoder, 64, 3) | bits(decoder, 72, 5) << 3);
    operation->combiner = (unsigned)bits(decoder, 16, 8);
    /* Other forms take the signs of registers as inputs. */
    if (bits(decoder, 0, 4) != 0xc)
        operation->kind = OPERATION_UNKNOWN;
}

static void decode_permute(Decoder *decoder) {
    read_sources(decoder, 3, false);
    if (strchr(decoder->instruction->name, '.'))
        decoder->operation.kind = OPERATION_UNKNOWN;
}

static void decode_load_constant(Decoder *decoder) {
    enum { LDC = 0xb82, ULDC = 0xab9, LDCU = 0x7ac };
    Operation *operation = &decoder->operation;
    uint64_t code = bits(decoder, 0, 12);
    operation->b = constant_operand(decoder, code == LDCU ? 37 : 38);
    operation->b.is_wide = operation->is_wide;
    bool is_indexed =
        code != ULDC && register_operand(decoder, 24, code == LDCU).location != LOCATION_ZERO;
    if (is_indexed || (code != LDC && code != ULDC && code != LDCU))
        operation->kind = OPERATION_UNKNOWN;
    /* The number of bytes. */
    operation->control = (unsigned)(4 * decoder->instruction->writes[0].count);
    if (has(decoder, "U8") || has(decoder, "S8") || has(decoder, "U16") || has(decoder, "S16"))
        operation->kind = OPERATION_UNKNOWN;
}

static void decode_special(Decoder *decoder) {
    decoder->operation.control = (unsigned)bits(decoder, 72, 8);
    decoder->operation.is_wide = decoder->instruction->writes[0].count == 2;
}

static void decode_conversion(Decoder *decoder) {
    Operation *operation = &decoder->operation;
    read_only_b(decoder);
    operation->b.is_wide = operation->kind == OPERATION_TO_FLOAT && operation->has_wide_type;
    operation->is_wide = operation->kind == OPERATION_TO_INTEGER && operation->has_wide_type;
    bool is_plain = !has(decoder, "F64") && !has(decoder, "F16") && !has(decoder, "BF16") &&
                    !has(decoder, "U16") && !has(decoder, "S16") && !has(decoder, "U8") &&
                    !has(decoder, "S8");
    bool has_sign_modifier = operation->b.kind != OPERAND_IMMEDIATE && bits(decoder, 62, 2);
    bool rounds_as_expected = operation->kind != OPERATION_TO_INTEGER || has(decoder, "TRUNC");
    if (!is_plain || has_sign_modifier || !rounds_as_expected)
        operation->kind = OPERATION_UNKNOWN;
}

static const struct {
    const char *pattern;
    OperationKind kind;
    void (*decode)(Decoder *);
} OPERATIONS[] = {
    {"MOV|UMOV", OPERATION_MOVE, decode_move},
    {"HFMA2", OPERATION_MOVE, decode_half_constant},
    {"R2UR", OPERATION_MOVE, decode_to_uniform},
    {"IADD3.*|UIADD3", OPERATION_ADD, decode_add3},
    {"IADD.*|VIADD|UVIADD", OPERATION_ADD, decode_add2},
    {"IMAD.*|UIMAD", OPERATION_MULTIPLY_ADD, decode_multiply_add},
    {"LEA|ULEA", OPERATION_SHIFT_ADD, decode_shift_add},
    {"LOP3|ULOP3", OPERATION_LOGIC, decode_logic},
    {"SHF|USHF", OPERATION_FUNNEL_SHIFT, decode_funnel_shift},
    {"SEL|USEL", OPERATION_SELECT, decode_select},
    {"P2R|UP2UR", OPERATION_SELECT, decode_saved_predicate},
    {"VOTE|VOTEU", OPERATION_MOVE, decode_active_lanes},
    {"ISETP|UISETP", OPERATION_COMPARE, decode_compare},
    {"PLOP3|UPLOP3", OPERATION_PREDICATE_LOGIC, decode_predicate_logic},
    {"IMNMX|UIMNMX|VIMNMX|UVIMNMX", OPERATION_MIN_MAX, decode_min_max},
    {"VIADDMNMX", OPERATION_ADD_MIN_MAX, decode_add_min_max},
    {"PRMT|UPRMT", OPERATION_PERMUTE, decode_permute},
    {"IABS", OPERATION_ABSOLUTE, read_only_b},
    {"LDC|ULDC|LDCU", OPERATION_LOAD_CONSTANT, decode_load_constant},
    {"S2R|S2UR|CS2R", OPERATION_READ_SPECIAL, decode_special},
    {"I2F|UI2F", OPERATION_TO_FLOAT, decode_conversion},
    {"MUFU.RCP", OPERATION_RECIPROCAL, decode_conversion},
    {"F2I", OPERATION_TO_INTEGER, decode_conversion},
};

/* Variants that work on halves or bytes of a register, or that clamp their result. */
static bool is_packed_or_clamped(const char *name) {
    return strstr(name, "16x2") || strstr(name, "8x4") || strstr(name, "SAT") ||
           strstr(name, "RELU");
}

Operation operation_decode(const Kernel *kernel, const Instruction *instruction) {
    static const Condition always = {LOCATION_TRUE, false};
    size_t row = 0;
    while (row < COUNT_OF(OPERATIONS) && !name_matches(instruction->name, OPERATIONS[row].pattern))
        row++;
    if (row == COUNT_OF(OPERATIONS) || is_packed_or_clamped(instruction->name))
        return (Operation){.kind = OPERATION_UNKNOWN};
    Decoder decoder = {
        .kernel = kernel, .instruction = instruction, .is_uniform = instruction->name[0] == 'U'};
    decoder.operation = (Operation){
        .kind = OPERATIONS[row].kind,
        .a = immediate(0),
        .b = immediate(0),
        .c = immediate(0),
        .predicates = {always, always, always},
        .result = slot_location(kernel, instruction, SLOT_D),
        .first_predicate = slot_location(kernel, instruction, SLOT_P),
        .second_predicate = slot_location(kernel, instruction, SLOT_Q),
        .is_wide = has(&decoder, "64"),
        .is_signed = !has(&decoder, "U32") && !has(&decoder, "U64"),
        .is_high = has(&decoder, "HI"),
        .is_extended = has(&decoder, "X"),
        .has_wide_type = has(&decoder, "U64") || has(&decoder, "S64"),
    };
    OPERATIONS[row].decode(&decoder);
    return decoder.operation;
}

size_t operation_sources(const Operation *operation, Location sources[MAX_OPERATION_SOURCES]) {
    const IntegerOperand *operands[] = {&operation->a, &operation->b, &operation->c};
    size_t count = 0;
    for (size_t i = 0; operation->kind != OPERATION_UNKNOWN && i < COUNT_OF(operands); i++) {
        sources[count++] = operation->predicates[i].location;
        if (operands[i]->kind != OPERAND_REGISTER || operands[i]->location == LOCATION_ZERO)
            continue;
        sources[count++] = operands[i]->location;
        if (operands[i]->is_wide)
            sources[count++] = (Location)(operands[i]->location + 1);
    }
    return count;
}
