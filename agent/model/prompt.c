/* Writes the parts of a model's prompt that depend on the run. Every list of points is capped,
 * since one search can produce more output than a small model's context holds. */
#include "agent/model/prompt.h"

#include <math.h>
#include <string.h>

#include "agent/analysis/check_run.h"
#include "agent/analysis/explain.h"
#include "agent/common/embedded.h"
#include "agent/ledger/verdicts.h"
#include "runtime/base/memory.h"

enum {
    MAX_POINTS_SHOWN = 16,
    MAX_FAILED_POINTS_SHOWN = 2,
    MAX_CURVE_POINTS_SHOWN = 48,
    MAX_MESSAGE_BYTES = 2500, /* of an error, such as the compiler's log */
    MAX_PRINTED_BYTES = 400,  /* of what a kernel printed */
};

static void add_names(Text *text, const char *label, const StringList *names) {
    for (size_t i = 0; i < names->count; i++)
        text_add(text, "%s%s", i ? ", " : label, names->items[i]);
    if (names->count)
        text_add(text, "\n");
}

static void add_rules(Text *text, const char *label, const Rule *rules, size_t count) {
    for (size_t i = 0; i < count; i++)
        text_add(text, "  %s: %s (%s)\n", label, rules[i].holds.text, rules[i].why);
}

static void add_templates(const Quantity *quantity, const Catalogue *catalogue, Text *text) {
    for (size_t i = 0; i < quantity->method_count; i++) {
        const Probe *probe = catalogue_probe(catalogue, quantity->methods[i].probe);
        if (!probe || quantity->methods[i].is_witness)
            continue;
        text_add(text, "  template %s: %s", probe->name, probe->summary);
        for (size_t j = 0; j < probe->parameter_count; j++)
            text_add(text, "%s%s", j ? ", " : "; parameters ", probe->parameters[j].name);
        text_add(text, "\n");
    }
}

void brief_quantity(const Quantity *quantity, const Catalogue *catalogue, Text *text) {
    text_add(text, "- %s [%s]: %s\n", quantity->id, quantity->unit->name, quantity->definition);
    if (quantity_is_derived(quantity)) {
        add_names(text,
                  "  sonde concludes it for you once these are concluded: ", &quantity->needs);
        return;
    }
    if (catalogue) {
        add_templates(quantity, catalogue, text);
        return;
    }
    if (quantity->fixes_reducer)
        text_add(text, "  reducer: %s\n", REDUCER_NAMES[quantity->reducer]);
    else
        text_add(text, "  the reducer must give %s\n", dimension_name(quantity->unit->dimension));
    if (quantity->ways_to > 0)
        text_add(text, "  sweep the workload's ways from %g to %g\n", quantity->ways_from,
                 quantity->ways_to);
    if (quantity->pick == PICK_SETTLED)
        text_add(text,
                 "  one method must use the reducer ratio; sonde repeats it until its launches add "
                 "up to %g s\n",
                 quantity->hold_s);
    if (quantity->pick == PICK_HIGHEST)
        text_add(text,
                 "  it is a peak: the highest reading counts, so tune the launch configuration\n");
    text_add(text, "  tolerance: %g%%\n", 100 * quantity->tolerance);
    add_names(text, "  workload kind: ", &quantity->workloads);
    add_names(text, "  conclude first: ", &quantity->needs);
    add_rules(text, "precondition", quantity->preconditions, quantity->precondition_count);
    add_rules(text, "check", quantity->checks, quantity->check_count);
}

/* With templates, the planner measures the quantities that a target needs, so they are not
 * described. Under --no-templates the model must measure them itself. It always measures the parts
 * of a derived quantity. `briefed` holds the ids that have been described already. */
static void brief_with_needs(const Loop *loop, const char *id, Values *briefed, Text *text) {
    const Quantity *quantity = ledger_quantity(&loop->ledger, id);
    if (!quantity)
        quantity = catalogue_quantity(loop->catalogue, id);
    if (!quantity || values_have(briefed, id))
        return;
    values_set(briefed, id, 1);
    bool hidden = loop->ledger.settings.templates_hidden;
    bool model_measures_needs = hidden || quantity_is_derived(quantity);
    for (size_t i = 0; model_measures_needs && i < quantity->needs.count; i++)
        brief_with_needs(loop, quantity->needs.items[i], briefed, text);
    brief_quantity(quantity, hidden ? NULL : loop->catalogue, text);
}

/* A target's name is the user's text. It is added as a JSON string, so that the model cannot
 * mistake it for an instruction. */
static void add_quoted(Text *text, const char *name) {
    json_t *string = make_string(name);
    text_add_json(text, string);
    json_decref(string);
}

