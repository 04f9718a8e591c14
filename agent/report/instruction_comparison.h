/* Sets the instruction tables of several GPUs side by side. */
#ifndef SONDE_INSTRUCTION_COMPARISON_H
#define SONDE_INSTRUCTION_COMPARISON_H

#include "agent/instructions/instruction_table.h"

enum { MOST_COMPARED_TABLES = 16 };

typedef struct {
    const StringList *paths;
    InstructionTable tables[MOST_COMPARED_TABLES]; /* one for each path */
    double tolerance;                              /* as a fraction */
    StringList forms;                              /* those that any table has */
} InstructionComparison;

/* Free the comparison whether or not this succeeds. */
bool instruction_comparison_make(const StringList *paths, double tolerance,
                                 InstructionComparison *comparison, Error *error);
/* A form differs if its figures do, or if only some tables have it. */
size_t instruction_comparison_differences(const InstructionComparison *comparison);
json_t *instruction_comparison_to_json(const InstructionComparison *comparison);
void instruction_comparison_print(FILE *stream, const InstructionComparison *comparison,
                                  bool only_differences);
void instruction_comparison_free(InstructionComparison *comparison);

#endif
