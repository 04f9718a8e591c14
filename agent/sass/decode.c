/* Decodes each 128-bit word with the opcode table: its name, the registers that it reads and
 * writes, and where control goes after it. Immediates and addresses are left in the encoding. */
#include "agent/sass/decode.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

static const unsigned SLOT_BITS[SLOT_COUNT] = {
    [SLOT_D] = 16,     [SLOT_A] = 24, [SLOT_B] = 32, [SLOT_C] = 64,
    [SLOT_GUARD] = 12, [SLOT_P] = 81, [SLOT_Q] = 84, [SLOT_S] = 87};

enum { ALWAYS = 7, SPECIAL_REGISTER_BIT = 72, STALL_BIT = 105 };
enum { SPECIAL_CLOCK_LOW = 0x50, SPECIAL_CLOCK_HIGH, SPECIAL_TIMER_LOW, SPECIAL_TIMER_HIGH };

static uint64_t bits(const Instruction *instruction, unsigned first, unsigned count) {
    return encoding_bits(instruction->encoding, first, count);
}

static bool is(const Instruction *instruction, const char *pattern) {
    return name_matches(instruction->name, pattern);
}

static bool has(const Instruction *instruction, const char *modifier) {
    return name_has_modifier(instruction->name, modifier);
}

/* Blackwell has 255 uniform registers where earlier architectures have 63. */
Location register_at(const Kernel *kernel, const Instruction *instruction, unsigned bit,
                     bool is_uniform) {
    unsigned width = is_uniform && kernel->architecture < 100 ? 6 : 8;
    uint64_t number = bits(instruction, bit, width);
    if (number == (1U << width) - 1)
        return LOCATION_ZERO;
    return (Location)(number + (is_uniform ? FIRST_UNIFORM_REGISTER : FIRST_REGISTER));
}

Condition predicate_at(const Instruction *instruction, unsigned bit, bool is_uniform) {
    uint64_t number = bits(instruction, bit, 3);
    Location first = is_uniform ? FIRST_UNIFORM_PREDICATE : FIRST_PREDICATE;
    return (Condition){number == ALWAYS ? LOCATION_TRUE : (Location)(first + number),
                       bits(instruction, bit + 3, 1)};
}

Location slot_location(const Kernel *kernel, const Instruction *instruction, Slot slot) {
    SlotUse use = instruction->opcode->slots[slot];
    if (slot >= SLOT_GUARD)
        return use.is_used ? predicate_at(instruction, SLOT_BITS[slot], use.is_uniform).location
                           : LOCATION_TRUE;
    return use.is_used ? register_at(kernel, instruction, SLOT_BITS[slot], use.is_uniform)
                       : LOCATION_ZERO;
}

/* The compiler also uses the multiplier to copy, add and shift, and nvdisasm says so in the name.
 */
static const char *imad_alias(const Kernel *kernel, const Instruction *instruction) {
    enum { WITH_IMMEDIATE_FACTOR = 0x824 };
    bool has_immediate = bits(instruction, 0, 12) == WITH_IMMEDIATE_FACTOR;
    uint64_t factor = bits(instruction, 32, 32);
    bool adds_nothing = slot_location(kernel, instruction, SLOT_C) == LOCATION_ZERO;
    if (slot_location(kernel, instruction, SLOT_A) == LOCATION_ZERO)
        return ".MOV";
    if (has_immediate && factor == 1)
        return adds_nothing ? ".MOV" : ".IADD";
    if (has_immediate && adds_nothing && (factor & (factor - 1)) == 0)
        return ".SHL";
    return "";
}

