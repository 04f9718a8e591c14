#include "agent/compare/comparison.h"

#include <math.h>
#include <string.h>

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

/* The median absolute deviation, as a normal spread's sigma; and how many of those make an outlier.
 */
static const double SIGMAS_A_MAD = 1.4826, SIGMAS = 3.5;
/* However much the cards differ among themselves, a gap of this much is named. */
static const double WIDEST_LIMIT = 0.1;
/* A healthy card may stay one step of 15 MHz higher for minutes after a tensor load. */
static const double OVER_A_CLOCK_STEP_MHZ = 22;

typedef struct {
    const PastRun **items;
    size_t count;
} Group;

typedef struct {
    const PastRuns *runs;
    const Expectation *expectation;
    double tolerance;
    json_t *groups, *problems, *notes;
} Comparison;

/* Of two in the middle, the one asked for, and not their mean: with half the cards slow, that would
 * describe none of them. */
static double middle_one(Series series, bool higher) {
    double last = (double)series.count - 1;
    return series_quantile(series,
                           last > 0 ? (higher ? ceil(last / 2) : floor(last / 2)) / last : 0);
}

static double limit_for(Series values, double typical, double tolerance) {
    Series deviations = {0};
    for (size_t i = 0; i < values.count; i++)
        series_add(&deviations, fabs(values.items[i] / typical - 1));
    double spread = SIGMAS * SIGMAS_A_MAD * middle_one(deviations, false);
    series_free(&deviations);
    return tolerance > 0 ? fmax(tolerance, fmin(spread, WIDEST_LIMIT)) : tolerance;
}

static void name_outlier(Comparison *comparison, const PastRun *run, const Measure *measure,
                         double typical, double limit) {
    double value = values_get(&run->values, measure->id),
           gap_pct = 100 * (value - typical) / fabs(typical);
    if (!(fabs(value - typical) > (limit + 1e-12) * fabs(typical)))
        return;
    const char *unit = strings_equal(measure->unit->name, "count") ? "" : measure->unit->name;
    json_t *problem = add_problem(
        comparison->problems, run, "outlier",
        format_string("%s is %.6g%s%s, %.3g%% %s the typical %.6g (the limit is %g%%).",
                      measure->id, value, *unit ? " " : "", unit, fabs(gap_pct),
                      gap_pct < 0 ? "under" : "over", typical, round_significant(100 * limit, 2)));
    json_object_update_new(problem,
                           json_pack("{ss so so so}", "quantity", measure->id, "value",
                                     make_number(value), "typical", make_number(typical), "gap_pct",
                                     make_number(round_significant(gap_pct, 4))));
}

/* NULL if no run of the group has it. */
static json_t *judge_quantity(Comparison *comparison, Group group, const Measure *measure) {
    Series values = {0};
    for (size_t i = 0; i < group.count; i++)
        if (values_have(&group.items[i]->values, measure->id))
            series_add(&values, values_get(&group.items[i]->values, measure->id));
    if (!values.count)
        return NULL;
    double typical =
        round_significant(middle_one(values, !strings_equal(measure->unit->family, "time")), 12);
    bool is_replaced = measure->tolerance > 0 && !isnan(comparison->tolerance);
    double tolerance = is_replaced ? comparison->tolerance : measure->tolerance;
    if (!is_replaced && strings_equal(measure->id, CLOCK_QUANTITY) && typical > 0)
        tolerance = fmax(tolerance, fmin(OVER_A_CLOCK_STEP_MHZ / typical, WIDEST_LIMIT));
    double limit = limit_for(values, typical, tolerance);
    for (size_t i = 0; i < group.count; i++)
        name_outlier(comparison, group.items[i], measure, typical, limit);
    json_t *json = json_pack("{ss sI so so so so}", "unit", measure->unit->name, "runs",
                             (json_int_t)values.count, "typical", make_number(typical), "lowest",
                             make_number(series_quantile(values, 0)), "highest",
                             make_number(series_quantile(values, 1)), "limit_pct",
                             make_number(round_significant(100 * limit, 3)));
    series_free(&values);
    return json;
}

/* How many of the group's runs have each condition. */
static json_t *tally_conditions(Group group) {
    json_t *tally = json_object();
    for (size_t i = 0; i < group.count; i++) {
        json_t *own = json_object(), *seen;
        const char *id;
        for (size_t j = 0; j < json_array_size(group.items[i]->conditions); j++)
            json_object_set_new(
                own, string_or_empty(json_array_get(group.items[i]->conditions, j), "id"),
                json_true());
        json_object_foreach(own, id, seen) {
            put_number(tally, id, fmax(0, number_in(tally, id)) + 1);
        }
        json_decref(own);
    }
    return tally;
}

/* What every card has is no difference, though failing memory is never passed. */
static void judge_conditions(Comparison *comparison, Group group) {
    const Expectation *expectation = comparison->expectation;
    json_t *tally = tally_conditions(group), *condition;
    for (size_t i = 0; i < group.count; i++) {
        for (size_t j = 0; (condition = json_array_get(group.items[i]->conditions, j)); j++) {
            const char *id = string_or_empty(condition, "id");
            bool is_wrong = expectation->json || number_in(tally, id) < (double)group.count ||
                            strings_equal(id, "ecc_errors") || strings_equal(id, "row_remap");
            if (is_wrong && !strings_contain(expectation->allowed, id))
                add_problem(comparison->problems, group.items[i], id,
                            copy_string(string_or_empty(condition, "summary")));
            else if (!i && !is_wrong)
                json_array_append_new(
                    comparison->notes,
                    json_sprintf("Every run of %s has %s; only --expect fails that.",
                                 group.items[i]->model, id));
        }
    }
    json_decref(tally);
}

