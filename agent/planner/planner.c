/* Measures a quantity in up to three attempts, after first measuring the quantities that it needs.
 * The first attempt runs its methods in order until two agree. A retry follows if they disagree or
 * are noisy. An investigation follows if the value contradicts another measured quantity, and it
 * measures both again. The planner keeps no state outside the ledger: a resumed run goes through
 * the same calls, and the searches that had finished run nothing. */
#include "agent/planner/planner.h"

#include <math.h>

#include "agent/catalogue/rules.h"
#include "agent/common/embedded.h"
#include "agent/ledger/claims.h"
#include "agent/ledger/derived.h"
#include "agent/ledger/verdicts.h"
#include "agent/planner/all_targets.h"
#include "agent/planner/contention_check.h"
#include "agent/planner/forecast.h"
#include "agent/planner/ncu_counters.h"
#include "agent/planner/search_run.h"
#include "agent/planner/spec_program.h"
#include "runtime/base/memory.h"

enum {
    METHODS_TO_AGREE = 2,
    MAX_NEED_DEPTH = 32, /* ends the recursion if quantities or probes need each other */
};

/* Returns the verdict that the quantity would get from its listed methods so far. */
static Verdict planned_verdict(const Ledger *ledger, const Quantity *quantity) {
    Observations planned = ledger_planned_observations(ledger, quantity);
    Verdict verdict = ledger_verify(ledger, quantity, &planned);
    observations_free(&planned);
    return verdict;
}

static bool needs_no_further_method(const Ledger *ledger, const Quantity *quantity) {
    Verdict verdict = planned_verdict(ledger, quantity);
    bool wants_all =
        quantity->try_all_above.present &&
        verdict.value > formula_value(quantity->try_all_above, &ledger->known, NAN, &(Error){0});
    bool is_enough = verdict.is_confirmed && !wants_all;
    verdict_free(&verdict);
    return is_enough;
}

static bool has_noisy_estimate(const Verdict *verdict) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (verdict->estimates[i].state == ESTIMATE_NOISY)
            return true;
    return false;
}

/* A retry would start with a short load again, in which a slow drift does not show. */
static bool never_settled(const Verdict *verdict) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (verdict->estimates[i].state == ESTIMATE_NOISY && verdict->estimates[i].is_unsettled)
            return true;
    return false;
}

static bool has_copied_experiment(const Observations *observations) {
    for (size_t i = 0; i < observations->count; i++)
        if (observations->items[i]->action.again)
            return true;
    return false;
}

/* A retry may help if the methods disagree or are noisy, or if their parameters were copied from
 * another GPU and may not suit this one. It cannot help while another process is the cause. */
static bool is_worth_retrying(const Ledger *ledger, const Quantity *quantity) {
    Observations planned = ledger_planned_observations(ledger, quantity);
    Verdict verdict = ledger_verify(ledger, quantity, &planned);
    bool is_disturbed = verdict_is_disturbed(&verdict);
    bool may_improve = verdict.status == STATUS_DISPUTED || has_noisy_estimate(&verdict) ||
                       has_copied_experiment(&planned);
    bool is_worth_it =
        !verdict.is_confirmed && may_improve && !is_disturbed && !never_settled(&verdict);
    verdict_free(&verdict);
    observations_free(&planned);
    return is_worth_it;
}

/* Returns the method's probe, or NULL if it cannot run. A probe for another architecture is normal
 * and gets no note, since a quantity may list a method for each generation of GPU. */
static const Probe *runnable_probe(Loop *loop, const Quantity *quantity, const Method *method) {
    const Probe *probe = loop_find_probe(loop, method->probe);
    if (probe && !probe_suits(probe, loop->ledger.device.architecture))
        return NULL;
    /* A slower instruction bounds a rate from below, but says nothing of the faster one's energy.
     */
    if (quantity->unit->dimension == DIMENSION_ENERGY &&
        method_is_outdone(method, loop->ledger.device.architecture))
        return NULL;
    return loop_check_method(loop, quantity, method) ? probe : NULL;
}

