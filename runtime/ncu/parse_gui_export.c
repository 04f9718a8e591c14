/* Parses the CSV that Nsight Compute's GUI exports. Each line has a key, and then one value for
 * each launch. The first line's key is "ID". */
#include <ctype.h>
#include <string.h>

#include "runtime/ncu/parse.h"

static void take_pair(Reader *reader, KernelLaunch *launch, const char *key, Slot slot,
                      const char *cell) {
    if (is_title(key, "Function Name") || is_title(key, "Original Demangled Name"))
        launch->kernel = *cell ? cell : launch->kernel;
    else if (is_title(key, "Device Name"))
        launch->device = cell;
    else if (is_title(key, "Grid Size"))
        launch->grid = extent_of(cell);
    else if (starts_with_title(key, "Block Size"))
        launch->block = extent_of(cell);
    else if (slot.is_wanted)
        reader_take(reader, launch, slot, cell);
}

static bool begins_export(const char *line) {
    line += *line == '"';
    if (!starts_with_title(line, "ID"))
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
        /* The GUI gives a percentage two decimals. Of any other value, a cut cannot be seen. */
        bool lacks_decimals = slot.is_wanted && ends_with(row->cells[0], "[%]") &&
                              !ends_with_two_decimals(row->cells[row->count - 1]) &&
                              !strchr(row->cells[row->count - 1], '}');
        if (!**at && reader->lacks_last_newline && keys)
            reader->is_cut_off = !whole || row->count == 1 || lacks_decimals;
        keys += slot.is_wanted || is_title(row->cells[0], "Function Name");
        for (size_t i = 1; whole && i < row->count && first + i <= report->launch_count; i++)
            take_pair(reader, &report->launches[first + i - 1], row->cells[0], slot, row->cells[i]);
    }
    if (!keys) /* No key was recognised, so this is some other table that begins with "ID". */
        report->launch_count = first;
    return true;
}
