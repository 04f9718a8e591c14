/* What NVRTC is given for one compile: a source text, the headers that it may include, and how it
 * is to be compiled. The agent builds units, and they cross the worker's pipe as JSON. */
#ifndef SONDE_COMPILE_UNIT_H
#define SONDE_COMPILE_UNIT_H

#include "runtime/base/string_list.h"

typedef enum {
    UNIT_PROBE,     /* it can include only the unit's headers, and is compiled quickly */
    UNIT_USER_FILE, /* it can include the toolkit's headers too, and gets line information */
} CompileUnitKind;

/* NVRTC applies -D to its own built-in header too, in which a macro such as T or width breaks a
 * declaration. With this among a unit's options, the macros are defined only after that header. */
#define LATE_MACROS_OPTION "--pre-include=sonde_late_macros.h"

typedef struct {
    char *name, *text;
} HeaderFile;

typedef struct {
    CompileUnitKind kind;
    char *path; /* a user's file name, for messages and line information; NULL for a probe */
    char *source;
    HeaderFile *headers;
    size_t header_count;
    bool is_specific;       /* the probe needs an architecture-specific target, such as sm_90a */
    StringList options;     /* extra options for NVRTC; only a user's file has any */
    StringList expressions; /* C++ names in a user's file whose mangled symbols are wanted */
} CompileUnit;

/* A list that owns its units. */
typedef struct {
    CompileUnit **items;
    size_t count;
} CompileUnits;

/* How far the worker has got with a unit that it was given ahead of time, under a ticket. */
typedef enum { TICKET_UNKNOWN, TICKET_WAITING, TICKET_READY } TicketState;
extern const char *const TICKET_STATE_NAMES[];

CompileUnit *compile_unit_for_probe(const char *source);
/* The new unit's source is empty until compile_unit_set_source is called. */
CompileUnit *compile_unit_for_user_file(const char *path);
CompileUnit *compile_unit_copy(const CompileUnit *unit);
void compile_unit_free(CompileUnit *unit);

void compile_unit_set_source(CompileUnit *unit, const char *source);
/* Adds a header, or replaces the text of the header that has this name. */
void compile_unit_set_header(CompileUnit *unit, const char *name, const char *text);
/* Returns the text of the header with this name, or NULL. */
const char *compile_unit_header(const CompileUnit *unit, const char *name);
bool compile_units_equal(const CompileUnit *a, const CompileUnit *b);

json_t *compile_unit_to_json(const CompileUnit *unit);
/* Returns NULL, with the error set, if the JSON does not describe a compile unit. */
CompileUnit *compile_unit_from_json(json_t *json, Error *error);

/* Adds a copy of the unit, unless the list already has an equal one. */
void compile_units_add(CompileUnits *list, const CompileUnit *unit);
void compile_units_free(CompileUnits *list);
/* Reads a list, and skips any entry that is not a valid unit. That is harmless, because such a list
 * only tells the worker what to compile ahead of time. */
CompileUnits compile_units_from_json(json_t *array);

#endif
