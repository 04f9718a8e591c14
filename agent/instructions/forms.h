/* The forms of PTX instruction that sonde can time, from the rows of
 * templates/instructions/forms.json. docs/instructions.md describes a row. */
#ifndef SONDE_INSTRUCTION_FORMS_H
#define SONDE_INSTRUCTION_FORMS_H

#include "runtime/base/json.h"
#include "runtime/base/string_list.h"

typedef enum { FIGURE_LATENCY, FIGURE_RATE, FIGURE_COUNT } FormFigure;
extern const char *const FORM_FIGURE_NAMES[];

/* All strings but `ptx` belong to the built-in table. */
typedef struct {
    char *ptx; /* such as "fma.rn.f32" */
    const char *group;
    const char *code, *setup; /* fragments of PTX */
    const char *mnemonics;    /* those that it may become, between '|'; NULL for any sequence */
    const char *type, *one;   /* of the chain's registers, and the bits of its number 1 */
    int bits, least_architecture;
    double results; /* that one thread gets from one instruction */
    bool is_sequence, is_in_place, is_slow, has_one_chain;
    bool shares_work; /* the compiler does a part of the sequence once for several steps */
    bool alternates;  /* the compiler may spread a chain over two machine instructions */
    bool has_figure[FIGURE_COUNT];
} Form;

typedef struct {
    Form *items;
    size_t count;
} Forms;

typedef enum {
    FILTER_UNKNOWN,
    FILTER_NAME,     /* a group, or words between dots that a form must have in that order */
    FILTER_MNEMONIC, /* no such name, but a machine instruction that a form may become */
} FilterKind;

/* Returns every form, in the order of the table. */
Forms forms_load(void);
FilterKind filter_kind(const char *filter, const Forms *forms);
/* Keeps the forms that any of the filters selects, or all if there are none. Fails if a filter
 * selects nothing. */
bool forms_filter(Forms *forms, const StringList *filters, Error *error);
void forms_free(Forms *forms);

/* Returns the target's name for this figure of a form. The caller frees it. */
char *form_target_name(const char *ptx, FormFigure figure);

/* Returns the pipe that NVIDIA describes a machine instruction as using, or NULL. */
const char *pipe_of_instruction(const char *name);

#endif
