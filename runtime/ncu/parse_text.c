/* Parses the details page and the raw page as plain text. A row is read from its right end, and not
 * by column, so it can still be read after a terminal or a web page has collapsed its spaces. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/ncu/parse.h"

static char *last_of(char *text, const char *part) {
    char *last = NULL;
    for (char *at = text; (at = strstr(at, part)); at++)
        last = at;
    return last;
}

/* A heading reads "NAME (GRID)x(BLOCK), Context 1, ..., CC 8.6". Older versions of ncu print "NAME,
 * DATE TIME, Context 1, ...". */
static KernelLaunch *take_heading(Reader *reader, char *line) {
    char *end = line + (launch_heading_mark(line) - line),
         *invocations = strstr(end, "Invocations ");
    char *capability = last_of(line, ", CC ");
    KernelLaunch *launch = reader_add_launch(reader, NULL);
    launch->architecture = capability ? architecture_of(capability + strlen(", CC ")) : 0;
    launch->invocations =
        invocations ? fmax(1, strtod(invocations + strlen("Invocations "), NULL)) : 1;
    *end = '\0';
    char *cross = last_of(line, ")x("), *sizes = last_of(line, ", Block Size "),
         *date = last_of(line, ", 20");
    if (cross) {
        launch->block = extent_of(cross + 2);
        *cross = '\0';
        end = last_of(line, " (");
        launch->grid = end ? extent_of(end) : (double)NAN;
    } else if (sizes) {
        end = sizes;
    } else {
        bool has_date = date && strchr(date, ':') && !strchr(date, ')');
        end = has_date ? date : NULL;
    }
    if (end)
        *end = '\0';
    launch->kernel = trim_blanks(line);
    return launch;
}

static char *word_before(const char *line, char *end) {
    while (end > line && end[-1] != ' ' && end[-1] != '\t')
        end--;
    return end;
}

/* Some locales group digits with spaces, as in "1 234". */
static bool is_group_of_digits(const char *word) {
    size_t digits = strspn(word, "0123456789");
    return digits && digits <= 3 && word[digits] == ' ' &&
           strspn(word + digits + 1, "0123456789") == 3;
}

/* Cuts the last number off the line and returns it. Returns NULL if the line ends in no number. */
static char *cut_number(char *line) {
    char *number = word_before(line, line + strlen(line));
    while (number > line && is_group_of_digits(word_before(line, number - 1)))
        number = word_before(line, number - 1);
    if (number == line || !isdigit((unsigned char)number[*number == '-']))
        return NULL;
    number[-1] = '\0';
    return number;
}

static void take_row(Reader *reader, KernelLaunch *launch, char *line, bool is_summary) {
    char *instances = ends_with(line, ")") ? strstr(line, " (") : NULL;
    if (instances && instances > line && isdigit((unsigned char)instances[-1]))
        *instances = '\0';
    char *value = cut_number(line);
    /* In a summary, the minimum and the maximum come before the average. */
    for (int extremes = 0; value && is_summary && extremes < 2; extremes++)
        cut_number(trim_blanks(line));
    if (!value)
        return;
    if (ends_with(trim_blanks(line), "(!)"))
        line[strlen(line) - strlen("(!)")] = '\0';
    Slot slot = reader_slot(reader, trim_blanks(line), "");
    char *unit = word_before(line, line + strlen(line));
    if (!slot.is_wanted && unit > line) {
        unit[-1] = '\0';
        slot = reader_slot(reader, trim_blanks(line), unit);
    }
    reader_take(reader, launch, slot, value);
}

static bool begins_advice(const char *line) {
    static const char *const tags[] = {"OPT", "WRN", "INF", "ERR"};
    line += strspn(line, " \t");
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (starts_with(line, tags[i]) && (line[3] == ' ' || line[3] == '\t'))
            return true;
    return false;
}

static bool is_caption(const char *text) {
    return starts_with(text, "Section:") || starts_with(text, "Table Name");
}

