#include "agent/cli/options.h"

#include <math.h>
#include <string.h>

#include "agent/cli/option_table.h"
#include "agent/common/terminal.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"

static bool parse_number(const Option *option, const char *text, double *number, Error *error) {
    if (option->offset == offsetof(Options, device) && strings_equal(text, "all")) {
        *number = EVERY_DEVICE;
        return true;
    }
    char *end;
    *number = strtod(text, &end);
    bool percent = strings_equal(option->argument, "PCT") && strings_equal(end, "%");
    bool whole = option->type != OPTION_INTEGER || *number == floor(*number);
    if (end != text && (!*end || percent) && whole && *number >= option->min &&
        *number <= option->max)
        return true;
    return FAIL(error, "%s takes a %snumber from %.9g to %.9g, not \"%s\"", option->name,
                option->type == OPTION_INTEGER ? "whole " : "", option->min, option->max, text);
}

/* A launch file names two of its lists in the plural, and keeps the old kernel's keys apart. */
static void store_key(const Option *option, const char *text, json_t *launch) {
    const char *key = option->name + strlen("--");
    if (starts_with(key, "old-")) {
        json_object_update_missing_new(launch, json_pack("{s{}}", "old"));
        launch = json_object_get(launch, "old");
        key += strlen("old-");
    }
    key = strings_equal(key, "arg") ? "args" : strings_equal(key, "option") ? "options" : key;
    if (option->type == OPTION_KEY) {
        put_string(launch, key, text);
        return;
    }
    json_object_update_missing_new(launch, json_pack("{s[]}", key));
    json_array_append_new(json_object_get(launch, key), make_string(text));
}

static bool check_command(const char *line, Error *error) {
    json_t *words = command_split(line, error);
    bool ok = words || FAIL_WITHIN(error, "--worker");
    json_decref(words);
    return ok;
}

static bool store(const Option *option, const char *text, Options *options, Error *error) {
    void *slot = (char *)options + option->offset;
    if (option->type == OPTION_FLAG) {
        *(bool *)slot = true;
        return !text || FAIL(error, "%s takes no value", option->name);
    }
    if (!text || !*text)
        return FAIL(error, "%s needs %s", option->name, option->argument);
    if (option->type == OPTION_TEXT || option->type == OPTION_PAGE) {
        *(const char **)slot = text;
        return slot != &options->worker || check_command(text, error);
    }
    if (option->type == OPTION_LIST) {
        Strings *list = slot;
        *PUSH(list->items, list->count) = text;
    } else if (option->type == OPTION_KEY || option->type == OPTION_KEY_LIST) {
        store_key(option, text, options->launch);
    } else {
        return parse_number(option, text, slot, error);
    }
    return true;
}

enum {
    LASTING =
        TAKES_OUTPUT | TAKES_DEVICE | TAKES_TEMPLATES | TAKES_LIMITS | TAKES_MODEL | TAKES_ENDPOINT
};

static void take(const Option *option, const char *text, Options *options, Error *error) {
    options->given |= option->group;
    if (!store(option, text, options, error) || !(option->group & LASTING))
        return;
    if (option->type != OPTION_LIST || !json_object_get(options->lasting, option->name))
        json_object_set_new(options->lasting, option->name, json_array());
    json_array_append_new(json_object_get(options->lasting, option->name), make_string(text));
}

static const Option *find_option(unsigned groups, const char *word) {
    size_t length = strcspn(word, "=");
    for (const Option *option = OPTIONS; option->name; option++) {
        bool named = strlen(option->name) == length && strncmp(option->name, word, length) == 0;
        bool lettered = option->letter &&
                        (option->type == OPTION_KEY_LIST ? starts_with(word, option->letter)
                                                         : strings_equal(word, option->letter));
        if ((named || lettered) && ((groups | TAKES_ALWAYS) & option->group))
            return option;
    }
    return NULL;
}

static bool takes_two(const Command *command) {
    return command->operand && *command->operand != '[' && strchr(command->operand, ' ');
}

static bool take_operand(const Command *command, const char *word, Options *options, Error *error) {
    if (command->groups & TAKES_RUNS) {
        options->operand = *PUSH(options->operands.items, options->operands.count) = word;
        return true;
    }
    if (!command->operand || (options->operand && (!takes_two(command) || options->second_operand)))
        return FAIL(error, "unexpected argument \"%s\"%s", word,
                    command->groups & TAKES_PROGRAM ? "; a command goes after --" : "");
    *(options->operand ? &options->second_operand : &options->operand) = word;
    return true;
}

static void set_defaults(Options *options) {
    *options = (Options){.lasting = json_object(), .launch = json_object()};
    for (const Option *option = OPTIONS; option->name; option++)
        if (option->type >= OPTION_NUMBER)
            memcpy((char *)options + option->offset, &option->fallback, sizeof option->fallback);
}

