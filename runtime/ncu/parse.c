#include "runtime/ncu/parse.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

KernelLaunch *reader_add_launch(Reader *reader, const char *kernel) {
    KernelLaunch *launch = PUSH(reader->report->launches, reader->report->launch_count);
    *launch = (KernelLaunch){.kernel = kernel, .grid = NAN, .block = NAN, .invocations = 1};
    return launch;
}

Slot reader_slot(Reader *reader, const char *name, const char *unit) {
    char key[256], own_unit[UNIT_SIZE] = "";
    BaseUnit base;
    const char *bracket = unit || !ends_with(name, "]") ? NULL : strrchr(name, '[');
    const char *inner = ends_with(name, ")") && strstr(name, "__") ? strrchr(name, '(') : NULL;
    size_t length = strlen(name);
    if (inner) { /* "Label (metric)" */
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
    json_t *id = *unit == '%' ? json_object_get(reader->wanted.ids, key) : NULL;
    key[length] = '\0';
    id = id ? id : json_object_get(reader->wanted.ids, key);
    if (!id)
        return (Slot){0};
    Slot slot = {true, false, (size_t)json_integer_value(id), unit_to_base(unit, base.name)};
    reader->report->units[slot.id] = base;
    return slot;
}

void reader_take(Reader *reader, KernelLaunch *launch, Slot slot, const char *cell) {
    locale_hear(&reader->locale, cell);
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
    return (int)(10 * major) +
           (*end && strchr(".,", *end) && isdigit((unsigned char)end[1]) ? end[1] - '0' : 0);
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

char *trim_blanks(char *text) {
    text += strspn(text, " \t");
    char *end = text + strlen(text);
    while (end > text && strchr(" \t\r", end[-1]))
        end--;
    *end = '\0';
    return text;
}

const char *line_holds(const char *at, const char *text) {
    return memmem(at, strcspn(at, "\n"), text, strlen(text));
}

char line_separator(const char *at) {
    char mark = at[strcspn(at, ",;\t\n")];
    return (char)(mark == ';' || mark == '\t' ? mark : ',');
}
