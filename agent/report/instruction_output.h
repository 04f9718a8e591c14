/* The table of instructions as text, JSON, CSV and a page. */
#ifndef SONDE_INSTRUCTION_OUTPUT_H
#define SONDE_INSTRUCTION_OUTPUT_H

#include "agent/instructions/instruction_table.h"
#include "agent/loop/run_dir.h"

void instruction_table_print(FILE *stream, const InstructionTable *table);
json_t *instruction_table_to_json(const InstructionTable *table);
/* The caller frees the text. */
char *instruction_table_to_csv(const InstructionTable *table);
/* Writes instructions.json, instructions.csv and the two reports. */
bool instruction_table_write(const InstructionTable *table, const RunDir *dir, Error *error);

#endif
