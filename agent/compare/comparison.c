/* Groups runs by GPU model, and looks for outliers in each group. For each quantity the median is
 * the typical value. A run is an outlier if it is further from that than the quantity's tolerance,
 * which is widened where the GPUs of the group vary more among themselves. */
#include "agent/compare/comparison.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/environment/findings.h"
#include "runtime/base/memory.h"

/* For a normal distribution, the standard deviation is this times the median absolute deviation. */
static const double SIGMAS_PER_MAD = 1.4826;
static const double SIGMAS_TO_BE_AN_OUTLIER = 3.5;
/* However much the GPUs vary, a limit is never widened beyond this fraction. */
static const double WIDEST_LIMIT = 0.1;
/* This keeps rounding from making outliers of values that must be exactly equal. */
static const double ROUNDING_SLACK = 1e-12;

/* The higher or the lower of two middle values is taken, and never their mean. If half of the GPUs
 * were slow, the mean would describe none of them. */
static double middle_value(Series series, bool higher) {
    if (series.count < 2)
        return series_median(series);
    size_t last = series.count - 1, middle = higher ? (last + 1) / 2 : last / 2;
    return series_quantile(series, (double)middle / (double)last);
}

/* A tolerance of 0 (exact) or NaN (not judged) is never replaced or widened. */
static double limit_for(const Criteria *criteria, Series values, double typical,
                        double user_tolerance) {
    if (at_most_or_unknown(criteria->tolerance, 0))
        return criteria->tolerance;
    double tolerance = criteria->tolerance;
    if (!isnan(user_tolerance))
        tolerance = user_tolerance;
    else if (typical > 0)
        tolerance = fmax(tolerance, fmin(criteria->allowance / typical, WIDEST_LIMIT));
    Series deviations = {0};
    for (size_t i = 0; i < values.count; i++)
        series_add(&deviations, fabs(values.items[i] / typical - 1));
    double variation = SIGMAS_TO_BE_AN_OUTLIER * SIGMAS_PER_MAD * middle_value(deviations, false);
    series_free(&deviations);
    return fmax(tolerance, fmin(variation, WIDEST_LIMIT));
}

/* Adds nothing if no run of the group has the quantity. */
static void summarise_quantity(RunGroup *group, const Criteria *criteria, double user_tolerance) {
    Series values = {0};
    for (size_t i = 0; i < group->run_count; i++) {
        double value = values_get(&group->runs[i]->values, criteria->id);
        if (!isnan(value))
            series_add(&values, value);
    }
    if (!values.count)
        return;
    double typical = round_significant(middle_value(values, !criteria->lower_is_better), 12);
    *PUSH(group->quantities, group->quantity_count) =
        (GroupQuantity){.criteria = criteria,
                        .run_count = values.count,
                        .typical = typical,
                        .lowest = series_quantile(values, 0),
                        .highest = series_quantile(values, 1),
                        .limit = limit_for(criteria, values, typical, user_tolerance)};
    series_free(&values);
}

static void check_for_outlier(Comparison *comparison, const PastRun *run,
                              const GroupQuantity *quantity) {
    const Criteria *criteria = quantity->criteria;
    double value = values_get(&run->values, criteria->id), typical = quantity->typical;
    if (at_most_or_unknown(fabs(value - typical),
                           (quantity->limit + ROUNDING_SLACK) * fabs(typical)))
        return;
    double difference_pct = 100 * (value - typical) / fabs(typical);
    const char *unit = strings_equal(criteria->unit->name, "count") ? "" : criteria->unit->name;
    FleetProblem *problem = fleet_problems_add(
        &comparison->problems, FLEET_OUTLIER, run,
        "%s is %s%.6g%s%s, %.3g%% %s the typical %.6g (the limit is %g%%).", criteria->id,
        values_have(&run->lower_bounds, criteria->id) ? "at least " : "", value, *unit ? " " : "",
        unit, fabs(difference_pct), difference_pct < 0 ? "under" : "over", typical,
        round_significant(100 * quantity->limit, 2));
    problem->quantity = copy_string(criteria->id);
    problem->value = value;
    problem->typical = typical;
    problem->difference_pct = difference_pct;
}

static bool has_finding(const PastRun *run, const char *id) {
    for (size_t i = 0; i < run->finding_count; i++)
        if (strings_equal(run->findings[i].id, id))
            return true;
    return false;
}

static bool shows_failing_memory(const char *id) {
    return strings_equal(id, ENVIRONMENT_ISSUE_IDS[ENV_ECC_ERRORS]) ||
           strings_equal(id, ENVIRONMENT_ISSUE_IDS[ENV_ROW_REMAP]);
}

