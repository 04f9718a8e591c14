/* Executes decoded integer instructions for one thread. A result is known only if every source is.
 * All arithmetic is done in 64 bits, and cut down when it is stored. */
#include "agent/sass/integer.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* The values of an instruction's sources. */
typedef struct {
    uint64_t a, b, c;
    bool predicates[3];
} Sources;

typedef struct {
    uint64_t value;
    bool first_predicate, second_predicate;
    bool has_predicates; /* otherwise any predicate that the instruction sets is unknown */
} Results;

Registers registers_unknown(void) {
    Registers registers = {0};
    registers.is_known[LOCATION_ZERO] = registers.is_known[LOCATION_TRUE] = true;
    registers.values[LOCATION_TRUE] = 1;
    return registers;
}

void registers_forget(Registers *registers, const Instruction *instruction) {
    for (size_t i = 0; i < instruction->write_count; i++)
        memset(&registers->is_known[instruction->writes[i].first], false,
               instruction->writes[i].count * sizeof(bool));
}

static void set_register(Registers *registers, Location location, uint32_t value) {
    if (location >= LOCATION_ZERO)
        return;
    registers->values[location] = value;
    registers->is_known[location] = true;
}

static bool read_word(const IntegerOperand *operand, unsigned index, const ThreadInputs *inputs,
                      const Registers *registers, uint32_t *word) {
    if (operand->kind == OPERAND_REGISTER) {
        size_t location =
            operand->location == LOCATION_ZERO ? LOCATION_ZERO : operand->location + index;
        *word = registers->values[location];
        return registers->is_known[location];
    }
    uint64_t position = operand->number / 4 + index;
    if (operand->kind != OPERAND_CONSTANT || position >= CONSTANT_BANK_WORDS)
        return false;
    *word = inputs->constants[position];
    return inputs->constant_is_known[position];
}

static bool read_operand(const IntegerOperand *operand, const ThreadInputs *inputs,
                         const Registers *registers, uint64_t *value) {
    if (operand->kind == OPERAND_IMMEDIATE) {
        *value = operand->is_wide ? operand->number : (uint32_t)operand->number;
        return true;
    }
    uint32_t low = 0, high = 0;
    bool is_known = read_word(operand, 0, inputs, registers, &low) &&
                    (!operand->is_wide || read_word(operand, 1, inputs, registers, &high));
    *value = (uint64_t)high << 32 | low;
    return is_known;
}

static bool read_sources(const Operation *operation, const ThreadInputs *inputs,
                         const Registers *registers, Sources *sources) {
    for (size_t i = 0; i < COUNT_OF(sources->predicates); i++) {
        Condition predicate = operation->predicates[i];
        if (!registers->is_known[predicate.location])
            return false;
        sources->predicates[i] =
            (registers->values[predicate.location] != 0) != predicate.is_negated;
    }
    return read_operand(&operation->a, inputs, registers, &sources->a) &&
           read_operand(&operation->b, inputs, registers, &sources->b) &&
           read_operand(&operation->c, inputs, registers, &sources->c);
}

/* A negated source is inverted. A plain addition also adds 1; in an extended one, that 1 came with
 * the carry from the low half. */
static uint64_t addend(const Operation *operation, const IntegerOperand *operand, uint64_t value) {
    if (!operand->is_negated)
        return value;
    uint64_t inverted = operand->is_wide ? ~value : (uint32_t)~value;
    return inverted + !operation->is_extended;
}

static Results with_carries(uint64_t sum) {
    return (Results){sum, sum >> 32 >= 1, sum >> 32 >= 2, true};
}

static Results add(const Operation *operation, Sources in) {
    Results results = with_carries(
        addend(operation, &operation->a, in.a) + addend(operation, &operation->b, in.b) +
        addend(operation, &operation->c, in.c) + in.predicates[0] + in.predicates[1]);
    results.has_predicates = !operation->is_wide;
    return results;
}

static uint64_t extend(const Operation *operation, uint64_t word) {
    return operation->is_signed ? (uint64_t)(int64_t)(int32_t)word : word;
}

