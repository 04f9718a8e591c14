/* Parses a command line with getopt_long, checks each value, and prints --help. It is stricter than
 * getopt_long in two ways. An option may not be abbreviated, since a later option could make the
 * abbreviation ambiguous. And a word that starts with "--" is never another option's value. */
#include "agent/cli/command_line.h"

#include <getopt.h>
#include <math.h>
#include <string.h>

#include "agent/cli/spelling.h"
#include "agent/common/terminal.h"
#include "agent/common/version.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/base/shell_words.h"

/* getopt_long returns 1 for an operand. For a long option it returns CODE_FIRST_OPTION plus the
 * option's index, which cannot be mistaken for a letter. */
enum { CODE_OPERAND = 1, CODE_FIRST_OPTION = 256 };

CommandLine command_line_new(const Command *command, int argc, char *argv[]) {
    return (CommandLine){.command = command, .argc = argc, .argv = argv, .saved = json_object()};
}

void command_line_section(CommandLine *line, const char *title) { line->section = title; }

void command_line_option(CommandLine *line, Option option) {
    double number = NAN;
    if (option.number)
        number = *option.number;
    if (option.integer)
        number = (double)*option.integer;
    /* A default outside the range, or NaN, only marks the option as not given, so help omits it. */
    bool is_in_range = number >= option.min && number <= option.max;
    *PUSH(line->options, line->option_count) =
        (DeclaredOption){.option = option,
                         .section = line->section,
                         .default_number = is_in_range ? number : (double)NAN};
}

void command_line_operand(CommandLine *line, Operand operand) {
    *PUSH(line->operands, line->operand_count) = operand;
}

static DeclaredOption *option_named(const CommandLine *line, const char *name) {
    for (size_t i = 0; i < line->option_count; i++)
        if (strings_equal(line->options[i].option.name, name))
            return &line->options[i];
    return NULL;
}

static bool store_number(const Option *option, const char *value, Error *error) {
    if (option->all) {
        *option->all = strings_equal(value, "all");
        if (*option->all)
            return true;
    }
    char *end;
    double number = strtod(value, &end);
    bool is_number = end != value && (!*end || (option->is_percent && strings_equal(end, "%")));
    bool is_allowed = number >= option->min && number <= option->max &&
                      (option->number || number == floor(number));
    if (!is_number || !is_allowed)
        return FAIL(error, "%s takes a %snumber from %.9g to %.9g, not \"%s\"", option->name,
                    option->integer ? "whole " : "", option->min, option->max, value);
    if (option->integer)
        *option->integer = (int64_t)number;
    else
        *option->number = number;
    return true;
}

static bool store(const Option *option, const char *value, Error *error) {
    if (option->flag) {
        *option->flag = true;
        return !value || FAIL(error, "%s takes no value", option->name);
    }
    if (!value || !*value)
        return FAIL(error, "%s needs %s", option->name, option->value_name);
    if (option->text) {
        *option->text = value;
        return true;
    }
    if (option->list) {
        string_list_add(option->list, value);
        return true;
    }
    if (option->command) {
        string_list_free(option->command);
        return command_split(value, option->command, error) ||
               FAIL_WITHIN(error, "%s", option->name);
    }
    return store_number(option, value, error);
}

static void take_option(CommandLine *line, DeclaredOption *declared, const char *value,
                        Error *error) {
    const Option *option = &declared->option;
    declared->was_given = true;
    if (!store(option, value, error) || !option->is_saved)
        return;
    if (!option->list || !json_object_get(line->saved, option->name))
        json_object_set_new(line->saved, option->name, json_array());
    json_array_append_new(json_object_get(line->saved, option->name), make_string(value));
}

static void take_operand(CommandLine *line, const char *word, Error *error) {
    const Operand *last = line->operand_count ? &line->operands[line->operand_count - 1] : NULL;
    size_t index = line->operands_given++;
    if (last && last->list && index + 1 >= line->operand_count)
        string_list_add(last->list, word);
    else if (last && index < line->operand_count)
        *line->operands[index].text = word;
    else
        error_set(error, "unexpected argument \"%s\"%s", word,
                  line->program ? "; a command goes after --" : "");
}

