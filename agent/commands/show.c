/* sonde show. A manifest is printed whole, so that it can be saved and edited as a template of
 * one's own. With --source, the probe's CUDA source is printed instead. The name of a .cu or .cuh
 * file prints that file, whether or not a probe has the same name. */
#include "agent/commands/show.h"

#include <ctype.h>
#include <string.h>

#include "agent/cli/common_options.h"
#include "agent/cli/spelling.h"
#include "agent/display/console.h"
#include "agent/instructions/form_targets.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

static bool find_exactly(const Catalogue *catalogue, const char *name, ShownTemplate *found) {
    found->probe = catalogue_probe(catalogue, name);
    found->quantity = found->probe ? NULL : catalogue_quantity(catalogue, name);
    return found->probe || found->quantity;
}

static void refuse_name(const Catalogue *catalogue, const char *name, Error *error) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < catalogue->probe_count; i++)
        suggestion_offer(&suggestion, catalogue->probes[i]->name);
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        suggestion_offer(&suggestion, catalogue->quantities[i]->id);
    char *source_file = format_string("%s.cu", name);
    if (string_in(catalogue->sources, source_file))
        suggestion.nearest = source_file;
    if (suggestion.nearest)
        error_set(error, "there is no probe or quantity \"%.80s\"; did you mean %s?", name,
                  suggestion.nearest);
    else
        error_set(error,
                  "there is no probe or quantity \"%.80s\"; 'sonde list' names every quantity, and "
                  "the probes that measure it",
                  name);
    free(source_file);
}

static void to_snake_case(char *name) {
    for (char *letter = name; *letter; letter++) {
        if (*letter == '-')
            *letter = '_';
        else
            *letter = (char)tolower((unsigned char)*letter);
    }
}

bool show_find(const Catalogue *catalogue, const char *name, ShownTemplate *found, Error *error) {
    const char *base = file_name(name);
    char *stem = format_string("%.*s", (int)strcspn(base, "."), base);
    bool is_found = find_exactly(catalogue, stem, found);
    if (!is_found) {
        to_snake_case(stem);
        is_found = find_exactly(catalogue, stem, found);
    }
    if (!is_found)
        refuse_name(catalogue, stem, error);
    free(stem);
    return is_found;
}

static bool print_template(const Catalogue *catalogue, const char *name, bool wants_source,
                           Error *error) {
    const char *file_text = string_in(catalogue->headers, file_name(name));
    if (!file_text && wants_source)
        file_text = string_in(catalogue->sources, file_name(name));
    ShownTemplate found;
    if (file_text)
        print_plain(stdout, "%s", file_text);
    else if (!show_find(catalogue, name, &found, error))
        return false;
    else if (!wants_source)
        print_json_output(json_incref(found.probe ? found.probe->manifest : found.quantity->json));
    else if (found.probe)
        print_plain(stdout, "%s", found.probe->source);
    else
        return FAIL(error, "%s is a quantity, and only a probe has a source", found.quantity->id);
    return true;
}

ExitStatus show_main(CommandLine *line) {
    const char *name = NULL;
    StringList templates = {0};
    bool wants_source = false, json = false;
    command_line_operand(line, (Operand){"NAME", .text = &name});
    command_line_section(line, "What to show");
    command_line_option(line, (Option){"--source", 0, NULL,
                                       "Print the probe's CUDA source instead of its manifest.",
                                       .flag = &wants_source});
    command_line_option(
        line, (Option){"--json", 0, NULL,
                       "Print the manifest or quantity, which is JSON. This is the default.",
                       .flag = &json});
    declare_templates_option(line, &templates);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        Console console = console_open(line->quiet);
        Catalogue catalogue = {0};
        StringList names = {0};
        string_list_add(&names, name);
        Error error = {0};
        if (json && (wants_source || ends_with(name, ".cuh")))
            error_set(&error, "CUDA source is not JSON, so leave out --json");
        else if (catalogue_load_for(&catalogue, &names, &templates, &console.reporter, &error))
            print_template(&catalogue, name, wants_source || (ends_with(name, ".cu") && !json),
                           &error);
        if (error_is_set(&error))
            status = print_failure(&error);
        catalogue_free(&catalogue);
        string_list_free(&names);
    }
    command_line_free(line);
    return status;
}