/* True if its value is the next word. */
static bool take_with_value(const Option *option, const char *word, const char *next,
                            Options *options, Error *error) {
    const char *equals = strchr(word, '=');
    /* As compilers take -Ifolder. */
    const char *attached = word[1] != '-' && word[2] ? word + 2 : equals ? equals + 1 : NULL;
    bool takes_next = !attached && option->type != OPTION_FLAG && next && !starts_with(next, "--");
    if (option->type == OPTION_PAGE && !attached)
        takes_next =
            takes_next && (options->operand || ends_with(next, ".html") || ends_with(next, ".htm"));
    const char *value = takes_next ? next : attached;
    take(option, value || option->type != OPTION_PAGE ? value : "-", options, error);
    return takes_next;
}

void nearest_offer(Nearest *nearest, const char *name) {
    size_t length = strlen(nearest->word);
    size_t slips = length >= NAME_SIZE ? SIZE_MAX
                   : length >= 3 && starts_with(name, nearest->word)
                       ? 1
                       : edit_distance(nearest->word, name);
    if (slips <= 2 && slips < length && (!nearest->name || slips < nearest->slips)) {
        nearest->name = name;
        nearest->slips = slips;
    }
}

static void refuse_option(const Command *command, const char *word, Error *error) {
    char *name = format_string("%.*s", (int)strcspn(word, "="), word);
    Nearest nearest = {.word = name};
    for (const Option *option = OPTIONS; option->name; option++)
        if ((command->groups | TAKES_ALWAYS) & option->group)
            nearest_offer(&nearest, option->name);
    error_set(error, nearest.name ? "unknown option %s (did you mean %s?)" : "unknown option %s",
              name, nearest.name);
    free(name);
}

static void check_operands(const Command *command, const Options *options, Error *error) {
    if (options->device == EVERY_DEVICE && !(command->groups & TAKES_CARDS))
        error_set(error, "only 'sonde run' takes --device all");
    if (!options->operand && command->operand && command->operand[0] != '[')
        error_set(error, "%s %s missing", command->operand, takes_two(command) ? "are" : "is");
    if (takes_two(command) && !options->second_operand)
        error_set(error, "%s is missing", strchr(command->operand, ' ') + 1);
}

bool options_parse(const Command *command, int argc, char *const argv[], Options *options,
                   Error *error) {
    set_defaults(options);
    bool only_operands = false;
    for (int i = 0; i < argc && !error_is_set(error); i++) {
        const char *word = argv[i];
        const Option *option = find_option(command->groups, word);
        if (only_operands && (command->groups & TAKES_PROGRAM))
            *PUSH(options->command.items, options->command.count) = word;
        else if (only_operands || word[0] != '-' || !word[1])
            take_operand(command, word, options, error);
        else if (strings_equal(word, "--"))
            only_operands = true;
        else if (!option)
            refuse_option(command, word, error);
        else
            i += take_with_value(option, word, i + 1 < argc ? argv[i + 1] : NULL, options, error);
    }
    if (!options->help && !options->version)
        check_operands(command, options, error);
    return !error_is_set(error);
}

bool options_fill(Options *options, json_t *stored, Error *error) {
    const char *name;
    json_t *values;
    json_object_foreach(stored, name, values) {
        const Option *option = find_option(LASTING, name);
        if (!option)
            return FAIL(error, "unknown option %.80s", name);
        if (!json_is_array(values))
            return FAIL(error, "%s must have a list of values", option->name);
        if (json_object_get(options->lasting, option->name))
            continue;
        json_object_set(options->lasting, option->name, values);
        for (size_t i = 0; i < json_array_size(values); i++)
            store(option, string_at(values, i), options, error);
    }
    return !error_is_set(error);
}

static void print_option(const Option *option) {
    enum { USAGE_COLUMNS = 26 };
    char *usage =
        format_string("%s%s%s %s", option->letter ? option->letter : "", option->letter ? ", " : "",
                      option->name, option->argument ? option->argument : "");
    char *label = format_string("  %-*s ", USAGE_COLUMNS, usage);
    say(stdout, label, isnan(option->fallback) ? "%s" : "%s (default %.9g)", option->help,
        option->fallback);
    free(label);
    free(usage);
}

void options_print_help(const Command *command) {
    printf("usage: sonde %s [OPTIONS]%s%s\n\n%s\n\n", command->name, command->operand ? " " : "",
           command->operand ? command->operand : "", command->summary);
    for (const Option *option = OPTIONS; option->name; option++)
        if ((command->groups | TAKES_ALWAYS) & option->group)
            print_option(option);
    puts("\nexamples:");
    for (const char *line = command->examples; *line; line += *line == '\n') {
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
        line += strcspn(line, "\n");
    }
}

void options_free(Options *options) {
    free(options->templates.items);
    free(options->targets.items);
    free(options->replies.items);
    free(options->command.items);
    free(options->operands.items);
    json_decref(options->launch);
    json_decref(options->lasting);
}
