#include "agent/planner/planner.h"

#include <math.h>

#include "agent/catalogue/render.h"
#include "agent/common/embedded.h"
#include "agent/ledger/verdicts.h"
#include "agent/planner/all_targets.h"
#include "agent/planner/contention_check.h"
#include "agent/planner/ncu_counters.h"
#include "agent/planner/search.h"
#include "agent/planner/spec_program.h"
#include "runtime/base/memory.h"

enum { WITNESSES = 2, MAX_NEED_DEPTH = 32 };

static Status standing_status(const Ledger *ledger, const Quantity *quantity) {
    Observations planned = ledger_planned_observations(ledger, quantity);
    Status status = ledger_status(ledger, quantity, &planned);
    observations_free(&planned);
    return status;
}

static Verdict standing_verdict(const Ledger *ledger, const Quantity *quantity) {
    Observations planned = ledger_planned_observations(ledger, quantity);
    Verdict verdict = ledger_verify(ledger, quantity, &planned);
    observations_free(&planned);
    return verdict;
}

/* Whether another attempt could change anything: some method gave a value, if no good one. */
static bool is_contested(const Ledger *ledger, const Quantity *quantity) {
    Observations planned = ledger_planned_observations(ledger, quantity);
    Verdict verdict = ledger_verify(ledger, quantity, &planned);
    bool contested = verdict.status == STATUS_DISPUTED;
    for (size_t i = 0; i < verdict.estimate_count; i++)
        contested = contested || (verdict.status != STATUS_VERIFIED &&
                                  verdict.estimates[i].state == ESTIMATE_NOISY);
    for (size_t i = 0; i < planned.count; i++) /* another card's parameters may not suit this one */
        contested =
            contested || (verdict.status != STATUS_VERIFIED && planned.items[i]->action.again);
    contested = contested && !verdict_is_disturbed(&verdict) &&
                !ledger_verify_context(ledger, quantity).disturbed_need;
    verdict_free(&verdict);
    observations_free(&planned);
    return contested;
}

static const Probe *suitable_probe(const Loop *loop, const Method *method) {
    const Probe *probe = ledger_probe(&loop->ledger, method->probe);
    probe = probe ? probe : catalogue_probe(loop->catalogue, method->probe);
    return probe && probe_suits(probe, loop->ledger.device.architecture) ? probe : NULL;
}

static void measure(Loop *loop, const Quantity *quantity, int depth);

static void measure_by_id(Loop *loop, const char *id, int depth) {
    const Quantity *quantity = loop_quantity(loop, id);
    if (quantity && depth < MAX_NEED_DEPTH)
        measure(loop, quantity, depth + 1);
}

/* The cycles of a model's probe are checked against the clock, so it needs that too. */
static void measure_probe_needs(Loop *loop, const Quantity *quantity, const Probe *probe,
                                int depth) {
    for (size_t i = 0; i < probe->needs.count; i++)
        if (!strings_equal(probe->needs.items[i].name, quantity->id))
            measure_by_id(loop, probe->needs.items[i].name, depth);
    if (probe->by_model && reducer_uses(probe->reducer, TERM_CYCLES) &&
        !strings_equal(quantity->id, CLOCK_QUANTITY))
        measure_by_id(loop, CLOCK_QUANTITY, depth);
}

/* Brings one method after another until two agree. */
static void try_each_method(Loop *loop, const Quantity *quantity, int attempt, int depth) {
    size_t tried = 0;
    for (const Method *method = quantity->methods;
         method < quantity->methods + quantity->method_count; method++) {
        const Probe *probe = suitable_probe(loop, method);
        if (!probe || loop_stopped(loop))
            continue;
        measure_probe_needs(loop, quantity, probe, depth);
        search_run(loop, (SearchRequest){quantity, method, BY_PLANNER, attempt, NAN, NAN});
        tried += !probe->by_model; /* a model's probe never stands in for a template */
        if ((tried >= WITNESSES || attempt == ATTEMPT_RETRY) &&
            standing_status(&loop->ledger, quantity) == STATUS_VERIFIED)
            return;
    }
}

/* A look that finds a neighbour makes the searches forget what that spoiled, so they go again. */
static void try_and_look(Loop *loop, const Quantity *quantity, int attempt, int depth) {
    const Contention *contention = &loop->ledger.contention;
    bool was_seen = contention_was_seen(contention);
    try_each_method(loop, quantity, attempt, depth);
    contention_check_for(loop, quantity);
    if (contention_was_seen(contention) && !was_seen) {
        try_each_method(loop, quantity, attempt, depth);
        contention_check_for(loop, quantity);
    }
}

/* True if it got as far as a retry. */
static bool try_methods(Loop *loop, const Quantity *quantity, int depth) {
    try_and_look(loop, quantity, ATTEMPT_FIRST, depth);
    if (!is_contested(&loop->ledger, quantity))
        return false;
    try_and_look(loop, quantity, ATTEMPT_RETRY, depth);
    return !quantity_is_derived(quantity);
}