static void refuse_option(const CommandLine *line, const char *word, Error *error) {
    char *name = format_string("%.*s", (int)strcspn(word, "="), word);
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < line->option_count; i++)
        suggestion_offer(&suggestion, line->options[i].option.name);
    if (suggestion.nearest)
        error_set(error, "unknown option %s (did you mean %s?)", name, suggestion.nearest);
    else
        error_set(error, "unknown option %s", name);
    free(name);
}

/* getopt_long also accepts an abbreviated name and letters that are run together; sonde does not.
 */
static bool is_spelled_out(const Option *option, const char *word) {
    if (!starts_with(word, "--"))
        return option->joins_letter || strlen(word) == strlen("-x");
    return strcspn(word, "=") == strlen(option->name);
}

static DeclaredOption *option_with_code(const CommandLine *line, int code) {
    if (code >= CODE_FIRST_OPTION)
        return &line->options[code - CODE_FIRST_OPTION];
    for (size_t i = 0; code && i < line->option_count; i++)
        if (line->options[i].option.letter == code)
            return &line->options[i];
    return NULL;
}

/* Returns the value of the option in `word`, which getopt_long has just read, or NULL. */
static const char *value_of(const CommandLine *line, const Option *option, const char *word) {
    const char *equals = starts_with(word, "--") ? strchr(word, '=') : NULL;
    if (equals)
        return equals + 1;
    if (option->value_if_absent) {
        const char *next = line->argv[optind];
        bool is_value = next && !starts_with(next, "--") && option->claims_word(line, next);
        if (!is_value)
            return option->value_if_absent;
        optind++;
        return next;
    }
    bool is_another_option =
        optarg && optarg == line->argv[optind - 1] && starts_with(optarg, "--");
    return is_another_option ? NULL : optarg;
}

/* Builds getopt_long's table of long options, which the caller frees, and its string of letters.
 * The leading '-' in that string makes it return operands in order, among the options. */
static struct option *getopt_table(const CommandLine *line, Text *letters) {
    struct option *table = allocate(line->option_count + 1, sizeof *table);
    text_add(letters, "-");
    for (size_t i = 0; i < line->option_count; i++) {
        const Option *option = &line->options[i].option;
        int argument = option->flag ? no_argument : required_argument;
        if (option->value_if_absent)
            argument = optional_argument;
        table[i] = (struct option){option->name + strlen("--"), argument, NULL,
                                   CODE_FIRST_OPTION + (int)i};
        if (option->letter)
            text_add(letters, "%c%s", option->letter, option->flag ? "" : ":");
    }
    return table;
}

static void read_words(CommandLine *line, Error *error) {
    Text letters = {0};
    struct option *table = getopt_table(line, &letters);
    opterr = 0;
    optind = 1;
    while (!error_is_set(error)) {
        const char *word = line->argv[optind];
        int code = getopt_long(line->argc, line->argv, letters.data, table, NULL);
        if (code == -1)
            break;
        /* A known option whose value is missing or unwanted comes back as '?' too. */
        DeclaredOption *declared = option_with_code(line, code == '?' ? optopt : code);
        if (code == CODE_OPERAND)
            take_operand(line, word, error);
        else if (declared && is_spelled_out(&declared->option, word))
            take_option(line, declared, value_of(line, &declared->option, word), error);
        else
            refuse_option(line, word, error);
    }
    for (int i = optind; i < line->argc && !error_is_set(error); i++) {
        if (line->program)
            string_list_add(line->program, line->argv[i]);
        else
            take_operand(line, line->argv[i], error);
    }
    free(table);
    text_free(&letters);
}

static void print_option(const DeclaredOption *declared) {
    enum { USAGE_COLUMNS = 26 };
    const Option *option = &declared->option;
    Text usage = {0};
    if (option->letter)
        text_add(&usage, "-%c, ", option->letter);
    text_add(&usage, "%s %s", option->name, option->value_name ? option->value_name : "");
    char *label = format_string("  %-*s ", USAGE_COLUMNS, usage.data);
    if (isnan(declared->default_number))
        print_wrapped(stdout, label, option->help);
    else
        say(stdout, label, "%s Default: %.9g.", option->help, declared->default_number);
    free(label);
    text_free(&usage);
}

