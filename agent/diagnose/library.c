/* Compiles the table's patterns on first use, and keeps them until the process ends. In each list
 * of names the first pattern that matches wins. Every piece of advice that matches is given. */
#include "agent/diagnose/library.h"

#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

typedef struct {
    Pattern *pattern;
    const char *name; /* of a library, an operation, a piece of advice or a finding */
    Fix fix;
} Entry;

typedef struct {
    Entry *items;
    size_t count;
} Entries;

typedef struct {
    Entries libraries, operations, advice, fixes;
} Table;

static Entries read_entries(const char *key) {
    Entries entries = {0};
    const json_t *rows = member(embedded_table("diagnosis/libraries.json"), key);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        Pattern *pattern = pattern_compile(string_or_empty(row, "match"), &(Error){0});
        if (pattern)
            *PUSH(entries.items, entries.count) =
                (Entry){pattern,
                        string_in(row, "name"),
                        {string_in(row, "fix"), string_in(row, "rationale")}};
    }
    return entries;
}

static const Table *the_table(void) {
    static Table table;
    if (!table.libraries.count)
        table = (Table){read_entries("libraries"), read_entries("operations"),
                        read_entries("advice"), read_entries("fixes")};
    return &table;
}

static const Entry *first_match(Entries entries, const char *subject) {
    for (size_t i = 0; i < entries.count; i++)
        if (pattern_finds(entries.items[i].pattern, subject))
            return &entries.items[i];
    return NULL;
}

LibraryKernel library_kernel_of(const char *kernel) {
    const Table *table = the_table();
    const Entry *library = first_match(table->libraries, kernel);
    if (!library)
        return (LibraryKernel){0};
    LibraryKernel known = {.library = library->name};
    const Entry *operation = first_match(table->operations, kernel);
    if (operation && strchr(operation->name, '$'))
        known.operation = pattern_replace(operation->pattern, kernel, operation->name);
    else if (operation)
        known.operation = copy_string(operation->name);
    for (size_t i = 0; i < table->advice.count; i++) {
        const Entry *entry = &table->advice.items[i];
        if (pattern_finds(entry->pattern, kernel))
            *PUSH(known.advice, known.advice_count) = (CallerAdvice){entry->name, entry->fix};
    }
    return known;
}

const Fix *library_fix_for(const char *finding_id) {
    const Entry *entry = first_match(the_table()->fixes, finding_id);
    return entry ? &entry->fix : NULL;
}

/* The parameters are in the last pair of parentheses, which may hold further pairs. */
static size_t length_without_parameters(const char *name) {
    size_t length = strlen(name), depth = 0;
    for (size_t at = length; ends_with(name, ")") && at-- > 1;) {
        depth += name[at] == ')';
        if (name[at] == '(' && --depth == 0)
            return at;
    }
    return length;
}

char *short_kernel_name(const char *kernel) {
    LibraryKernel known = library_kernel_of(kernel);
    const char *name = starts_with(kernel, "void ") ? kernel + strlen("void ") : kernel;
    char *brief = known.operation
                      ? format_string("%s: %s", known.library, known.operation)
                      : format_string("%.*s", (int)length_without_parameters(name), name);
    library_kernel_free(&known);
    return brief;
}

json_t *caller_advice_to_json(const CallerAdvice *advice) {
    return json_pack("{ss ss ss}", "id", advice->id, "fix", advice->fix.text, "rationale",
                     advice->fix.rationale);
}

json_t *library_kernel_to_json(const LibraryKernel *kernel) {
    if (!kernel->library)
        return json_null();
    json_t *advice = json_array();
    for (size_t i = 0; i < kernel->advice_count; i++)
        json_array_append_new(advice, caller_advice_to_json(&kernel->advice[i]));
    return json_pack("{ss so so}", "name", kernel->library, "operation",
                     make_string(kernel->operation), "advice", advice);
}

void library_kernel_free(LibraryKernel *kernel) {
    free(kernel->operation);
    free(kernel->advice);
    *kernel = (LibraryKernel){0};
}