static void conclude_as_planned(Loop *loop, const Quantity *quantity, const char *remark) {
    Observations planned = ledger_planned_observations(&loop->ledger, quantity);
    loop_conclude(loop, quantity, &planned, BY_PLANNER, remark);
    observations_free(&planned);
}

/* A hold that the user asked for is too long to repeat, and a model's conclusion is its own. */
static void measure_again(Loop *loop, const char *id, const Quantity *because, int depth) {
    const Ledger *ledger = &loop->ledger;
    const Conclusion *earlier = ledger_conclusion_on(ledger, id);
    if (!earlier || earlier->by != BY_PLANNER ||
        ledger_verify_context(ledger, earlier->quantity).sustain_s > 0)
        return;
    size_t before = ledger->observation_count;
    try_and_look(loop, earlier->quantity, ATTEMPT_INVESTIGATION, depth);
    char *remark =
        format_string("It was measured again, since a cross-check on %s failed.", because->id);
    if (ledger->observation_count > before && !loop_stopped(loop))
        conclude_as_planned(loop, earlier->quantity, remark);
    free(remark);
}

/* Either side of a failed cross-check may be the wrong one, so both are measured again. */
static bool investigate(Loop *loop, const Quantity *quantity, int depth) {
    Verdict verdict = standing_verdict(&loop->ledger, quantity);
    const CrossCheck *failed = quantity->origin != ORIGIN_MEASURED || verdict_is_disturbed(&verdict)
                                   ? NULL
                                   : verdict_failed_check(&verdict);
    for (size_t i = 0; failed && i < failed->named.count; i++)
        measure_again(loop, failed->named.items[i].name, quantity, depth);
    if (failed)
        try_and_look(loop, quantity, ATTEMPT_INVESTIGATION, depth);
    verdict_free(&verdict);
    return failed != NULL;
}

static void remark_on_needs(const Ledger *ledger, const Quantity *quantity, Text *remark) {
    for (size_t i = 0; i < quantity->needs.count && quantity->origin == ORIGIN_MEASURED; i++) {
        const char *id = quantity->needs.items[i];
        const Conclusion *need = ledger_conclusion_on(ledger, id);
        if (need && need->verdict.status <= STATUS_DISPUTED)
            text_join(remark, " ", "It builds on %s, whose status is %s.", id,
                      STATUS_NAMES[need->verdict.status]);
    }
}

/* What a model gave up on is still worth a try. */
static bool is_settled(const Ledger *ledger, const Quantity *quantity) {
    const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
    return conclusion && !(conclusion->by == BY_MODEL &&
                           conclusion->verdict.status == STATUS_FAILED && !quantity->by_model);
}

static void measure_needs(Loop *loop, const Quantity *quantity, int depth) {
    for (size_t i = 0; i < quantity->needs.count; i++)
        measure_by_id(loop, quantity->needs.items[i], depth);
}

static void measure(Loop *loop, const Quantity *quantity, int depth) {
    const Ledger *ledger = &loop->ledger;
    if (is_settled(ledger, quantity) || (quantity->by_model && !quantity->method_count))
        return;
    measure_needs(loop, quantity, depth);
    const char *lacking = quantity_lacking(quantity, &ledger->known);
    bool retried = !lacking && try_methods(loop, quantity, depth);
    bool investigated = investigate(loop, quantity, depth);
    if (loop_stopped(loop) || is_settled(ledger, quantity))
        return;
    Text remark = {0};
    if (lacking)
        text_add(&remark, "%s", lacking);
    else if (investigated)
        text_add(&remark, "A cross-check failed, so this and what it ties in were measured again.");
    else if (retried)
        text_add(&remark, "The first attempts did not agree, and were run again.");
    remark_on_needs(ledger, quantity, &remark);
    conclude_as_planned(loop, quantity, text_string(&remark));
    text_free(&remark);
}

void planner_measure(Loop *loop, const char *quantity) { measure_by_id(loop, quantity, 0); }

void planner_prepare(Loop *loop, const Quantity *quantity, const Probe *probe) {
    measure_needs(loop, quantity, 0);
    measure_probe_needs(loop, quantity, probe, 0);
}

void planner_observe(Loop *loop, const Quantity *quantity) {
    measure_needs(loop, quantity, 0);
    try_methods(loop, quantity, 0);
}

static bool has_looked_on_all_sms(const Ledger *ledger) {
    Observations looks =
        ledger_planned_observations(ledger, ledger_quantity(ledger, SLOWDOWN_QUANTITY));
    bool looked = looks.count > 0;
    observations_free(&looks);
    return looked;
}

/* The ids of the quantities that show whether the GPU is locked, masked or limited. The SM count is
 * not among them, since the clock needs it. */
static const json_t *baseline_quantities(void) {
    return member(embedded_table("baseline.json"), "always_measured");
}

static void survey(Loop *loop) {
    for (size_t i = 0; i < json_array_size(baseline_quantities()) && !loop_stopped(loop); i++)
        measure_by_id(loop, string_at(baseline_quantities(), i), 0);
    if (!has_looked_on_all_sms(&loop->ledger))
        contention_check(loop);
}