static void measure(Loop *loop, const Quantity *quantity, int depth);

static void measure_by_id(Loop *loop, const char *id, int depth) {
    const Quantity *quantity = loop_quantity(loop, id);
    if (quantity && depth < MAX_NEED_DEPTH)
        measure(loop, quantity, depth + 1);
}

/* Measures the quantities that the probe's formulas name. A model's probe needs the SM count and
 * the clock too, because its launch and its cycles are checked against them. */
static void measure_probe_needs(Loop *loop, const Quantity *quantity, const Probe *probe,
                                int depth) {
    for (size_t i = 0; i < probe->needs.count; i++)
        if (!strings_equal(probe->needs.items[i].name, quantity->id))
            measure_by_id(loop, probe->needs.items[i].name, depth);
    if (probe->by_model && probe->is_held_to_code && !strings_equal(quantity->id, SM_QUANTITY))
        measure_by_id(loop, SM_QUANTITY, depth);
    if (probe->by_model && reducer_uses(probe->reducer, TERM_CYCLES) &&
        !strings_equal(quantity->id, CLOCK_QUANTITY))
        measure_by_id(loop, CLOCK_QUANTITY, depth);
}

/* Such a probe cannot be rendered. The conclusion's remark says why the need has no value. */
static bool names_failed_need(const Ledger *ledger, const Quantity *quantity, const Probe *probe) {
    const Conclusion *need = ledger_failed_need(ledger, quantity);
    return need && values_have(&probe->needs, need->quantity->id);
}

/* The other methods search where the witness has found the step, so it runs first. */
static void run_witness(Loop *loop, const Quantity *quantity, int attempt) {
    const Method *method = quantity_witness(quantity);
    if (!method || !runnable_probe(loop, quantity, method))
        return;
    if (attempt == ATTEMPT_RETRY &&
        ledger_verify_context(&loop->ledger, quantity).witness.is_stable)
        return;
    search_run(loop, (SearchRequest){quantity, method, BY_PLANNER, attempt, NAN, NAN});
}

/* Runs one method after another, until two have run and the quantity would be confirmed. A probe
 * that a model wrote does not count towards the two. A retry may stop after one method, because the
 * others still have their first attempts to agree with. */
static void try_each_method(Loop *loop, const Quantity *quantity, int attempt, int depth) {
    size_t tried = 0;
    run_witness(loop, quantity, attempt);
    for (size_t i = 0; i < quantity->method_count && !loop_stopped(loop); i++) {
        const Method *method = &quantity->methods[i];
        const Probe *probe = runnable_probe(loop, quantity, method);
        if (!probe || method->is_witness)
            continue;
        measure_probe_needs(loop, quantity, probe, depth);
        if (names_failed_need(&loop->ledger, quantity, probe))
            continue;
        search_run(loop, (SearchRequest){quantity, method, BY_PLANNER, attempt, NAN, NAN});
        if (!probe->by_model)
            tried++;
        bool may_stop = tried >= METHODS_TO_AGREE || attempt == ATTEMPT_RETRY;
        if (may_stop && needs_no_further_method(&loop->ledger, quantity))
            return;
    }
}

/* Runs the methods, and then checks for other processes. When one is first detected, the ledger
 * drops the disturbed observations from the searches' histories, so the methods are run again. */
static void run_attempt(Loop *loop, const Quantity *quantity, int attempt, int depth) {
    const Contention *contention = &loop->ledger.contention;
    bool was_seen = contention_was_seen(contention);
    try_each_method(loop, quantity, attempt, depth);
    contention_check_for(loop, quantity);
    if (contention_was_seen(contention) && !was_seen) {
        try_each_method(loop, quantity, attempt, depth);
        contention_check_for(loop, quantity);
    }
}

