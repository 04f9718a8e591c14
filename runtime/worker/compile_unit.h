/* What NVRTC is given for one compile: a source text, the headers that it may include, and how it
 * is to be compiled. The agent builds units, and they cross the worker's pipe as JSON. */
#ifndef SONDE_COMPILE_UNIT_H
#define SONDE_COMPILE_UNIT_H

#include "runtime/base/string_list.h"

typedef enum {
    UNIT_PROBE,     /* sees only its own headers, and is compiled as quickly as NVRTC can */
    UNIT_USER_FILE, /* also sees the toolkit's headers, and gets line info and its own options */
} CompileUnitKind;

typedef struct {
    char *name, *text;
} HeaderFile;

typedef struct {
    CompileUnitKind kind;
    char *path; /* of a user's file, for messages and line info; NULL for a probe */
    char *source;
    HeaderFile *headers;
    size_t header_count;
    bool is_specific;       /* a probe uses instructions of one architecture only, as sm_90a has */
    StringList options;     /* for NVRTC; only a user's file has any */
    StringList expressions; /* C++ names in a user's file whose mangled symbols are wanted */
} CompileUnit;

/* A list that owns its units. */
typedef struct {
    CompileUnit **items;
    size_t count;
} CompileUnits;

CompileUnit *compile_unit_for_probe(const char *source);
/* Its source is empty until it is set. */
CompileUnit *compile_unit_for_user_file(const char *path);
CompileUnit *compile_unit_copy(const CompileUnit *unit);
void compile_unit_free(CompileUnit *unit);

void compile_unit_set_source(CompileUnit *unit, const char *source);
/* Adds the header, or replaces its text. */
void compile_unit_set_header(CompileUnit *unit, const char *name, const char *text);
/* The header's text, or NULL. */
const char *compile_unit_header(const CompileUnit *unit, const char *name);
bool compile_units_equal(const CompileUnit *a, const CompileUnit *b);

json_t *compile_unit_to_json(const CompileUnit *unit);
/* NULL, with the error set, if the object is not a unit. */
CompileUnit *compile_unit_from_json(json_t *json, Error *error);

/* Adds a copy, unless the list has an equal unit already. */
void compile_units_add(CompileUnits *list, const CompileUnit *unit);
void compile_units_free(CompileUnits *list);
json_t *compile_units_to_json(const CompileUnits *list);
/* Entries that are not units are skipped, since these lists only say what to compile ahead. */
CompileUnits compile_units_from_json(json_t *array);

#endif
