/* Undoes one kind of wrapping after another, from the outermost in. What was done to the lines is
 * learnt from the landmark: the first line whose start is known, because ncu always prints it the
 * same way. That is a table's caption or rule in a text page, and the header in CSV. */
#include "runtime/ncu/unwrap.h"

#include <ctype.h>
#include <string.h>

#include "runtime/base/json.h"
#include "runtime/base/memory.h"
#include "runtime/base/utf16.h"
#include "runtime/ncu/line_prefix.h"
#include "runtime/ncu/parse.h"

enum { WIDEST_TERMINAL = 132 };

/* Whether the carriage return at `at` can be dropped. The third case is the end of a cell that
 * holds a line from a source file that was saved on Windows. */
static bool is_spare_return(const char *at) {
    return starts_with(at, "\r\n") || starts_with(at, "\r\r") || starts_with(at, "\r\",");
}

/* Removes NULs, a terminal's colour codes, and the byte order marks that are left where files were
 * joined. Every kind of line ending becomes a newline, and a no-break space becomes a space. */
static void clean_characters(Text *text) {
    char *to = text->data, *end = text->data + text->length;
    for (const char *from = text->data; from < end;) {
        size_t plain = strcspn(from, "\033\r\xEF\xC2");
        if (to != from)
            memmove(to, from, plain);
        to += plain;
        from += plain;
        if (starts_with(from, "\033[")) {
            from += 2 + strspn(from + 2, "0123456789;");
            from += from < end;
        } else if (starts_with(from, "\xEF\xBB\xBF")) {
            from += 3;
        } else if (starts_with(from, "\xC2\xA0")) {
            *to++ = ' ';
            from += 2;
        } else if (from < end) {
            if (*from && !is_spare_return(from))
                *to++ = (char)(*from == '\r' ? '\n' : *from);
            from++;
        }
    }
    *to = '\0';
    text->length = (size_t)(to - text->data);
}

static bool is_notebook(const char *text) {
    text += strspn(text, " \t\r\n");
    return *text == '{' && strstr(text, "\"cells\"") && strstr(text, "\"cell_type\"");
}

/* A notebook stores text as one string, or as an array of lines. */
static void add_notebook_text(Text *text, const json_t *stored) {
    if (json_is_string(stored))
        text_add(text, "%s", json_string_value(stored));
    for (size_t i = 0; i < json_array_size(stored); i++)
        text_add(text, "%s", string_at(stored, i) ? string_at(stored, i) : "");
}

/* A long output is stored in pieces that may end inside a line, so the pieces of standard output
 * are joined with nothing between them. A Markdown cell may hold a pasted report. */
static void add_cell(Text *text, const json_t *cell) {
    if (!strings_equal(string_in(cell, "cell_type"), "code"))
        add_notebook_text(text, member(cell, "source"));
    Text others = {0};
    const json_t *outputs = member(cell, "outputs");
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const json_t *output = json_array_get(outputs, i);
        bool is_stderr = strings_equal(string_in(output, "name"), "stderr");
        add_notebook_text(is_stderr ? &others : text, member(output, "text"));
        add_notebook_text(&others, member(member(output, "data"), "text/plain"));
    }
    text_add(text, "\n%s\n", text_string(&others));
    text_free(&others);
}

static bool keep_notebook_outputs(Text *text, Error *error) {
    json_error_t problem;
    json_t *notebook = json_loadb(text->data, text->length, JSON_ALLOW_NUL, &problem);
    if (!notebook)
        return FAIL(error, "it looks like a notebook, but is cut off or damaged at line %d: %s",
                    problem.line, problem.text);
    text_free(text);
    text_add(text, "\n");
    const json_t *cells = member(notebook, "cells");
    for (size_t i = 0; i < json_array_size(cells); i++)
        add_cell(text, json_array_get(cells, i));
    json_decref(notebook);
    return true;
}

/* Docker stores each line of a container's output as a JSON object. Other lines are kept. */
static void keep_container_output(Text *text) {
    Text output = {0};
    text_add(&output, "%s", "");
    for (const char *line = text->data; *line; line = next_line(line)) {
        size_t length = (size_t)(next_line(line) - line);
        json_t *entry = json_loadb(line, length, 0, NULL);
        if (string_in(entry, "log"))
            text_add(&output, "%s", string_in(entry, "log"));
        else
            text_add(&output, "%.*s", (int)length, line);
        json_decref(entry);
    }
    text_free(text);
    *text = output;
}

/* A terminal that wraps lines leaves none longer than its width. The rest of an indented line then
 * starts at the margin, where a text page has only ncu's own messages, and a line of CSV is broken
 * between a pair of quotes. Returns that width, or 0. */
