/* Parses CSV that has a header row. The details page and per-kernel summaries have a row for each
 * metric. The raw page has a row of units, and then a row for each launch. Columns are found by
 * their titles, so a script may have added or moved some. Rows may be in any order. */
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
    SECTION,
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
                                                 "Section Name",
                                                 "Metric Name",
                                                 "Metric Unit",
                                                 "Metric Value",
                                                 "Average",
                                                 "Rule Name",
                                                 "Rule Description",
                                                 "Estimated Speedup Type",
                                                 "Estimated Speedup"};

/* A launch of a table that has a row for each metric. */
typedef struct {
    KernelLaunch launch;
    double id;
    size_t order;                      /* of its first row, among the table's launches */
    const char *section, *name, *unit; /* of its first metric */
} GatheredLaunch;

typedef struct {
    Reader *reader;
    Row header;
    size_t positions[COLUMN_COUNT]; /* SIZE_MAX for a column that the table lacks */
    /* The previous row's cells in the columns before CAPABILITY, which identify a launch. */
    const char *last[CAPABILITY];
    GatheredLaunch *launches;
    size_t launch_count, current;
    NameIndex launch_index; /* by the cells that identify a launch */
    bool is_scattered;      /* the rows of a launch are not all together */
    Slot *slots;            /* one for each column of a raw page */
    Row *waiting;           /* the rows of a raw page that came before its row of units */
    size_t waiting_count;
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
            if (is_title(trim_blanks(table->header.cells[i]), TITLES[column]))
                table->positions[column] = i;
    }
}

static KernelLaunch launch_of_row(const Table *table) {
    const char *device = either_cell(table, DEVICE, DEVICE_NAME);
    return (KernelLaunch){
        .kernel = either_cell(table, KERNEL, FUNCTION),
        .device = *device ? device : NULL,
        .grid = extent_of(cell_in(table, GRID)),
        .block = extent_of(cell_in(table, BLOCK)),
        .architecture = architecture_of(cell_in(table, CAPABILITY)),
        .invocations = fmax(1, number_read(cell_in(table, INVOCATIONS), '\0')),
    };
}

static void add_launch(const Table *table, KernelLaunch launch) {
    *reader_add_launch(table->reader, launch.kernel) = launch;
}

/* Where two runs were joined under one header, their launches have the same IDs. A launch's first
 * metric then comes a second time. */
static bool repeats_first_metric(const Table *table, const GatheredLaunch *gathered) {
    return strings_equal(gathered->name, cell_in(table, NAME)) &&
           strings_equal(gathered->unit, cell_in(table, UNIT)) &&
           strings_equal(gathered->section, cell_in(table, SECTION));
}

static void switch_to_launch_of_row(Table *table) {
    Text key = {0};
    for (Column column = 0; column < COUNT_OF(table->last); column++) {
        text_add_utf8(&key, table->last[column], strlen(table->last[column]));
        text_add(&key, "\n");
    }
    if (name_index_find(&table->launch_index, key.data, &table->current) &&
        !repeats_first_metric(table, &table->launches[table->current])) {
        table->is_scattered = true;
    } else {
        table->current = table->launch_count;
        name_index_set(&table->launch_index, key.data, table->current);
        *PUSH(table->launches, table->launch_count) =
            (GatheredLaunch){.launch = launch_of_row(table),
                             .id = fmax(0, number_read(cell_in(table, ID), '\0')),
                             .order = table->current};
    }
    text_free(&key);
}

static void take_metric_row(Table *table) {
    Reader *reader = table->reader;
    bool same = true;
    for (Column column = 0; column < COUNT_OF(table->last); column++) {
        same = same && strings_equal(table->last[column], cell_in(table, column));
        table->last[column] = cell_in(table, column);
    }
    if (!same)
        switch_to_launch_of_row(table);
    GatheredLaunch *gathered = &table->launches[table->current];
    KernelLaunch *launch = &gathered->launch;
    if (!gathered->name && *cell_in(table, NAME)) {
        gathered->section = cell_in(table, SECTION);
        gathered->name = cell_in(table, NAME);
        gathered->unit = cell_in(table, UNIT);
    }
    if (*cell_in(table, NAME))
        reader_take(reader, launch, reader_slot(reader, cell_in(table, NAME), cell_in(table, UNIT)),
                    either_cell(table, VALUE, AVERAGE));
    if (*cell_in(table, RULE_TEXT))
        *PUSH(launch->advice, launch->advice_count) = (NcuAdvice){
            cell_in(table, RULE), cell_in(table, RULE_TEXT), percentage_of(cell_in(table, SPEEDUP)),
            strings_equal(cell_in(table, SPEEDUP_TYPE), "local")};
}

