/* Scans a reply with regular expressions for places where a call may start, and then parses each
 * one as JSON or as markup. Only the names of the offered tools are accepted, so other JSON in the
 * reply is ignored. */
#include "llm/recover.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "runtime/base/memory.h"

/* One pattern and one text, with the most recent match. */
typedef struct {
    pcre2_code *code;
    pcre2_match_data *match;
    const char *subject;
    size_t length;
} Scanner;

typedef struct {
    size_t from, to;
} Span;

static Scanner scanner_open(const char *pattern, const char *subject) {
    int problem;
    PCRE2_SIZE where;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_DOTALL | PCRE2_MULTILINE, &problem, &where, NULL);
    pcre2_match_data *match = code ? pcre2_match_data_create_from_pattern(code, NULL) : NULL;
    return (Scanner){code, match, subject, strlen(subject)};
}

static bool scan(const Scanner *scanner, size_t from) {
    return scanner->match && pcre2_match(scanner->code, (PCRE2_SPTR)scanner->subject,
                                         scanner->length, from, 0, scanner->match, NULL) > 0;
}

static Span span_of(const Scanner *scanner, size_t group) {
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(scanner->match);
    if (offsets[2 * group] == PCRE2_UNSET)
        return (Span){0};
    return (Span){offsets[2 * group], offsets[2 * group + 1]};
}

static char *group_text(const Scanner *scanner, size_t group) {
    Span span = span_of(scanner, group);
    return format_string("%.*s", (int)(span.to - span.from), scanner->subject + span.from);
}

static void scanner_close(Scanner *scanner) {
    pcre2_match_data_free(scanner->match);
    pcre2_code_free(scanner->code);
}

/* Removes the model's reasoning, between <think> and </think>, because a call that the model only
 * considered there must not be run. Some servers omit the opening tag, so a closing tag with no
 * opening tag before it removes everything from the start of the text. */
static char *without_thinking(const char *text) {
    Scanner scanner =
        scanner_open("\\A(?:(?!<think>).)*?</think>|<think>.*?(?:</think>|\\z)", text);
    Text rest = {0};
    size_t at = 0;
    for (; strstr(text + at, "think>") && scan(&scanner, at); at = span_of(&scanner, 0).to)
        text_add_bytes(&rest, text + at, span_of(&scanner, 0).from - at);
    text_add(&rest, "%s", text + at);
    scanner_close(&scanner);
    return text_take(&rest);
}

static json_t *find_tool(json_t *tools, const char *name) {
    for (size_t i = 0; i < json_array_size(tools); i++)
        if (strings_equal(string_in(json_array_get(tools, i), "name"), name))
            return json_array_get(tools, i);
    return NULL;
}

/* Values in markup have no types. One is kept as a string if the tool's schema says that it is a
 * string, or if it does not parse as JSON. */
static json_t *markup_value(json_t *tool, const char *key, const char *text) {
    json_t *property =
        json_object_get(json_object_get(json_object_get(tool, "parameters"), "properties"), key);
    bool is_text = strings_equal(string_in(property, "type"), "string");
    json_t *value = is_text ? NULL : json_loads(text, JSON_DECODE_ANY, NULL);
    return value ? value : make_string(text);
}

/* Reads the body of a <function=NAME> element, which holds either <parameter=KEY> elements or one
 * JSON object of arguments. */
static void read_markup(Turn *turn, json_t *tool, const char *name, const char *body) {
    ToolCall *call = turn_add_call(turn, "", name);
    Scanner scanner =
        scanner_open("<parameter=(\\w+)>\\s*(.*?)\\s*(?:</parameter>|(?=<parameter=)|\\z)", body);
    for (size_t at = 0; scan(&scanner, at); at = span_of(&scanner, 0).to) {
        char *key = group_text(&scanner, 1), *text = group_text(&scanner, 2);
        json_object_set_new(call->arguments, key, markup_value(tool, key, text));
        free(key);
        free(text);
    }
    if (!json_object_size(call->arguments)) {
        json_t *text = make_string(body);
        call_set_arguments(call, text);
        json_decref(text);
    }
    scanner_close(&scanner);
}

/* Models put a call's arguments under one of three keys, depending on how they were trained. */
static json_t *arguments_in(json_t *call) {
    json_t *arguments = json_object_get(call, "arguments");
    if (!arguments)
        arguments = json_object_get(call, "parameters");
    if (!arguments)
        arguments = json_object_get(call, "input");
    return arguments;
}

/* Reads a call from the JSON object at the start of `text`. Returns the number of bytes to skip,
 * which is 1 if the object is not a call. `leading_name` is the object's "name" if that is its
 * first key. It lets a call with invalid JSON be recognised, so that the model can be told of its
 * mistake. */
