/* Matches the names and labels of metrics to the ids that the caller wants, and holds the small
 * text helpers that several parsers use. */
#include "runtime/ncu/parse.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

void wanted_metrics_add(WantedMetrics *wanted, const char *name, size_t id) {
    char *key = copy_string(name);
    to_lower_case(key);
    name_index_set(&wanted->ids, key, id);
    free(key);
}

KernelLaunch *reader_add_launch(Reader *reader, const char *kernel) {
    KernelLaunch *launch = PUSH(reader->report->launches, reader->report->launch_count);
    *launch = (KernelLaunch){.kernel = kernel, .grid = NAN, .block = NAN, .invocations = 1};
    return launch;
}

/* Gives the metric the next free id, and leaves its unit as it is. */
static Slot add_slot_as_printed(Report *report, const char *name, const char *unit) {
    Slot slot = {.is_wanted = true, .id = report->metric_type_count, .factor = 1};
    MetricType *type = PUSH(report->metric_types, report->metric_type_count);
    type->name = name;
    snprintf(type->unit, sizeof type->unit, "%s", unit ? unit : "");
    return slot;
}

Slot reader_slot(Reader *reader, const char *name, const char *unit) {
    if (!reader->wanted)
        return add_slot_as_printed(reader->report, name, unit);
    char key[256], own_unit[UNIT_SIZE] = "";
    const char *bracket = unit || !ends_with(name, "]") ? NULL : strrchr(name, '[');
    const char *inner = ends_with(name, ")") && strstr(name, "__") ? strrchr(name, '(') : NULL;
    size_t length = strlen(name);
    if (inner) { /* The name has the form "Label (metric)". */
        length -= (size_t)(inner - name) + 2;
        name = inner + 1;
    } else if (bracket && bracket > name) {
        snprintf(own_unit, sizeof own_unit, "%.*s", (int)strlen(bracket) - 2, bracket + 1);
        length = (size_t)(bracket - name) - 1;
    }
    unit = unit ? unit : own_unit;
    if (length + sizeof "|%" > sizeof key)
        return (Slot){0};
    memcpy(key, name, length);
    memcpy(key + length, "|%", sizeof "|%");
    to_lower_case(key);
    Slot slot = {0};
    slot.is_wanted = *unit == '%' && name_index_find(&reader->wanted->ids, key, &slot.id);
    key[length] = '\0';
    if (!slot.is_wanted)
        slot.is_wanted = name_index_find(&reader->wanted->ids, key, &slot.id);
    if (!slot.is_wanted)
        return slot;
    char *base = reader->report->metric_types[slot.id].unit;
    slot.factor = unit_to_base(unit, base);
    bool is_time = strings_equal(key, "duration") || starts_with(key, "gpu__time_");
    slot.is_bare_time = is_time && !*unit;
    slot.is_time_in_unknown_unit = is_time && *unit && !strings_equal(base, "ns");
    return slot;
}

void reader_take(Reader *reader, KernelLaunch *launch, Slot slot, const char *cell) {
    locale_count_vote(&reader->locale, cell);
    /* A time with no unit is taken for nanoseconds only if it is whole. */
    if (slot.is_time_in_unknown_unit || (slot.is_bare_time && fmod(number_read(cell, '\0'), 1) > 0))
        reader->has_doubtful_time = true;
    if (slot.is_wanted)
        *PUSH(launch->metrics, launch->metric_count) = (Metric){slot.id, slot.factor, cell};
}

double extent_of(const char *text) {
    double product = 1;
    for (int i = 0; i < 3; i++) {
        char *end;
        text += strspn(text, "(, ");
        product *= (double)strtoull(text, &end, 10);
        text = end;
    }
    return product > 0 ? product : (double)NAN;
}

int architecture_of(const char *text) {
    char *end;
    long major = strtol(text, &end, 10);
    if (major < 1 || major > 99 || isalnum((unsigned char)*end))
        return 0;
    bool has_minor = (*end == '.' || *end == ',') && isdigit((unsigned char)end[1]);
    int minor = has_minor ? end[1] - '0' : 0;
    return 10 * (int)major + minor;
}

double percentage_of(const char *text) {
    text += strspn(text, " ");
    return number_read(text, text[strspn(text, "0123456789")] == ',' ? ',' : '.');
}

char *take_line(char **at) {
    char *line = *at, *end = line + strcspn(line, "\n");
    *at = end + (*end != '\0');
    *end = '\0';
    return line;
}

const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

bool is_blank_line(const char *line) { return line[strspn(line, " \t")] == '\n'; }

char *trim_blanks(char *text) {
    text += strspn(text, " \t");
    char *end = text + strlen(text);
    while (end > text && strchr(" \t\r", end[-1]))
        end--;
    *end = '\0';
    return text;
}

const char *find_in_line(const char *at, const char *text) {
    return memmem(at, strcspn(at, "\n"), text, strlen(text));
}

bool starts_with_title(const char *text, const char *title) {
    for (; *title; text++, title++) {
        bool is_gap = *title == ' ' && *text == '_';
        if (!is_gap && tolower((unsigned char)*text) != tolower((unsigned char)*title))
            return false;
    }
    return true;
}

bool is_title(const char *text, const char *title) {
    return starts_with_title(text, title) && !text[strlen(title)];
}

bool names_kernel_column(const char *line) {
    for (; *(line += strcspn(line, "KkFf\n")) && *line != '\n'; line++)
        if (starts_with_title(line, "Kernel Name") || starts_with_title(line, "Function Name"))
            return true;
    return false;
}

const char *launch_heading_mark(const char *line) {
    const char *mark = find_in_line(line, ", Context ");
    if (mark && find_in_line(mark, ", Stream "))
        return mark;
    return find_in_line(line, ", Invocations ");
}

bool ends_with_two_decimals(const char *text) {
    size_t length = strlen(text);
    return length > 3 && strchr(".,", text[length - 3]) &&
           strspn(text + length - 2, "0123456789") == 2;
}

char line_separator(const char *at) {
    char mark = at[strcspn(at, ",;\t\n")];
    return (char)(mark == ';' || mark == '\t' ? mark : ',');
}