static Results multiply_add(const Operation *operation, Sources in) {
    uint64_t product = extend(operation, in.a) * extend(operation, in.b);
    if (operation->b.is_negated)
        product = -product;
    uint64_t sum = product + addend(operation, &operation->c, in.c) + in.predicates[0];
    bool is_full = operation->is_wide || operation->is_high;
    return (Results){operation->is_high ? sum >> 32 : sum, sum < product, false, is_full};
}

static Results shift_add(const Operation *operation, Sources in) {
    uint64_t pair = operation->is_signed ? extend(operation, in.a) : in.c << 32 | in.a;
    uint64_t shifted = pair << operation->control;
    uint32_t half = (uint32_t)(operation->is_high ? shifted >> 32 : shifted);
    return with_carries(half + addend(operation, &operation->b, in.b) + in.predicates[0]);
}

/* Bit 4a + 2b + c of the table is the result for the input bits a, b and c. */
static uint64_t look_up(unsigned table, uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

static Results logic(const Operation *operation, Sources in) {
    uint32_t value = (uint32_t)look_up(operation->control, in.a, in.b, in.c);
    return (Results){value, value != 0 || in.predicates[0], false, true};
}

static Results predicate_logic(const Operation *operation, Sources in) {
    const bool *p = in.predicates;
    return (Results){0, look_up(operation->control, p[0], p[1], p[2]) & 1,
                     look_up(operation->combiner, p[0], p[1], p[2]) & 1, true};
}

static uint64_t funnel_shift(const Operation *operation, Sources in) {
    uint64_t pair = in.c << 32 | in.a, width = operation->has_wide_type ? 64 : 32;
    uint64_t distance = in.b < width ? in.b : width;
    if (operation->wraps)
        distance = in.b % width;
    uint64_t fill = operation->shifts_right && operation->is_signed && pair >> 63 ? UINT64_MAX : 0,
             shifted = fill;
    if (distance < 64 && operation->shifts_right)
        shifted = fill ^ ((pair ^ fill) >> distance);
    else if (distance < 64)
        shifted = pair << distance;
    return operation->is_high ? shifted >> 32 : shifted;
}

static bool is_less(const Operation *operation, uint64_t a, uint64_t b) {
    if (!operation->is_signed)
        return a < b;
    return operation->is_wide ? (int64_t)a < (int64_t)b : (int32_t)a < (int32_t)b;
}

/* An extended comparison is of the high halves. If they are equal, that of the low halves decides.
 */
static Results compare(const Operation *operation, Sources in) {
    unsigned outcome = is_less(operation, in.a, in.b) ? 0 : 1U + (in.a != in.b);
    bool holds = operation->control >> outcome & 1;
    if (operation->is_extended && in.a == in.b)
        holds = in.predicates[1];
    unsigned other = in.predicates[0];
    return (Results){0, operation->combiner >> (2U * holds + other) & 1,
                     operation->combiner >> (2U * !holds + other) & 1, true};
}

static uint64_t min_or_max(const Operation *operation, uint64_t a, uint64_t b, bool wants_min) {
    return is_less(operation, a, b) == wants_min ? a : b;
}

/* Each digit of B picks a byte of C and A; its top bit asks for that byte's sign instead. */
static uint64_t permute(Sources in) {
    uint64_t pair = in.c << 32 | in.a, result = 0;
    for (unsigned i = 0; i < 4; i++) {
        uint64_t digit = in.b >> 4 * i, byte = pair >> 8 * (digit & 7) & 0xff;
        if (digit & 8)
            byte = (byte >> 7) * 0xff;
        result |= byte << 8 * i;
    }
    return result;
}

static bool read_special(unsigned number, const ThreadInputs *inputs, uint64_t *value) {
    enum {
        LANE = 0x00,
        THREAD_X = 0x21,
        THREAD_Y,
        THREAD_Z,
        BLOCK_X = 0x25,
        BLOCK_Y,
        BLOCK_Z,
        ZERO = 0xff
    };
    *value = 0;
    if (number == LANE)
        *value = inputs->thread % 32;
    else if (number == THREAD_X)
        *value = inputs->thread;
    else if (number == BLOCK_X)
        *value = inputs->block;
    else
        return number == THREAD_Y || number == THREAD_Z || number == BLOCK_Y || number == BLOCK_Z ||
               number == ZERO;
    return true;
}

static uint64_t bits_of_float(float number) {
    uint32_t word;
    memcpy(&word, &number, sizeof word);
    return word;
}

static float float_of_bits(uint64_t value) {
    uint32_t word = (uint32_t)value;
    float number;
    memcpy(&number, &word, sizeof number);
    return number;
}

/* These may differ from the GPU's in the last bit, which a division's later steps correct. */
static bool convert(const Operation *operation, uint64_t source, uint64_t *value) {
    float number = float_of_bits(source);
    if (operation->kind == OPERATION_TO_FLOAT) {
        uint64_t whole = operation->has_wide_type ? source : extend(operation, source);
        *value = bits_of_float(operation->is_signed ? (float)(int64_t)whole : (float)whole);
        return true;
    }
    if (operation->kind == OPERATION_RECIPROCAL) {
        *value = number > 0 ? bits_of_float(1 / number) : 0;
        return number > 0;
    }
    int width = (operation->is_wide ? 64 : 32) - operation->is_signed;
    bool fits = number >= 0 && number < ldexpf(1, width);
    *value = fits ? (uint64_t)number : 0;
    return fits;
}

static bool compute(const Operation *operation, Sources in, const ThreadInputs *inputs,
                    Results *out) {
    switch (operation->kind) {
    case OPERATION_MOVE:
        out->value = in.b;
        return true;
    case OPERATION_ADD:
        *out = add(operation, in);
        return true;
    case OPERATION_MULTIPLY_ADD:
        *out = multiply_add(operation, in);
        return true;
    case OPERATION_SHIFT_ADD:
        *out = shift_add(operation, in);
        return true;
    case OPERATION_LOGIC:
        *out = logic(operation, in);
        return true;
    case OPERATION_FUNNEL_SHIFT:
        out->value = funnel_shift(operation, in);
        return true;
    case OPERATION_SELECT:
        out->value = in.predicates[0] ? in.a : in.b;
        return true;
    case OPERATION_COMPARE:
        *out = compare(operation, in);
        return true;
    case OPERATION_PREDICATE_LOGIC:
        *out = predicate_logic(operation, in);
        return true;
    case OPERATION_MIN_MAX:
        out->value = min_or_max(operation, in.a, in.b, in.predicates[0]);
        return true;
    case OPERATION_ADD_MIN_MAX:
        out->value =
            min_or_max(operation, (uint32_t)(in.a + addend(operation, &operation->b, in.b)),
                       (uint32_t)addend(operation, &operation->c, in.c), in.predicates[0]);
        return true;
    case OPERATION_PERMUTE:
        out->value = permute(in);
        return true;
    case OPERATION_ABSOLUTE:
        out->value = (int32_t)in.b < 0 ? -in.b : in.b;
        return true;
    case OPERATION_READ_SPECIAL:
        return read_special(operation->control, inputs, &out->value);
    case OPERATION_TO_FLOAT:
    case OPERATION_RECIPROCAL:
    case OPERATION_TO_INTEGER:
        return convert(operation, in.b, &out->value);
    default:
        return false;
    }
}

/* A wide load may cover both known and unknown words, so each is copied by itself. */
static void load_constants(const Operation *operation, const ThreadInputs *inputs,
                           Registers *registers) {
    for (unsigned i = 0; i < operation->control / 4; i++) {
        uint32_t word;
        if (read_word(&operation->b, i, inputs, registers, &word))
            set_register(registers, (Location)(operation->result + i), word);
    }
}

void operation_execute(const Operation *operation, const Instruction *instruction,
                       const ThreadInputs *inputs, Registers *registers) {
    Sources sources;
    Results results = {0};
    bool is_known = operation->kind != OPERATION_UNKNOWN &&
                    read_sources(operation, inputs, registers, &sources) &&
                    compute(operation, sources, inputs, &results);
    registers_forget(registers, instruction);
    if (operation->kind == OPERATION_LOAD_CONSTANT)
        load_constants(operation, inputs, registers);
    if (!is_known)
        return;
    set_register(registers, operation->result, (uint32_t)results.value);
    if (operation->is_wide)
        set_register(registers, (Location)(operation->result + 1), (uint32_t)(results.value >> 32));
    if (results.has_predicates) {
        set_register(registers, operation->first_predicate, results.first_predicate);
        set_register(registers, operation->second_predicate, results.second_predicate);
    }
}