/* A run that measured other things than the rest would otherwise pass unseen. */
static void check_overlap(Comparison *comparison, Group group, json_t *quantities) {
    for (size_t i = 0; i < group.count && group.count > 1; i++) {
        const PastRun *run = group.items[i];
        Text lacking = {0};
        const char *id;
        json_t *quantity;
        json_object_foreach(quantities, id, quantity) {
            if (2 * number_in(quantity, "runs") >= (double)group.count &&
                member(quantity, "limit_pct") && !values_have(&run->values, id))
                text_join(&lacking, ", ", "%s", id);
        }
        if (lacking.length && !run->doubts.length)
            add_problem(comparison->problems, run, "not_measured",
                        format_string("It lacks what others have: %s.", lacking.data));
        text_free(&lacking);
    }
}

/* Among other models it is the odd one out, or it hides behind a false name. */
static void mention_lone_run(Comparison *comparison, const PastRun *run) {
    size_t readable = 0;
    for (size_t i = 0; i < comparison->runs->count; i++)
        readable += !comparison->runs->items[i].trouble;
    char *news =
        format_string("There is only one run of %s, so it is compared with nothing.", run->model);
    if (readable > 1)
        add_problem(comparison->problems, run, "wrong_model", copy_string(news));
    else
        json_array_append_new(comparison->notes, make_string(news));
    free(news);
}

static void judge_group(Comparison *comparison, Group group) {
    json_t *quantities = json_object();
    bool shares_any = false;
    for (size_t i = 0; i < comparison->runs->measure_count; i++) {
        const Measure *measure = &comparison->runs->measures[i];
        json_t *quantity = judge_quantity(comparison, group, measure);
        shares_any = shares_any || number_in(quantity, "runs") > 1;
        json_object_set_new(quantities, measure->id, quantity);
    }
    judge_conditions(comparison, group);
    check_overlap(comparison, group, quantities);
    const char *model = group.items[0]->model;
    if (group.count > 1 && !shares_any)
        add_problem(comparison->problems, NULL, "not_measured",
                    format_string("The runs of %s have no value in common.", model));
    if (group.count == 1 && !comparison->expectation->json)
        mention_lone_run(comparison, group.items[0]);
    json_array_append_new(comparison->groups,
                          json_pack("{ss sI so}", "model", model, "runs", (json_int_t)group.count,
                                    "quantities", quantities));
}

/* Two runs are set side by side whatever their cards are. */
static void judge_groups(Comparison *comparison) {
    const PastRuns *runs = comparison->runs;
    bool *placed = allocate(runs->count, sizeof *placed);
    for (size_t first = 0; first < runs->count; first++) {
        Group group = {0};
        for (size_t i = first;
             !runs->items[first].trouble && i < runs->count && (i > first || !placed[first]); i++) {
            const PastRun *run = &runs->items[i];
            if (!run->trouble &&
                (runs->count == 2 || strcmp(run->model, runs->items[first].model) == 0)) {
                *PUSH(group.items, group.count) = run;
                placed[i] = true;
            }
        }
        if (group.count == 2 && strcmp(group.items[0]->model, group.items[1]->model) != 0)
            add_problem(comparison->problems, group.items[1], "wrong_model",
                        format_string("It is \"%s\", and the other is \"%s\".",
                                      group.items[1]->model, group.items[0]->model));
        if (group.count)
            judge_group(comparison, group);
        free(group.items);
    }
    free(placed);
}

static json_t *past_run_to_json(const PastRun *run) {
    return json_pack("{so sb so so so so so}", "run", make_string(run->path), "readable",
                     !run->trouble, "host", make_string(run->host), "index",
                     make_number(run->index), "model", make_string(run->model), "uuid",
                     make_string(run->uuid), "values", values_to_json(&run->values));
}

json_t *compare_runs(const PastRuns *runs, const Expectation *expectation, double tolerance) {
    Comparison comparison = {runs,         expectation,  tolerance,
                             json_array(), json_array(), json_array()};
    json_t *listed = json_array();
    for (const PastRun *run = runs->items; run < runs->items + runs->count; run++) {
        json_array_append_new(listed, past_run_to_json(run));
        if (run->trouble)
            add_problem(comparison.problems, run, "unreadable",
                        format_string("It cannot be read: %s.", run->trouble));
        if (run->doubts.length)
            add_problem(comparison.problems, run, "in_doubt",
                        format_string("In doubt: %s.", run->doubts.data));
    }
    judge_groups(&comparison);
    expectation_check(expectation, runs, comparison.problems);
    return json_pack("{sb so so so so}", "passed", !json_array_size(comparison.problems),
                     "problems", comparison.problems, "notes", comparison.notes, "groups",
                     comparison.groups, "runs", listed);
}
