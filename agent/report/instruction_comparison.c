/* Figures are in cycles, so GPUs at different clocks compare as they are. A disputed figure is
 * shown, but is no difference. */
#include "agent/report/instruction_comparison.h"

#include <math.h>
#include <string.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"

enum { PTX_WIDTH = 30 };

bool instruction_comparison_make(const StringList *paths, double tolerance,
                                 InstructionComparison *comparison, Error *error) {
    *comparison = (InstructionComparison){.paths = paths, .tolerance = tolerance};
    if (paths->count < 2 || paths->count > MOST_COMPARED_TABLES)
        return FAIL(error, "give from 2 to %d tables of instructions", MOST_COMPARED_TABLES);
    for (size_t i = 0; i < paths->count && !error_is_set(error); i++) {
        InstructionTable *table = &comparison->tables[i];
        Transcript transcript = {0};
        if (instruction_table_read(paths->items[i], &transcript, table, error) &&
            !table->is_finished)
            error_set(error, "%s: that run was cut short, so its table is not whole",
                      paths->items[i]);
        text_free(&transcript.text);
        for (size_t row = 0; row < table->count; row++)
            if (!string_list_has(&comparison->forms, table->rows[row].ptx))
                string_list_add(&comparison->forms, table->rows[row].ptx);
    }
    return !error_is_set(error);
}

static double figure_in(const FormResult *row, FormFigure figure) {
    if (!row)
        return NAN;
    return figure == FIGURE_LATENCY ? row->latency_cycles : row->per_cycle_per_sm;
}

static bool differs(const InstructionComparison *comparison, const char *ptx) {
    for (FormFigure figure = 0; figure < FIGURE_COUNT; figure++) {
        double lowest = NAN, highest = NAN;
        for (size_t i = 0; i < comparison->paths->count; i++) {
            const FormResult *row = instruction_table_find(&comparison->tables[i], ptx);
            if (!row)
                return true;
            if (row->status == STATUS_DISPUTED)
                continue;
            lowest = fmin(lowest, figure_in(row, figure));
            highest = fmax(highest, figure_in(row, figure));
        }
        if (relative_gap(lowest, highest) > comparison->tolerance)
            return true;
    }
    return false;
}

size_t instruction_comparison_differences(const InstructionComparison *comparison) {
    size_t count = 0;
    for (size_t i = 0; i < comparison->forms.count; i++)
        count += differs(comparison, comparison->forms.items[i]);
    return count;
}

static json_t *form_to_json(const InstructionComparison *comparison, const char *ptx) {
    json_t *runs = json_array();
    for (size_t i = 0; i < comparison->paths->count; i++) {
        const FormResult *row = instruction_table_find(&comparison->tables[i], ptx);
        json_t *json = json_null();
        if (row)
            json =
                json_pack("{so so so ss}", "sass", string_list_to_json(&row->code.names),
                          "latency_cycles", make_number(row->latency_cycles), "per_cycle_per_sm",
                          make_number(row->per_cycle_per_sm), "status", STATUS_NAMES[row->status]);
        json_array_append_new(runs, json);
    }
    return json_pack("{so sb so}", "ptx", make_string(ptx), "differs", differs(comparison, ptx),
                     "runs", runs);
}

json_t *instruction_comparison_to_json(const InstructionComparison *comparison) {
    json_t *runs = json_array(), *forms = json_array();
    for (size_t i = 0; i < comparison->paths->count; i++)
        json_array_append_new(runs,
                              json_pack("{so sO?}", "run", make_string(comparison->paths->items[i]),
                                        "gpu", member(comparison->tables[i].start, "gpu")));
    for (size_t i = 0; i < comparison->forms.count; i++)
        json_array_append_new(forms, form_to_json(comparison, comparison->forms.items[i]));
    return json_pack("{so so}", "runs", runs, "instructions", forms);
}

static void print_form(FILE *stream, const InstructionComparison *comparison, const char *ptx) {
    bool is_long = strlen(ptx) > PTX_WIDTH;
    print_plain(stream, "%s%s%*s", ptx, is_long ? "\n" : "",
                is_long ? PTX_WIDTH : PTX_WIDTH - (int)strlen(ptx), "");
    for (FormFigure figure = 0; figure < FIGURE_COUNT; figure++) {
        for (size_t i = 0; i < comparison->paths->count; i++) {
            const FormResult *row = instruction_table_find(&comparison->tables[i], ptx);
            fprintf(stream, " %9s%c", figure_of(figure_in(row, figure)).text,
                    row && row->status == STATUS_DISPUTED ? '?' : ' ');
        }
    }
    fprintf(stream, "%s\n", differs(comparison, ptx) ? " *" : "");
}

void instruction_comparison_print(FILE *stream, const InstructionComparison *comparison,
                                  bool only_differences) {
    size_t count = comparison->paths->count;
    for (size_t i = 0; i < count; i++)
        print_plain(stream, "%c: %s (%s)\n", (int)('A' + i), comparison->paths->items[i],
                    string_or_empty(comparison->tables[i].start, "gpu"));
    fprintf(stream, "\n%*s", PTX_WIDTH, "");
    for (FormFigure figure = 0; figure < FIGURE_COUNT; figure++)
        for (size_t i = 0; i < count; i++)
            fprintf(stream, " %7s %c ", FORM_FIGURE_NAMES[figure], (int)('A' + i));
    fputc('\n', stream);
    for (size_t i = 0; i < comparison->forms.count; i++)
        if (!only_differences || differs(comparison, comparison->forms.items[i]))
            print_form(stream, comparison, comparison->forms.items[i]);
    fputc('\n', stream);
    say(stream, "",
        "%zu of %zu forms differ by more than %g%%, or are missing from a table; * marks them. A "
        "figure with ? is disputed, and is not compared.",
        instruction_comparison_differences(comparison), comparison->forms.count,
        100 * comparison->tolerance);
}

void instruction_comparison_free(InstructionComparison *comparison) {
    for (size_t i = 0; i < MOST_COMPARED_TABLES; i++)
        instruction_table_free(&comparison->tables[i]);
    string_list_free(&comparison->forms);
}