/* Returns whether the methods were retried. A derived quantity has none to retry. */
static bool try_methods(Loop *loop, const Quantity *quantity, int depth) {
    run_attempt(loop, quantity, ATTEMPT_FIRST, depth);
    if (!is_worth_retrying(&loop->ledger, quantity))
        return false;
    run_attempt(loop, quantity, ATTEMPT_RETRY, depth);
    return !quantity_is_derived(quantity);
}

static void conclude_as_planned(Loop *loop, const Quantity *quantity, const char *remark) {
    Observations planned = ledger_planned_observations(&loop->ledger, quantity);
    loop_conclude(loop, quantity, &planned, BY_PLANNER, remark);
    observations_free(&planned);
}

/* Measures a concluded quantity again, because a cross-check of `because` names it. A model's
 * conclusion is left alone, and so is one under --sustain, which would take too long to repeat. */
static void measure_again(Loop *loop, const char *id, const Quantity *because, int depth) {
    const Ledger *ledger = &loop->ledger;
    const Conclusion *earlier = ledger_conclusion_on(ledger, id);
    if (!earlier || earlier->by != BY_PLANNER ||
        ledger_verify_context(ledger, earlier->quantity).sustain_s > 0)
        return;
    size_t before = ledger->observation_count;
    run_attempt(loop, earlier->quantity, ATTEMPT_INVESTIGATION, depth);
    char *remark =
        format_string("It was measured again, since a cross-check on %s failed.", because->id);
    if (ledger->observation_count > before && !loop_stopped(loop))
        conclude_as_planned(loop, earlier->quantity, remark);
    free(remark);
}

/* Either side of a failed cross-check may be the wrong one, so both are measured again. Returns
 * whether there was such a failure. One that another process explains is not investigated. */
static bool investigate(Loop *loop, const Quantity *quantity, int depth) {
    Verdict verdict = planned_verdict(&loop->ledger, quantity);
    const CrossCheck *failed = NULL;
    if (quantity->origin == ORIGIN_MEASURED && !verdict_is_disturbed(&verdict))
        failed = verdict_failed_check(&verdict);
    bool has_failed = failed != NULL;
    if (has_failed) {
        for (size_t i = 0; i < failed->named.count; i++)
            measure_again(loop, failed->named.items[i].name, quantity, depth);
        run_attempt(loop, quantity, ATTEMPT_INVESTIGATION, depth);
    }
    verdict_free(&verdict);
    return has_failed;
}

/* Whether a need has no value, and no launch could meet the preconditions without it. */
static bool lacks_indispensable_need(const Ledger *ledger, const Quantity *quantity) {
    for (size_t i = 0; i < quantity->needs.count; i++) {
        const char *id = quantity->needs.items[i];
        if (!values_have(&ledger->known, id) && quantity_preconditions_name(quantity, id))
            return true;
    }
    return false;
}

/* A derived quantity gets no such remark, because its verdict already lists its parts. */
static void remark_on_needs(const Ledger *ledger, const Quantity *quantity, Text *remark) {
    const Conclusion *need = ledger_failed_need(ledger, quantity);
    if (quantity->origin != ORIGIN_MEASURED || !need)
        return;
    text_join(remark, " ", "It builds on %s, which has no value.", need->quantity->id);
    explain_missing_part(ledger, need->quantity->id, remark);
}

static bool lacks_probes_for_architecture(Loop *loop, const Quantity *quantity) {
    for (size_t i = 0; i < quantity->method_count; i++) {
        const Probe *probe = loop_find_probe(loop, quantity->methods[i].probe);
        if (!probe || probe_suits(probe, loop->ledger.device.architecture))
            return false;
    }
    return quantity->method_count > 0;
}

/* The planner still tries a quantity that a model gave up on, unless the model also defined it. */
static bool is_settled(const Ledger *ledger, const Quantity *quantity) {
    const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
    if (!conclusion)
        return false;
    bool model_gave_up = conclusion->by == BY_MODEL && conclusion->verdict.status == STATUS_FAILED;
    return !model_gave_up || quantity->by_model;
}

