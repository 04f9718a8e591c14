/* The command line of one command. The command declares each option once, with the variable that
 * receives it, and that declaration drives parsing, the default and --help. */
#ifndef SONDE_COMMAND_LINE_H
#define SONDE_COMMAND_LINE_H

#include "agent/cli/exit_status.h"
#include "runtime/base/string_list.h"

typedef struct CommandLine CommandLine;

typedef struct {
    const char *heading; /* under which 'sonde --help' lists it */
    const char *name;
    const char *usage; /* its operands as help shows them; "" for none */
    const char *summary;
    const char *examples; /* a line each */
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

    double min, max;   /* of a number or an integer */
    bool is_percent;   /* the number may end in '%' */
    bool *all;         /* if given, the word "all" may stand for the integer, and sets this */
    bool joins_letter; /* the value may follow the letter directly, as in -DN=4 */
    bool is_saved;     /* a run directory keeps it for 'sonde resume' */
    /* For an option whose value may be left out: what it gets then, and a test of whether the next
     * word is its value rather than an operand. */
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
    const char **text; /* one word, or */
    StringList *list;  /* all the words that are left */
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
    json_t *saved;       /* each saved option that was given, to the list of its values */
    bool quiet, wants_help, wants_version; /* every command takes these */
};

CommandLine command_line_new(const Command *command, int argc, char *argv[]);
/* Starts a heading in --help, for the options that are declared after it. */
void command_line_section(CommandLine *line, const char *title);
void command_line_option(CommandLine *line, Option option);
void command_line_operand(CommandLine *line, Operand operand);

/* True if the command is to run. Otherwise help, the version or an error has been printed, and
 * `status` is the exit status. */
bool command_line_parse(CommandLine *line, ExitStatus *status);
/* Takes those of `stored`, which has the form of `saved`, that the command line did not give. */
bool command_line_fill(CommandLine *line, json_t *stored, Error *error);

bool command_line_gave(const CommandLine *line, const char *option);
/* The name of an option of that section that was given, or NULL. */
const char *command_line_gave_from(const CommandLine *line, const char *section);
/* Also frees every list that was declared, so call it while those variables still exist. */
void command_line_free(CommandLine *line);

#endif
