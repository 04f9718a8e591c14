/* What the readers of a report's forms share. Each is offered the lines in turn, and may change
 * them. */
#ifndef SONDE_PARSE_H
#define SONDE_PARSE_H

#include "runtime/ncu/csv.h"
#include "runtime/ncu/report.h"

typedef struct {
    Report *report;
    Wanted wanted;
    Locale locale;
    Row row;
} Reader;

/* Where one metric's cells go. */
typedef struct {
    bool is_wanted, is_sampled;
    size_t id;
    double factor;
} Slot;

KernelLaunch *reader_add_launch(Reader *reader, const char *kernel);
/* With no unit, the name may bring its own, as in "Duration [us]". */
Slot reader_slot(Reader *reader, const char *name, const char *unit);
void reader_take(Reader *reader, KernelLaunch *launch, Slot slot, const char *cell);
/* The product of "(X, Y, Z)"; NaN if there is no such thing, or it is 0. */
double extent_of(const char *text);
/* 86 for "8.6"; 0 for anything else. */
int architecture_of(const char *text);
/* For a figure that is too small to have groups, in whatever locale. */
double percentage_of(const char *text);
/* Ends the line at `*at` and moves past it. */
char *take_line(char **at);
char *trim_blanks(char *text);

/* Each says whether its form begins at this line. If so it reads on from there, as far as that
 * goes. */
bool read_table_form(Reader *reader, char **at);
bool read_pairs_form(Reader *reader, char **at);
bool read_source_form(Reader *reader, char **at);
bool read_text_form(Reader *reader, char **at);

/* Whether the line at `at` holds the text; and what separates its cells. */
const char *line_holds(const char *at, const char *text);
char line_separator(const char *at);

#endif
