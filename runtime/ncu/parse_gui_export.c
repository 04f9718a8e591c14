/* Parses the CSV that Nsight Compute's GUI exports. Each line has a key, and then one value for
 * each launch. The first line's key is "ID". */
#include <ctype.h>
#include <string.h>

#include "runtime/ncu/parse.h"

static void take_pair(Reader *reader, KernelLaunch *launch, const char *key, Slot slot,
                      const char *cell) {
    if (strings_equal(key, "Function Name") || strings_equal(key, "Original Demangled Name"))
        launch->kernel = *cell ? cell : launch->kernel;
    else if (strings_equal(key, "Device Name"))
        launch->device = cell;
    else if (strings_equal(key, "Grid Size"))
        launch->grid = extent_of(cell);
    else if (starts_with(key, "Block Size"))
        launch->block = extent_of(cell);
    else if (slot.is_wanted)
        reader_take(reader, launch, slot, cell);
}

static bool begins_export(const char *line) {
    line += *line == '"';
    if (!starts_with(line, "ID"))
        return false;
    line += 2 + (line[2] == '"');
    return *line && strchr(",;\t", *line) && isdigit((unsigned char)line[1 + (line[1] == '"')]);
}

bool parse_gui_export(Reader *reader, char **at) {
    if (!begins_export(*at) || !strchr(*at, '\n'))
        return false;
    Report *report = reader->report;
    const Row *row = &reader->row;
    char separator = line_separator(*at);
    size_t first = report->launch_count, keys = 0;
    csv_read_row(at, separator, &reader->row);
    for (size_t i = 1; i < row->count && *row->cells[i]; i++)
        reader_add_launch(reader, "unnamed");
    while (**at && !begins_export(*at)) {
        bool whole = csv_read_row(at, separator, &reader->row);
        Slot slot = reader_slot(reader, row->cells[0], NULL);
        keys += slot.is_wanted || strings_equal(row->cells[0], "Function Name");
        for (size_t i = 1; whole && i < row->count && first + i <= report->launch_count; i++)
            take_pair(reader, &report->launches[first + i - 1], row->cells[0], slot, row->cells[i]);
    }
    if (!keys) /* No key was recognised, so this is some other table that begins with "ID". */
        report->launch_count = first;
    return true;
}