/* A derived quantity has no kernel whose timers show the clock, so it needs the measured clock if
 * one of its checks names "mhz". */
static void measure_needs(Loop *loop, const Quantity *quantity, int depth) {
    for (size_t i = 0; i < quantity->needs.count; i++)
        measure_by_id(loop, quantity->needs.items[i], depth);
    if (values_have(&quantity->check_names, "mhz"))
        measure_by_id(loop, CLOCK_QUANTITY, depth);
}

static void measure(Loop *loop, const Quantity *quantity, int depth) {
    const Ledger *ledger = &loop->ledger;
    if (is_settled(ledger, quantity) || (quantity->by_model && !quantity->method_count))
        return;
    measure_needs(loop, quantity, depth);
    const char *unmet_requirement = quantity_lacking(quantity, &ledger->known);
    bool retried = false;
    if (!unmet_requirement && !lacks_indispensable_need(ledger, quantity))
        retried = try_methods(loop, quantity, depth);
    bool investigated = investigate(loop, quantity, depth);
    if (loop_stopped(loop) || is_settled(ledger, quantity))
        return;
    Text remark = {0};
    if (unmet_requirement)
        text_add(&remark, "%s", unmet_requirement);
    else if (investigated)
        text_add(&remark, "A cross-check failed, so this quantity and those that the check names "
                          "were measured again.");
    else if (retried)
        text_add(&remark, "The first attempts did not agree, and were run again.");
    if (lacks_probes_for_architecture(loop, quantity))
        text_join(&remark, " ",
                  "None of its probes runs on sm_%d, which lacks the instructions that they use.",
                  ledger->device.architecture);
    remark_on_needs(ledger, quantity, &remark);
    conclude_as_planned(loop, quantity, text_string(&remark));
    text_free(&remark);
}

void planner_measure(Loop *loop, const char *quantity) { measure_by_id(loop, quantity, 0); }

void planner_prepare(Loop *loop, const Quantity *quantity, const Probe *probe) {
    measure_needs(loop, quantity, 0);
    measure_probe_needs(loop, quantity, probe, 0);
    if (!quantity_has_as_witness(quantity, probe))
        run_witness(loop, quantity, ATTEMPT_FIRST);
}

void planner_observe(Loop *loop, const Quantity *quantity) {
    measure_needs(loop, quantity, 0);
    try_methods(loop, quantity, 0);
}

/* The check for MPS contention needs the SM count, so an early contention check may lack it. */
static bool has_checked_for_slowdown(const Ledger *ledger) {
    Observations checks =
        ledger_planned_observations(ledger, ledger_quantity(ledger, SLOWDOWN_QUANTITY));
    bool has_checked = checks.count > 0;
    observations_free(&checks);
    return has_checked;
}

/* Returns the ids of the quantities that every run measures. The SM count is not listed, but it is
 * measured too, because the clock needs it. */
static const json_t *baseline_quantities(void) {
    return member(embedded_table("baseline.json"), "always_measured");
}

static void measure_baseline(Loop *loop) {
    for (size_t i = 0; i < json_array_size(baseline_quantities()) && !loop_stopped(loop); i++)
        measure_by_id(loop, string_at(baseline_quantities(), i), 0);
    if (!has_checked_for_slowdown(&loop->ledger))
        contention_check(loop);
}

/* A target that is one of ncu's metrics is read later, on a kernel that has already run. So the
 * quantity whose kernel it is read on is measured here, or else the SM count. */
static void measure_target(Loop *loop, const Target *target) {
    if (target->quantity)
        measure(loop, target->quantity, 0);
    if (target->quantity && target->quantity->beside)
        measure_by_id(loop, target->quantity->beside, 0);
    const Counter *counter = &target->counter;
    if (counter->json && !counter->of_program)
        measure_by_id(loop, counter->quantity ? counter->quantity : SM_QUANTITY, 0);
}