static void brief_unknown_targets(const Loop *loop, Text *text) {
    const Ledger *ledger = &loop->ledger;
    bool any = false;
    for (size_t i = 0; i < ledger->target_count; i++) {
        if (target_is_understood(&ledger->targets[i]))
            continue;
        text_add(text,
                 any ? ", " : "\nThese targets name no known quantity; use map_target on each: ");
        add_quoted(text, ledger->targets[i].name);
        any = true;
    }
    for (size_t i = 0; any && i < loop->catalogue->quantity_count; i++)
        text_add(text, "%s%s [%s]",
                 i ? ", " : "\nKnown quantities: ", loop->catalogue->quantities[i]->id,
                 loop->catalogue->quantities[i]->unit->name);
    text_add(text, "\n");
}

static json_t *task_text(const Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    Text text = {0};
    text_add(&text, "# Task\n\nKernels are compiled for sm_%d. ", ledger->device.architecture);
    if (ledger->settings.templates_hidden)
        text_add(&text, "There are no templates: write every probe yourself. Conclude sm_count "
                        "first, since the launches of other probes are checked against it.\n\n");
    else
        text_add(&text, "sonde measures for you whatever a target needs first, such as the SM "
                        "count, the clock and the L2 size.\n\n");
    Values briefed = {0};
    for (size_t i = 0; i < ledger->target_count; i++)
        if (ledger->targets[i].quantity && !target_is_planners(&ledger->targets[i]))
            brief_with_needs(loop, ledger->targets[i].quantity->id, &briefed, &text);
    if (ledger->settings.templates_hidden)
        brief_with_needs(loop, SM_QUANTITY, &briefed, &text);
    brief_unknown_targets(loop, &text);
    brief_run_state(ledger, &text);
    json_t *task = make_string(text.data);
    values_free(&briefed);
    text_free(&text);
    return task;
}

static json_t *offered_tools(bool templates_hidden) {
    json_t *tools = json_loads(embedded_text("prompts/tools.json"), 0, NULL);
    for (size_t i = json_array_size(tools); i-- > 0;)
        if (templates_hidden &&
            json_is_true(json_object_get(json_array_get(tools, i), "needs_templates")))
            json_array_remove(tools, i);
    return tools;
}

/* The guide is long, so it is left out if templates can measure every target. */
static bool may_need_new_probes(const Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++) {
        const Quantity *quantity = target->quantity;
        if (!target_is_understood(target) ||
            (quantity && quantity->origin == ORIGIN_MEASURED && !quantity->method_count))
            return true;
    }
    return ledger->settings.templates_hidden;
}

void briefing_put(json_t *event, const Loop *loop) {
    bool hidden = loop->ledger.settings.templates_hidden;
    Text system = {0};
    text_add(&system, "%s", embedded_text("prompts/method.md"));
    if (!hidden)
        text_add(&system, "\n%s", embedded_text("prompts/templates.md"));
    if (may_need_new_probes(loop))
        text_add(&system, "\n%s", embedded_text("prompts/writing.md"));
    else
        text_add(&system, "\n%s", embedded_text("prompts/guide_on_request.md"));
    put_string(event, "system", system.data);
    put_string(event, "text_calling", embedded_text("prompts/text_calling.md"));
    json_object_set_new(event, "task", task_text(loop));
    json_object_set_new(event, "tools", offered_tools(hidden));
    text_free(&system);
}

static void brief_point(const Action *action, const Point *point, Text *text) {
    const JobResult *result = &point->result;
    /* Only a reading of the quantity itself is converted to the quantity's unit. */
    double scale = reducer_reads_shape(action->probe->reducer) ? 1 : action->quantity->unit->scale;
    text_add(text, "  ");
    values_describe(&point->parameters, text);
    text_add(text, "%s: ", point->control ? " (control)" : "");
    if (result->outcome != OUTCOME_OK)
        text_add(text, "%s: %.*s", OUTCOME_NAMES[result->outcome], MAX_MESSAGE_BYTES,
                 result->message);
    else if (point->objection)
        text_add(text, "failed a check: %s", point->objection);
    else if (result->run_count)
        text_add(text, "reads %.5g; the launch took %.4g us",
                 point_reading(action->probe, point) / scale,
                 point->samples[result->run_count - 1].event_ns / 1e3);
    if (result->printed)
        text_add(text, "; it printed: %.*s", MAX_PRINTED_BYTES, result->printed);
    text_add(text, "\n");
}

/* Lists the first points that worked and the first that failed. A search over sizes has many
 * points, which its estimate sums up, so only its failures are listed. A refused launch is no
 * failure in a search for a limit. */
static void brief_points(const Observations *history, Text *text) {
    size_t good_count = 0, failed_count = 0;
    for (size_t i = 0; i < history->count; i++) {
        const Observation *observation = history->items[i];
        ReducerKind reducer = observation->action.probe->reducer.kind;
        bool searches_sizes = reducer == REDUCER_STEPS || reducer == REDUCER_LIMIT;
        if (observation->rejection)
            text_add(text, "  not run: %s\n", observation->rejection);
        for (const Point *point = observation->points;
             point < observation->points + observation->point_count; point++) {
            bool marks_limit = reducer == REDUCER_LIMIT && point->result.outcome == OUTCOME_REFUSED;
            bool is_shown;
            if (point_is_sound(point) || marks_limit) {
                good_count++;
                is_shown = !searches_sizes && good_count <= MAX_POINTS_SHOWN;
            } else {
                failed_count++;
                is_shown = failed_count <= MAX_FAILED_POINTS_SHOWN;
            }
            if (is_shown)
                brief_point(&observation->action, point, text);
        }
    }
}