/* A finding that every run has is no difference between them, unless it is of failing memory. */
static StringList findings_of_every_run(const RunGroup *group) {
    StringList ids = {0};
    const PastRun *first = group->runs[0];
    for (size_t i = 0; i < first->finding_count; i++) {
        const char *id = first->findings[i].id;
        bool is_everywhere = true;
        for (size_t j = 1; is_everywhere && j < group->run_count; j++)
            is_everywhere = has_finding(group->runs[j], id);
        if (is_everywhere && !shows_failing_memory(id))
            string_list_add(&ids, id);
    }
    return ids;
}

/* With an --expect file, every finding is a problem unless the file allows it. */
static void check_findings(Comparison *comparison, const RunGroup *group,
                           const Expectation *expectation) {
    StringList common = expectation->json ? (StringList){0} : findings_of_every_run(group);
    for (size_t i = 0; i < common.count; i++)
        string_list_add_format(
            &comparison->notes,
            "Every run of %s has %s. That counts as a problem only with --expect.", group->model,
            common.items[i]);
    for (size_t i = 0; i < group->run_count; i++) {
        const PastRun *run = group->runs[i];
        for (size_t j = 0; j < run->finding_count; j++) {
            const PastFinding *finding = &run->findings[j];
            if (string_list_has(&common, finding->id) ||
                string_list_has(&expectation->allowed, finding->id))
                continue;
            FleetProblem *problem = fleet_problems_add(&comparison->problems, FLEET_FINDING, run,
                                                       "%s", finding->summary);
            problem->finding = finding;
        }
    }
    string_list_free(&common);
}

/* A run that measured other things than the rest would otherwise pass without being compared. */
static void check_for_missing_values(Comparison *comparison, const RunGroup *group,
                                     const PastRun *run) {
    Text missing = {0};
    for (size_t i = 0; i < group->quantity_count; i++) {
        const GroupQuantity *quantity = &group->quantities[i];
        bool half_have_it = 2 * quantity->run_count >= group->run_count;
        if (half_have_it && !isnan(quantity->limit) &&
            !values_have(&run->values, quantity->criteria->id))
            text_join(&missing, ", ", "%s", quantity->criteria->id);
    }
    if (missing.length)
        fleet_problems_add(&comparison->problems, FLEET_NOT_MEASURED, run,
                           "The run lacks values that at least half of the runs have: %s.",
                           missing.data);
    text_free(&missing);
}

static void check_overlap(Comparison *comparison, const RunGroup *group) {
    /* A run with unanswered targets has been reported for those already. */
    for (size_t i = 0; i < group->run_count; i++)
        if (!group->runs[i]->unanswered.length)
            check_for_missing_values(comparison, group, group->runs[i]);
    for (size_t i = 0; i < group->quantity_count; i++)
        if (group->quantities[i].run_count > 1)
            return;
    fleet_problems_add(&comparison->problems, FLEET_NOT_MEASURED, NULL,
                       "The runs of %s have no quantity in common.", group->model);
}

/* Among other runs, the only one of its model is either the wrong GPU or reports a false name. */
static void mention_lone_run(Comparison *comparison, const PastRun *run) {
    char *sentence = format_string(
        "There is only one run of %s, so there is nothing to compare it with.", run->model);
    if (comparison->group_count > 1)
        fleet_problems_add(&comparison->problems, FLEET_WRONG_MODEL, run, "%s", sentence);
    else
        string_list_add(&comparison->notes, sentence);
    free(sentence);
}

static void mention_lower_bounds(Comparison *comparison, const RunGroup *group) {
    for (size_t i = 0; i < group->quantity_count; i++) {
        const char *id = group->quantities[i].criteria->id;
        size_t count = 0;
        const PastRun *last = NULL;
        for (size_t j = 0; j < group->run_count; j++) {
            if (values_have(&group->runs[j]->lower_bounds, id)) {
                last = group->runs[j];
                count++;
            }
        }
        if (last)
            string_list_add_format(&comparison->notes,
                                   "%s is only a lower bound in %zu run%s of %s.", id, count,
                                   plural(count), last->model);
    }
}

static void check_group(Comparison *comparison, RunGroup *group, const Expectation *expectation,
                        double tolerance) {
    if (group->run_count == 2 && !strings_equal(group->runs[1]->model, group->model))
        fleet_problems_add(&comparison->problems, FLEET_WRONG_MODEL, group->runs[1],
                           "The GPU is \"%s\", but that of the other run is \"%s\".",
                           group->runs[1]->model, group->model);
    for (size_t i = 0; i < comparison->runs.quantity_count; i++)
        summarise_quantity(group, &comparison->runs.quantities[i], tolerance);
    for (size_t i = 0; i < group->quantity_count; i++)
        for (size_t j = 0; j < group->run_count; j++)
            check_for_outlier(comparison, group->runs[j], &group->quantities[i]);
    mention_lower_bounds(comparison, group);
    check_findings(comparison, group, expectation);
    if (group->run_count > 1)
        check_overlap(comparison, group);
    else if (!expectation->json)
        mention_lone_run(comparison, group->runs[0]);
}

