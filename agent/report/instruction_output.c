/* Every form of the table has the same columns. Why a row is not verified is a code in the row, and
 * a sentence below the table. */
#include "agent/report/instruction_output.h"

#include <math.h>
#include <string.h>

#include "agent/common/terminal.h"
#include "agent/display/document.h"
#include "agent/instructions/forms.h"
#include "runtime/base/memory.h"

enum { PTX_WIDTH = 26, SASS_WIDTH = 19 };

static const char COLUMN_NOTE[] =
    "Latency is in cycles, and the rate in results for each cycle and SM. The pipe is the one that "
    "NVIDIA describes for the machine instruction; it is not measured.";
static const char NO_TENSOR_CORES_NOTE[] =
    "This GPU has no tensor cores, since its matrix products run no faster than its ordinary "
    "arithmetic. The rows of mma time its emulation of them.";

static char *joined(const StringList *list, const char *separator) {
    Text text = {0};
    for (size_t i = 0; i < list->count; i++)
        text_join(&text, separator, "%s", list->items[i]);
    return text_take(&text);
}

static char *pipes_text(const FormResult *row) {
    StringList pipes = form_result_pipes(row);
    char *text = joined(&pipes, "+");
    string_list_free(&pipes);
    return text;
}

/* A sequence that branches has no fixed length. */
static double instruction_count(const FormResult *row) {
    return row->code.branches ? (double)NAN : round(10 * row->code.count) / 10;
}

static void add_summary(const InstructionTable *table, Text *text) {
    size_t counts[STATUS_VERIFIED + 1] = {0};
    for (size_t i = 0; i < table->count; i++)
        counts[table->rows[i].status]++;
    text_add(text, "%zu form%s on %s (sm_%.0f, NVRTC %s)", table->count, plural(table->count),
             string_or_empty(table->start, "gpu"), number_in(table->start, "architecture"),
             string_or_empty(table->start, "nvrtc"));
    const char *separator = ": ";
    for (size_t status = COUNT_OF(counts); status-- > 0;) {
        if (!counts[status])
            continue;
        text_add(text, "%s%zu %s", separator, counts[status], STATUS_NAMES[status]);
        separator = ", ";
    }
    text_add(text, ". %s", COLUMN_NOTE);
    if (instruction_table_lacks_tensor_cores(table))
        text_add(text, " %s", NO_TENSOR_CORES_NOTE);
}

/* Returns a sentence for each reason other than success that any row has, after its letter. */
static StringList notes_of(const InstructionTable *table) {
    StringList notes = {0};
    for (FormReason reason = 0; reason < FORM_TIMER_AGREED; reason++) {
        const FormResult *first = table->rows, *end = table->rows + table->count;
        while (first < end && first->reason != reason)
            first++;
        if (first < end && first->problem)
            string_list_add_format(&notes, "(%c) %s For %s: %.300s", 'a' + reason,
                                   form_reason_sentence(reason), first->ptx, first->problem);
        else if (first < end)
            string_list_add_format(&notes, "(%c) %s", 'a' + reason, form_reason_sentence(reason));
    }
    return notes;
}

static Figure note_mark(const FormResult *row) {
    Figure mark = {0};
    if (row->reason != FORM_TIMER_AGREED)
        snprintf(mark.text, sizeof mark.text, "(%c)", 'a' + row->reason);
    return mark;
}

static char *brief_code(const FormResult *row) {
    Text text = {0};
    if (strings_equal(form_result_kind(row), "sequence") && !isnan(instruction_count(row)))
        text_add(&text, "%s:", figure_of(instruction_count(row)).text);
    for (size_t i = 0; i < row->code.names.count; i++)
        text_join(&text, " ", "%s", row->code.names.items[i]);
    char *brief = one_line(text_string(&text), SASS_WIDTH);
    text_free(&text);
    return brief;
}

static void print_row(FILE *stream, const FormResult *row) {
    char *code = brief_code(row), *pipes = pipes_text(row);
    bool is_long = strlen(row->ptx) > PTX_WIDTH;
    if (is_long)
        print_plain(stream, "%s\n", row->ptx);
    print_plain(stream, "%-*s %7s %6s %-*s %-6.*s %s%s\n", PTX_WIDTH, is_long ? "" : row->ptx,
                figure_of(row->latency_cycles).text, figure_of(row->per_cycle_per_sm).text,
                SASS_WIDTH, code, (int)strcspn(pipes, "+"), pipes, STATUS_NAMES[row->status],
                note_mark(row).text);
    free(code);
    free(pipes);
}

void instruction_table_print(FILE *stream, const InstructionTable *table) {
    for (size_t i = 0; i < table->count; i++) {
        const FormResult *row = &table->rows[i];
        if (i == 0 || !strings_equal(row->group, row[-1].group))
            print_plain(stream, "%s[%s]%*s %7s %6s %-*s %-6s status\n", i ? "\n" : "", row->group,
                        (int)fmax(0, PTX_WIDTH - 2 - (double)strlen(row->group)), "", "latency",
                        "rate", SASS_WIDTH, "machine code", "pipe");
        print_row(stream, row);
    }
    Text summary = {0};
    add_summary(table, &summary);
    fputc('\n', stream);
    print_wrapped(stream, "", summary.data);
    text_free(&summary);
    StringList notes = notes_of(table);
    for (size_t i = 0; i < notes.count; i++)
        print_wrapped(stream, "", notes.items[i]);
    string_list_free(&notes);
}

