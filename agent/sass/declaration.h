/* What a manifest's "instruction" says that its timed region executes for each operation: one
 * instruction or a short sequence, each named in PTX ("fma.rn.f32") or in machine code ("FFMA"). */
#ifndef SONDE_DECLARATION_H
#define SONDE_DECLARATION_H

#include "runtime/base/json.h"

enum { MAX_DECLARED = 4, MAX_COMPANIONS = 3 };

/* The strings are borrowed from the manifest and from templates/sass/ptx.json. */
typedef struct {
    const char *written; /* as the manifest has it */
    const char *pattern; /* the machine instruction that must run once for each operation */
    /* Further instructions that a PTX instruction may compile to, each at most once. */
    const char *companions[MAX_COMPANIONS];
    size_t companion_count;
    bool is_routine; /* it compiles to a long sequence, which `pattern` only recognises */
} DeclaredInstruction;

typedef struct {
    DeclaredInstruction items[MAX_DECLARED];
    size_t count; /* 0 if the manifest names none */
} Declaration;

/* `json` is a string, a list of them, or NULL. */
bool declaration_read(json_t *json, Declaration *declaration, Error *error);
/* Refuses a machine instruction that no architecture has. This parses the table of opcodes, which
 * takes milliseconds, so for the built-in probes a test calls it instead. */
bool declaration_check_mnemonics(const Declaration *declaration, Error *error);
/* Whether one of the instructions loads or stores. */
bool declaration_names_memory(const Declaration *declaration);
/* Adds the names as they were written, with " + " between them. */
void declaration_describe(const Declaration *declaration, Text *text);

#endif
