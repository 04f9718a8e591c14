#include "agent/diagnose/hot_lines.h"

#include <math.h>

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

enum { MOST_HOT_LINES = 10, MOST_BLAMED = 3 };
static const double BLAMED_PCT = 15;

typedef struct {
    const SourceLine *line;
    double weight;
} Weighed;

static int by_weight(const void *left, const void *right) {
    const Weighed *a = left, *b = right;
    return a->weight != b->weight ? (a->weight < b->weight) - (a->weight > b->weight)
                                  : (a->line > b->line) - (a->line < b->line);
}

static double pct_of(double part, double whole) { return round_significant(100 * part / whole, 3); }

/* Takes the array. Weights that are samples stand beside those that ncu took on the line. */
static json_t *heaviest(Weighed *lines, size_t count, size_t most, double least_pct,
                        bool are_samples) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += lines[i].weight;
    qsort(lines, count, sizeof *lines, by_weight);
    json_t *json = json_array();
    for (size_t i = 0; i < count && i < most && 100 * lines[i].weight / total > least_pct; i++) {
        const SourceLine *line = lines[i].line;
        double share_pct = pct_of(are_samples ? line->samples : lines[i].weight, total);
        json_t *entry = json_pack("{so si so so so}", "file", make_string(line->file), "line",
                                  line->line, "share_pct", make_number(share_pct), "stall",
                                  make_string(line->stall), "text", make_string(line->text));
        if (are_samples)
            put_number(entry, "caused_pct", pct_of(lines[i].weight, total));
        json_array_append_new(json, entry);
    }
    free(lines);
    return json;
}

static double value_on(const Facts *facts, const Derivation *way, const SourceLine *line) {
    KernelLaunch alone = {
        .grid = NAN, .block = NAN, .metrics = line->metrics, .metric_count = line->metric_count};
    Facts own = facts_of(facts->ruleset, facts->report, &alone);
    double value = fmax(0, way_value(way, own.values));
    facts_free(&own);
    return value;
}

/* An instruction that nobody was seen to wait on still counts a little: its consumer does the
 * waiting. */
static double blame_on(const Facts *facts, const Case *holds, const SourceLine *line) {
    double weight = 0;
    for (size_t i = 0; holds->opcodes && i < line->instruction_count; i++)
        if (pattern_finds(holds->opcodes, line->instructions[i].text))
            weight += 1 + line->instructions[i].samples;
    return holds->blame.formula.present ? value_on(facts, &holds->blame, line) : weight;
}

json_t *lines_to_blame(const Facts *facts, const Case *holds) {
    const KernelLaunch *launch = facts->launch;
    Weighed *lines = allocate(launch->line_count, sizeof *lines);
    for (size_t i = 0; i < launch->line_count; i++)
        lines[i] = (Weighed){&launch->lines[i], blame_on(facts, holds, &launch->lines[i])};
    return heaviest(lines, launch->line_count, MOST_BLAMED, BLAMED_PCT, false);
}

static bool blames(json_t *finding, json_t *line) {
    json_t *blamed = json_object_get(finding, "lines");
    for (size_t i = 0; i < json_array_size(blamed); i++) {
        json_t *each = json_array_get(blamed, i);
        if (number_in(each, "line") == number_in(line, "line") &&
            json_equal(json_object_get(each, "file"), json_object_get(line, "file")))
            return true;
    }
    return false;
}

/* A full queue stalls whichever instruction comes next, so those samples go to the lines that fill
 * it. */
static void move_queueing(const Facts *facts, const Case *cause, Weighed lines[], size_t count) {
    double *blame = allocate(count, sizeof *blame), total = 0, moved = 0;
    for (size_t i = 0; i < count; i++)
        total += blame[i] = blame_on(facts, cause, lines[i].line);
    for (size_t i = 0; i < count && total > 0; i++) {
        double queueing = fmin(lines[i].weight, value_on(facts, &cause->holds_up, lines[i].line));
        lines[i].weight -= queueing;
        moved += queueing;
    }
    for (size_t i = 0; i < count && total > 0; i++)
        lines[i].weight += moved * blame[i] / total;
    free(blame);
}

json_t *hot_lines_of(const Facts *facts, json_t *findings, const Case *leading) {
    const KernelLaunch *launch = facts->launch;
    Weighed *lines = allocate(launch->line_count, sizeof *lines);
    for (size_t i = 0; i < launch->line_count; i++)
        lines[i] = (Weighed){&launch->lines[i], launch->lines[i].samples};
    if (leading && leading->holds_up.formula.present)
        move_queueing(facts, leading, lines, launch->line_count);
    json_t *hot = heaviest(lines, launch->line_count, MOST_HOT_LINES, 0, true);
    for (size_t i = 0; i < json_array_size(hot); i++) {
        json_t *line = json_array_get(hot, i), *ids = json_array();
        for (size_t j = 0; j < json_array_size(findings); j++)
            if (blames(json_array_get(findings, j), line))
                json_array_append(ids, json_object_get(json_array_get(findings, j), "id"));
        json_object_set_new(line, "findings", ids);
    }
    return hot;
}
