/* Parses CSV that has a header row. The details page and per-kernel summaries have a row for each
 * metric. The raw page has a row of units, and then a row for each launch. Columns are found by
 * their titles, so a script may have added or moved some. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/ncu/parse.h"

typedef enum {
    ID,
    PROCESS,
    KERNEL,
    FUNCTION,
    BLOCK,
    GRID,
    CAPABILITY,
    INVOCATIONS,
    DEVICE,
    DEVICE_NAME,
    NAME,
    UNIT,
    VALUE,
    AVERAGE,
    RULE,
    RULE_TEXT,
    SPEEDUP_TYPE,
    SPEEDUP,
    COLUMN_COUNT
} Column;

static const char *const TITLES[COLUMN_COUNT] = {"ID",
                                                 "Process ID",
                                                 "Kernel Name",
                                                 "Function Name",
                                                 "Block Size",
                                                 "Grid Size",
                                                 "CC",
                                                 "Invocations",
                                                 "device__attribute_display_name",
                                                 "Device Name",
                                                 "Metric Name",
                                                 "Metric Unit",
                                                 "Metric Value",
                                                 "Average",
                                                 "Rule Name",
                                                 "Rule Description",
                                                 "Estimated Speedup Type",
                                                 "Estimated Speedup"};

typedef struct {
    Reader *reader;
    Row header;
    size_t positions[COLUMN_COUNT]; /* SIZE_MAX for a column that the table lacks */
    /* The previous row's cells in the columns before CAPABILITY, which identify a launch. */
    const char *last[CAPABILITY];
    Slot *slots; /* one for each column of a raw page */
} Table;

static const char *cell_in(const Table *table, Column column) {
    const Row *row = &table->reader->row;
    return table->positions[column] < row->count ? row->cells[table->positions[column]] : "";
}

static const char *either_cell(const Table *table, Column first, Column second) {
    return cell_in(table, *cell_in(table, first) ? first : second);
}

static void find_columns(Table *table) {
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        table->positions[column] = SIZE_MAX;
        for (size_t i = table->header.count; i-- > 0;)
            if (strings_equal(trim_blanks(table->header.cells[i]), TITLES[column]))
                table->positions[column] = i;
    }
}

static KernelLaunch *begin_launch(const Table *table) {
    KernelLaunch *launch = reader_add_launch(table->reader, either_cell(table, KERNEL, FUNCTION));
    launch->grid = extent_of(cell_in(table, GRID));
    launch->block = extent_of(cell_in(table, BLOCK));
    launch->architecture = architecture_of(cell_in(table, CAPABILITY));
    launch->invocations = fmax(1, number_read(cell_in(table, INVOCATIONS), '\0'));
    const char *device = either_cell(table, DEVICE, DEVICE_NAME);
    launch->device = *device ? device : NULL;
    return launch;
}

static void take_metric_row(Table *table) {
    Reader *reader = table->reader;
    bool same = true;
    for (Column column = 0; column < COUNT_OF(table->last); column++) {
        same = same && strings_equal(table->last[column], cell_in(table, column));
        table->last[column] = cell_in(table, column);
    }
    KernelLaunch *launch =
        same ? &reader->report->launches[reader->report->launch_count - 1] : begin_launch(table);
    if (*cell_in(table, NAME))
        reader_take(reader, launch, reader_slot(reader, cell_in(table, NAME), cell_in(table, UNIT)),
                    either_cell(table, VALUE, AVERAGE));
    if (*cell_in(table, RULE_TEXT))
        *PUSH(launch->advice, launch->advice_count) = (NcuAdvice){
            cell_in(table, RULE), cell_in(table, RULE_TEXT), percentage_of(cell_in(table, SPEEDUP)),
            strings_equal(cell_in(table, SPEEDUP_TYPE), "local")};
}

/* `units` is the row of units, or NULL if each title holds its own unit. */
static void make_slots(Table *table, const Row *units) {
    table->slots = allocate(table->header.count, sizeof *table->slots);
    for (size_t i = 0; i < table->header.count; i++) {
        if (i != table->positions[GRID] && i != table->positions[BLOCK])
            table->slots[i] = reader_slot(table->reader, table->header.cells[i],
                                          units && i < units->count ? units->cells[i] : NULL);
        table->slots[i].is_sampled = is_sampled_metric(table->header.cells[i]);
    }
}

static void take_launch_row(Table *table) {
    const Row *row = &table->reader->row;
    if (!table->slots)
        make_slots(table, NULL);
    KernelLaunch *launch = begin_launch(table);
    for (size_t i = 0; i < table->header.count; i++)
        if (table->slots[i].is_wanted)
            reader_take(table->reader, launch, table->slots[i], row->cells[i]);
        else if (table->slots[i].is_sampled && strchr(row->cells[i], ';'))
            *PUSH(launch->samplings, launch->sampling_count) =
                (Sampling){table->header.cells[i], row->cells[i], '.'};
}

/* A row with too few cells is skipped: it was cut off, or the profiled program printed it. */
static void take_row(Table *table) {
    const Row *row = &table->reader->row;
    bool by_metric = table->positions[NAME] != SIZE_MAX;
    bool numbered = isdigit((unsigned char)*either_cell(table, ID, PROCESS)) &&
                    *either_cell(table, KERNEL, FUNCTION);
    if (by_metric && numbered && row->count > table->positions[NAME] + 1)
        take_metric_row(table);
    else if (!by_metric && numbered && row->count >= table->header.count)
        take_launch_row(table);
    else if (!by_metric && !table->slots && row->count >= table->header.count &&
             !*either_cell(table, KERNEL, FUNCTION))
        make_slots(table, row);
}

static bool is_separator(char mark) { return mark == ',' || mark == ';' || mark == '\t'; }

/* Returns where the table's header starts in this line, or NULL if the line holds no header. Output
 * of the profiled program may come before it on the same line. Other columns may come before "ID"
 * if a spreadsheet or a script has saved the table. */
static char *header_in(char *line) {
    if (!find_in_line(line, "Kernel Name") && !find_in_line(line, "Function Name"))
        return NULL;
    const char *quoted = find_in_line(line, "\"ID\"");
    quoted = quoted ? quoted : find_in_line(line, "\"Process ID\"");
    if (quoted && (quoted == line || !is_separator(quoted[-1])))
        return line + (quoted - line);
    const char *bare = find_in_line(line, "ID");
    bool has_bare_id = bare && (bare == line || is_separator(bare[-1]) || is_separator(bare[2]));
    if (quoted || has_bare_id || starts_with(line, "Process ID"))
        return line;
    return NULL;
}

static bool is_ncu_message(const char *line) { return starts_with(line, "=="); }

bool parse_csv_table(Reader *reader, char **at) {
    char *header = header_in(*at);
    if (!header)
        return false;
    char separator = line_separator(header);
    Table table = {.reader = reader};
    *at = header;
    csv_read_row(at, separator, &table.header);
    find_columns(&table);
    /* A line that begins with a number is a row. Skipping header_in for those saves much time. */
    while (**at && (isdigit((unsigned char)(*at)[**at == '"']) || !header_in(*at))) {
        if (is_ncu_message(*at))
            take_line(at);
        else if (csv_read_row(at, separator, &reader->row))
            take_row(&table);
    }
    row_free(&table.header);
    free(table.slots);
    return true;
}
