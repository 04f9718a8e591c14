/* Each name in the code belongs to the first declared instruction whose pattern matches it. Of the
 * other names, a declared instruction's companions may run once for each operation, and the rest is
 * padding. */
#include "agent/sass/operation.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* A name must make up this share of the operations to count as part of a probe's method. */
static const double SIGNATURE_SHARE = 0.2;
static const double TAKEN_BRANCH_CYCLES = 10;

/* Typical cycles that an instruction adds to a dependent chain, when it is a link of that chain and
 * when it only runs beside it. They err on the high side. */
static const struct {
    double in_chain, beside;
} COST[KIND_COUNT] = {
    [KIND_ARITHMETIC] = {5, 2},       [KIND_SLOW] = {30, 8},
    [KIND_MATRIX] = {32, 32},         [KIND_ON_CHIP_MEMORY] = {30, 8},
    [KIND_CACHED_MEMORY] = {500, 30}, [KIND_BARRIER] = {30, 30},
    [KIND_FENCE] = {1000, 1000},      [KIND_BRANCH] = {2, 2},
    [KIND_UNIFORM] = {12, 1},
};

/* Returns the index of the declared instruction that the name matches, or their count. */
static size_t declared_index(const Declaration *declaration, const char *name) {
    size_t index = 0;
    while (index < declaration->count && !name_matches(name, declaration->items[index].pattern))
        index++;
    return index;
}

TimedOperation operation_match(const Declaration *declaration, const TimedCode *code) {
    TimedOperation operation = {.declaration = declaration, .code = code};
    for (const InstructionCount *each = code->counts; each < code->counts + code->count; each++) {
        size_t index = declared_index(declaration, each->name);
        if (index == declaration->count)
            continue;
        MatchedInstruction *item = &operation.items[index];
        if (!item->name) {
            item->name = each->name;
            item->kind = instruction_kind(each->name);
        }
        item->executed += each->executed;
        item->in_chain += each->in_chain;
        item->conditional += each->conditional;
        item->fewest += each->fewest;
        item->bytes += each->executed * instruction_bytes(each->name);
        item->arithmetic += each->executed * instruction_arithmetic(each->name);
    }
    return operation;
}

bool operation_has_kind(const TimedOperation *operation, InstructionKind kind) {
    for (size_t i = 0; i < operation->declaration->count; i++)
        if (operation->items[i].name && operation->items[i].kind == kind)
            return true;
    return false;
}

bool operation_involves_memory(const TimedOperation *operation) {
    return operation_has_kind(operation, KIND_ON_CHIP_MEMORY) ||
           operation_has_kind(operation, KIND_CACHED_MEMORY) ||
           operation_has_kind(operation, KIND_FENCE);
}

StringList operation_names(const TimedOperation *operation) {
    StringList names = {0};
    for (size_t i = 0; i < operation->declaration->count; i++)
        if (operation->items[i].name)
            string_list_add(&names, operation->items[i].name);
    return names;
}

StringList operation_variants(const TimedOperation *operation) {
    const Declaration *declaration = operation->declaration;
    const TimedCode *code = operation->code;
    StringList names = {0};
    for (const InstructionCount *each = code->counts; each < code->counts + code->count; each++)
        if (declared_index(declaration, each->name) < declaration->count &&
            each->executed > 0.01 * operation->items[0].executed)
            string_list_add(&names, each->name);
    return names;
}

static int by_name(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The chains of a bandwidth test or a peak are its address arithmetic, and are left out. */
void operation_signature(const TimedOperation *operation, Text *signature) {
    const TimedCode *code = operation->code;
    const MatchedInstruction *first = &operation->items[0];
    double least = SIGNATURE_SHARE * (first->executed + first->conditional);
    bool is_chain = first->in_chain > 0.9 * first->executed;
    StringList names = {0};
    for (const InstructionCount *each = code->counts; each < code->counts + code->count; each++) {
        const Declaration *declaration = operation->declaration;
        bool is_declared = declared_index(declaration, each->name) < declaration->count;
        if (is_declared ? each->executed + each->conditional >= least
                        : is_chain && each->in_chain >= least)
            string_list_add(&names, each->name);
    }
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, by_name);
    text_add(signature, "%s:", is_chain ? "chain" : "parallel");
    for (size_t i = 0; i < names.count; i++)
        text_add(signature, " %s", names.items[i]);
    string_list_free(&names);
}

/* How many more times each companion of each declared instruction may run. */
typedef double Allowance[MAX_DECLARED][MAX_COMPANIONS];

/* Returns how many of `count` runs of this name are companions, and uses up their allowance. */
static double take_companions(const Declaration *declaration, Allowance left, const char *name,
                              double count) {
    double taken = 0;
    for (size_t i = 0; i < declaration->count; i++) {
        for (size_t j = 0; j < declaration->items[i].companion_count; j++) {
            if (!name_matches(name, declaration->items[i].companions[j]))
                continue;
            double more = fmin(left[i][j], count - taken);
            left[i][j] -= more;
            taken += more;
        }
    }
    return taken;
}

/* The compiler must put idle instructions between matrix products and after fences. They wait for
 * the declared instruction itself, so they are part of its latency. */
static bool needs_filler(const TimedOperation *operation) {
    return operation_has_kind(operation, KIND_MATRIX) ||
           operation_has_kind(operation, KIND_FENCE) || operation_has_kind(operation, KIND_BARRIER);
}

Padding operation_padding(const TimedOperation *operation) {
    const Declaration *declaration = operation->declaration;
    const TimedCode *code = operation->code;
    double operations = operation->items[0].executed;
    Allowance left;
    for (size_t i = 0; i < MAX_DECLARED; i++)
        for (size_t j = 0; j < MAX_COMPANIONS; j++)
            left[i][j] = operations;
    double worst_cycles = TAKEN_BRANCH_CYCLES * code->taken_branches;
    Padding padding = {.cycles = worst_cycles, .worst = worst_cycles > 0 ? "BRA" : NULL};
    for (const InstructionCount *each = code->counts; each < code->counts + code->count; each++) {
        InstructionKind kind = instruction_kind(each->name);
        if (declared_index(declaration, each->name) < declaration->count ||
            (kind == KIND_FILLER && needs_filler(operation)))
            continue;
        double count = each->executed + each->conditional;
        double companions = take_companions(declaration, left, each->name, count);
        double in_chain = fmax(0, each->in_chain - companions), extra = count - companions;
        double cycles = in_chain * COST[kind].in_chain + (extra - in_chain) * COST[kind].beside;
        if (kind == KIND_FILLER) {
            cycles = fmax(each->stall_cycles, extra);
            padding.filler_cycles += cycles;
            padding.fillers += extra;
        }
        padding.cycles += cycles;
        padding.issued += extra;
        if (cycles > worst_cycles) {
            worst_cycles = cycles;
            padding.worst = each->name;
        }
    }
    padding.cycles /= operations;
    padding.filler_cycles /= operations;
    padding.issued /= operations;
    padding.fillers /= operations;
    return padding;
}
