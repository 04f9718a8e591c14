/* The tool conclude. The model only cites observations, and the verifier works out the value and
 * the status from them. The model cannot pick the evidence that suits it: the built-in probes are
 * run and cited too, and where there are none, all of its own stable estimates are cited. */
#include "agent/analysis/explain.h"
#include "agent/ledger/verdicts.h"
#include "agent/model/save_templates.h"
#include "agent/model/tools.h"
#include "agent/planner/contention_check.h"
#include "agent/planner/planner.h"
#include "agent/planner/rerun.h"
#include "runtime/base/memory.h"

enum { MAX_CITATIONS = 256 };

static void cite_ids(const Ledger *ledger, Fields arguments, Observations *cited) {
    json_t *ids = tool_structured(arguments, "observations");
    for (size_t i = 0; i < json_array_size(ids) && i < MAX_CITATIONS; i++) {
        double id = json_number_value(json_array_get(ids, i));
        const Observation *observation =
            id >= 1 && id <= INT32_MAX ? ledger_observation(ledger, (int64_t)id) : NULL;
        if (!observation)
            error_set(arguments.error, "there is no observation %g", id);
        else if (observations_hold(cited, observation))
            error_set(arguments.error, "observation %g is cited twice, but can count only once",
                      id);
        else
            observations_add(cited, observation);
    }
    json_decref(ids);
}

/* Cites every observation of the probe's latest search. A model can thus cite a probe in the same
 * turn that runs it, before it knows the ids. Returns false if the probe has not been run. */
static bool cite_probe(const Ledger *ledger, const Quantity *quantity, const char *name,
                       Observations *cited) {
    const Observation *latest = NULL;
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Action *action = &ledger->observations[i]->action;
        if (action->quantity == quantity && strings_equal(action->probe->name, name))
            latest = ledger->observations[i];
    }
    for (size_t i = 0; latest && i < ledger->observation_count; i++) {
        const Observation *observation = ledger->observations[i];
        const Action *action = &observation->action;
        if (action->quantity == quantity && action->probe == latest->action.probe &&
            action->attempt == latest->action.attempt && observation->card == latest->card &&
            !observations_hold(cited, observation))
            observations_add(cited, observation);
    }
    return latest != NULL;
}

/* The refusal spells out the argument that is missing, which a small model can then copy. */
static void ask_for_citations(const Ledger *ledger, const Quantity *quantity, Error *error) {
    Observations current = ledger_current_observations(ledger, quantity);
    StringList probes = {0};
    for (size_t i = 0; i < current.count; i++)
        if (!string_list_has(&probes, current.items[i]->action.probe->name))
            string_list_add(&probes, current.items[i]->action.probe->name);
    Text listed = {0};
    for (size_t i = 0; i < probes.count; i++)
        text_join(&listed, ", ", "\"%s\"", probes.items[i]);
    if (probes.count)
        error_set(error,
                  "a conclusion must cite \"probes\" or \"observations\". Call conclude again "
                  "with \"probes\": [%s]",
                  listed.data);
    else
        error_set(error,
                  "a conclusion must cite \"probes\" or \"observations\", and no probe has run "
                  "for %s yet",
                  quantity->id);
    text_free(&listed);
    string_list_free(&probes);
    observations_free(&current);
}

static Observations read_citations(const Loop *loop, const Quantity *quantity, Fields arguments) {
    const Ledger *ledger = &loop->ledger;
    Observations cited = {0};
    cite_ids(ledger, arguments, &cited);
    json_t *probes = tool_structured(arguments, "probes");
    for (size_t i = 0; i < json_array_size(probes) && i < MAX_CITATIONS; i++) {
        ProbeName name = tool_probe_name(loop, string_at(probes, i));
        if (!cite_probe(ledger, quantity, name.text, &cited))
            error_set(arguments.error, "no probe named \"%s\" has been run for %s", name.text,
                      quantity->id);
    }
    json_decref(probes);
    if (!cited.count)
        ask_for_citations(ledger, quantity, arguments.error);
    return cited;
}

/* Refuses the call, and explains why, if the observations give a status below `accepted`. */
static bool is_good_enough(Invocation *invocation, VerifyContext context, const Observations *cited,
                           Status accepted) {
    Verdict verdict = verify(context, cited);
    bool enough = verdict.status >= accepted;
    if (!enough) {
        invocation->reason = reason_id(verdict.reason);
        verdict_explain(&verdict, context.quantity->unit, &invocation->result);
        if (verdict.status == STATUS_FAILED)
            error_set(invocation->arguments.error, "these observations give no value");
        else
            error_set(invocation->arguments.error,
                      "this would be %s, not verified. Measure more; or, if nothing more can be "
                      "done, pass accept=\"%s\"",
                      STATUS_NAMES[verdict.status], STATUS_NAMES[verdict.status]);
    }
    verdict_free(&verdict);
    return enough;
}