/* Exactly two runs form one group, whatever their GPUs are. */
static void add_to_group(Comparison *comparison, const PastRun *run) {
    RunGroup *group = NULL;
    for (size_t i = 0; !group && i < comparison->group_count; i++)
        if (comparison->runs.count == 2 || strings_equal(comparison->groups[i].model, run->model))
            group = &comparison->groups[i];
    if (!group) {
        group = PUSH(comparison->groups, comparison->group_count);
        group->model = run->model;
    }
    *PUSH(group->runs, group->run_count) = run;
}

Comparison compare_runs(PastRuns runs, const Expectation *expectation, double tolerance) {
    Comparison comparison = {.runs = runs};
    for (const PastRun *run = runs.items; run < runs.items + runs.count; run++) {
        if (run->read_error)
            fleet_problems_add(&comparison.problems, FLEET_UNREADABLE, run,
                               "The run cannot be read: %s.", run->read_error);
        else
            add_to_group(&comparison, run);
        if (run->unanswered.length)
            fleet_problems_add(&comparison.problems, FLEET_UNANSWERED, run,
                               "The run has no reliable result for %s.", run->unanswered.data);
    }
    for (size_t i = 0; i < comparison.group_count; i++)
        check_group(&comparison, &comparison.groups[i], expectation, tolerance);
    expectation_check(expectation, &comparison.runs, &comparison.problems);
    return comparison;
}

bool comparison_passed(const Comparison *comparison) { return !comparison->problems.count; }

static json_t *problem_to_json(const FleetProblem *problem) {
    json_t *json = json_object();
    put_string(json, "id", fleet_problem_id(problem));
    put_string(json, "run", problem->run ? problem->run->path : NULL);
    put_string(json, "host", problem->host);
    put_string(json, "summary", problem->summary);
    if (problem->quantity) {
        put_string(json, "quantity", problem->quantity);
        put_number(json, "value", problem->value);
    }
    if (problem->kind == FLEET_OUTLIER) {
        put_number(json, "typical", problem->typical);
        put_number(json, "gap_pct", round_significant(problem->difference_pct, 4));
    }
    if (problem->kind == FLEET_OUT_OF_BOUNDS)
        put_number(json, "bound", problem->bound);
    return json;
}

static json_t *group_to_json(const RunGroup *group) {
    json_t *quantities = json_object();
    for (size_t i = 0; i < group->quantity_count; i++) {
        const GroupQuantity *quantity = &group->quantities[i];
        json_t *json = json_object();
        put_string(json, "unit", quantity->criteria->unit->name);
        put_number(json, "runs", (double)quantity->run_count);
        put_number(json, "typical", quantity->typical);
        put_number(json, "lowest", quantity->lowest);
        put_number(json, "highest", quantity->highest);
        put_number(json, "limit_pct", round_significant(100 * quantity->limit, 3));
        json_object_set_new(quantities, quantity->criteria->id, json);
    }
    return json_pack("{ss sI so}", "model", group->model, "runs", (json_int_t)group->run_count,
                     "quantities", quantities);
}

static json_t *past_run_to_json(const PastRun *run) {
    return json_pack("{so sb so so so so so so}", "run", make_string(run->path), "readable",
                     !run->read_error, "host", make_string(run->host), "index",
                     make_number(run->index), "peer", make_number(run->peer), "model",
                     make_string(run->model), "uuid", make_string(run->uuid), "values",
                     values_to_json(&run->values));
}

json_t *comparison_to_json(const Comparison *comparison) {
    json_t *problems = json_array(), *groups = json_array(), *runs = json_array();
    for (size_t i = 0; i < comparison->problems.count; i++)
        json_array_append_new(problems, problem_to_json(&comparison->problems.items[i]));
    for (size_t i = 0; i < comparison->group_count; i++)
        json_array_append_new(groups, group_to_json(&comparison->groups[i]));
    for (size_t i = 0; i < comparison->runs.count; i++)
        json_array_append_new(runs, past_run_to_json(&comparison->runs.items[i]));
    return json_pack("{sb so so so so}", "passed", comparison_passed(comparison), "problems",
                     problems, "notes", string_list_to_json(&comparison->notes), "groups", groups,
                     "runs", runs);
}

void comparison_free(Comparison *comparison) {
    for (size_t i = 0; i < comparison->group_count; i++) {
        free(comparison->groups[i].runs);
        free(comparison->groups[i].quantities);
    }
    free(comparison->groups);
    fleet_problems_free(&comparison->problems);
    string_list_free(&comparison->notes);
    past_runs_free(&comparison->runs);
}
