/* Times forms of instruction on a GPU, and records what their launches gave. */
#ifndef SONDE_MEASURE_FORMS_H
#define SONDE_MEASURE_FORMS_H

#include "agent/instructions/instruction_table.h"
#include "agent/loop/run_dir.h"
#include "runtime/worker/client.h"

/* The worker must be running. Forms that its GPU lacks are left out. Each event goes to the table,
 * and to the directory if that has a transcript. An interrupt is no error: it leaves the table
 * unfinished. */
bool measure_forms(const Forms *forms, Worker *worker, const RunDir *dir, InstructionTable *table,
                   Error *error);

#endif
