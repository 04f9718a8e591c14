/* A transcript has an opening event, a "form" event for each row, and an "end". */
#include "agent/instructions/instruction_table.h"

#include <string.h>

#include "runtime/base/memory.h"

/* This is far above the built-in table, and keeps a search through the rows short. */
enum { MOST_ROWS = 5000 };

bool instruction_table_apply(InstructionTable *table, json_t *event, Error *error) {
    Fields fields = fields_of(event, NULL, error);
    const char *name = field_string(fields, "event");
    if (error_is_set(error))
        return false;
    if (!table->start) {
        if (!strings_equal(name, INSTRUCTIONS_EVENT))
            return FAIL(error, "it is not a record of 'sonde instructions'");
        if (field_number(fields, "format") > INSTRUCTIONS_FORMAT)
            return FAIL(error, "its format is from a later version of sonde");
        table->start = json_incref(event);
    } else if (strings_equal(name, "end")) {
        if ((double)table->count != number_in(table->start, "forms"))
            return FAIL(error, "it has %zu instructions, but its first line announces %g",
                        table->count, number_in(table->start, "forms"));
        table->is_finished = true;
    } else if (!strings_equal(name, "form")) {
        return FAIL(error, "unknown event \"%.80s\"", name);
    } else if (table->count == MOST_ROWS) {
        return FAIL(error, "it has more than %d instructions", MOST_ROWS);
    } else if (instruction_table_find(table, field_string(fields, "ptx"))) {
        return FAIL(error, "it has %.80s twice", field_string(fields, "ptx"));
    } else if (!error_is_set(error)) {
        form_result_of(event, PUSH(table->rows, table->count), error);
    }
    return !error_is_set(error);
}

typedef struct {
    EventReader reader;
    InstructionTable *table;
} TableReader;

static bool take_event(EventReader *self, json_t *event, Error *error) {
    return instruction_table_apply(((TableReader *)self)->table, event, error);
}

bool instruction_table_read(const char *path, Transcript *transcript, InstructionTable *table,
                            Error *error) {
    TableReader reader = {{take_event}, table};
    return transcript_read_events(path, transcript, &reader.reader, error);
}

const FormResult *instruction_table_find(const InstructionTable *table, const char *ptx) {
    for (size_t i = 0; i < table->count; i++)
        if (strings_equal(table->rows[i].ptx, ptx))
            return &table->rows[i];
    return NULL;
}

/* Only sm_75 has chips of both kinds. The least rates are those that the tensor peaks require, as
 * multiply-adds for each cycle and SM. */
bool instruction_table_lacks_tensor_cores(const InstructionTable *table) {
    enum { TURING = 75, LEAST_FP16_RATE = 150, LEAST_INT8_RATE = 300 };
    if (number_in(table->start, "architecture") != TURING)
        return false;
    bool has_slow_product = false;
    for (const FormResult *row = table->rows; row < table->rows + table->count; row++) {
        if (!starts_with(row->ptx, "mma.") || row->status != STATUS_VERIFIED)
            continue;
        double least = strstr(row->ptx, ".s32.") ? LEAST_INT8_RATE : LEAST_FP16_RATE;
        if (row->per_cycle_per_sm >= least)
            return false;
        has_slow_product = has_slow_product || row->per_cycle_per_sm < least;
    }
    return has_slow_product;
}

void instruction_table_free(InstructionTable *table) {
    for (size_t i = 0; i < table->count; i++)
        form_result_free(&table->rows[i]);
    free(table->rows);
    json_decref(table->start);
    *table = (InstructionTable){0};
}
