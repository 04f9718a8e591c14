/* Pairs the kernels of two reports in three steps: equal names, then similar names, and then the
 * last unpaired kernel on each side. Each pair's typical launches are diagnosed and compared. */
#include "agent/diagnose/diff.h"

#include <math.h>
#include <string.h>

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

/* Matching similar names takes cubic time, so it is skipped for reports with more kernels. */
enum { MOST_TO_COMPARE_BY_SPELLING = 200 };
/* Names are similar if they reach this score, or begin with this many equal characters. */
static const double MIN_SIMILARITY = 0.5;
enum { SIMILAR_PREFIX_LENGTH = 5 };
/* A percentage has moved if it changed by this many points, and any other metric by this fraction.
 */
static const double MOVED_POINTS = 5, MOVED_FRACTION = 0.1;

typedef struct {
    const KernelGroups *before, *after;
    const KernelGroup **partners; /* for each kernel before, its kernel after, or NULL */
    PairedBy *paired_by;          /* for each kernel before */
    bool *is_taken;               /* for each kernel after */
} Pairing;

static void pair_up(Pairing *pairing, size_t before, size_t after, PairedBy paired_by) {
    pairing->partners[before] = &pairing->after->groups[after];
    pairing->paired_by[before] = paired_by;
    pairing->is_taken[after] = true;
}

static void pair_by_name(Pairing *pairing) {
    NameIndex names = {0};
    for (size_t i = 0; i < pairing->after->group_count; i++)
        name_index_set(&names, pairing->after->groups[i].name, i);
    for (size_t i = 0, after; i < pairing->before->group_count; i++)
        if (name_index_find(&names, pairing->before->groups[i].name, &after))
            pair_up(pairing, i, after, PAIRED_BY_NAME);
    name_index_free(&names);
}

/* Writes the function's own name, without its return type, namespace, template arguments or
 * parameters. */
static void bare_name(const char *name, char bare[NAME_SIZE]) {
    const char *start = name;
    for (const char *at = name; *at && !(strchr("<([", *at) && at > start); at++)
        if (*at == ' ' || *at == ':')
            start = at + 1;
    size_t length = *start ? 1 + strcspn(start + 1, "<([") : 0;
    snprintf(bare, NAME_SIZE, "%.*s", (int)length, start);
}

/* Returns a score from 0 to about 1. An equal grid size adds a little, to break ties. */
static double similarity(const KernelGroup *a, const KernelGroup *b) {
    char a_name[NAME_SIZE], b_name[NAME_SIZE];
    bare_name(a->name, a_name);
    bare_name(b->name, b_name);
    size_t prefix = 0;
    while (a_name[prefix] && a_name[prefix] == b_name[prefix])
        prefix++;
    double longer = fmax(1, fmax((double)strlen(a_name), (double)strlen(b_name)));
    double score = 1 - (double)edit_distance(a_name, b_name) / longer;
    if (prefix >= SIMILAR_PREFIX_LENGTH)
        score = fmax(score, MIN_SIMILARITY);
    return a->typical->grid == b->typical->grid ? score + 0.01 : score;
}

/* A cell is a kernel before and a kernel after, numbered row by row. */
static bool is_cell_free(const Pairing *pairing, size_t cell) {
    size_t columns = pairing->after->group_count;
    return !pairing->partners[cell / columns] && !pairing->is_taken[cell % columns];
}

/* Pairs the two most similar kernels that are left, until no two are similar enough. */
static void pair_by_similar_name(Pairing *pairing) {
    size_t rows = pairing->before->group_count, columns = pairing->after->group_count;
    if (rows > MOST_TO_COMPARE_BY_SPELLING || columns > MOST_TO_COMPARE_BY_SPELLING)
        return;
    double *scores = allocate(rows * columns, sizeof *scores);
    for (size_t cell = 0; cell < rows * columns; cell++)
        if (is_cell_free(pairing, cell))
            scores[cell] = similarity(&pairing->before->groups[cell / columns],
                                      &pairing->after->groups[cell % columns]);
    for (;;) {
        size_t best = SIZE_MAX;
        for (size_t cell = 0; cell < rows * columns; cell++)
            if (is_cell_free(pairing, cell) && scores[cell] >= MIN_SIMILARITY &&
                (best == SIZE_MAX || scores[cell] > scores[best]))
                best = cell;
        if (best == SIZE_MAX)
            break;
        pair_up(pairing, best / columns, best % columns, PAIRED_BY_SIMILAR_NAME);
    }
    free(scores);
}

static void pair_the_last(Pairing *pairing) {
    size_t before = 0, after = 0, left_before = 0, left_after = 0;
    for (size_t i = 0; i < pairing->before->group_count; i++) {
        if (!pairing->partners[i]) {
            before = i;
            left_before++;
        }
    }
    for (size_t i = 0; i < pairing->after->group_count; i++) {
        if (!pairing->is_taken[i]) {
            after = i;
            left_after++;
        }
    }
    if (left_before == 1 && left_after == 1)
        pair_up(pairing, before, after, PAIRED_AS_LAST);
}