static int by_id(const void *a, const void *b) {
    const GatheredLaunch *first = a, *second = b;
    if (first->id != second->id)
        return first->id < second->id ? -1 : 1;
    return (first->order > second->order) - (first->order < second->order);
}

/* In a sorted table, the order of the rows no longer tells the order of the launches. */
static void add_gathered_launches(Table *table) {
    if (table->is_scattered)
        qsort(table->launches, table->launch_count, sizeof *table->launches, by_id);
    for (size_t i = 0; i < table->launch_count; i++)
        add_launch(table, table->launches[i].launch);
    free(table->launches);
    name_index_free(&table->launch_index);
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
    KernelLaunch taken = launch_of_row(table), *launch = &taken;
    for (size_t i = 0; i < table->header.count; i++)
        if (table->slots[i].is_wanted)
            reader_take(table->reader, launch, table->slots[i], row->cells[i]);
        else if (table->slots[i].is_sampled && strchr(row->cells[i], ';'))
            *PUSH(launch->samplings, launch->sampling_count) =
                (Sampling){table->header.cells[i], row->cells[i], '.'};
    add_launch(table, taken);
}

/* Sorting a raw page moves its row of units, which is usually the first, to the end. */
static void take_waiting_rows(Table *table) {
    if (!table->slots && table->waiting_count)
        make_slots(table, NULL);
    for (size_t i = 0; i < table->waiting_count; i++) {
        row_free(&table->reader->row);
        table->reader->row = table->waiting[i];
        take_launch_row(table);
    }
    free(table->waiting);
    table->waiting = NULL;
    table->waiting_count = 0;
}

static bool is_numbered(const Table *table) {
    return isdigit((unsigned char)*either_cell(table, ID, PROCESS)) &&
           *either_cell(table, KERNEL, FUNCTION);
}

/* ncu leaves the columns of its rules out of a metric's row. */
static bool has_all_cells(const Table *table) {
    size_t count = table->reader->row.count;
    if (table->positions[NAME] == SIZE_MAX)
        return count >= table->header.count;
    size_t value = table->positions[table->positions[VALUE] == SIZE_MAX ? AVERAGE : VALUE];
    return count > table->positions[NAME] && (value == SIZE_MAX || count > value);
}

/* Any other row is skipped, since the profiled program may have printed it. */
static void take_row(Table *table) {
    Row *row = &table->reader->row;
    if (table->positions[NAME] != SIZE_MAX) {
        if (is_numbered(table))
            take_metric_row(table);
    } else if (is_numbered(table) && table->slots) {
        take_launch_row(table);
    } else if (is_numbered(table)) {
        *PUSH(table->waiting, table->waiting_count) = *row;
        *row = (Row){0};
    } else if (!*either_cell(table, KERNEL, FUNCTION) && !row_is_empty(row) &&
               (!table->slots || !*cell_in(table, ID))) {
        free(table->slots); /* Reports that were joined may each have their own units. */
        make_slots(table, row);
        take_waiting_rows(table);
    }
}

static bool is_separator(char mark) { return mark == ',' || mark == ';' || mark == '\t'; }

/* Returns where the table's header starts in this line, or NULL if the line holds no header. Output
 * of the profiled program may come before it on the same line. Other columns may come before "ID"
 * if a spreadsheet or a script has saved the table. */
static char *header_in(char *line) {
    if (!names_kernel_column(line))
        return NULL;
    const char *quoted = find_in_line(line, "\"ID\"");
    quoted = quoted ? quoted : find_in_line(line, "\"Process ID\"");
    if (quoted && quoted > line && !is_separator(quoted[-1]) && *line != '"')
        return line + (quoted - line);
    for (const char *cell = line; *cell && *cell != '\n';) {
        cell += strspn(cell, " \"");
        if (starts_with_title(cell, "Process ID") ||
            (starts_with_title(cell, "ID") && !isalnum((unsigned char)cell[strlen("ID")])))
            return line;
        cell += strcspn(cell, ",;\t\n");
        cell += is_separator(*cell);
    }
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
        if (is_ncu_message(*at)) {
            take_line(at);
            continue;
        }
        if (csv_read_row(at, separator, &reader->row) && has_all_cells(&table))
            take_row(&table);
        else if (!**at && reader->lacks_last_newline)
            reader->is_cut_off = reader->row.count > 1 && is_numbered(&table);
    }
    take_waiting_rows(&table);
    add_gathered_launches(&table);
    row_free(&table.header);
    free(table.slots);
    return true;
}