static size_t read_json(Turn *turn, json_t *tools, const char *text, size_t length,
                        const char *leading_name) {
    json_error_t progress;
    json_t *object = json_loadb(text, length, JSON_DISABLE_EOF_CHECK, &progress);
    const char *name = object ? string_in(object, "name") : leading_name;
    size_t taken = 1;
    if (find_tool(tools, name)) {
        ToolCall *call = turn_add_call(turn, "", name);
        call_set_arguments(call, arguments_in(object));
        Error error = {0};
        if (!object) {
            error_set(&error, "the call is not valid JSON: %s, on its line %d", progress.text,
                      progress.line);
            call_set_problem(call, error.message);
        }
        taken = progress.position > 0 ? (size_t)progress.position : 1;
    }
    json_decref(object);
    return taken;
}

/* Returns the name of the call's code argument if the call still needs code, or else NULL. A value
 * with no brace in it is a placeholder such as "see below", not code. */
static const char *missing_code_argument(const ToolCall *call, json_t *tools) {
    const char *key = string_in(find_tool(tools, call->name), "code_argument");
    const char *given = key ? string_in(call->arguments, key) : NULL;
    return given && strchr(given, '{') ? NULL : key;
}

/* Where in the text each call begins. It is 0 for a call that the server gave apart from the text.
 */
typedef size_t CallOffsets[MAX_CALLS_PER_TURN + 1];

/* A block counts as code if it has a semicolon or a brace, and does not start like JSON or markup.
 */
static bool is_code(const char *block) {
    return !strchr("[{<", block[strspn(block, " \t\r\n")]) && strpbrk(block, ";{");
}

/* Gives the fenced blocks of code, in order, to the calls that need code. If code stands between
 * the calls, each block belongs to the call just before it, so that a call without one does not
 * take the next call's. */
static void assign_code_blocks(Turn *turn, json_t *tools, const char *text,
                               const CallOffsets offsets) {
    Scanner scanner = scanner_open("^[ \\t]*```[^\\n`]*\\n(.*?)^[ \\t]*```", text);
    size_t next = 0, blocks = 0;
    bool alternates = false;
    for (size_t at = 0; next < turn->call_count && scan(&scanner, at);
         at = span_of(&scanner, 0).to) {
        char *code = group_text(&scanner, 1);
        size_t start = span_of(&scanner, 0).from, last = turn->call_count - 1;
        if (is_code(code) && blocks++ == 0)
            alternates = last < MAX_CALLS_PER_TURN && offsets[0] < start && start < offsets[last];
        while (is_code(code) && next < turn->call_count &&
               (!missing_code_argument(&turn->calls[next], tools) ||
                (alternates && next < last && offsets[next + 1] < start)))
            next++;
        if (is_code(code) && next < turn->call_count && (!alternates || offsets[next] < start)) {
            ToolCall *call = &turn->calls[next++];
            put_string(call->arguments, missing_code_argument(call, tools), code);
        }
        free(code);
    }
    scanner_close(&scanner);
}

/* Removes a Markdown code fence that the model put inside the value of a code argument. */
static void unfence_code(ToolCall *call, json_t *tools) {
    const char *key = string_in(find_tool(tools, call->name), "code_argument");
    const char *given = key ? string_in(call->arguments, key) : NULL;
    Scanner scanner = scanner_open("\\A\\s*```[^\\n`]*\\n(.*?)```\\s*\\z", given ? given : "");
    if (scan(&scanner, 0)) {
        char *code = group_text(&scanner, 1);
        put_string(call->arguments, key, code);
        free(code);
    }
    scanner_close(&scanner);
}

/* The pattern matches either a whole <function=NAME> element, with its name and body in groups 1
 * and 2, or the opening brace of a JSON object whose first key is one that calls have. If that key
 * is "name", group 3 holds its value. */
static void find_calls(Turn *turn, json_t *tools, const char *text, CallOffsets offsets) {
    Scanner scanner = scanner_open(
        "<function=([\\w-]+)>(.*?)(?:</function>|(?=<function=)|\\z)"
        "|\\{(?=\\s*\"(?:name\"\\s*:\\s*\"([\\w-]+)\"|arguments\"|parameters\"|type\"|id\"))",
        text);
    for (size_t at = 0; turn->call_count <= MAX_CALLS_PER_TURN && scan(&scanner, at);) {
        Span whole = span_of(&scanner, 0);
        bool is_json = text[whole.from] == '{';
        char *name = group_text(&scanner, is_json ? 3 : 1);
        at = whole.to;
        offsets[turn->call_count] = whole.from;
        if (is_json) {
            size_t length_left = scanner.length - whole.from;
            at = whole.from + read_json(turn, tools, text + whole.from, length_left, name);
        } else if (find_tool(tools, name)) {
            char *body = group_text(&scanner, 2);
            read_markup(turn, find_tool(tools, name), name, body);
            free(body);
        }
        free(name);
    }
    scanner_close(&scanner);
}

void recover_calls(Turn *turn, json_t *tools) {
    char *text = without_thinking(text_string(&turn->text));
    CallOffsets offsets = {0};
    if (!turn->call_count)
        find_calls(turn, tools, text, offsets);
    assign_code_blocks(turn, tools, text, offsets);
    for (size_t i = 0; i < turn->call_count; i++)
        unfence_code(&turn->calls[i], tools);
    free(text);
}
