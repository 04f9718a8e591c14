/* The command line of one command. The command declares each option once, with the variable that
 * receives it, and that declaration drives parsing, the default and --help. */
#ifndef SONDE_COMMAND_LINE_H
#define SONDE_COMMAND_LINE_H

#include "agent/cli/exit_status.h"
#include "runtime/base/string_list.h"

typedef struct CommandLine CommandLine;

typedef struct {
    const char *heading; /* the heading under which 'sonde --help' lists the command */
    const char *name;
    const char *usage; /* its operands as help shows them; "" for none */
    const char *summary;
    const char *examples; /* one to a line, each ending in a newline */
    /* Declares the options, calls command_line_parse, does the work and prints the result. */
    ExitStatus (*main)(CommandLine *line);
} Command;

typedef struct {
    const char *name;       /* with its dashes */
    char letter;            /* its short form, or 0 */
    const char *value_name; /* as help shows it; NULL for a flag */
    const char *help;

    /* Exactly one of these receives the value. What it holds when it is declared is the default. */
    bool *flag;
    const char **text;
    StringList *list;    /* gains an item each time that the option is given */
    StringList *command; /* gets the value split into words, as a shell would split it */
    double *number;
    int64_t *integer;

    double min, max;   /* the range that a number or an integer must lie in */
    bool is_percent;   /* the number may end in '%' */
    bool *all;         /* if not NULL, the value may be the word "all", which sets this flag */
    bool joins_letter; /* the value may follow the letter directly, as in -DN=4 */
    bool is_saved;     /* a run directory keeps it for 'sonde resume' */
    /* These two are for an option whose value may be left out. `value_if_absent` is the value that
     * it gets then. `claims_word` says whether the next word is its value, and not an operand. */
    const char *value_if_absent;
    bool (*claims_word)(const CommandLine *line, const char *word);
} Option;

typedef struct {
    Option option;
    const char *section;
    double default_number; /* NaN if help is to show none */
    bool was_given;
} DeclaredOption;

typedef struct {
    const char *name;
    const char **text; /* receives one word; set either this or `list` */
    StringList *list;  /* receives all the remaining operands */
    bool is_optional;
} Operand;

struct CommandLine {
    const Command *command;
    int argc;
    char **argv; /* begins with the command's name */
    const char *section;
    DeclaredOption *options;
    size_t option_count;
    Operand *operands;
    size_t operand_count, operands_given;
    StringList *program; /* if a command sets this, it gets the words after "--" */
    json_t *saved;       /* maps each saved option that was given to the list of its values */
    bool quiet, wants_help, wants_version; /* every command takes these */
};

CommandLine command_line_new(const Command *command, int argc, char *argv[]);
/* Starts a heading in --help, for the options that are declared after it. */
void command_line_section(CommandLine *line, const char *title);
void command_line_option(CommandLine *line, Option option);
void command_line_operand(CommandLine *line, Operand operand);

/* Returns true if the command is to run. Otherwise help, the version or an error has been printed,
 * and `status` is the exit status. */
bool command_line_parse(CommandLine *line, ExitStatus *status);
/* Applies each option in `stored` that the command line did not give. `stored` has the form of the
 * member `saved`. */
bool command_line_fill(CommandLine *line, json_t *stored, Error *error);

bool command_line_gave(const CommandLine *line, const char *option);
/* Returns the name of an option that was given and belongs to this section of the help, or NULL. */
const char *command_line_gave_from(const CommandLine *line, const char *section);
/* Frees the command line and every list that was declared in it, so call this while those variables
 * still exist. */
void command_line_free(CommandLine *line);

#endif
