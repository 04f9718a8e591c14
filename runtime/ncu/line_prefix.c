/* A prefix matches the example if it has the same punctuation. Its words, numbers and spacing may
 * differ, as ranks and times do. The prefix without its time of day names the line's writer. */
#include "runtime/ncu/line_prefix.h"

#include <ctype.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/name_index.h"
#include "runtime/ncu/parse.h"

enum { MAX_PREFIX_BYTES = 400, LINES_TO_CONFIRM = 2 };

typedef struct {
    const char *start, *end; /* the example, without the blanks after it */
    size_t padding;          /* how many blanks after the prefix belong to it */
} Example;

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_'; }

static const char *skip(const char *at, bool (*belongs)(char)) {
    while (belongs(*at))
        at++;
    return at;
}

/* Returns the end of the line's prefix, or NULL if the line has none. */
static const char *end_of_prefix(const Example *example, const char *line) {
    for (const char *at = skip(example->start, is_blank); at < example->end;
         at = skip(at, is_blank)) {
        line = skip(line, is_blank);
        if (isdigit((unsigned char)*at) && !isdigit((unsigned char)*line) && at == example->start)
            return NULL;
        if (is_word_character(*at) && is_word_character(*line)) {
            at = skip(at, is_word_character);
            line = skip(line, is_word_character);
        } else if (*at++ != *line++) {
            return NULL;
        }
    }
    for (size_t i = 0; i < example->padding && is_blank(*line); i++)
        line++;
    return line;
}

/* Plain words would match the start of any sentence. A separator at the end shows a column that a
 * script has added to a table. */
static bool could_be_prefix(const Example *example) {
    size_t length = (size_t)(example->end - example->start);
    if (!length || length > MAX_PREFIX_BYTES || strchr(",;", example->end[-1]))
        return false;
    for (const char *at = example->start; at < example->end; at++)
        if (!isalpha((unsigned char)*at) && !is_blank(*at))
            return *example->start != '"';
    return false;
}

static bool next_lines_match(const Example *example) {
    size_t matches = 0;
    for (const char *line = next_line(example->start); *line && matches < LINES_TO_CONFIRM;
         line = next_line(line)) {
        if (is_blank_line(line))
            continue;
        if (!end_of_prefix(example, line))
            return false;
        matches++;
    }
    return matches > 0;
}

static bool is_time_of_day(const char *at) {
    at += strspn(at, "0123456789");
    return *at == ':' && isdigit((unsigned char)at[1]) && isdigit((unsigned char)at[2]);
}

static void name_writer(const char *prefix, const char *end, Text *name) {
    name->length = 0;
    text_add(name, "%s", "");
    while (prefix < end) {
        if (isdigit((unsigned char)*prefix) && is_time_of_day(prefix))
            prefix += strspn(prefix, "0123456789:.,");
        else if (is_blank(*prefix++))
            continue;
        else
            text_add_utf8(name, prefix - 1, 1);
    }
}

typedef struct {
    size_t writer; /* writers are numbered as they first appear */
    const char *start, *end;
} Line;

static int by_writer_then_position(const void *a, const void *b) {
    const Line *first = a, *second = b;
    if (first->writer != second->writer)
        return first->writer < second->writer ? -1 : 1;
    return (first->start > second->start) - (first->start < second->start);
}

/* A line with no prefix counts as written by the writer of the line before it. */
static Line *split_lines(const Example *example, const char *text, size_t *count) {
    Line *lines = NULL;
    NameIndex writers = {0};
    Text name = {0};
    size_t writer = 0, writer_count = 0;
    for (const char *line = text; *line; line = next_line(line)) {
        const char *start = end_of_prefix(example, line);
        if (start) {
            name_writer(line, start, &name);
            if (!name_index_find(&writers, name.data, &writer)) {
                writer = ++writer_count;
                name_index_set(&writers, name.data, writer);
            }
        }
        *PUSH(lines, *count) = (Line){writer, start ? start : line, next_line(line)};
    }
    text_free(&name);
    name_index_free(&writers);
    return lines;
}

bool remove_line_prefixes(Text *text, const char *line, const char *start) {
    Example example = {.start = line, .end = start};
    while (example.end > line && is_blank(example.end[-1]))
        example.end--;
    /* Further blanks are the indentation of a text page, unless ncu's text starts with a quote. */
    size_t blanks = (size_t)(start - example.end);
    bool is_indented =
        *start == '-' || starts_with(start, "Section") || starts_with(start, "Table");
    example.padding = is_indented && blanks > 1 ? 1 : blanks;
    if (!could_be_prefix(&example) || !next_lines_match(&example))
        return false;
    size_t count = 0;
    Line *lines = split_lines(&example, text->data, &count);
    if (count)
        qsort(lines, count, sizeof *lines, by_writer_then_position);
    Text bare = {0};
    text_add(&bare, "%s", "");
    for (size_t i = 0; i < count; i++) {
        text_add_bytes(&bare, lines[i].start, (size_t)(lines[i].end - lines[i].start));
        if (lines[i].end[-1] != '\n' && i + 1 < count)
            text_add(&bare, "\n");
    }
    free(lines);
    text_free(text);
    *text = bare;
    return true;
}