/* This is false if either value is unknown. */
static bool has_moved(const ShownFact *shown, double before, double after) {
    if (strings_equal(shown->unit, "%"))
        return fabs(after - before) >= MOVED_POINTS;
    return relative_gap(before, after) >= MOVED_FRACTION;
}

static void compare_metrics(KernelPair *pair, const Facts *before, const Facts *after) {
    ShownFacts compared = before->ruleset->compared;
    for (const ShownFact *shown = compared.items; shown < compared.items + compared.count;
         shown++) {
        double old = before->values[shown->slot], new = after->values[shown->slot];
        if (has_moved(shown, old, new))
            *PUSH(pair->changes, pair->change_count) =
                (MetricChange){shown, round_significant(old, 4), round_significant(new, 4)};
    }
}

static void compare_bottlenecks(KernelPair *pair, const Diagnosis *before, const Diagnosis *after) {
    for (size_t i = 0; i < before->finding_count; i++) {
        const DiagnosisRule *rule = before->findings[i].rule;
        if (rule->kind != FINDING_BOTTLENECK)
            continue;
        if (diagnosis_has_finding(after, rule))
            string_list_add(&pair->remaining, rule->id);
        else if (diagnosis_checked(after, rule))
            string_list_add(&pair->fixed, rule->id);
        else
            string_list_add(&pair->not_comparable, rule->id);
    }
    for (size_t i = 0; i < after->finding_count; i++) {
        const DiagnosisRule *rule = after->findings[i].rule;
        if (rule->kind != FINDING_BOTTLENECK || diagnosis_has_finding(before, rule))
            continue;
        if (diagnosis_checked(before, rule))
            string_list_add(&pair->introduced, rule->id);
        else
            string_list_add(&pair->not_comparable, rule->id);
    }
}

static double mean_ns(const KernelGroup *group) {
    return group->all_timed ? group->total_ns / group->launches : (double)NAN;
}

static DiffSide side_of(const KernelGroup *group, const Diagnosis *diagnosis) {
    return (DiffSide){.group = group,
                      .duration_ns = diagnosis->duration_ns,
                      .category = diagnosis->category,
                      .summary = copy_string(diagnosis->summary)};
}

static KernelPair compare_pair(const Pairing *pairing, size_t index) {
    const KernelGroup *old = &pairing->before->groups[index], *new = pairing->partners[index];
    Diagnosis before = kernel_groups_diagnose(pairing->before, old->typical);
    Diagnosis after = kernel_groups_diagnose(pairing->after, new->typical);
    KernelPair pair = {.before = side_of(old, &before),
                       .after = side_of(new, &after),
                       .paired_by = pairing->paired_by[index],
                       .speedup = round_significant(mean_ns(old) / mean_ns(new), 4)};
    compare_metrics(&pair, &before.facts, &after.facts);
    compare_bottlenecks(&pair, &before, &after);
    diagnosis_free(&before);
    diagnosis_free(&after);
    return pair;
}

static void fail_gate(Diff *diff, const KernelGroup *group, GateFailureKind kind, double pct) {
    *PUSH(diff->failures, diff->failure_count) = (GateFailure){group->name, kind, pct};
}

/* Missing data fails the gate, so that a broken report cannot pass it. */
static void apply_gate(Diff *diff, const Pairing *pairing) {
    for (size_t i = 0; i < pairing->before->group_count; i++) {
        const KernelGroup *before = &pairing->before->groups[i], *after = pairing->partners[i];
        double slower_pct = after ? 100 * (mean_ns(after) / mean_ns(before) - 1) : (double)NAN;
        if (!after)
            fail_gate(diff, before, GATE_ONLY_BEFORE, NAN);
        else if (!isfinite(slower_pct))
            fail_gate(diff, before, GATE_NO_DURATION, NAN);
        else if (slower_pct >
                 diff->gate_pct + 1e-9) /* Exactly the limit passes, despite rounding. */
            fail_gate(diff, before, GATE_SLOWER, slower_pct);
    }
    for (size_t i = 0; i < pairing->after->group_count; i++)
        if (!pairing->is_taken[i])
            fail_gate(diff, &pairing->after->groups[i], GATE_ONLY_AFTER, NAN);
}

