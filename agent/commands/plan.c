/* sonde plan and sonde list: what sonde would measure, with no GPU. */
#include <math.h>
#include <string.h>

#include "agent/commands/commands.h"
#include "agent/common/terminal.h"
#include "agent/names/resolve.h"
#include "agent/planner/all_targets.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"

static void add_methods(const Catalogue *catalogue, const Quantity *quantity, json_t *methods) {
    for (size_t i = 0; i < quantity->method_count; i++)
        json_array_append_new(methods, json_string(quantity->methods[i].probe));
    for (size_t i = 0; i < quantity->reported_by_count; i++)
        if (!strings_contain(methods, SOURCE_NAMES[quantity->reported_by[i].source]))
            json_array_append_new(methods,
                                  json_string(SOURCE_NAMES[quantity->reported_by[i].source]));
    for (size_t i = 0; quantity_is_derived(quantity) && i < json_array_size(quantity->needs); i++)
        add_methods(catalogue, catalogue_quantity(catalogue, string_at(quantity->needs, i)),
                    methods);
}

static json_t *meaning_to_json(const Catalogue *catalogue, const char *name,
                               const Meaning *meaning) {
    const Quantity *quantity = meaning->quantity;
    const char *metric = string_in(meaning->counter, "metric");
    const Unit *unit = meaning->unit ? meaning->unit : quantity ? quantity->unit : NULL;
    bool of_program = json_is_true(json_object_get(meaning->counter, "of_program"));
    json_t *methods = json_array();
    if (metric)
        json_array_append_new(methods, json_string("ncu"));
    if (quantity)
        add_methods(catalogue, quantity, methods);
    return json_pack("{ss ss? ss? so ss? ss? so}", "name", name, "quantity",
                     quantity ? quantity->id : metric, "unit",
                     unit                               ? unit->name
                     : metric && strstr(metric, ".pct") ? "%"
                     : of_program                       ? string_in(meaning->counter, "unit")
                                                        : NULL,
                     "methods", methods, "metric", metric, "workload",
                     of_program ? "the program's costliest kernel"
                                : string_in(meaning->counter, "load"),
                     "reason", make_string(meaning->reason.data));
}

static void print_entry(json_t *entry, const char *heading, const char *note) {
    json_t *methods = json_object_get(entry, "methods");
    const char *quantity = string_in(entry, "quantity"), *unit = string_in(entry, "unit");
    Text line = {0};
    if (quantity && !strings_equal(quantity, heading))
        text_add(&line, "%s", quantity);
    if (unit && !strings_equal(unit, "count"))
        text_join(&line, ", ", "in %s", unit);
    for (size_t i = 0; i < json_array_size(methods); i++)
        text_join(&line, ", ", "%s%s", i ? "" : "by ", string_at(methods, i));
    if (string_in(entry, "workload"))
        text_add(&line, ", on %s", string_in(entry, "workload"));
    if (number_in(entry, "tolerance_pct") > 0)
        text_add(&line, ", within %g%%", number_in(entry, "tolerance_pct"));
    char *shown = one_line(heading, MAX_TARGET_BYTES);
    print_plain(stdout, "%s\n", shown);
    print_wrapped(stdout, "  ", quantity ? text_string(&line) : "not understood");
    if (note)
        print_wrapped(stdout, "  ", note);
    free(shown);
    text_free(&line);
}

/* Takes the object, whose first member lists the entries. */
static void print_entries(const Options *options, json_t *whole, const char *heading,
                          const char *note) {
    json_t *entries = json_object_iter_value(json_object_iter(whole));
    char *text = dump_pretty(whole);
    if (options->json)
        fputs(text, stdout);
    for (size_t i = 0; !options->json && i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        print_entry(entry, string_in(entry, heading), string_in(entry, note));
    }
    free(text);
    json_decref(whole);
}

