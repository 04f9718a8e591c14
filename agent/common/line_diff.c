/* Finds the longest common subsequence of the lines with the usual table, and then prints the lines
 * that are not in it, with a few lines around them. */
#include "agent/common/line_diff.h"

#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/string_list.h"

enum { CONTEXT_LINES = 3 };
/* With more pairs of lines than this, every line is shown as replaced. */
static const size_t MOST_PAIRS = (size_t)1 << 24;

typedef struct {
    char mark; /* ' ', '-' or '+' */
    size_t old_line, new_line;
    const char *text;
} Edit;

static StringList lines_of(const char *text) {
    StringList lines = {0};
    while (*text) {
        size_t length = strcspn(text, "\n");
        string_list_add_format(&lines, "%.*s", (int)length, text);
        text += length + (text[length] == '\n');
    }
    return lines;
}

/* Entry I * WIDTH + J is the length of the subsequence for the lines from I and from J on. */
static uint32_t *common_lengths(const StringList *old, const StringList *new) {
    size_t width = new->count + 1;
    uint32_t *lengths = allocate((old->count + 1) * width, sizeof *lengths);
    for (size_t i = old->count; i-- > 0;) {
        for (size_t j = new->count; j-- > 0;) {
            uint32_t *here = &lengths[i * width + j];
            if (strings_equal(old->items[i], new->items[j]))
                *here = 1 + here[width + 1];
            else
                *here = here[width] > here[1] ? here[width] : here[1];
        }
    }
    return lengths;
}

static Edit *edits_between(const StringList *old, const StringList *new, size_t *count) {
    size_t width = new->count + 1;
    uint32_t *lengths = old->count * new->count <= MOST_PAIRS ? common_lengths(old, new) : NULL;
    Edit *edits = NULL;
    for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
        char mark = i < old->count ? '-' : '+';
        if (lengths && i < old->count && j < new->count) {
            if (strings_equal(old->items[i], new->items[j]))
                mark = ' ';
            else if (lengths[i * width + j + 1] > lengths[(i + 1) * width + j])
                mark = '+';
        }
        *PUSH(edits, *count) = (Edit){mark, i, j, mark == '+' ? new->items[j] : old->items[i]};
        i += mark != '+';
        j += mark != '-';
    }
    free(lengths);
    return edits;
}

static bool is_near_a_change(const Edit edits[], size_t count, size_t index) {
    size_t first = index > CONTEXT_LINES ? index - CONTEXT_LINES : 0;
    for (size_t i = first; i < count && i <= index + CONTEXT_LINES; i++)
        if (edits[i].mark != ' ')
            return true;
    return false;
}

static void add_hunk(Text *text, const Edit edits[], size_t count) {
    size_t old_count = 0, new_count = 0;
    for (size_t i = 0; i < count; i++) {
        old_count += edits[i].mark != '+';
        new_count += edits[i].mark != '-';
    }
    text_add(text, "@@ -%zu,%zu +%zu,%zu @@\n", edits->old_line + (old_count > 0), old_count,
             edits->new_line + (new_count > 0), new_count);
    for (const Edit *edit = edits; edit < edits + count; edit++)
        text_add(text, "%c%s\n", edit->mark, edit->text);
}

char *line_diff(const char *before, const char *after) {
    StringList old = lines_of(before), new = lines_of(after);
    size_t count = 0;
    Edit *edits = edits_between(&old, &new, &count);
    Text text = {0};
    for (size_t from = 0; from < count; from++) {
        size_t to = from;
        while (to < count && is_near_a_change(edits, count, to))
            to++;
        if (to > from)
            add_hunk(&text, edits + from, to - from);
        from = to;
    }
    free(edits);
    string_list_free(&old);
    string_list_free(&new);
    return text_take(&text);
}