Diff diff_kernels(const KernelGroups *before, const KernelGroups *after, double gate_pct) {
    Pairing pairing = {.before = before,
                       .after = after,
                       .partners = allocate(before->group_count, sizeof(KernelGroup *)),
                       .paired_by = allocate(before->group_count, sizeof(PairedBy)),
                       .is_taken = allocate(after->group_count, sizeof(bool))};
    pair_by_name(&pairing);
    pair_by_similar_name(&pairing);
    pair_the_last(&pairing);
    Diff diff = {.gate_pct = gate_pct};
    for (size_t i = 0; i < before->group_count; i++) {
        if (pairing.partners[i])
            *PUSH(diff.pairs, diff.pair_count) = compare_pair(&pairing, i);
        else
            string_list_add(&diff.only_before, before->groups[i].name);
    }
    for (size_t i = 0; i < after->group_count; i++)
        if (!pairing.is_taken[i])
            string_list_add(&diff.only_after, after->groups[i].name);
    if (!isnan(gate_pct))
        apply_gate(&diff, &pairing);
    free(pairing.partners);
    free(pairing.paired_by);
    free(pairing.is_taken);
    return diff;
}

const char *paired_by_phrase(PairedBy paired_by) {
    static const char *const phrases[] = {[PAIRED_BY_NAME] = "name",
                                          [PAIRED_BY_SIMILAR_NAME] = "a similar name",
                                          [PAIRED_AS_LAST] = "being the only one left"};
    return phrases[paired_by];
}

char *gate_failure_phrase(const GateFailure *failure) {
    static const char *const phrases[] = {
        [GATE_NO_DURATION] = "a duration is missing",
        [GATE_ONLY_BEFORE] = "it is missing from the second report",
        [GATE_ONLY_AFTER] = "it is missing from the first report"};
    if (failure->kind == GATE_SLOWER)
        return format_string("it is %.3g%% slower", failure->slower_pct);
    return copy_string(phrases[failure->kind]);
}

static json_t *side_to_json(const DiffSide *side) {
    json_t *json = json_object();
    put_string(json, "kernel", side->group->name);
    put_number(json, "launches", side->group->launches);
    put_number(json, "duration_ns", side->duration_ns);
    put_number(json, "total_ns", side->group->total_ns);
    put_string(json, "category", CATEGORY_NAMES[side->category]);
    put_string(json, "summary", side->summary);
    return json;
}

static json_t *pair_to_json(const KernelPair *pair) {
    json_t *changes = json_array();
    for (size_t i = 0; i < pair->change_count; i++) {
        const MetricChange *change = &pair->changes[i];
        json_array_append_new(changes,
                              json_pack("{ss so so ss}", "metric", change->fact->title, "before",
                                        make_number(change->before), "after",
                                        make_number(change->after), "unit", change->fact->unit));
    }
    json_t *json = json_object();
    json_object_set_new(json, "before", side_to_json(&pair->before));
    json_object_set_new(json, "after", side_to_json(&pair->after));
    put_string(json, "paired_by", paired_by_phrase(pair->paired_by));
    put_number(json, "speedup", pair->speedup);
    json_object_set_new(json, "metrics", changes);
    json_object_set_new(json, "fixed", string_list_to_json(&pair->fixed));
    json_object_set_new(json, "new", string_list_to_json(&pair->introduced));
    json_object_set_new(json, "remaining", string_list_to_json(&pair->remaining));
    json_object_set_new(json, "not_comparable", string_list_to_json(&pair->not_comparable));
    return json;
}

static json_t *gate_to_json(const Diff *diff) {
    json_t *failures = json_array();
    for (size_t i = 0; i < diff->failure_count; i++) {
        char *why = gate_failure_phrase(&diff->failures[i]);
        json_array_append_new(
            failures,
            json_pack("{so ss}", "kernel", make_string(diff->failures[i].kernel), "why", why));
        free(why);
    }
    return json_pack("{so sb so}", "limit_pct", make_number(diff->gate_pct), "passed",
                     !diff->failure_count, "failures", failures);
}

json_t *diff_to_json(const Diff *diff) {
    json_t *pairs = json_array();
    for (size_t i = 0; i < diff->pair_count; i++)
        json_array_append_new(pairs, pair_to_json(&diff->pairs[i]));
    json_t *json = json_pack("{so so so}", "pairs", pairs, "only_before",
                             string_list_to_json(&diff->only_before), "only_after",
                             string_list_to_json(&diff->only_after));
    if (!isnan(diff->gate_pct))
        json_object_set_new(json, "gate", gate_to_json(diff));
    return json;
}

void diff_free(Diff *diff) {
    for (size_t i = 0; i < diff->pair_count; i++) {
        KernelPair *pair = &diff->pairs[i];
        free(pair->before.summary);
        free(pair->after.summary);
        free(pair->changes);
        string_list_free(&pair->fixed);
        string_list_free(&pair->introduced);
        string_list_free(&pair->remaining);
        string_list_free(&pair->not_comparable);
    }
    free(diff->pairs);
    free(diff->failures);
    string_list_free(&diff->only_before);
    string_list_free(&diff->only_after);
    *diff = (Diff){0};
}
