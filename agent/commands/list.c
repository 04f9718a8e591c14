/* sonde list. It shows each quantity with its unit, methods and definition, in the catalogue's
 * order. */
#include "agent/commands/list.h"

#include <math.h>

#include "agent/cli/common_options.h"
#include "agent/common/stats.h"
#include "agent/display/console.h"
#include "agent/report/quantity_text.h"

/* Returns NaN for a derived or reported quantity, which has no methods that must agree. */
static double tolerance_pct(const Quantity *quantity) {
    return quantity->method_count ? round_significant(100 * quantity->tolerance, 6) : (double)NAN;
}

static json_t *quantity_to_json(const Catalogue *catalogue, const Quantity *quantity) {
    static const char *const kinds[] = {[ORIGIN_MEASURED] = "measured",
                                        [ORIGIN_HIGHEST] = "derived",
                                        [ORIGIN_FORMULA] = "derived",
                                        [ORIGIN_REPORTED] = "reported"};
    StringList methods = {0};
    catalogue_list_methods(catalogue, quantity, &methods);
    json_t *summaries = json_object();
    for (size_t i = 0; i < quantity->method_count; i++) {
        const Probe *probe = catalogue_probe(catalogue, quantity->methods[i].probe);
        put_string(summaries, probe->name, probe->summary);
    }
    json_t *json =
        json_pack("{ss ss ss ss so so so}", "quantity", quantity->id, "unit", quantity->unit->name,
                  "kind", kinds[quantity->origin], "definition", quantity->definition, "methods",
                  string_list_to_json(&methods), "summaries", summaries, "tolerance_pct",
                  make_number(tolerance_pct(quantity)));
    json_object_update_new(json,
                           json_pack("{sb sb}", "only_when_named", quantity->is_only_when_named,
                                     "untested_on_hardware", quantity->is_untested));
    string_list_free(&methods);
    return json;
}

json_t *catalogue_to_json(const Catalogue *catalogue) {
    json_t *quantities = json_array();
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        json_array_append_new(quantities, quantity_to_json(catalogue, catalogue->quantities[i]));
    return json_pack("{so}", "quantities", quantities);
}

static void print_catalogue(const Catalogue *catalogue) {
    for (size_t i = 0; i < catalogue->quantity_count; i++) {
        const Quantity *quantity = catalogue->quantities[i];
        StringList methods = {0};
        catalogue_list_methods(catalogue, quantity, &methods);
        print_quantity_entry(stdout, (QuantityEntry){.heading = quantity->id,
                                                     .quantity = quantity->id,
                                                     .unit = quantity->unit->name,
                                                     .note = quantity->definition,
                                                     .methods = &methods,
                                                     .tolerance_pct = tolerance_pct(quantity)});
        string_list_free(&methods);
    }
}

ExitStatus list_main(CommandLine *line) {
    StringList templates = {0};
    bool json = false;
    command_line_section(line, "What to show");
    declare_templates_option(line, &templates);
    declare_json_option(line, &json);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        Console console = console_open(line->quiet);
        Catalogue catalogue;
        Error error = {0};
        if (!catalogue_load(&catalogue, &templates, &console.reporter, &error))
            status = print_failure(&error);
        else if (json)
            print_json_output(catalogue_to_json(&catalogue));
        else
            print_catalogue(&catalogue);
        catalogue_free(&catalogue);
    }
    command_line_free(line);
    return status;
}