static void measure_target(Loop *loop, const Target *target) {
    if (target->quantity)
        measure(loop, target->quantity, 0);
    if (target->quantity && target->quantity->beside)
        measure_by_id(loop, target->quantity->beside, 0);
    if (target->counter.json && !target->counter.of_program)
        measure_by_id(loop, target->counter.quantity ? target->counter.quantity : SM_QUANTITY, 0);
}

void planner_run(Loop *loop) {
    for (size_t i = 0; i < loop->ledger.target_count && !loop_stopped(loop); i++)
        measure_target(loop, &loop->ledger.targets[i]);
}

/* ncu is a further source of what was reported before it ran. */
static void reconsider_reported(Loop *loop) {
    for (size_t i = 0; i < loop->ledger.quantity_count && !loop_stopped(loop); i++) {
        const Quantity *quantity = loop->ledger.quantities[i];
        const Conclusion *earlier = ledger_conclusion(&loop->ledger, quantity);
        if (!earlier || quantity->origin != ORIGIN_REPORTED)
            continue;
        Verdict now = standing_verdict(&loop->ledger, quantity);
        if (!strings_equal(now.finding.data, earlier->verdict.finding.data))
            conclude_as_planned(loop, quantity, "");
        verdict_free(&now);
    }
}

void planner_finish(Loop *loop, bool may_survey) {
    for (size_t i = 0; i < loop->ledger.target_count && !loop_stopped(loop); i++)
        if (target_is_planners(&loop->ledger.targets[i]))
            measure_target(loop, &loop->ledger.targets[i]);
    if (may_survey && !loop->ledger.settings.templates_hidden)
        survey(loop);
    ncu_counters_gather(loop);
    reconsider_reported(loop);
    spec_program_profile(loop);
    leave_out_absent_targets(loop);
}

typedef struct {
    const Catalogue *catalogue;
    CompileUnits units;
    Values visited; /* by id */
} Forecast;

static void add_unit(Forecast *forecast, const Probe *probe, const Values *parameters) {
    CompileUnit *unit = render_unit(probe, parameters, forecast->catalogue->headers, &(Error){0});
    if (unit)
        compile_units_add(&forecast->units, unit);
    compile_unit_free(unit);
}

/* Nothing is measured yet, so only constant defaults and the tuned values can be known. */
static void forecast_method(Forecast *forecast, const Method *method) {
    const Probe *probe = catalogue_probe(forecast->catalogue, method->probe);
    Values parameters = {0};
    for (size_t i = 0; i < probe->parameter_count; i++) {
        double value = formula_value(probe->parameters[i].fallback, &parameters, NAN, &(Error){0});
        if (!isnan(value))
            values_set(&parameters, probe->parameters[i].name, value);
    }
    const char *name;
    json_t *list, *chosen;
    json_object_foreach(method->parameters, name, chosen) {
        if (json_is_number(chosen))
            values_set(&parameters, name, json_number_value(chosen));
    }
    add_unit(forecast, probe, &parameters);
    json_object_foreach(method->tune, name, list) {
        for (size_t i = 0; i < json_array_size(list); i++) {
            values_set(&parameters, name, json_number_value(json_array_get(list, i)));
            add_unit(forecast, probe, &parameters);
        }
    }
    values_free(&parameters);
}

static void forecast_quantity(Forecast *forecast, const char *id) {
    const Quantity *quantity = catalogue_quantity(forecast->catalogue, id);
    if (!quantity || values_have(&forecast->visited, id))
        return;
    values_set(&forecast->visited, id, 1);
    for (size_t i = 0; i < quantity->needs.count; i++)
        forecast_quantity(forecast, quantity->needs.items[i]);
    for (size_t i = 0; i < quantity->method_count && i < WITNESSES; i++)
        forecast_method(forecast, &quantity->methods[i]);
}

static void forecast_target(Forecast *forecast, const Resolver *resolver, const char *name) {
    Meaning meaning = resolve(resolver, name, false);
    forecast_quantity(forecast, meaning.quantity ? meaning.quantity->id
                                                 : string_in(meaning.counter, "quantity"));
    meaning_free(&meaning);
}

CompileUnits planner_forecast(const Loop *loop, json_t *targets) {
    Forecast forecast = {.catalogue = loop->catalogue};
    static const char *const first[] = {TIME_SHARE_QUANTITY, SLOWDOWN_QUANTITY};
    for (size_t i = 0; targets && i < COUNT_OF(first); i++)
        forecast_quantity(&forecast, first[i]);
    for (size_t i = 0; i < json_array_size(targets); i++)
        forecast_target(&forecast, loop->resolver, string_at(targets, i));
    for (size_t i = 0; targets && i < json_array_size(baseline_quantities()); i++)
        forecast_quantity(&forecast, string_at(baseline_quantities(), i));
    values_free(&forecast.visited);
    return forecast.units;
}