static size_t wrapping_width(const char *text) {
    size_t width = 0, broken = 0;
    for (const char *line = text; *line; line = next_line(line)) {
        size_t length = strcspn(line, "\n");
        const char *next = next_line(line);
        if (length > width) {
            width = length;
            broken = 0;
        }
        if (length != width || !*next)
            continue;
        if (find_in_line(line, "\",\""))
            broken += isalpha((unsigned char)*next) && line[length - 1] != '"';
        else
            broken += *line == ' ' && !strchr(" \n=", *next);
    }
    return broken >= 2 ? width : 0;
}

typedef struct {
    const char *line;  /* NULL if the text has no landmark */
    const char *start; /* where ncu's own text starts in that line */
    bool is_csv;
} Landmark;

static const char *first_of(const char *line, const char *const marks[], size_t count) {
    const char *first = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *found = find_in_line(line, marks[i]);
        if (found && (!first || found < first))
            first = found;
    }
    return first;
}

static const char *csv_start_in(const char *line) {
    static const char *const quoted[] = {"\"ID\"",        "\"Process ID\"", "\"Kernel Name\"",
                                         "\"File Path\"", "\"Line No\"",    "\"Address\"",
                                         "\"#\""};
    static const char *const bare[] = {"ID,", "ID;", "ID\t", "Process ID"};
    static const char *const bare_source[] = {"#,", "#;", "Line No", "Address"};
    const char *start = first_of(line, quoted, COUNT_OF(quoted));
    if (start)
        return start;
    start = first_of(line, bare_source, COUNT_OF(bare_source));
    if (start && find_in_line(start, "Source") && find_in_line(start, "Sampl"))
        return start;
    if (starts_with_title(line, "ID") && strchr(",;\t", line[strlen("ID")]) &&
        names_kernel_column(line))
        return line;
    start = first_of(line, bare, COUNT_OF(bare));
    bool is_gui_export = start && isdigit((unsigned char)start[strspn(start, "ID,;\t ")]);
    return start && (is_gui_export || names_kernel_column(line)) ? start : NULL;
}

static Landmark find_landmark(const char *text) {
    static const char *const table_starts[] = {"Section: ", "Table Name", "----------"};
    bool has_heading = false;
    for (const char *line = text; *line; line = next_line(line)) {
        const char *start = csv_start_in(line);
        if (start)
            return (Landmark){line, start, true};
        start = has_heading ? first_of(line, table_starts, COUNT_OF(table_starts)) : NULL;
        if (start)
            return (Landmark){line, start, false};
        has_heading = has_heading || launch_heading_mark(line);
    }
    return (Landmark){0};
}

static bool is_double_spaced(const char *line) {
    for (int pair = 0; pair < 3; pair++) {
        if (is_blank_line(line) || !is_blank_line(next_line(line)))
            return false;
        line = next_line(next_line(line));
    }
    return true;
}

/* Removes the blank line that follows each line, and keeps any other. */
static void undo_double_spacing(Text *text) {
    char *to = text->data;
    for (const char *line = text->data; *line;) {
        const char *next = next_line(line);
        memmove(to, line, (size_t)(next - line));
        to += next - line;
        line = is_blank_line(next) ? next_line(next) : next;
    }
    *to = '\0';
    text->length = (size_t)(to - text->data);
}

/* Whether a space was put after every comma from the header on, even inside cells such as "1,024".
 * If only the separators got one, a grid still reads "(8, 1, 1)", and the CSV reader copes. */
static bool has_space_after_every_comma(const char *header) {
    if (!find_in_line(header, ", "))
        return false;
    for (const char *comma = header; (comma = strchr(comma, ',')); comma++)
        if (comma[1] != ' ' && comma[1] != '\n')
            return false;
    return !strstr(header, ", 1)");
}

static void remove_space_after_commas(Text *text) {
    char *to = text->data;
    for (const char *from = text->data; *from;) {
        *to++ = *from;
        from += starts_with(from, ", ") ? 2 : 1;
    }
    *to = '\0';
    text->length = (size_t)(to - text->data);
}

bool unwrap_report(Text *text, Error *error) {
    text_from_utf16(text);
    text_add(text, "%s", ""); /* so that `data` is not NULL for an empty file */
    if (is_notebook(text->data) && !keep_notebook_outputs(text, error))
        return false;
    if (starts_with(text->data, "{\"log\":"))
        keep_container_output(text);
    clean_characters(text);
    size_t width = wrapping_width(text->data);
    bool is_report = width && (strstr(text->data, "Section: ") || find_landmark(text->data).line);
    if (is_report && width <= WIDEST_TERMINAL)
        return FAIL(error,
                    "its lines were wrapped at %zu columns, which breaks names and numbers apart. "
                    "Redirect ncu's output to a file instead.",
                    width);
    Landmark landmark = find_landmark(text->data);
    if (landmark.line && remove_line_prefixes(text, landmark.line, landmark.start))
        landmark = find_landmark(text->data);
    if (landmark.is_csv && has_space_after_every_comma(landmark.start))
        remove_space_after_commas(text);
    else if (landmark.line && !landmark.is_csv && is_double_spaced(landmark.line))
        undo_double_spacing(text);
    return true;
}