/* In a page that has kept its indentation, a line with none is the profiled program's. */
static bool continues_advice(const char *line, bool is_indented) {
    const char *word = line + strspn(line, " \t\r");
    return *word && *word != '\n' && (word > line || !is_indented) && !starts_with(word, "--") &&
           !starts_with(word, "==") && !is_caption(word) && !begins_advice(line) &&
           !launch_heading_mark(line);
}

/* Reads the text of one of ncu's own rules, and joins its lines in place. */
static void take_advice(KernelLaunch *launch, char *first, bool is_indented, char **at) {
    char *text = trim_blanks(first + strlen("OPT")), *end = text + strlen(text);
    while (continues_advice(*at, is_indented)) {
        char *line = trim_blanks(take_line(at));
        size_t length = strlen(line);
        *end++ = ' ';
        memmove(end, line, length + 1);
        end += length;
    }
    NcuAdvice advice = {NULL, text, NAN,
                        starts_with(text, "Est. Local") || starts_with(text, "Estimated Local")};
    bool estimates = starts_with(text, "Est. ") || starts_with(text, "Estimated ");
    char *colon = estimates ? strchr(text, ':') : NULL;
    if (colon && strchr(colon, '%')) {
        advice.speedup_pct = percentage_of(colon + 1);
        advice.text = trim_blanks(strchr(colon, '%') + 1);
    }
    *PUSH(launch->advice, launch->advice_count) = advice;
}

/* What is known of the table that is being read. */
typedef struct {
    bool is_open;       /* rows may follow */
    bool in_rows;       /* no blank line has followed the last rule */
    size_t indentation; /* of the last rule */
    size_t width;       /* of the last rule. A whole row is as wide, unless it was spaced anew. */
    bool keeps_width;   /* an earlier row was that wide */
} TextTable;

/* Judges a last line that has no newline. It may also be a shell's prompt. */
static bool is_cut_row(const TextTable *table, const char *line, size_t indentation) {
    size_t length = strlen(line);
    if (!table->in_rows || indentation != table->indentation || length == table->width ||
        ends_with_two_decimals(line))
        return false;
    return indentation > 0 || strchr("0123456789.,", line[length - 1]);
}

/* A job that is killed leaves a short row, and then its scheduler's message at the margin. */
static bool is_interrupted_row(const TextTable *table, const char *line, size_t indentation,
                               const char *next) {
    size_t length = strlen(line);
    return table->in_rows && table->keeps_width && indentation &&
           indentation == table->indentation && length < table->width &&
           strchr("0123456789.,", line[length - 1]) && *next && !isspace((unsigned char)*next);
}

bool parse_text(Reader *reader, char **at) {
    if (!launch_heading_mark(*at))
        return false;
    bool is_summary = find_in_line(*at, ", Invocations ") != NULL;
    KernelLaunch *launch = take_heading(reader, take_line(at));
    TextTable table = {0};
    while (**at && !launch_heading_mark(*at) && **at != '"' && !starts_with(*at, "==")) {
        size_t indentation = strspn(*at, " \t");
        char *line = trim_blanks(take_line(at));
        bool is_last = !**at && reader->lacks_last_newline;
        if (begins_advice(line)) {
            table = (TextTable){0};
            take_advice(launch, line, indentation > 0, at);
        } else if (is_caption(line)) {
            table = (TextTable){0};
        } else if (starts_with(line, "---")) {
            table = (TextTable){true, true, indentation, strlen(line), table.keeps_width};
        } else if (!*line) {
            table.in_rows = false;
        } else if (table.is_open && *line != '-') {
            if (is_last ? is_cut_row(&table, line, indentation)
                        : is_interrupted_row(&table, line, indentation, *at))
                reader->is_cut_off = true;
            table.keeps_width = table.keeps_width || strlen(line) == table.width;
            take_row(reader, launch, line, is_summary);
        }
    }
    return true;
}