/* Runs the quantity's listed methods and cites them, whether or not the model has run them. */
static void cite_listed_methods(Loop *loop, const Quantity *quantity, Observations *cited) {
    planner_observe(loop, quantity);
    Observations planned = ledger_planned_observations(&loop->ledger, quantity);
    for (size_t i = 0; i < planned.count; i++)
        if (!observations_hold(cited, planned.items[i]))
            observations_add(cited, planned.items[i]);
    observations_free(&planned);
}

/* Where no built-in probe checks the result, a model may not leave out its probes that disagree. */
static void cite_other_stable_estimates(const Ledger *ledger, VerifyContext context,
                                        Observations *cited) {
    Observations current = ledger_current_observations(ledger, context.quantity);
    Verdict verdict = verify(context, &current);
    for (const Estimate *estimate = verdict.estimates;
         estimate < verdict.estimates + verdict.estimate_count; estimate++) {
        bool left_out = estimate->state == ESTIMATE_STABLE;
        for (size_t i = 0; i < cited->count; i++)
            left_out = left_out && !estimate_covers(estimate, &cited->items[i]->action);
        for (size_t i = 0; left_out && i < estimate->observations.count; i++)
            observations_add(cited, estimate->observations.items[i]);
    }
    verdict_free(&verdict);
    observations_free(&current);
}

static void conclude(Invocation *invocation, const Quantity *quantity, Observations *cited,
                     Status accepted) {
    Loop *loop = invocation->loop;
    VerifyContext context = ledger_verify_context(&loop->ledger, quantity);
    /* The citations must be good enough by themselves before any GPU time goes into checking them.
     */
    VerifyContext as_cited = context;
    as_cited.wants_template = false;
    if (!is_good_enough(invocation, as_cited, cited, accepted))
        return;
    if (context.wants_template)
        cite_listed_methods(loop, quantity, cited);
    else
        cite_other_stable_estimates(&loop->ledger, context, cited);
    contention_check_for(loop, quantity);
    if (loop_stopped(loop) ||
        !is_good_enough(invocation, ledger_verify_context(&loop->ledger, quantity), cited,
                        accepted))
        return;
    char *remark =
        format_string("%.1000s", field_string_or(invocation->arguments, "reasoning", ""));
    const Conclusion *conclusion = loop_conclude(loop, quantity, cited, BY_MODEL, remark);
    free(remark);
    if (!conclusion)
        return;
    const Verdict *verdict = &conclusion->verdict;
    text_add(&invocation->result, "%s is %s at %.9g %s. %s", quantity->id,
             STATUS_NAMES[verdict->status], verdict->value, quantity->unit->name,
             text_string(&verdict->finding));
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (verdict->estimates[i].probe->by_model)
            save_probe(loop, verdict->estimates[i].probe);
}

bool tool_conclude(Invocation *invocation) {
    static const char *const names[] = {"verified", "measured", "disputed", NULL};
    static const Status statuses[] = {STATUS_VERIFIED, STATUS_MEASURED, STATUS_DISPUTED};
    Loop *loop = invocation->loop;
    Fields arguments = invocation->arguments;
    const Quantity *quantity = tool_quantity(invocation);
    Status accepted = statuses[field_choice(arguments, "accept", names, 0)];
    field_string_or(arguments, "reasoning", ""); /* this checks its type before anything is run */
    if (!quantity || error_is_set(arguments.error))
        return false;
    if (quantity->origin != ORIGIN_MEASURED)
        return FAIL(arguments.error,
                    "%s is not measured directly; sonde concludes it for you once the quantities "
                    "that it needs are concluded",
                    quantity->id);
    const Conclusion *earlier = ledger_conclusion(&loop->ledger, quantity);
    if (earlier && earlier->verdict.status == STATUS_VERIFIED) {
        text_add(&invocation->result, "%s is verified already, at %.9g.", quantity->id,
                 earlier->verdict.value);
        return true;
    }
    Observations named = read_citations(loop, quantity, arguments), cited = {0};
    if (!error_is_set(arguments.error)) {
        cited = rerun_observations(loop, &named);
        conclude(invocation, quantity, &cited, accepted);
    }
    observations_free(&named);
    observations_free(&cited);
    return !error_is_set(arguments.error);
}
