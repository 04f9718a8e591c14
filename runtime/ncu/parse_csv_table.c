/* CSV with a header: the details page and summaries, a row a metric; the raw page, a row a launch.
 */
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
    size_t places[COLUMN_COUNT];  /* SIZE_MAX for a column that is not there */
    const char *last[CAPABILITY]; /* the cells that told the last row's launch */
    Slot *slots;                  /* for the raw page, by place */
} Table;

static const char *cell_in(const Table *table, Column column) {
    const Row *row = &table->reader->row;
    return table->places[column] < row->count ? row->cells[table->places[column]] : "";
}

static const char *either_cell(const Table *table, Column first, Column second) {
    return cell_in(table, *cell_in(table, first) ? first : second);
}

static void place_columns(Table *table) {
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        table->places[column] = SIZE_MAX;
        for (size_t i = table->header.count; i-- > 0;)
            if (strings_equal(trim_blanks(table->header.cells[i]), TITLES[column]))
                table->places[column] = i;
    }
}

static KernelLaunch *begin_launch(const Table *table) {
    KernelLaunch *launch = reader_add_launch(table->reader, either_cell(table, KERNEL, FUNCTION));
    launch->grid = extent_of(cell_in(table, GRID));
    launch->block = extent_of(cell_in(table, BLOCK));
    launch->architecture = architecture_of(cell_in(table, CAPABILITY));
    launch->invocations = fmax(1, number_read(cell_in(table, INVOCATIONS), '\0'));
    launch->device =
        *either_cell(table, DEVICE, DEVICE_NAME) ? either_cell(table, DEVICE, DEVICE_NAME) : NULL;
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
        *PUSH(launch->advice, launch->advice_count) = (Advice){
            cell_in(table, RULE), cell_in(table, RULE_TEXT), percentage_of(cell_in(table, SPEEDUP)),
            strings_equal(cell_in(table, SPEEDUP_TYPE), "local")};
}

/* `units` is the row of them, or NULL if the titles bring their own. */
static void make_slots(Table *table, const Row *units) {
    table->slots = allocate(table->header.count, sizeof *table->slots);
    for (size_t i = 0; i < table->header.count; i++) {
        if (i != table->places[GRID] && i != table->places[BLOCK])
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

/* A row that is short was cut off, or is the program's own output. */
static void take_row(Table *table) {
    const Row *row = &table->reader->row;
    bool by_metric = table->places[NAME] != SIZE_MAX;
    bool numbered = isdigit((unsigned char)*either_cell(table, ID, PROCESS)) &&
                    *either_cell(table, KERNEL, FUNCTION);
    if (by_metric && numbered && row->count > table->places[NAME] + 1)
        take_metric_row(table);
    else if (!by_metric && numbered && row->count >= table->header.count)
        take_launch_row(table);
    else if (!by_metric && !table->slots && row->count >= table->header.count &&
             !*either_cell(table, KERNEL, FUNCTION))
        make_slots(table, row);
}

static bool is_separator(char mark) { return mark == ',' || mark == ';' || mark == '\t'; }

/* The program's last words may stand before it on the same line; so may other columns, once a
 * spreadsheet or a script has saved it. */
static char *header_in(char *line) {
    if (!line_holds(line, "Kernel Name") && !line_holds(line, "Function Name"))
        return NULL;
    const char *quoted = line_holds(line, "\"ID\"");
    quoted = quoted ? quoted : line_holds(line, "\"Process ID\"");
    if (quoted && (quoted == line || !is_separator(quoted[-1])))
        return line + (quoted - line);
    const char *bare = line_holds(line, "ID");
    return quoted || starts_with(line, "Process ID") ||
                   (bare && (bare == line || is_separator(bare[-1]) || is_separator(bare[2])))
               ? line
               : NULL;
}

static bool is_ncus_own(const char *line) { return starts_with(line, "=="); }

bool read_table_form(Reader *reader, char **at) {
    char *header = header_in(*at);
    if (!header)
        return false;
    char separator = line_separator(header);
    Table table = {.reader = reader};
    *at = header;
    csv_read_row(at, separator, &table.header);
    place_columns(&table);
    /* A row begins with a number, which spares looking through it for the next header. */
    while (**at && (isdigit((unsigned char)(*at)[**at == '"']) || !header_in(*at))) {
        if (is_ncus_own(*at))
            take_line(at);
        else if (csv_read_row(at, separator, &reader->row))
            take_row(&table);
    }
    row_free(&table.header);
    free(table.slots);
    return true;
}
