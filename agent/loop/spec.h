/* A spec is the user's list of targets, and optionally a program to profile. docs/specs.md
 * describes the forms that its file may take. */
#ifndef SONDE_SPEC_H
#define SONDE_SPEC_H

#include "agent/ledger/run_records.h"
#include "runtime/base/name_index.h"
#include "runtime/base/reporter.h"

enum { MAX_SPEC_BYTES = 1 << 20, MAX_TARGETS = 4096, MAX_TARGET_BYTES = 512 };

/* The three maps are JSON objects because the transcript's "start" event records them as they are.
 */
typedef struct {
    StringList targets;  /* the names, in order and without repeats */
    StringList optional; /* the names that only --all asked for */
    SpecProgram program;
    json_t *tolerances_pct; /* maps a target's name to its own tolerance, if it has one */
    json_t *units;          /* maps a target's name to the text of its "unit", if it has one */
    json_t *left_out;       /* maps each quantity that --all left out to the reason */
    NameIndex target_index; /* finds a name in `targets` */
} Spec;

Spec spec_empty(void);
/* Adds the targets in a file to the spec. The path "-" means standard input. An error in the file's
 * content begins with "PATH:LINE", and so does the warning for each key that is ignored. */
bool spec_read(const char *path, Reporter *reporter, Spec *spec, Error *error);
/* Works like spec_read on a text that is already in memory, and may modify that text. `name` stands
 * for the path in errors. */
bool spec_parse(const char *name, Text *text, Reporter *reporter, Spec *spec, Error *error);
/* Adds a target, unless the spec has it already. */
bool spec_add_target(Spec *spec, const char *name, Error *error);
bool spec_has_target(const Spec *spec, const char *name);
void spec_free(Spec *spec);

#endif