static void print_help(const CommandLine *line) {
    const Command *command = line->command;
    printf("usage: sonde %s [OPTIONS]%s%s\n\n%s\n", command->name, *command->usage ? " " : "",
           command->usage, command->summary);
    for (size_t i = 0; i < line->option_count; i++) {
        if (i == 0 || line->options[i].section != line->options[i - 1].section)
            printf("\n%s:\n", line->options[i].section);
        print_option(&line->options[i]);
    }
    puts("\nExamples:");
    for (const char *example = command->examples; *example; example = strchr(example, '\n') + 1)
        printf("  %.*s\n", (int)strcspn(example, "\n"), example);
}

static void declare_common_options(CommandLine *line) {
    command_line_section(line, "General");
    command_line_option(
        line, (Option){"--quiet", 'q', NULL,
                       "Hide progress. For a run, print only disputed and failed targets.",
                       .flag = &line->quiet});
    command_line_option(
        line, (Option){"--version", 0, NULL, "Print the version.", .flag = &line->wants_version});
    command_line_option(
        line, (Option){"--help", 'h', NULL, "Print this help.", .flag = &line->wants_help});
}

static void require_operands(const CommandLine *line, Error *error) {
    Text missing = {0};
    size_t count = 0;
    for (size_t i = line->operands_given; i < line->operand_count; i++) {
        if (!line->operands[i].is_optional) {
            text_join(&missing, " and ", "%s", line->operands[i].name);
            count++;
        }
    }
    if (count)
        error_set(error, "%s %s missing", missing.data, count > 1 ? "are" : "is");
    text_free(&missing);
}

bool command_line_parse(CommandLine *line, ExitStatus *status) {
    declare_common_options(line);
    Error error = {0};
    read_words(line, &error);
    bool only_wants_text = line->wants_help || line->wants_version;
    if (!only_wants_text)
        require_operands(line, &error);
    if (error_is_set(&error)) {
        print_plain(stderr, "sonde: %s; see 'sonde %s --help'\n", error.message,
                    line->command->name);
        *status = EXIT_BAD_INPUT;
        return false;
    }
    if (line->wants_help)
        print_help(line);
    else if (line->wants_version)
        puts(SONDE_VERSION_LINE);
    *status = EXIT_ANSWERED;
    return !only_wants_text;
}

bool command_line_fill(CommandLine *line, json_t *stored, Error *error) {
    const char *name;
    json_t *values;
    json_object_foreach(stored, name, values) {
        const DeclaredOption *declared = option_named(line, name);
        if (!declared || !declared->option.is_saved)
            return FAIL(error, "unknown option %.80s", name);
        if (!json_is_array(values))
            return FAIL(error, "%s must have a list of values", name);
        if (declared->was_given)
            continue;
        json_object_set(line->saved, name, values); /* this also keeps the strings alive */
        for (size_t i = 0; i < json_array_size(values); i++)
            store(&declared->option, string_at(values, i), error);
    }
    return !error_is_set(error);
}

bool command_line_gave(const CommandLine *line, const char *option) {
    const DeclaredOption *declared = option_named(line, option);
    return declared && declared->was_given;
}

const char *command_line_gave_from(const CommandLine *line, const char *section) {
    for (size_t i = 0; i < line->option_count; i++)
        if (line->options[i].was_given && strings_equal(line->options[i].section, section))
            return line->options[i].option.name;
    return NULL;
}

static void free_list(StringList *list) {
    if (list)
        string_list_free(list);
}

void command_line_free(CommandLine *line) {
    for (size_t i = 0; i < line->option_count; i++) {
        free_list(line->options[i].option.list);
        free_list(line->options[i].option.command);
    }
    for (size_t i = 0; i < line->operand_count; i++)
        free_list(line->operands[i].list);
    free_list(line->program);
    free(line->options);
    free(line->operands);
    json_decref(line->saved);
}
