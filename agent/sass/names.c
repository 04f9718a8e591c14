/* Takes names of instructions apart at their dots, and looks them up in the lists of
 * templates/sass/instructions.json. A run asks about the same few hundred names millions of times,
 * so the answers are cached. */
#include "agent/sass/names.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

static json_t *table(const char *key) {
    static json_t *instructions;
    if (!instructions)
        instructions = embedded_table("sass/instructions.json");
    return member(instructions, key);
}

/* A part is a mnemonic or one modifier, in a name or in a pattern. */
static bool ends_part(char letter) { return letter == '.' || letter == '|' || !letter; }

static const char *end_of_part(const char *part) {
    while (!ends_part(*part))
        part++;
    return part;
}

static bool parts_equal(const char *a, const char *b) {
    while (*a == *b && !ends_part(*a)) {
        a++;
        b++;
    }
    return ends_part(*a) && ends_part(*b);
}

bool name_has_mnemonic(const char *name, const char *mnemonic) {
    return parts_equal(name, mnemonic);
}

/* This is also given patterns, and then looks only at their first alternative. */
bool name_has_any_mnemonic(const char *name, const char *mnemonics) {
    size_t length = strcspn(name, ".");
    for (const char *at = mnemonics; *at; at += strspn(at, "|")) {
        size_t listed = strcspn(at, "|");
        if (listed == length && strncmp(at, name, length) == 0)
            return true;
        at += listed;
    }
    return false;
}

bool name_has_modifier(const char *name, const char *modifier) {
    for (const char *dot = end_of_part(name); *dot == '.'; dot = end_of_part(dot + 1))
        if (parts_equal(dot + 1, modifier))
            return true;
    return false;
}

static bool omits_distinct_modifier(const char *name, const char *alternative) {
    const char *first_dot = end_of_part(name);
    if (!*first_dot)
        return false;
    const json_t *distinct =
        json_object_getn(table("distinct_modifiers"), name, (size_t)(first_dot - name));
    for (size_t i = 0; i < json_array_size(distinct); i++) {
        const char *modifier = string_at(distinct, i);
        if (name_has_modifier(name, modifier) && !name_has_modifier(alternative, modifier))
            return true;
    }
    return false;
}

static bool matches_alternative(const char *name, const char *alternative) {
    if (!parts_equal(name, alternative))
        return false;
    for (const char *dot = end_of_part(alternative); *dot == '.'; dot = end_of_part(dot + 1)) {
        if (dot[1] == '*')
            return true;
        if (!name_has_modifier(name, dot + 1))
            return false;
    }
    return !omits_distinct_modifier(name, alternative);
}

bool name_matches(const char *name, const char *pattern) {
    for (const char *alternative = pattern; alternative;) {
        if (matches_alternative(name, alternative))
            return true;
        const char *bar = strchr(alternative, '|');
        alternative = bar ? bar + 1 : NULL;
    }
    return false;
}

static InstructionKind look_up_kind(const char *name) {
    static const char *const keys[KIND_COUNT] = {[KIND_SLOW] = "slow",
                                                 [KIND_MATRIX] = "matrix",
                                                 [KIND_ON_CHIP_MEMORY] = "on_chip_memory",
                                                 [KIND_CACHED_MEMORY] = "cached_memory",
                                                 [KIND_BARRIER] = "barrier",
                                                 [KIND_FENCE] = "fence",
                                                 [KIND_BRANCH] = "branch",
                                                 [KIND_FILLER] = "filler"};
    const json_t *kinds = table("kinds");
    for (InstructionKind kind = 0; kind < KIND_COUNT; kind++)
        if (keys[kind] && name_matches(name, string_in(kinds, keys[kind])))
            return kind;
    bool is_uniform = name[0] == 'U' || name_has_mnemonic(name, "LDCU");
    return is_uniform ? KIND_UNIFORM : KIND_ARITHMETIC;
}

/* Returns the number beside the first pattern under `key` that matches. A null there gives NaN. */
static double number_for(const char *name, const char *key, double otherwise) {
    const char *pattern;
    json_t *number;
    json_t *numbers = table(key);
    json_object_foreach(numbers, pattern, number) {
        if (name_matches(name, pattern))
            return json_is_number(number) ? json_number_value(number) : (double)NAN;
    }
    return otherwise;
}

static double look_up_bytes(const char *name, InstructionKind kind) {
    static const struct {
        const char *modifier;
        double bytes;
    } widths[] = {{"U8", 1},  {"S8", 1},    {"U16", 2},  {"S16", 2},    {"64", 8},  {"S64", 8},
                  {"F64", 8}, {"F32x2", 8}, {"128", 16}, {"F32x4", 16}, {"256", 32}};
    if (kind != KIND_ON_CHIP_MEMORY && kind != KIND_CACHED_MEMORY)
        return 0;
    double usual = 4;
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        if (name_has_modifier(name, widths[i].modifier))
            usual = widths[i].bytes;
    return number_for(name, "bytes", usual);
}

/* Returns M times N times K of a matrix product. The shape is a modifier such as "64x256x16", or
 * one such as "16816", which the table spells out. */
static double matrix_volume(const char *name) {
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        const json_t *spelled =
            json_object_getn(table("matrix_shapes"), dot + 1, strcspn(dot + 1, "."));
        const char *shape = spelled ? json_string_value(spelled) : dot + 1;
        char *end;
        double volume = (double)strtoul(shape, &end, 10);
        int factors = 1;
        for (; *end == 'x'; factors++)
            volume *= (double)strtoul(end + 1, &end, 10);
        if (factors == 3)
            return volume;
    }
    return NAN;
}

/* The threads of a warp share the work of a matrix product. Those of four warps share a GMMA. */
static double look_up_arithmetic(const char *name, InstructionKind kind) {
    enum { WARP = 32, WARP_GROUP = 128 };
    if (kind != KIND_MATRIX)
        return number_for(name, "arithmetic", 0);
    return 2 * matrix_volume(name) / (strstr(name, "GMMA") ? WARP_GROUP : WARP);
}

typedef struct {
    char name[INSTRUCTION_NAME_SIZE];
    InstructionKind kind;
    double bytes, arithmetic;
} NameFacts;

/* Each name has one place in the cache, and replaces any other name that is there. */
static const NameFacts *facts_of(const char *name) {
    static NameFacts cache[1024];
    NameFacts *facts = &cache[string_hash(name) % COUNT_OF(cache)];
    if (!strings_equal(facts->name, name)) {
        snprintf(facts->name, sizeof facts->name, "%s", name);
        facts->kind = look_up_kind(name);
        facts->bytes = look_up_bytes(name, facts->kind);
        facts->arithmetic = look_up_arithmetic(name, facts->kind);
    }
    return facts;
}

InstructionKind instruction_kind(const char *name) { return facts_of(name)->kind; }

double instruction_bytes(const char *name) { return facts_of(name)->bytes; }

double instruction_arithmetic(const char *name) { return facts_of(name)->arithmetic; }

bool kind_accesses_memory(InstructionKind kind) {
    return kind == KIND_ON_CHIP_MEMORY || kind == KIND_CACHED_MEMORY || kind == KIND_FENCE;
}

bool instruction_is_store(const char *name) {
    return name_matches(name, json_string_value(table("stores")));
}

bool instruction_may_write_global(const char *name) {
    return name_matches(name, json_string_value(table("global_writes")));
}
