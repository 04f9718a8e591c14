/* The table of one GPU's instructions. It changes only when an event of its transcript is applied.
 * docs/instructions.md lists the events. */
#ifndef SONDE_INSTRUCTION_TABLE_H
#define SONDE_INSTRUCTION_TABLE_H

#include "agent/instructions/form_result.h"
#include "agent/ledger/transcript.h"

enum { INSTRUCTIONS_FORMAT = 1 };
#define INSTRUCTIONS_EVENT "instructions"

/* A zeroed table is empty. */
typedef struct {
    json_t *start; /* the first event */
    FormResult *rows;
    size_t count;
    bool is_finished;
} InstructionTable;

bool instruction_table_apply(InstructionTable *table, json_t *event, Error *error);
/* `path` may be a run directory. Free the table and the transcript's text in either case. */
bool instruction_table_read(const char *path, Transcript *transcript, InstructionTable *table,
                            Error *error);
/* Returns the row of this form, or NULL. */
const FormResult *instruction_table_find(const InstructionTable *table, const char *ptx);
/* Returns whether its rows of matrix products show that the GPU emulates them. A table with no such
 * row shows nothing, and gives false. */
bool instruction_table_lacks_tensor_cores(const InstructionTable *table);
void instruction_table_free(InstructionTable *table);

#endif
