/* sonde plan. It loads the templates and resolves each name just as a run would, and stops there.
 */
#include "agent/commands/plan.h"

#include "agent/common/terminal.h"
#include "agent/display/console.h"
#include "agent/instructions/form_targets.h"
#include "agent/names/unit_key.h"
#include "agent/planner/all_targets.h"
#include "agent/report/quantity_text.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/base/shell_words.h"

static PlannedTarget plan_target(const Plan *plan, const Resolver *resolver, const char *name,
                                 Reporter *reporter) {
    SpecTarget asked = {name, string_in(plan->spec.units, name), plan->spec.program.is_named};
    Meaning meaning = resolve_spec_target(resolver, asked, reporter);
    const char *metric = meaning.counter.metric;
    const char *workload = meaning.counter.load;
    if (meaning.counter.of_program)
        workload = "the program's costliest kernel";
    PlannedTarget target = {.name = name,
                            .quantity = meaning.quantity ? meaning.quantity->id : metric,
                            .unit = meaning_unit_name(&meaning),
                            .metric = metric,
                            .workload = workload,
                            .tolerance_pct = number_in(plan->spec.tolerances_pct, name),
                            .meaning = meaning};
    if (metric)
        string_list_add(&target.methods, "ncu");
    if (meaning.quantity) {
        catalogue_list_methods(&plan->catalogue, meaning.quantity, &target.methods);
        target.needs_peer = quantity_needs_peer(&plan->catalogue, meaning.quantity);
    }
    return target;
}

static bool is_found(const SpecProgram *program) {
    char *path = program->command.count ? program_find(program->command.items[0]) : NULL;
    bool found = path != NULL;
    free(path);
    return found;
}

bool plan_make(const PlanOptions *options, Reporter *reporter, Plan *plan, Error *error) {
    *plan = (Plan){0};
    if (!target_options_read(&options->targets, reporter, &plan->spec, error) ||
        !catalogue_load_for(&plan->catalogue, &plan->spec.targets, &options->templates, reporter,
                            error))
        return false;
    if (options->targets.all && !spec_add_all_targets(&plan->spec, &plan->catalogue, NULL, error))
        return false;
    Resolver *resolver = resolver_open(&plan->catalogue, error);
    if (!resolver)
        return false;
    for (size_t i = 0; i < plan->spec.targets.count; i++) {
        PlannedTarget target = plan_target(plan, resolver, plan->spec.targets.items[i], reporter);
        *PUSH(plan->targets, plan->target_count) = target;
    }
    plan->program_is_found = is_found(&plan->spec.program);
    resolver_close(resolver);
    return true;
}

json_t *plan_to_json(const Plan *plan) {
    json_t *targets = json_array();
    for (const PlannedTarget *target = plan->targets; target < plan->targets + plan->target_count;
         target++)
        json_array_append_new(targets,
                              json_pack("{ss ss? ss? so ss? ss? so so sb}", "name", target->name,
                                        "quantity", target->quantity, "unit", target->unit,
                                        "methods", string_list_to_json(&target->methods), "metric",
                                        target->metric, "workload", target->workload, "reason",
                                        make_string(target->meaning.reason.data), "tolerance_pct",
                                        make_number(target->tolerance_pct), "needs_peer",
                                        target->needs_peer));
    json_t *json = json_pack("{so}", "targets", targets);
    const SpecProgram *program = &plan->spec.program;
    if (program->is_named)
        json_object_set_new(
            json, "program",
            json_pack("{so? sb so}", "command",
                      program->command.count ? string_list_to_json(&program->command) : NULL,
                      "found", plan->program_is_found, "problem", make_string(program->problem)));
    return json;
}

void plan_free(Plan *plan) {
    for (size_t i = 0; i < plan->target_count; i++) {
        string_list_free(&plan->targets[i].methods);
        meaning_free(&plan->targets[i].meaning);
    }
    free(plan->targets);
    catalogue_free(&plan->catalogue);
    spec_free(&plan->spec);
}

static void print_program(const SpecProgram *program, bool found) {
    if (!program->command.count) {
        say(stdout, "", "The spec's \"run\" cannot be used: %s.", program->problem);
        return;
    }
    Text line = {0};
    command_quote(&program->command, &line);
    print_plain(stdout, "A run starts this program twice under ncu, without a shell%s:\n  %s\n\n",
                found ? "" : " (but it is missing, or not executable)", line.data);
    text_free(&line);
}

static void print_plan(const Plan *plan) {
    if (plan->spec.program.is_named)
        print_program(&plan->spec.program, plan->program_is_found);
    for (const PlannedTarget *target = plan->targets; target < plan->targets + plan->target_count;
         target++) {
        print_quantity_entry(stdout, (QuantityEntry){.heading = target->name,
                                                     .quantity = target->quantity,
                                                     .unit = target->unit,
                                                     .workload = target->workload,
                                                     .note = target->meaning.reason.data,
                                                     .methods = &target->methods,
                                                     .tolerance_pct = target->tolerance_pct});
        if (target->needs_peer)
            print_wrapped(stdout, "  ", "A run needs --peer, to name the GPU at the other end.");
    }
}

ExitStatus plan_main(CommandLine *line) {
    PlanOptions options = {0};
    bool json = false;
    target_options_declare(line, &options.targets);
    declare_templates_option(line, &options.templates);
    command_line_section(line, "Output");
    declare_json_option(line, &json);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        Console console = console_open(line->quiet);
        Plan plan;
        Error error = {0};
        if (!plan_make(&options, &console.reporter, &plan, &error))
            status = print_failure(&error);
        else if (json)
            print_json_output(plan_to_json(&plan));
        else
            print_plan(&plan);
        plan_free(&plan);
    }
    command_line_free(line);
    return status;
}