void planner_run(Loop *loop) {
    for (size_t i = 0; i < loop->ledger.target_count && !loop_stopped(loop); i++)
        measure_target(loop, &loop->ledger.targets[i]);
}

static bool ncu_reports(const Ledger *ledger, const Quantity *quantity) {
    for (size_t i = 0; i < quantity->reported_by_count; i++) {
        ReportedBy reported = quantity->reported_by[i];
        if (reported.source == SOURCE_NCU &&
            !isnan(claimed_number(ledger, reported.source, reported.name)))
            return true;
    }
    return false;
}

static bool has_other_result_now(const Ledger *ledger, const Conclusion *conclusion) {
    const Verdict *earlier = &conclusion->verdict;
    Verdict now = planned_verdict(ledger, conclusion->quantity);
    bool differs = now.status != earlier->status ||
                   (now.status != STATUS_FAILED && now.value != earlier->value);
    verdict_free(&now);
    return differs;
}

/* A reported quantity is concluded again if later measurements have changed its value or status. It
 * is also concluded again if ncu has reported it, so that its evidence names that source too. */
static void reconsider_reported(Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    for (size_t i = 0; i < ledger->quantity_count && !loop_stopped(loop); i++) {
        const Quantity *quantity = ledger->quantities[i];
        const Conclusion *earlier = ledger_conclusion(ledger, quantity);
        if (!earlier || quantity->origin != ORIGIN_REPORTED)
            continue;
        if (ncu_reports(ledger, quantity) || has_other_result_now(ledger, earlier))
            conclude_as_planned(loop, quantity, "");
    }
}

void planner_finish(Loop *loop, bool measures_baseline) {
    for (size_t i = 0; i < loop->ledger.target_count && !loop_stopped(loop); i++)
        if (target_is_planners(&loop->ledger.targets[i]))
            measure_target(loop, &loop->ledger.targets[i]);
    if (measures_baseline && !loop->ledger.settings.templates_hidden)
        measure_baseline(loop);
    ncu_counters_gather(loop);
    reconsider_reported(loop);
    spec_program_profile(loop);
    leave_out_absent_targets(loop);
    ncu_counters_gather_for_explanation(loop);
}

static void add_quantity_of_target(StringList *ids, const Resolver *resolver, const char *name) {
    Meaning meaning = resolve(resolver, name, false);
    const char *id = meaning.quantity ? meaning.quantity->id : meaning.counter.quantity;
    if (id)
        string_list_add(ids, id);
    meaning_free(&meaning);
}

static CompileUnits forecast_for(const Loop *loop, const StringList *targets, int architecture) {
    if (!targets)
        return (CompileUnits){0};
    StringList ids = {0};
    STRING_LIST_ADD(&ids, CLOCK_QUANTITY, TIME_SHARE_QUANTITY, SLOWDOWN_QUANTITY);
    for (size_t i = 0; i < targets->count; i++)
        add_quantity_of_target(&ids, loop->resolver, targets->items[i]);
    for (size_t i = 0; i < json_array_size(baseline_quantities()); i++)
        string_list_add(&ids, string_at(baseline_quantities(), i));
    CompileUnits units =
        forecast_compile_units(loop->catalogue, &ids, METHODS_TO_AGREE, architecture);
    string_list_free(&ids);
    return units;
}

CompileUnits planner_forecast(const Loop *loop, const StringList *targets) {
    return forecast_for(loop, targets, BEFORE_GPU_IS_OPEN);
}

void planner_compile_ahead(const Loop *loop, const StringList *targets) {
    int architecture =
        (int)json_number_value(member(worker_description(loop->worker), "architecture"));
    CompileUnits units = forecast_for(loop, targets, architecture);
    if (units.count)
        worker_prepare(loop->worker, &units);
    compile_units_free(&units);
}
