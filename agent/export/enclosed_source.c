/* The user's headers are written out in place, once each. Every macro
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
    return unit && *path == '/' ? compile_unit_header(unit, path) : NULL;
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
            text_add(&enclosing->body, "#undef %s\n#define %s %.*s\n", name, name,
                     (int)strcspn(value, "\r\n"), value);
        }
        free(name);
    }
    if (string_list_has(options, LAUNCH_LIMITS_OPTION))
        add_lines(enclosing, embedded_text("harness/launch_limits.cuh"));
}

/* Skips white space, continued lines and comments. */
static const char *next_token(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r\n\\");
        const char *end = NULL;
        if (starts_with(at, "/*") && (end = strstr(at + 2, "*/")))
            at = end + 2;
        else if (starts_with(at, "//"))
            at += strcspn(at, "\n");
        else
            return at;
    }
}

static const char *after_token(const char *at) {
    size_t length = identifier_length(at);
    return next_token(at + (length ? length : *at != '\0'));
}

static bool is_token(const char *at, const char *word) {
    return identifier_length(at) == strlen(word) && starts_with(at, word);
}

/* To push and pop a name that is no macro does no harm, so any use of these words counts. */
static void note_macros(Enclosing *enclosing) {
    static const char *const words[] = {"define", "undef"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        for (const char *at = text_string(&enclosing->body); (at = strstr(at, words[i])); at++)
            if (is_token(at, words[i]) && !is_token(after_token(at), "defined"))
                note_macro(enclosing, after_token(at));
}

static void add_using_declarations(const char *body, Text *text) {
    const json_t *names = member(embedded_table("optimize/overloads.json"), "names");
    for (size_t i = 0; string_at(names, i); i++)
        if (has_identifier(body, string_at(names, i)))
            text_add(text, "using ::%s;\n", string_at(names, i));
}

/* Each open brace has an entry, which is the name of its namespace and "::", or else is empty. */
char *qualified_name_in(const char *source, const char *name) {
    StringList scopes = {0};
    Text opened = {0};
    const char *at = next_token(source);
    for (bool is_naming = false; *at && !is_token(at, name); at = after_token(at)) {
        if (is_naming && identifier_length(at))
            text_add(&opened, "%.*s::", (int)identifier_length(at), at);
        if (*at == '{')
            string_list_add(&scopes, text_string(&opened));
        if (*at == '}' && scopes.count)
            free(scopes.items[--scopes.count]);
        if (*at == '{' || *at == ';')
            text_free(&opened);
        is_naming = is_token(at, "namespace") || (is_naming && *at != '{' && *at != ';');
    }
    text_free(&opened);
    Text qualified = {0};
    for (size_t i = 0; i < scopes.count; i++)
        text_add(&qualified, "%s", scopes.items[i]);
    text_add(&qualified, "%s", name);
    string_list_free(&scopes);
    return text_take(&qualified);
}

void add_enclosed_source(EnclosedSource enclosed, StringList *includes, Text *text) {
    Enclosing enclosing = {.enclosed = &enclosed, .includes = includes};
    add_launch_macros(&enclosing);
    add_lines(&enclosing, enclosed.source);
    for (size_t i = 0; i < json_array_size(enclosed.kernels); i++)
        if (!step_is_gemm(&enclosed.config->steps[i]))
            text_add(&enclosing.body, "constexpr auto " STEP_PREFIX "%zu = %s;\n", i + 1,
                     string_or_empty(json_array_get(enclosed.kernels, i), "name"));
    note_macros(&enclosing);
    for (size_t i = 0; i < enclosing.macros.count; i++)
        text_add(text, "#pragma push_macro(\"%s\")\n", enclosing.macros.items[i]);
    text_add(text, "namespace %s {\n", enclosed.space);
    add_using_declarations(text_string(&enclosing.body), text);
    text_add(text, "%s} // namespace %s\n", text_string(&enclosing.body), enclosed.space);
    for (size_t i = 0; i < enclosing.macros.count; i++)
        text_add(text, "#pragma pop_macro(\"%s\")\n", enclosing.macros.items[i]);
    string_list_free(&enclosing.written_out);
    string_list_free(&enclosing.macros);
    text_free(&enclosing.body);
}