static json_t *plan_to_json(const Catalogue *catalogue, const Resolver *resolver,
                            const Spec *spec) {
    json_t *entries = json_array();
    for (size_t i = 0; i < json_array_size(spec->targets); i++) {
        const char *name = string_at(spec->targets, i);
        Meaning meaning = resolve(resolver, name, spec->program != NULL);
        json_t *entry = meaning_to_json(catalogue, name, &meaning);
        put_number(entry, "tolerance_pct", number_in(spec->tolerances_pct, name));
        json_array_append_new(entries, entry);
        meaning_free(&meaning);
    }
    return entries;
}

/* Prints it too, unless all is to be JSON. */
static json_t *program_to_json(const Options *options, json_t *program) {
    if (!program)
        return NULL;
    json_t *command = json_object_get(program, "command");
    char *found = command ? program_find(string_at(command, 0)) : NULL;
    Text line = {0};
    command_quote(command, &line);
    if (!options->json && command)
        print_plain(stdout, "The program, started twice under ncu and with no shell%s:\n  %s\n\n",
                    found ? "" : " (it is missing, or not executable)", line.data);
    else if (!options->json)
        say(stdout, "", "The spec's \"run\" cannot be used: %s.", string_in(program, "problem"));
    json_t *json = json_pack("{sO? sb sO?}", "command", command, "found", found != NULL, "problem",
                             json_object_get(program, "problem"));
    text_free(&line);
    free(found);
    return json;
}

ExitStatus command_plan(Options *options) {
    Error error = {0};
    Spec spec;
    Catalogue catalogue = {0};
    Resolver *resolver =
        gather_spec(options, &spec, &error) && catalogue_load(&catalogue, options->templates.items,
                                                              options->templates.count, &error)
            ? resolver_open(&catalogue, &error)
            : NULL;
    if (resolver && (!options->all || spec_add_all_targets(&spec, &catalogue, NULL, &error)))
        print_entries(options,
                      json_pack("{so so*}", "targets", plan_to_json(&catalogue, resolver, &spec),
                                "program", program_to_json(options, spec.program)),
                      "name", "reason");
    resolver_close(resolver);
    catalogue_free(&catalogue);
    spec_free(&spec);
    return error_is_set(&error) ? complain(&error, EXIT_BAD_INPUT) : EXIT_ANSWERED;
}

static json_t *catalogue_to_json(const Catalogue *catalogue) {
    static const char *const origins[] = {[ORIGIN_MEASURED] = "measured",
                                          [ORIGIN_HIGHEST] = "derived",
                                          [ORIGIN_FORMULA] = "derived",
                                          [ORIGIN_REPORTED] = "reported"};
    json_t *entries = json_array();
    for (size_t i = 0; i < catalogue->quantity_count; i++) {
        const Quantity *quantity = catalogue->quantities[i];
        json_t *methods = json_array();
        add_methods(catalogue, quantity, methods);
        json_t *summaries = json_object();
        for (size_t j = 0; j < quantity->method_count; j++)
            put_string(summaries, quantity->methods[j].probe,
                       catalogue_probe(catalogue, quantity->methods[j].probe)->summary);
        json_array_append_new(
            entries, json_pack("{ss ss ss ss so so so}", "quantity", quantity->id, "unit",
                               quantity->unit->name, "kind", origins[quantity->origin],
                               "definition", quantity->definition, "methods", methods, "summaries",
                               summaries, "tolerance_pct",
                               quantity->method_count
                                   ? make_number(round_significant(100 * quantity->tolerance, 6))
                                   : json_null()));
    }
    return entries;
}

ExitStatus command_list(Options *options) {
    Error error = {0};
    Catalogue catalogue;
    if (catalogue_load(&catalogue, options->templates.items, options->templates.count, &error))
        print_entries(options, json_pack("{so}", "quantities", catalogue_to_json(&catalogue)),
                      "quantity", "definition");
    catalogue_free(&catalogue);
    return error_is_set(&error) ? complain(&error, EXIT_BAD_INPUT) : EXIT_ANSWERED;
}
