#include "agent/diagnose/diff.h"

#include <math.h>
#include <string.h>

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

enum { MOST_TO_COMPARE_BY_SPELLING = 200 };

typedef struct {
    const KernelGroups *before, *after;
    const KernelGroup **partners; /* for each kernel before; NULL while it has none */
    const char **reasons;
    bool *taken; /* for each kernel after */
} Pairing;

static void pair_up(Pairing *pairing, size_t before, size_t after, const char *reason) {
    pairing->partners[before] = &pairing->after->groups[after];
    pairing->reasons[before] = reason;
    pairing->taken[after] = true;
}

static void pair_by_name(Pairing *pairing) {
    json_t *places = json_object();
    for (size_t i = 0; i < pairing->after->group_count; i++)
        json_object_set_new_nocheck(places, pairing->after->groups[i].name,
                                    json_integer((json_int_t)i));
    for (size_t i = 0; i < pairing->before->group_count; i++) {
        json_t *place = json_object_get(places, pairing->before->groups[i].name);
        if (place)
            pair_up(pairing, i, (size_t)json_integer_value(place), "name");
    }
    json_decref(places);
}

/* The function's own name: no type, namespace, template arguments or parameters. */
static void stem_of(const char *name, char stem[NAME_SIZE]) {
    const char *start = name;
    for (const char *at = name; *at && !(strchr("<([", *at) && at > start); at++)
        if (*at == ' ' || *at == ':')
            start = at + 1;
    snprintf(stem, NAME_SIZE, "%.*s", (int)(*start ? 1 + strcspn(start + 1, "<([") : 0), start);
}

static double likeness(const KernelGroup *a, const KernelGroup *b) {
    char ours[NAME_SIZE], theirs[NAME_SIZE];
    stem_of(a->name, ours);
    stem_of(b->name, theirs);
    size_t shared = 0, longer = strlen(ours) > strlen(theirs) ? strlen(ours) : strlen(theirs);
    while (ours[shared] && ours[shared] == theirs[shared])
        shared++;
    double alike = 1 - (double)edit_distance(ours, theirs) / fmax(1, (double)longer);
    return fmax(alike, shared >= 5 ? 0.5 : 0) + 0.01 * (a->typical->grid == b->typical->grid);
}

static void pair_by_likeness(Pairing *pairing) {
    size_t rows = pairing->before->group_count, columns = pairing->after->group_count;
    if (rows > MOST_TO_COMPARE_BY_SPELLING || columns > MOST_TO_COMPARE_BY_SPELLING)
        return;
    double *scores = allocate(rows * columns, sizeof *scores);
    for (size_t i = 0; i < rows * columns; i++)
        scores[i] = pairing->partners[i / columns] || pairing->taken[i % columns]
                        ? 0
                        : likeness(&pairing->before->groups[i / columns],
                                   &pairing->after->groups[i % columns]);
    for (bool found = true; found;) {
        size_t best = SIZE_MAX;
        for (size_t i = 0; i < rows * columns; i++)
            if (!pairing->partners[i / columns] && !pairing->taken[i % columns] &&
                scores[i] >= 0.5 && (best == SIZE_MAX || scores[i] > scores[best]))
                best = i;
        found = best != SIZE_MAX;
        if (found)
            pair_up(pairing, best / columns, best % columns, "a similar name");
    }
    free(scores);
}

static void pair_the_last(Pairing *pairing) {
    size_t before = 0, after = 0, left_before = 0, left_after = 0;
    for (size_t i = 0; i < pairing->before->group_count; i++)
        if (!pairing->partners[i] && !left_before++)
            before = i;
    for (size_t i = 0; i < pairing->after->group_count; i++)
        if (!pairing->taken[i] && !left_after++)
            after = i;
    if (left_before == 1 && left_after == 1)
        pair_up(pairing, before, after, "being the only one left");
}

static json_t *moved_metrics(const Facts *before, const Facts *after) {
    json_t *moved = json_array(),
           *watched = json_object_get(before->ruleset->rules_json, "compared");
    for (size_t i = 0; i < json_array_size(watched); i++) {
        json_t *entry = json_array_get(watched, i);
        double was = fact(before, string_in(entry, "fact")),
               is = fact(after, string_in(entry, "fact"));
        if (strings_equal(string_in(entry, "unit"), "%") ? fabs(is - was) >= 5
                                                         : relative_gap(was, is) >= 0.1)
            json_array_append_new(moved,
                                  json_pack("{ss so so ss}", "metric", string_in(entry, "title"),
                                            "before", make_number(round_significant(was, 4)),
                                            "after", make_number(round_significant(is, 4)), "unit",
                                            string_in(entry, "unit")));
    }
    return moved;
}

static bool lists(json_t *diagnosis, const char *key, const char *id) {
    json_t *list = json_object_get(diagnosis, key);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strings_equal(string_in(json_array_get(list, i), "id"), id))
            return true;
    return false;
}