static json_t *row_to_json(const FormResult *row) {
    StringList pipes = form_result_pipes(row);
    json_t *json = json_pack("{so so so so}", "ptx", make_string(row->ptx), "group",
                             make_string(row->group), "sass", string_list_to_json(&row->code.names),
                             "pipes", string_list_to_json(&pipes));
    string_list_free(&pipes);
    put_string(json, "kind", form_result_kind(row));
    put_number(json, "sass_count", instruction_count(row));
    put_number(json, "latency_cycles", row->latency_cycles);
    put_number(json, "per_cycle_per_sm", row->per_cycle_per_sm);
    put_string(json, "status", STATUS_NAMES[row->status]);
    put_string(json, "reason", FORM_REASON_NAMES[row->reason]);
    if (row->problem)
        put_string(json, "problem", row->problem);
    json_t *targets = json_array();
    for (FormFigure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (!member(row->event, FORM_FIGURE_NAMES[figure]))
            continue;
        char *name = form_target_name(row->ptx, figure);
        json_array_append_new(targets, make_string(name));
        free(name);
    }
    json_object_set_new(json, "targets", targets);
    return json;
}

json_t *instruction_table_to_json(const InstructionTable *table) {
    json_t *rows = json_array();
    for (size_t i = 0; i < table->count; i++)
        json_array_append_new(rows, row_to_json(&table->rows[i]));
    json_t *json = json_pack(
        "{si sO? sO? sO? sb so}", "format", INSTRUCTIONS_FORMAT, "gpu", member(table->start, "gpu"),
        "architecture", member(table->start, "architecture"), "nvrtc",
        member(table->start, "nvrtc"), "finished", table->is_finished, "instructions", rows);
    if (instruction_table_lacks_tensor_cores(table))
        json_object_set_new(json, "lacks_tensor_cores", json_true());
    return json;
}

/* A transcript may come from anyone, so a cell keeps only what a name can have. A spreadsheet then
 * finds no separator, quote or formula in it. */
static void add_name_cell(Text *csv, const char *text) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._ ";
    for (const char *at = text; at && *at; at++)
        text_add(csv, "%c", strchr(allowed, *at) ? *at : ' ');
    text_add(csv, ",");
}

static void add_number_cell(Text *csv, double value) {
    text_add(csv, "%s,", isnan(value) ? "" : figure_of(value).text);
}

char *instruction_table_to_csv(const InstructionTable *table) {
    Text csv = {0};
    text_add(
        &csv,
        "ptx,group,sass,pipes,kind,sass_count,latency_cycles,per_cycle_per_sm,status,reason\n");
    for (const FormResult *row = table->rows; row < table->rows + table->count; row++) {
        char *code = joined(&row->code.names, " "), *pipes = pipes_text(row);
        const char *const names[] = {row->ptx, row->group, code, pipes, form_result_kind(row)};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            add_name_cell(&csv, names[i]);
        add_number_cell(&csv, instruction_count(row));
        add_number_cell(&csv, row->latency_cycles);
        add_number_cell(&csv, row->per_cycle_per_sm);
        text_add(&csv, "%s,%s\n", STATUS_NAMES[row->status], FORM_REASON_NAMES[row->reason]);
        free(code);
        free(pipes);
    }
    return text_take(&csv);
}

static char *report_of(const InstructionTable *table, Markup markup) {
    Document document = document_begin(markup, "Instructions");
    Text summary = {0};
    add_summary(table, &summary);
    doc_paragraph(&document, "%s%s", summary.data,
                  markup == MARKUP_HTML ? " Click a title to sort by it." : "");
    text_free(&summary);
    doc_table(&document, "`PTX|group|>latency|>rate|`machine code|>length|pipe|!status|note");
    for (const FormResult *row = table->rows; row < table->rows + table->count; row++) {
        char *code = joined(&row->code.names, " "), *pipes = pipes_text(row);
        Figure latency = figure_of(row->latency_cycles), rate = figure_of(row->per_cycle_per_sm),
               length = figure_of(instruction_count(row)), note = note_mark(row);
        const char *const cells[] = {row->ptx, row->group,  latency.text, rate.text,
                                     code,     length.text, pipes,        STATUS_NAMES[row->status],
                                     note.text};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            doc_cell(&document, "%s", cells[i]);
        free(code);
        free(pipes);
    }
    doc_make_tables_sortable(&document);
    StringList notes = notes_of(table);
    for (size_t i = 0; i < notes.count; i++)
        doc_paragraph(&document, "%s", notes.items[i]);
    string_list_free(&notes);
    return document_end(&document);
}

bool instruction_table_write(const InstructionTable *table, const RunDir *dir, Error *error) {
    json_t *json = instruction_table_to_json(table);
    bool ok = run_dir_write_json(dir, "instructions.json", json, error) &&
              run_dir_write_taken(dir, "instructions.csv", instruction_table_to_csv(table), error);
    json_decref(json);
    for (Markup markup = 0; ok && REPORT_FILES[markup]; markup++)
        ok = run_dir_write_taken(dir, REPORT_FILES[markup], report_of(table, markup), error);
    return ok;
}