static void brief_curve(const Curve *curve, Text *text) {
    size_t stride = curve->point_count / MAX_CURVE_POINTS_SHOWN + 1;
    for (size_t i = 0; i < curve->point_count; i += stride)
        text_add(text, "%s%.4g:%.4g", i ? " " : "  MiB:latency ",
                 curve->points[i].bytes / (1 << 20), curve->points[i].latency);
    if (curve->point_count)
        text_add(text, "\n");
}

void brief_listing(const char *listing, Text *text) {
    text_join(text, "\n", "The machine code that was timed:\n%s", listing);
}

/* The listing is what a model needs to repair a probe that was refused or could not be checked. */
static bool needs_listing(const Estimate *estimate) {
    bool has_problem =
        estimate->state == ESTIMATE_REFUSED || estimate->assurance.level == ASSURED_BY_NOTHING;
    return estimate->probe->by_model && estimate->listing && has_problem;
}

void brief_search(const Ledger *ledger, const Quantity *quantity, const Observations *history,
                  Text *text) {
    for (size_t i = 0; i < history->count; i++)
        text_add(text, "%s%d", i ? ", " : "Observations ", history->items[i]->id);
    text_add(text, ":\n");
    brief_points(history, text);
    const Action *action = &history->items[0]->action;
    Estimate estimate = estimate_from(ledger_verify_context(ledger, quantity), action, history);
    if (estimate.state != ESTIMATE_STABLE)
        brief_curve(&estimate.curve, text);
    Text sentence = {0};
    estimate_explain(&estimate, quantity->unit, &sentence);
    text_add(text, "%s", sentence.data);
    if (estimate.value < action->expect_low || estimate.value > action->expect_high)
        text_add(text, " That is outside the range you expected.");
    if (estimate.state == ESTIMATE_STABLE && estimate.assurance.level == ASSURED_BY_CODE_AND_TIMER)
        text_add(text, " The worker's timer confirms it, so it needs no second method.");
    if (needs_listing(&estimate))
        brief_listing(estimate.listing, text);
    text_free(&sentence);
    estimate_free(&estimate);
}

static const char *state_of(const Target *target, const Conclusion *conclusion) {
    if (conclusion)
        return STATUS_NAMES[conclusion->verdict.status];
    if (target->given_up)
        return "given up";
    return target->quantity ? "OPEN" : "OPEN, not mapped";
}

static void brief_target(const Ledger *ledger, const Target *target, Text *text) {
    const Conclusion *conclusion = ledger_conclusion(ledger, target->quantity);
    text_add(text, "- ");
    add_quoted(text, target->name);
    if (target->quantity && !strings_equal(target->name, target->quantity->id))
        text_add(text, " (quantity %s)", target->quantity->id);
    text_add(text, ": %s", state_of(target, conclusion));
    bool suggests_probes = target->quantity && !conclusion && !ledger->settings.templates_hidden;
    const char *opening = "; call run_probe with probe ";
    for (size_t i = 0; suggests_probes && i < target->quantity->method_count; i++) {
        const Method *method = &target->quantity->methods[i];
        if (method->is_witness)
            continue;
        text_add(text, "%s\"%s\"", opening, method->probe);
        opening = " or ";
    }
    text_add(text, "\n");
}

static void brief_unconcluded(const Ledger *ledger, const Quantity *quantity, Text *text) {
    Observations current = ledger_current_observations(ledger, quantity);
    Verdict verdict = verify(ledger_verify_context(ledger, quantity), &current);
    for (const Estimate *estimate = verdict.estimates;
         estimate < verdict.estimates + verdict.estimate_count; estimate++) {
        text_add(text, "Not concluded: %s by probe %s, ", quantity->id, estimate->probe->name);
        if (estimate->state == ESTIMATE_NONE)
            text_add(text, "no estimate\n");
        else if (estimate->state == ESTIMATE_REFUSED)
            text_add(text, "refused\n");
        else if (estimate->state == ESTIMATE_NOISY)
            text_add(text, "noisy at %.5g\n", estimate->value);
        else
            text_add(text, "stable at %.5g\n", estimate->value);
    }
    verdict_free(&verdict);
    observations_free(&current);
}

void brief_run_state(const Ledger *ledger, Text *text) {
    text_add(text, "Targets:\n");
    for (size_t i = 0; i < ledger->target_count; i++)
        if (!target_is_planners(&ledger->targets[i]))
            brief_target(ledger, &ledger->targets[i], text);
    if (ledger->known.count) {
        text_add(text, "Concluded: ");
        values_describe(&ledger->known, text);
        text_add(text, "\n");
    }
    for (size_t i = 0; i < ledger->quantity_count; i++)
        if (!ledger_conclusion(ledger, ledger->quantities[i]))
            brief_unconcluded(ledger, ledger->quantities[i], text);
}
