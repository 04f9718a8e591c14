/* What the parsers of ncu's output formats share. report.c offers each line to each parser in turn,
 * and a parser that recognises its format reads on from there. Parsers change the text in place. */
#ifndef SONDE_PARSE_H
#define SONDE_PARSE_H

#include "runtime/ncu/csv.h"
#include "runtime/ncu/report.h"

typedef struct {
    Report *report;
    const WantedMetrics *wanted; /* NULL keeps every metric, in the unit that ncu printed */
    Locale locale;
    Row row;
    bool lacks_last_newline;
    bool is_cut_off;        /* a parser has found that the text ends inside a row */
    bool has_doubtful_time; /* a duration's unit is unknown */
} Reader;

/* What to do with the cells of one metric. */
typedef struct {
    bool is_wanted, is_sampled;
    bool is_bare_time,
        is_time_in_unknown_unit; /* it is a duration with no unit; with a strange one */
    size_t id;
    double factor; /* converts a cell's value to the base unit */
} Slot;

KernelLaunch *reader_add_launch(Reader *reader, const char *kernel);
/* If `unit` is NULL, the name may hold the unit, as in "Duration [us]". */
Slot reader_slot(Reader *reader, const char *name, const char *unit);
/* Adds the cell to the launch's metrics if it is wanted. Every cell helps to decide the locale. */
void reader_take(Reader *reader, KernelLaunch *launch, Slot slot, const char *cell);
/* Returns the product of "(X, Y, Z)", or NaN if the text has another form or the product is 0. */
double extent_of(const char *text);
/* Returns 86 for the compute capability "8.6", and 0 for text of any other form. */
int architecture_of(const char *text);
/* Reads a number under 1000 in any locale. Such a number has no groups, so its mark is decimal. */
double percentage_of(const char *text);
/* Ends the line at `*at` with a NUL, moves `*at` to the next line, and returns the first. */
char *take_line(char **at);
/* Returns the start of the next line, or the end of the text. */
const char *next_line(const char *line);
bool is_blank_line(const char *line);
char *trim_blanks(char *text);
/* Searches only as far as the end of the line that starts at `at`. */
const char *find_in_line(const char *at, const char *text);
/* Whether the text starts with the title, in any case, and with spaces or underscores. */
bool starts_with_title(const char *text, const char *title);
bool is_title(const char *text, const char *title);
/* Whether the line holds the title of the column that names the kernel. */
bool names_kernel_column(const char *line);
/* If the line is the heading of a launch in a text page, returns where the details after the
 * kernel's name begin. */
const char *launch_heading_mark(const char *line);
/* Whether the text ends with a decimal mark and two digits, as every fraction in a report does. */
bool ends_with_two_decimals(const char *text);
/* Returns the comma, semicolon or tab that separates the cells of the line at `at`. */
char line_separator(const char *at);

/* Each parser returns false if its format does not begin at the line at `*at`. Otherwise it reads
 * as far as the format goes, and leaves `*at` there. */
bool parse_csv_table(Reader *reader, char **at);
bool parse_gui_export(Reader *reader, char **at);
bool parse_source_page(Reader *reader, char **at);
bool parse_text(Reader *reader, char **at);

#endif