/* A fault that the other report could not be checked for is neither fixed nor new. */
static void sort_faults(json_t *own, json_t *other, json_t *only, json_t *both, json_t *unknown) {
    json_t *findings = json_object_get(own, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i), *id = json_object_get(finding, "id");
        if (strings_equal(string_in(finding, "kind"), "fault"))
            json_array_append(lists(other, "findings", json_string_value(id))      ? both
                              : lists(other, "not_checked", json_string_value(id)) ? unknown
                                                                                   : only,
                              id);
    }
}

static json_t *side_to_json(const KernelGroup *group, json_t *diagnosis) {
    return json_pack(
        "{so so sO so sO sO}", "kernel", make_string(group->name), "launches",
        make_number(group->launches), "duration_ns", json_object_get(diagnosis, "duration_ns"),
        "total_ns", make_number(group->total_ns), "category",
        json_object_get(diagnosis, "category"), "summary", json_object_get(diagnosis, "summary"));
}

static double mean_ns(const KernelGroup *group) {
    return group->all_timed ? group->total_ns / group->launches : (double)NAN;
}

static json_t *pair_to_json(const Pairing *pairing, size_t index) {
    const KernelGroup *before = &pairing->before->groups[index], *after = pairing->partners[index];
    Facts was = facts_of(pairing->before->ruleset, &pairing->before->report, before->typical);
    Facts is = facts_of(pairing->after->ruleset, &pairing->after->report, after->typical);
    json_t *old = diagnose_launch(&was, &pairing->before->ceilings),
           *now = diagnose_launch(&is, &pairing->after->ceilings);
    json_t *fixed = json_array(), *fresh = json_array(), *kept = json_array(),
           *unknown = json_array();
    sort_faults(old, now, fixed, kept, unknown);
    sort_faults(now, old, fresh, NULL, unknown);
    json_t *json =
        json_pack("{so so ss so so so so so so}", "before", side_to_json(before, old), "after",
                  side_to_json(after, now), "paired_by", pairing->reasons[index], "speedup",
                  make_number(round_significant(mean_ns(before) / mean_ns(after), 4)), "metrics",
                  moved_metrics(&was, &is), "fixed", fixed, "new", fresh, "remaining", kept,
                  "not_comparable", unknown);
    json_decref(old);
    json_decref(now);
    facts_free(&was);
    facts_free(&is);
    return json;
}

static void add_failure(json_t *failures, const char *kernel, char *why) {
    json_array_append_new(failures,
                          json_pack("{so ss}", "kernel", make_string(kernel), "why", why));
    free(why);
}

static json_t *gate_to_json(const Pairing *pairing, double limit_pct) {
    json_t *failures = json_array();
    for (size_t i = 0; i < pairing->before->group_count; i++) {
        const KernelGroup *before = &pairing->before->groups[i], *after = pairing->partners[i];
        double slower_pct = after ? 100 * (mean_ns(after) / mean_ns(before) - 1) : (double)NAN;
        if (!isfinite(slower_pct))
            add_failure(failures, before->name,
                        copy_string(after ? "a duration is missing"
                                          : "it is missing from the second report"));
        else if (slower_pct > limit_pct + 1e-9)
            add_failure(failures, before->name, format_string("it is %.3g%% slower", slower_pct));
    }
    for (size_t i = 0; i < pairing->after->group_count; i++)
        if (!pairing->taken[i])
            add_failure(failures, pairing->after->groups[i].name,
                        copy_string("it is missing from the first report"));
    return json_pack("{so sb so}", "limit_pct", make_number(limit_pct), "passed",
                     !json_array_size(failures), "failures", failures);
}

json_t *diff_studies(const KernelGroups *before, const KernelGroups *after, double limit_pct) {
    Pairing pairing = {before, after, allocate(before->group_count, sizeof(KernelGroup *)),
                       allocate(before->group_count, sizeof(char *)),
                       allocate(after->group_count, sizeof(bool))};
    pair_by_name(&pairing);
    pair_by_likeness(&pairing);
    pair_the_last(&pairing);
    json_t *pairs = json_array(), *gone = json_array(), *added = json_array();
    for (size_t i = 0; i < before->group_count; i++)
        json_array_append_new(pairing.partners[i] ? pairs : gone,
                              pairing.partners[i] ? pair_to_json(&pairing, i)
                                                  : make_string(before->groups[i].name));
    for (size_t i = 0; i < after->group_count; i++)
        if (!pairing.taken[i])
            json_array_append_new(added, make_string(after->groups[i].name));
    json_t *json =
        json_pack("{so so so so*}", "pairs", pairs, "only_before", gone, "only_after", added,
                  "gate", isnan(limit_pct) ? NULL : gate_to_json(&pairing, limit_pct));
    free(pairing.partners);
    free(pairing.reasons);
    free(pairing.taken);
    return json;
}
