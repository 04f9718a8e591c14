/* Takes names of instructions apart at their dots, and looks them up in the lists of
 * templates/sass/instructions.json. */
#include "agent/sass/names.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

static json_t *table(const char *key) {
    return member(embedded_table("sass/instructions.json"), key);
}

static bool part_equals(const char *part, const char *word, size_t length) {
    return strncmp(part, word, length) == 0 &&
           (part[length] == '.' || part[length] == '|' || !part[length]);
}

bool name_has_mnemonic(const char *name, const char *mnemonic) {
    return part_equals(name, mnemonic, strlen(mnemonic));
}

/* It looks no further than the end of the first alternative. */
static bool has_modifier_part(const char *name, const char *modifier, size_t length) {
    for (const char *dot = strpbrk(name, ".|"); dot && *dot == '.'; dot = strpbrk(dot + 1, ".|"))
        if (part_equals(dot + 1, modifier, length))
            return true;
    return false;
}

bool name_has_modifier(const char *name, const char *modifier) {
    return has_modifier_part(name, modifier, strlen(modifier));
}

static bool omits_distinct_modifier(const char *name, const char *alternative) {
    const json_t *distinct =
        json_object_getn(table("distinct_modifiers"), name, strcspn(name, "."));
    for (size_t i = 0; i < json_array_size(distinct); i++) {
        const char *modifier = string_at(distinct, i);
        if (name_has_modifier(name, modifier) && !name_has_modifier(alternative, modifier))
            return true;
    }
    return false;
}

static bool matches_alternative(const char *name, const char *alternative) {
    const char *part = alternative;
    size_t length = strcspn(part, ".|");
    if (!part_equals(name, part, length))
        return false;
    while (part[length] == '.') {
        part += length + 1;
        length = strcspn(part, ".|");
        if (*part == '*')
            return true;
        if (!has_modifier_part(name, part, length))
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

InstructionKind instruction_kind(const char *name) {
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

bool kind_accesses_memory(InstructionKind kind) {
    return kind == KIND_ON_CHIP_MEMORY || kind == KIND_CACHED_MEMORY || kind == KIND_FENCE;
}

bool instruction_is_store(const char *name) {
    return name_matches(name, json_string_value(table("stores")));
}

/* The number beside the first pattern that matches. A null there gives NaN. */
static double number_for(const char *name, const char *key, double otherwise) {
    const char *pattern;
    json_t *number;
    json_object_foreach(table(key), pattern, number) {
        if (name_matches(name, pattern))
            return json_is_number(number) ? json_number_value(number) : (double)NAN;
    }
    return otherwise;
}

double instruction_bytes(const char *name) {
    static const struct {
        const char *modifier;
        double bytes;
    } widths[] = {{"U8", 1},  {"S8", 1},  {"U16", 2},  {"S16", 2}, {"64", 8},
                  {"S64", 8}, {"F64", 8}, {"128", 16}, {"256", 32}};
    InstructionKind kind = instruction_kind(name);
    if (kind != KIND_ON_CHIP_MEMORY && kind != KIND_CACHED_MEMORY)
        return 0;
    double usual = 4;
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        if (name_has_modifier(name, widths[i].modifier))
            usual = widths[i].bytes;
    return number_for(name, "bytes", usual);
}

/* M times N times K, from a modifier such as "64x256x16", or one that a table spells out. */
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

double instruction_arithmetic(const char *name) {
    enum { WARP = 32, WARP_GROUP = 128 };
    if (instruction_kind(name) != KIND_MATRIX)
        return number_for(name, "arithmetic", 0);
    return 2 * matrix_volume(name) / (strstr(name, "GMMA") ? WARP_GROUP : WARP);
}