static void add_string(Text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

/* Bits 9 to 11 of an opcode give the kinds of its operands. */
enum { TENSOR_MEMORY_FORM = 4 };

static void spell(const Kernel *kernel, const Instruction *instruction, Text *name) {
    const Opcode *opcode = instruction->opcode;
    if (!opcode) {
        text_add(name, "OPCODE_%03X", (unsigned)bits(instruction, 0, 12));
        return;
    }
    add_string(name, opcode->mnemonic);
    opcode_spell_modifiers(opcode, instruction->encoding, name);
    if (name_matches(name->data, "IMAD")) {
        name->length = strlen("IMAD");
        add_string(name, imad_alias(kernel, instruction));
        opcode_spell_modifiers(opcode, instruction->encoding, name);
    }
    /* A warpgroup product reads its first matrix from shared memory, or else from registers. sonde
     * marks the second form with ".RS", because the two differ in speed. */
    if (ends_with(opcode->mnemonic, "GMMA") && !opcode->slots[SLOT_A].is_uniform)
        add_string(name, ".RS");
    /* Likewise ".TS" marks a product whose first matrix is in tensor memory. */
    if (strings_equal(opcode->mnemonic, "UTCHMMA") && bits(instruction, 9, 3) == TENSOR_MEMORY_FORM)
        add_string(name, ".TS");
}

static uint16_t matrix_result_registers(const Instruction *instruction) {
    const char *shape = strstr(instruction->name, ".64x");
    bool is_half = has(instruction, "F16") && !has(instruction, "F32");
    if (shape)
        return (uint16_t)(strtoul(shape + strlen(".64x"), NULL, 10) / (is_half ? 4 : 2));
    if (is(instruction, "DMMA"))
        return strstr(instruction->name, ".16x") ? 8 : 4;
    bool has_eight_rows = is(instruction, "IMMA.8816|IMMA.8832|BMMA.88128");
    return is_half || has_eight_rows ? 2 : 4;
}

static bool has_wide_result(const Instruction *instruction) {
    if (is(instruction, "F2I|IMNMX|UIMNMX"))
        return has(instruction, "U64") || has(instruction, "S64");
    if (is(instruction, "F2F"))
        return starts_with(instruction->name, "F2F.F64");
    if (is(instruction, "CS2R|CS2UR"))
        return !has(instruction, "32");
    if (is(instruction, "DADD|DMUL|DFMA|FADD2|FMUL2|FFMA2|I2F.F64|FRND.F64|LEPC|SYNCS.ARRIVE") ||
        has(instruction, "WIDE") || has(instruction, "64"))
        return true;
    return kind_accesses_memory(instruction->kind) && instruction_bytes(instruction->name) == 8;
}

/* A texture fetch returns up to four values: the first two in slot D, and the others in slot C. */
static uint16_t texture_result_registers(const Instruction *instruction, Slot slot) {
    enum { CHANNEL_MASK_BIT = 72 };
    int values = __builtin_popcountll(bits(instruction, CHANNEL_MASK_BIT, 4));
    int left = slot == SLOT_D ? values : values - 2;
    return left >= 2 ? 2 : 1;
}

static bool is_texture_fetch(const Instruction *instruction) {
    return is(instruction, "TEX|TLD|TLD4|TXD");
}

/* A load of 256 bits fills four registers in each of the slots D and C. */
static bool is_result(const Instruction *instruction, Slot slot) {
    if (slot == SLOT_C)
        return is_texture_fetch(instruction) || is(instruction, "LDG.256");
    return slot == SLOT_D && !instruction->opcode->slots[slot].is_address &&
           !instruction_is_store(instruction->name);
}

static uint16_t result_registers(const Instruction *instruction, Slot slot) {
    if (instruction->kind == KIND_MATRIX)
        return matrix_result_registers(instruction);
    if (is_texture_fetch(instruction))
        return texture_result_registers(instruction, slot);
    if (is(instruction, "LDSM.4") || has(instruction, "128") ||
        instruction_bytes(instruction->name) >= 16)
        return 4;
    return has_wide_result(instruction) ? 2 : 1;
}

static void add_span(Span spans[], size_t *count, Location first, uint16_t length) {
    if (first >= LOCATION_ZERO)
        return;
    Location end = first < FIRST_UNIFORM_REGISTER ? FIRST_UNIFORM_REGISTER : FIRST_PREDICATE;
    if (first < FIRST_PREDICATE && first + length > end)
        length = (uint16_t)(end - first);
    spans[(*count)++] = (Span){first, length};
}

static void find_operands(const Kernel *kernel, Instruction *instruction) {
    const SlotUse *slots = instruction->opcode->slots;
    for (Slot slot = 0; slot < SLOT_COUNT; slot++) {
        Location location = slot_location(kernel, instruction, slot);
        if (is_result(instruction, slot))
            add_span(instruction->writes, &instruction->write_count, location,
                     result_registers(instruction, slot));
        else if (slot == SLOT_P || slot == SLOT_Q)
            add_span(instruction->writes, &instruction->write_count, location, 1);
        else
            add_span(instruction->reads, &instruction->read_count, location, 1);
    }
    if (is(instruction, "R2P"))
        add_span(instruction->writes, &instruction->write_count, FIRST_PREDICATE, ALWAYS);
    if (is(instruction, "B2R.RESULT") && !slots[SLOT_P].is_used)
        add_span(instruction->writes, &instruction->write_count,
                 predicate_at(instruction, SLOT_BITS[SLOT_P], false).location, 1);
    /* An extended addition reads a carry, in a slot that the table lists only for the plain form.
     */
    if (has(instruction, "X") && !slots[SLOT_S].is_used)
        add_span(instruction->reads, &instruction->read_count,
                 predicate_at(instruction, SLOT_BITS[SLOT_S], slots[SLOT_D].is_uniform).location,
                 1);
}

static void add_condition(Instruction *instruction, Condition condition) {
    if (condition.location != LOCATION_TRUE || condition.is_negated)
        instruction->conditions[instruction->condition_count++] = condition;
}

/* The offset counts 4 bytes from the next instruction. From sm_90 on, its low byte stands apart. */
static int64_t branch_offset(const Kernel *kernel, const Instruction *instruction) {
    enum { WIDTH = 48 };
    int64_t offset = (int64_t)bits(instruction, 34, WIDTH);
    if (offset >> (WIDTH - 1))
        offset -= INT64_C(1) << WIDTH;
    if (kernel->architecture >= 90)
        offset = offset * 256 + (int64_t)bits(instruction, 16, 8);
    return offset * 4;
}

/* Warps are taken to be converged, so a branch for a diverged warp is never taken. */
static Flow flow_of(const Instruction *instruction) {
    if (instruction->kind != KIND_BRANCH && !is(instruction, "KILL|BPT"))
        return FLOW_NEXT;
    if (is(instruction, "BRA"))
        return has(instruction, "DIV") ? FLOW_NEXT : FLOW_BRANCH;
    if (is(instruction, "CALL.REL") && !instruction->opcode->slots[SLOT_A].is_used)
        return FLOW_CALL;
    if (is(instruction, "RET"))
        return FLOW_RETURN;
    if (is(instruction, "EXIT|KILL|BPT"))
        return FLOW_EXIT;
    /* A call to an absolute address, such as printf's, comes back without changing what matters. */
    if (is(instruction, "CALL.REL|BRX|BRXU|JMP|JMX|JMXU"))
        return FLOW_INDIRECT;
    return FLOW_NEXT;
}

static void find_flow(const Kernel *kernel, Instruction *instruction, size_t index) {
    enum { BRANCH_ON_UNIFORM_PREDICATE = 0x547, UNIFORM_PREDICATE_BIT = 24 };
    const SlotUse *slots = instruction->opcode->slots;
    add_condition(instruction,
                  predicate_at(instruction, SLOT_BITS[SLOT_GUARD], slots[SLOT_GUARD].is_uniform));
    instruction->flow = flow_of(instruction);
    if (instruction->flow != FLOW_NEXT && slots[SLOT_S].is_used)
        add_condition(instruction, predicate_at(instruction, SLOT_BITS[SLOT_S], false));
    if (bits(instruction, 0, 12) == BRANCH_ON_UNIFORM_PREDICATE)
        add_condition(instruction, predicate_at(instruction, UNIFORM_PREDICATE_BIT, true));
    if (instruction->flow != FLOW_BRANCH && instruction->flow != FLOW_CALL)
        return;
    int64_t target = (int64_t)index + 1 + branch_offset(kernel, instruction) / INSTRUCTION_BYTES;
    if (target >= 0 && (uint64_t)target < kernel->count)
        instruction->target = (size_t)target;
    else
        instruction->flow = FLOW_INDIRECT;
}

static TimerRead timer_read_by(const Instruction *instruction) {
    if (!is(instruction, "S2R|S2UR|CS2R|CS2UR"))
        return TIMER_READ_NONE;
    uint64_t special = bits(instruction, SPECIAL_REGISTER_BIT, 8);
    if (special == SPECIAL_CLOCK_LOW || special == SPECIAL_CLOCK_HIGH)
        return TIMER_READ_CYCLES;
    if (special == SPECIAL_TIMER_LOW || special == SPECIAL_TIMER_HIGH)
        return TIMER_READ_NANOSECONDS;
    return TIMER_READ_NONE;
}

typedef struct {
    Kernel *kernel;
    const InstructionSet *set;
    Text spelling;        /* a buffer that is used again for each instruction */
    json_t *name_indices; /* maps each of the kernel's names to its index */
} KernelDecoder;

/* Returns the index of the name among the kernel's names, and adds it if it is new. */
static size_t index_of_name(KernelDecoder *decoder, const char *name) {
    StringList *names = &decoder->kernel->names;
    const json_t *index = json_object_get(decoder->name_indices, name);
    if (index)
        return (size_t)json_integer_value(index);
    json_object_set_new(decoder->name_indices, name, json_integer((json_int_t)names->count));
    string_list_add(names, name);
    return names->count - 1;
}

static void find_name(KernelDecoder *decoder, Instruction *instruction) {
    Text *spelling = &decoder->spelling;
    spelling->length = 0;
    spell(decoder->kernel, instruction, spelling);
    if (spelling->length >= INSTRUCTION_NAME_SIZE)
        spelling->data[INSTRUCTION_NAME_SIZE - 1] = '\0';
    instruction->name_index = index_of_name(decoder, spelling->data);
    instruction->name = decoder->kernel->names.items[instruction->name_index];
}

/* An unknown opcode ends any path that reaches it, as an indirect jump does. */
static void decode(KernelDecoder *decoder, Instruction *instruction, size_t index) {
    const Kernel *kernel = decoder->kernel;
    instruction->opcode = opcode_of(decoder->set, instruction->encoding);
    instruction->stall = (unsigned)bits(instruction, STALL_BIT, 4);
    find_name(decoder, instruction);
    if (!instruction->opcode) {
        instruction->flow = FLOW_INDIRECT;
        return;
    }
    instruction->kind = instruction_kind(instruction->name);
    instruction->timer = timer_read_by(instruction);
    find_operands(kernel, instruction);
    find_flow(kernel, instruction, index);
}

/* An unrolled loop repeats a few words many times, and decoding is slow, so they are copied. */
static const Instruction *recent_copy(const Kernel *kernel, size_t index, Encoding encoding) {
    enum { LOOK_BACK = 32 };
    for (size_t back = 1; back <= LOOK_BACK && back <= index; back++) {
        const Instruction *earlier = &kernel->instructions[index - back];
        if (earlier->encoding.low == encoding.low && earlier->encoding.high == encoding.high &&
            earlier->flow == FLOW_NEXT)
            return earlier;
    }
    return NULL;
}

bool kernel_decode(const Text *cubin, const char *name, int architecture, Kernel *kernel,
                   Error *error) {
    *kernel = (Kernel){.architecture = architecture};
    const InstructionSet *set = instruction_set_for(architecture);
    if (!set)
        return FAIL(error, "sonde has no table of the opcodes of sm_%d", architecture);
    if (!cubin_find_kernel(cubin, name, &kernel->layout, error))
        return false;
    size_t count = kernel->layout.code_bytes / INSTRUCTION_BYTES;
    if (!count || count > MAX_KERNEL_INSTRUCTIONS)
        return FAIL(error, "the kernel has %zu instructions, and sonde reads from 1 to %d", count,
                    MAX_KERNEL_INSTRUCTIONS);
    kernel->count = count;
    kernel->instructions = allocate(count, sizeof *kernel->instructions);
    KernelDecoder decoder = {.kernel = kernel, .set = set, .name_indices = json_object()};
    index_of_name(&decoder, "NOP");
    for (size_t i = 0; i < count; i++) {
        Instruction *instruction = &kernel->instructions[i];
        memcpy(&instruction->encoding, kernel->layout.code + i * INSTRUCTION_BYTES,
               INSTRUCTION_BYTES);
        const Instruction *copy = recent_copy(kernel, i, instruction->encoding);
        if (copy)
            *instruction = *copy;
        else
            decode(&decoder, instruction, i);
    }
    text_free(&decoder.spelling);
    json_decref(decoder.name_indices);
    kernel->layout.code = NULL;
    return true;
}

void kernel_free(Kernel *kernel) {
    free(kernel->instructions);
    string_list_free(&kernel->names);
    *kernel = (Kernel){0};
}
