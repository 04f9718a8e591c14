/* The user's headers from the kernel's own folder are written out in place, once each. Every macro
 * that the source or its launch defines is pushed before the namespace and popped after it. */
#include "agent/export/enclosed_source.h"

#include <string.h>

#include "agent/common/embedded.h"
#include "agent/kernel/candidate.h"
#include "runtime/base/memory.h"

/* The build appends its own code to a user's source, after this line. */
static const char APPENDED_MARK[] = "\n#line 1 \"sonde\"\n";

typedef struct {
    const EnclosedSource *enclosed;
    StringList *includes;
    StringList written_out, macros;
    Text body;
} Enclosing;

/* If the line is this directive, returns what follows the directive's name. */
static const char *operand_of(const char *line, const char *directive) {
    line += strspn(line, " \t");
    if (*line != '#')
        return NULL;
    line += 1 + strspn(line + 1, " \t");
    if (identifier_length(line) != strlen(directive) || !starts_with(line, directive))
        return NULL;
    return line + strlen(directive) + strspn(line + strlen(directive), " \t");
}

static void note_macro(Enclosing *enclosing, const char *name) {
    char *macro = format_string("%.*s", (int)identifier_length(name), name);
    if (*macro && !string_list_has(&enclosing->macros, macro))
        string_list_add(&enclosing->macros, macro);
    free(macro);
}

static void add_lines(Enclosing *enclosing, const char *source);

static const char *own_header(const CompileUnit *unit, const char *path) {
    if (!unit || *path != '/')
        return NULL;
    char *folder = folder_prefix_of(unit->path);
    const char *text = starts_with(path, folder) ? compile_unit_header(unit, path) : NULL;
    free(folder);
    return text;
}

static void take_include(Enclosing *enclosing, const char *operand) {
    size_t length = strcspn(operand + 1, "\">\n");
    char *name = format_string("%.*s", (int)length, operand + 1);
    char *spelled = format_string(*operand == '<' ? "<%s>" : "\"%s\"", name);
    const char *own = own_header(enclosing->enclosed->unit, name);
    if (own && !string_list_has(&enclosing->written_out, name)) {
        string_list_add(&enclosing->written_out, name);
        add_lines(enclosing, own);
    } else if (!own && !string_list_has(enclosing->includes, spelled)) {
        string_list_add(enclosing->includes, spelled);
    }
    free(spelled);
    free(name);
}

/* With C linkage, kernels of one name would clash even from two namespaces. */
static void add_code_line(Text *body, const char *line, size_t length) {
    static const char linkage[] = "extern \"C\"";
    while (length && strchr(" \t\r", line[length - 1]))
        length--;
    const char *found = memmem(line, length, linkage, strlen(linkage));
    if (found)
        text_add(body, "%.*sextern \"C++\"", (int)(found - line), line);
    const char *rest = found ? found + strlen(linkage) : line;
    bool repeats_blank = !length && ends_with(text_string(body), "\n\n");
    if (!repeats_blank)
        text_add(body, "%.*s\n", (int)(line + length - rest), rest);
}

static void add_lines(Enclosing *enclosing, const char *source) {
    const char *end = strstr(source, APPENDED_MARK);
    for (const char *line = source; *line && (!end || line < end);) {
        size_t length = strcspn(line, "\n");
        const char *included = operand_of(line, "include"), *pragma = operand_of(line, "pragma");
        if (operand_of(line, "define"))
            note_macro(enclosing, operand_of(line, "define"));
        if (included && (*included == '<' || *included == '"'))
            take_include(enclosing, included);
        else if (!pragma || !starts_with(pragma, "once"))
            add_code_line(&enclosing->body, line, length);
        line += length + (line[length] == '\n');
    }
}

static void add_launch_macros(Enclosing *enclosing) {
    const StringList *options = &enclosing->enclosed->config->compiler_options;
    for (size_t i = 0; i < options->count; i++) {
        if (!starts_with(options->items[i], "-D"))
            continue;
        const char *define = options->items[i] + strlen("-D");
        size_t length = identifier_length(define);
        char *name = format_string("%.*s", (int)length, define);
        const char *value = define[length] == '=' ? define + length + 1 : "1";
        if (!string_list_has(enclosing->enclosed->template_parameters, name)) {
            note_macro(enclosing, name);
            text_add(&enclosing->body, "#undef %s\n#define %s %.*s\n", name, name,
                     (int)strcspn(value, "\r\n"), value);
        }
        free(name);
    }
    if (string_list_has(options, LAUNCH_LIMITS_OPTION))
        add_lines(enclosing, embedded_text("harness/launch_limits.cuh"));
}

void add_enclosed_source(EnclosedSource enclosed, StringList *includes, Text *text) {
    Enclosing enclosing = {.enclosed = &enclosed, .includes = includes};
    add_launch_macros(&enclosing);
    add_lines(&enclosing, enclosed.source);
    for (size_t i = 0; i < json_array_size(enclosed.kernels); i++)
        text_add(&enclosing.body, "constexpr auto " STEP_PREFIX "%zu = %s;\n", i + 1,
                 string_or_empty(json_array_get(enclosed.kernels, i), "name"));
    for (size_t i = 0; i < enclosing.macros.count; i++)
        text_add(text, "#pragma push_macro(\"%s\")\n", enclosing.macros.items[i]);
    text_add(text, "namespace %s {\n%s} // namespace %s\n", enclosed.space,
             text_string(&enclosing.body), enclosed.space);
    for (size_t i = 0; i < enclosing.macros.count; i++)
        text_add(text, "#pragma pop_macro(\"%s\")\n", enclosing.macros.items[i]);
    string_list_free(&enclosing.written_out);
    string_list_free(&enclosing.macros);
    text_free(&enclosing.body);
}
