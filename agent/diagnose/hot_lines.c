/* Gives each source line a weight, sorts the lines by it, and keeps the heaviest. For hot lines the
 * weight is stall samples. For a finding it is whatever the rule's "blame" or "opcodes" gives. */
#include "agent/diagnose/hot_lines.h"

#include <math.h>

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

enum { MOST_HOT_LINES = 10, MOST_BLAMED = 3 };
/* A finding names a line only if the line has more than this part of the blame. */
static const double MIN_BLAMED_PCT = 15;

typedef struct {
    const SourceLine *line;
    double weight;
} WeightedLine;

static int heaviest_first(const void *left, const void *right) {
    const WeightedLine *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

/* Sorts the lines, and returns their total weight. */
static double rank_lines(WeightedLine lines[], size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += lines[i].weight;
    qsort(lines, count, sizeof *lines, heaviest_first);
    return total;
}

/* This is false if the total is 0, because the quotient is then NaN. */
static bool exceeds_pct(double part, double total, double pct) { return 100 * part / total > pct; }

static double pct_of(double part, double total) { return round_significant(100 * part / total, 3); }

/* Works out a rule's formula from the metrics of one line. An unknown value counts as 0. */
static double value_on_line(const Facts *facts, const Derivation *formula, const SourceLine *line) {
    KernelLaunch alone = {
        .grid = NAN, .block = NAN, .metrics = line->metrics, .metric_count = line->metric_count};
    Facts own = facts_of(facts->ruleset, facts->report, &alone, NAN);
    double value = fmax(0, derivation_value(formula, own.values));
    facts_free(&own);
    return value;
}

static double blame_on_line(const Facts *facts, const RuleCase *rule_case, const SourceLine *line) {
    if (rule_case->blame.formula.present)
        return value_on_line(facts, &rule_case->blame, line);
    /* An instruction with no samples still counts for 1. The stall that it causes is often sampled
     * on the instruction that uses its result. */
    double weight = 0;
    for (size_t i = 0; rule_case->opcodes && i < line->instruction_count; i++)
        if (pattern_finds(rule_case->opcodes, line->instructions[i].text))
            weight += 1 + line->instructions[i].samples;
    return weight;
}

BlamedLines blamed_lines_of(const Facts *facts, const RuleCase *rule_case) {
    const KernelLaunch *launch = facts->launch;
    WeightedLine *lines = allocate(launch->line_count, sizeof *lines);
    for (size_t i = 0; i < launch->line_count; i++)
        lines[i] =
            (WeightedLine){&launch->lines[i], blame_on_line(facts, rule_case, &launch->lines[i])};
    double total = rank_lines(lines, launch->line_count);
    BlamedLines blamed = {0};
    for (size_t i = 0; i < launch->line_count && i < MOST_BLAMED; i++)
        if (exceeds_pct(lines[i].weight, total, MIN_BLAMED_PCT))
            *PUSH(blamed.items, blamed.count) =
                (BlamedLine){lines[i].line, pct_of(lines[i].weight, total)};
    free(lines);
    return blamed;
}

/* A full queue stalls whichever instruction comes next. So the samples of such waits are taken from
 * every line, and shared among the lines that the finding blames for filling the queue. */
static void move_queue_waits(const Facts *facts, const RuleCase *cause, WeightedLine lines[],
                             size_t count) {
    double *blame = allocate(count, sizeof *blame), total_blame = 0, moved = 0;
    for (size_t i = 0; i < count; i++) {
        blame[i] = blame_on_line(facts, cause, lines[i].line);
        total_blame += blame[i];
    }
    for (size_t i = 0; i < count && total_blame > 0; i++) {
        double waits = fmin(lines[i].weight, value_on_line(facts, &cause->holds_up, lines[i].line));
        lines[i].weight -= waits;
        moved += waits;
    }
    for (size_t i = 0; i < count && total_blame > 0; i++)
        lines[i].weight += moved * blame[i] / total_blame;
    free(blame);
}

HotLines hot_lines_of(const Facts *facts, const RuleCase *leading) {
    const KernelLaunch *launch = facts->launch;
    WeightedLine *lines = allocate(launch->line_count, sizeof *lines);
    for (size_t i = 0; i < launch->line_count; i++)
        lines[i] = (WeightedLine){&launch->lines[i], launch->lines[i].samples};
    if (leading && leading->holds_up.formula.present)
        move_queue_waits(facts, leading, lines, launch->line_count);
    double total = rank_lines(lines, launch->line_count);
    HotLines hot = {0};
    for (size_t i = 0; i < launch->line_count && i < MOST_HOT_LINES; i++)
        if (exceeds_pct(lines[i].weight, total, 0))
            *PUSH(hot.items, hot.count) =
                (HotLine){.source = lines[i].line,
                          .sampled_pct = pct_of(lines[i].line->samples, total),
                          .caused_pct = pct_of(lines[i].weight, total)};
    free(lines);
    return hot;
}

/* A source page may list one line twice, and may name no file. */
static bool is_blamed(const SourceLine *line, BlamedLines blamed) {
    for (size_t i = 0; i < blamed.count; i++) {
        const SourceLine *other = blamed.items[i].source;
        if (line->line == other->line &&
            (line->file == other->file || strings_equal(line->file, other->file)))
            return true;
    }
    return false;
}

void hot_lines_mark(HotLines *hot, BlamedLines blamed, const char *finding_id) {
    for (size_t i = 0; i < hot->count; i++)
        if (is_blamed(hot->items[i].source, blamed))
            string_list_add(&hot->items[i].finding_ids, finding_id);
}

void hot_lines_free(HotLines *hot) {
    for (size_t i = 0; i < hot->count; i++)
        string_list_free(&hot->items[i].finding_ids);
    free(hot->items);
}

static json_t *line_to_json(const SourceLine *line, double share_pct) {
    json_t *json = json_object();
    put_string(json, "file", line->file);
    put_number(json, "line", line->line);
    put_number(json, "share_pct", share_pct);
    put_string(json, "stall", line->stall);
    put_string(json, "text", line->text);
    return json;
}

json_t *blamed_lines_to_json(BlamedLines lines) {
    json_t *array = json_array();
    for (size_t i = 0; i < lines.count; i++)
        json_array_append_new(array, line_to_json(lines.items[i].source, lines.items[i].share_pct));
    return array;
}

json_t *hot_lines_to_json(HotLines lines) {
    json_t *array = json_array();
    for (size_t i = 0; i < lines.count; i++) {
        const HotLine *line = &lines.items[i];
        json_t *json = line_to_json(line->source, line->sampled_pct);
        put_number(json, "caused_pct", line->caused_pct);
        json_object_set_new(json, "findings", string_list_to_json(&line->finding_ids));
        json_array_append_new(array, json);
    }
    return array;
}
