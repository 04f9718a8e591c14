/* Prints a table for each group of runs, then the problems run by run, then whether the comparison
 * passed. Two runs are shown side by side; a larger group by its typical and extreme values. */
#include "agent/report/comparison_text.h"

#include <math.h>
#include <string.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "agent/report/peer_matrix.h"
#include "runtime/base/memory.h"

enum {
    NARROWEST_UNIT = 8,
    NAME_AND_UNIT_WIDTH = 42, /* what the numbers leave of a line, less the space between the two */
    LONGEST_PATH = 200
};

static void print_identity(FILE *stream, const char *label, const PastRun *run) {
    char *path = one_line(run->path, LONGEST_PATH);
    Text where = {0};
    if (run->host)
        text_add(&where, "%s, GPU %.0f", run->host, run->index);
    if (run->host && !isnan(run->peer))
        text_add(&where, " with peer %.0f", run->peer);
    if (run->model)
        text_join(&where, ", ", "%s %s", run->model, run->uuid ? run->uuid : "");
    print_plain(stream, "%s%s\n", label, path);
    if (where.length)
        say(stream, "   ", "(%s)", where.data);
    text_free(&where);
    free(path);
}

static int unit_width_for(const RunGroup *group) {
    size_t width = NARROWEST_UNIT;
    for (size_t i = 0; i < group->quantity_count; i++)
        if (strlen(group->quantities[i].criteria->unit->name) > width)
            width = strlen(group->quantities[i].criteria->unit->name);
    return (int)width;
}

/* A name that is too long for its column gets a line of its own. */
static void print_name_and_unit(FILE *stream, const char *name, const char *unit, int unit_width) {
    int name_width = NAME_AND_UNIT_WIDTH - unit_width;
    bool name_fits = (int)strlen(name) <= name_width;
    if (!name_fits)
        print_plain(stream, "%s\n", name);
    print_plain(stream, "%-*s %-*s", name_width, name_fits ? name : "", unit_width, unit);
}

static void print_number(FILE *stream, double value) {
    fprintf(stream, " %9s", figure_of(round_significant(value, 8)).text);
}

static void print_pair_cells(FILE *stream, const RunGroup *group, const char *id) {
    double a = values_get(&group->runs[0]->values, id), b = values_get(&group->runs[1]->values, id);
    print_number(stream, a);
    print_number(stream, b);
    if (isfinite(b / a))
        fprintf(stream, " %+8.1f%%", 100 * (b / a - 1));
    else
        fprintf(stream, " %9s", "-");
}

static void print_range_cells(FILE *stream, const GroupQuantity *quantity) {
    print_number(stream, quantity->typical);
    print_number(stream, quantity->lowest);
    print_number(stream, quantity->highest);
}

/* A quantity that is not judged has the limit NaN, and its cell stays empty. */
static void print_limit_cell(FILE *stream, double limit) {
    if (limit > 0)
        fprintf(stream, " %5.2g%%", round_significant(100 * limit, 3));
    else if (!isnan(limit))
        fprintf(stream, " %6s", "exact");
}

static void print_group(FILE *stream, const RunGroup *group, bool is_pair) {
    int unit_width = unit_width_for(group);
    if (is_pair) {
        print_identity(stream, "A: ", group->runs[0]);
        print_identity(stream, "B: ", group->runs[1]);
        fputs("\n", stream);
    } else {
        say(stream, "", "%s: %zu run%s", group->model, group->run_count, plural(group->run_count));
    }
    print_name_and_unit(stream, "quantity", "unit", unit_width);
    if (is_pair)
        fprintf(stream, " %9s %9s %9s %6s\n", "A", "B", "B from A", "limit");
    else
        fprintf(stream, " %9s %9s %9s %6s\n", "typical", "lowest", "highest", "limit");
    for (size_t i = 0; i < group->quantity_count; i++) {
        const GroupQuantity *quantity = &group->quantities[i];
        const Criteria *criteria = quantity->criteria;
        print_name_and_unit(stream, criteria->id, criteria->unit->name, unit_width);
        if (is_pair)
            print_pair_cells(stream, group, criteria->id);
        else
            print_range_cells(stream, quantity);
        print_limit_cell(stream, quantity->limit);
        fputs("\n", stream);
    }
    fputs("\n", stream);
}

typedef struct {
    const FleetProblem **items;
    size_t count;
} ProblemList;

/* `run` is NULL for the problems that belong to no single run. */
static void print_problem_list(FILE *stream, const PastRun *run, ProblemList list) {
    if (!list.count)
        return;
    if (run)
        print_identity(stream, "", run);
    for (size_t i = 0; i < list.count; i++)
        say(stream, run ? "  - " : "", "%s: %s", fleet_problem_id(list.items[i]),
            list.items[i]->summary);
    fputs("\n", stream);
}

/* Gives how many runs have a problem. */
static size_t print_problems(FILE *stream, const Comparison *comparison) {
    const PastRuns *runs = &comparison->runs;
    ProblemList *by_run = allocate(runs->count, sizeof *by_run), of_no_run = {0};
    for (size_t i = 0; i < comparison->problems.count; i++) {
        const FleetProblem *problem = &comparison->problems.items[i];
        ProblemList *list = problem->run ? &by_run[problem->run - runs->items] : &of_no_run;
        *PUSH(list->items, list->count) = problem;
    }
    size_t failed_runs = 0;
    for (size_t i = 0; i < runs->count; i++) {
        print_problem_list(stream, &runs->items[i], by_run[i]);
        failed_runs += by_run[i].count > 0;
        free(by_run[i].items);
    }
    print_problem_list(stream, NULL, of_no_run);
    free(of_no_run.items);
    free(by_run);
    return failed_runs;
}

void comparison_print(FILE *stream, const Comparison *comparison, bool only_problems) {
    size_t run_count = comparison->runs.count;
    for (size_t i = 0; !only_problems && i < comparison->group_count; i++) {
        const RunGroup *group = &comparison->groups[i];
        print_group(stream, group, run_count == 2 && group->run_count == 2);
    }
    if (!only_problems)
        peer_matrices_print(stream, &comparison->runs);
    size_t failed_runs = print_problems(stream, comparison);
    for (size_t i = 0; !only_problems && i < comparison->notes.count; i++)
        print_wrapped(stream, "", comparison->notes.items[i]);
    if (failed_runs)
        fprintf(stream, "FAILED: %zu of %zu runs.\n", failed_runs, run_count);
    else if (!comparison_passed(comparison))
        fputs("FAILED.\n", stream);
    else if (!only_problems)
        fprintf(stream, "Passed: %zu run%s.\n", run_count, plural(run_count));
}
