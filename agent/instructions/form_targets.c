/* A target's probe is one long loop of the table's kernel, and is judged as any probe is. It
 * declares the row's machine instructions, so it is verified only if each step is just one of them.
 */
#include "agent/instructions/form_targets.h"

#include <string.h>

#include "agent/common/values.h"
#include "agent/instructions/form_kernels.h"
#include "agent/instructions/form_question.h"
#include "agent/instructions/form_result.h"
#include "agent/names/words.h"
#include "runtime/base/memory.h"

/* With this many steps, the loop's own instructions add under 1%. */
enum { STEPS_A_TRIP = 256, SLOW_STEPS_A_TRIP = 32, DEFAULT_TRIPS = 256 };

/* In a manifest, a mnemonic takes every modifier only if it ends in ".*". */
static json_t *declared_instruction(const char *mnemonics) {
    Text patterns = {0};
    for (const char *at = mnemonics; *at; at += strspn(at, "|")) {
        size_t length = strcspn(at, "|");
        text_join(&patterns, "|", "%.*s.*", (int)length, at);
        at += length;
    }
    json_t *json = make_string(patterns.data);
    text_free(&patterns);
    return json;
}

static json_t *manifest_of(const Form *form, FormFigure figure, ChainShape shape, const char *id) {
    bool is_latency = figure == FIGURE_LATENCY;
    double operations_a_trip =
        is_latency ? shape.steps : form->results * shape.steps * shape.chains * shape.threads;
    json_t *manifest = json_pack(
        "{si ss so s{si} s{s{si si si}} ss s{ss so} s{si} s[{ss si si s[s {ss} {si}] ss}] s{ss}"
        " s{ss ss ss}}",
        "format", 2, "probe", id, "summary",
        json_sprintf(is_latency ? "a chain of %s in one warp"
                                : "independent chains of %s on one SM",
                     form->ptx),
        "architectures", "min", form->least_architecture ? form->least_architecture : 1,
        "parameters", "trips", "default", DEFAULT_TRIPS, "min", 4, "max", 8192, "work_parameter",
        "trips", "workload", "kind", form_workload_kind(figure), "operations",
        json_sprintf("%.0f * trips", operations_a_trip), "buffers", "memory", FORM_MEMORY_BYTES,
        "steps", "launch", "chains", "grid", 1, "block", (int)shape.threads, "arguments", "memory",
        "u32", "trips", "u32", 1, "timer", "kernel", "proof", "each", "seed + operations",
        "reducer", "kind", "ratio", "of", is_latency ? "cycles" : "operations", "per",
        is_latency ? "operations" : "cycles");
    if (!form->is_sequence && !form->alternates)
        json_object_set_new(manifest, "instruction", declared_instruction(form->mnemonics));
    if (member(manifest, "instruction") && !is_latency)
        put_number(manifest, "per_instruction", form->results);
    return manifest;
}

static json_t *quantity_of(const Form *form, FormFigure figure, const char *id) {
    bool is_latency = figure == FIGURE_LATENCY;
    json_t *definition =
        is_latency
            ? json_sprintf("The latency of %s, when each waits for the one before.", form->ptx)
            : json_sprintf("The results of %s that one SM gives in a cycle, at %g for each "
                           "thread's instruction.",
                           form->ptx, form->results);
    return json_pack("{ss so ss sf s[ii] s[s] s[s] s[{ss ss}]}", "quantity", id, "definition",
                     definition, "unit", is_latency ? "cycles" : "op/cycle", "tolerance_pct",
                     100 * FORM_TOLERANCE, "expect", 1, is_latency ? 1000 : 10000, "needs",
                     "actual_boost_clock_mhz", "workloads", form_workload_kind(figure), "methods",
                     "probe", id, "hypothesis", "The loop holds nothing but this instruction.");
}

static void add_templates(MadeTemplates *made, const Form *form, FormFigure figure,
                          const char *id) {
    ChainShape shape = chain_shape(form, figure, LOOP_LONG);
    shape.steps = (form->is_slow ? SLOW_STEPS_A_TRIP : STEPS_A_TRIP) / shape.chains;
    char *file = format_string("%s.cu", id), *source = form_source(form, shape);
    put_string(made->sources, file, source);
    json_object_set_new(made->templates[TEMPLATE_PROBE], id, manifest_of(form, figure, shape, id));
    json_object_set_new(made->templates[TEMPLATE_QUANTITY], id, quantity_of(form, figure, id));
    free(source);
    free(file);
}

static MadeTemplates templates_for(const StringList *targets) {
    MadeTemplates made = {json_object(), {json_object(), json_object()}};
    Values named = {0};
    for (size_t i = 0; i < targets->count; i++) {
        char *letters = name_squash(targets->items[i]);
        if (starts_with(letters, "ptx"))
            values_set(&named, letters, 1);
        free(letters);
    }
    Forms forms = named.count ? forms_load() : (Forms){0};
    for (const Form *form = forms.items; form < forms.items + forms.count; form++) {
        for (FormFigure figure = 0; figure < FIGURE_COUNT; figure++) {
            char *id = form_target_name(form->ptx, figure), *letters = name_squash(id);
            if (form->has_figure[figure] && values_have(&named, letters))
                add_templates(&made, form, figure, id);
            free(letters);
            free(id);
        }
    }
    forms_free(&forms);
    values_free(&named);
    return made;
}

bool catalogue_load_for(Catalogue *catalogue, const StringList *targets,
                        const StringList *directories, Reporter *reporter, Error *error) {
    MadeTemplates made = templates_for(targets);
    bool ok = catalogue_load_with(catalogue, &made, directories, reporter, error);
    made_templates_free(&made);
    return ok;
}

/* A quantity that is made for a question holds it as "asked_as", which is how it is then found. A
 * question that asks for no form in words may still be a target's name. */
bool catalogue_load_for_question(Catalogue *catalogue, const char *question,
                                 const StringList *directories, Reporter *reporter, Error *error) {
    char *asked_for = form_target_asked_for(question);
    StringList targets = {0};
    string_list_add(&targets, asked_for ? asked_for : question);
    MadeTemplates made = templates_for(&targets);
    if (asked_for)
        put_string(json_object_get(made.templates[TEMPLATE_QUANTITY], asked_for), "asked_as",
                   question);
    bool ok = catalogue_load_with(catalogue, &made, directories, reporter, error);
    made_templates_free(&made);
    string_list_free(&targets);
    free(asked_for);
    return ok;
}
