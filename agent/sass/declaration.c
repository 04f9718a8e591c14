/* A name in lower case is PTX, and templates/sass/ptx.json says what it compiles to. A name in
 * upper case is a pattern of machine instructions already. */
#include "agent/sass/declaration.h"

#include <ctype.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/sass/names.h"
#include "agent/sass/opcodes.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

enum { LONGEST_NAME = 120 };

/* Returns the compiled regular expression of a row, which is kept until the process ends. */
static const Pattern *pattern_of_row(const json_t *rows, size_t index) {
    static Pattern **patterns;
    if (!patterns)
        patterns = allocate(json_array_size(rows), sizeof *patterns);
    if (!patterns[index]) {
        char *source = format_string("^(?:%s)", string_in(json_array_get(rows, index), "ptx"));
        patterns[index] = pattern_compile(source, &(Error){0});
        free(source);
    }
    return patterns[index];
}

static const json_t *row_for_ptx(const char *written) {
    /* Operands may follow the name, as they do in an asm statement. */
    char *name = format_string("%.*s", (int)strcspn(written, " \t;"), written);
    const json_t *rows = member(embedded_table("sass/ptx.json"), "rows"), *found = NULL;
    for (size_t i = 0; i < json_array_size(rows) && !found; i++) {
        const Pattern *pattern = pattern_of_row(rows, i);
        if (pattern && pattern_finds(pattern, name))
            found = json_array_get(rows, i);
    }
    free(name);
    return found;
}

static bool read_ptx(DeclaredInstruction *item, Error *error) {
    const json_t *row = row_for_ptx(item->written);
    if (!row)
        return FAIL(
            error,
            "sonde does not know what the PTX instruction \"%s\" compiles to. Write it with its "
            "types, as in \"fma.rn.f32\", or name the machine instruction in capitals, as in "
            "\"FFMA\". To see the machine code, run the probe once without \"instruction\"",
            item->written);
    const json_t *companions = member(row, "with");
    item->pattern = string_in(row, "sass");
    item->is_routine = json_is_true(member(row, "routine"));
    while (item->companion_count < MAX_COMPANIONS && string_at(companions, item->companion_count)) {
        item->companions[item->companion_count] = string_at(companions, item->companion_count);
        item->companion_count++;
    }
    return true;
}

static bool check_mnemonics(const char *pattern, Error *error) {
    for (const char *alternative = pattern; alternative && !error_is_set(error);) {
        char *mnemonic = format_string("%.*s", (int)strcspn(alternative, ".|"), alternative);
        if (!is_known_mnemonic(mnemonic))
            error_set(
                error,
                "\"%s\" is not a machine instruction. Give a mnemonic without operands, as in "
                "\"FFMA\" or \"LDG.64\", or a PTX instruction in lower case, as in \"fma.rn.f32\"",
                mnemonic);
        free(mnemonic);
        const char *bar = strchr(alternative, '|');
        alternative = bar ? bar + 1 : NULL;
    }
    return !error_is_set(error);
}

static bool is_ptx(const char *written) { return islower((unsigned char)*written); }

static bool read_item(const char *written, Declaration *declaration, Error *error) {
    if (!written || !isalpha((unsigned char)*written) || strlen(written) > LONGEST_NAME)
        return FAIL(error,
                    "it must be the name of an instruction, such as \"fma.rn.f32\" or \"FFMA\", or "
                    "a list of up to %d names",
                    MAX_DECLARED);
    DeclaredInstruction *item = &declaration->items[declaration->count++];
    *item = (DeclaredInstruction){.written = written, .pattern = written};
    if (is_ptx(written) && !read_ptx(item, error))
        return false;
    for (const DeclaredInstruction *earlier = declaration->items; earlier < item; earlier++)
        if (strings_equal(earlier->pattern, item->pattern))
            return FAIL(error,
                        "\"%s\" and \"%s\" are the same machine instruction. Name it once, and "
                        "count each one as an operation",
                        earlier->written, written);
    return true;
}

bool declaration_read(json_t *json, Declaration *declaration, Error *error) {
    *declaration = (Declaration){0};
    bool ok = true;
    if (json_is_array(json) && json_array_size(json) <= MAX_DECLARED) {
        for (size_t i = 0; ok && i < json_array_size(json); i++)
            ok = read_item(string_at(json, i), declaration, error);
    } else if (json) {
        ok = read_item(json_string_value(json), declaration, error);
    }
    return ok || FAIL_WITHIN(error, "instruction");
}

bool declaration_check_mnemonics(const Declaration *declaration, Error *error) {
    for (size_t i = 0; i < declaration->count; i++) {
        const char *written = declaration->items[i].written;
        if (!is_ptx(written) && !check_mnemonics(written, error))
            return FAIL_WITHIN(error, "instruction");
    }
    return true;
}

void declaration_describe(const Declaration *declaration, Text *text) {
    for (size_t i = 0; i < declaration->count; i++)
        text_add(text, "%s%s", i ? " + " : "", declaration->items[i].written);
}

bool declaration_names_memory(const Declaration *declaration) {
    bool names_memory = false;
    for (size_t i = 0; i < declaration->count; i++) {
        const char *pattern = declaration->items[i].pattern;
        char *mnemonic = format_string("%.*s", (int)strcspn(pattern, ".|"), pattern);
        names_memory = names_memory || kind_accesses_memory(instruction_kind(mnemonic));
        free(mnemonic);
    }
    return names_memory;
}
