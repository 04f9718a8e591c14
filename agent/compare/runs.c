#include "agent/compare/runs.h"

#include <dirent.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "agent/results/evidence.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MAX_EVIDENCE_BYTES = 256 << 20, MAX_DEPTH = 4 };
/* What is reported is a setting or a size, which drivers give with small differences. */
static const double REPORTED_TOLERANCE = 0.01;

static const char *past_string(const char *at) {
    for (at++; *(at += strcspn(at, "\"\\")) == '\\';)
        at += at[1] ? 2 : 1;
    return at + (*at == '"');
}

/* For a string, an array or an object. */
static const char *past_value(const char *at) {
    for (int depth = 0; *at;) {
        depth += strchr("[{", *at) ? 1 : strchr("]}", *at) ? -1 : 0;
        at = *at == '"' ? past_string(at) : at + 1;
        if (depth <= 0)
            break;
        at += strcspn(at, "\"[]{}");
    }
    return at;
}

/* NULL for an object's first key. */
static const char *comma_before(const char *key, const char *start) {
    while (key > start && strchr(" \t\r\n", key[-1]))
        key--;
    return key > start && key[-1] == ',' ? key - 1 : NULL;
}

/* Nine tenths of the text is not needed here, and parsing it would be nearly all of the time. */
static json_t *skim(const char *path, const char *text, Error *error) {
    static const char *const unneeded[] = {
        "\"estimates\"",           "\"reasoning\"", "\"definition\"",
        "\"cross_checks\"",        "\"claims\"",    "\"counters\"",
        "\"environment_skipped\"", "\"source\"",    "\"concluded_by\""};
    Text kept = {0};
    const char *from = text;
    for (const char *at = text; (at = strchr(at, '"'));) {
        const char *key = at;
        at = past_string(at);
        const char *colon = at + strspn(at, " \t\r\n");
        const char *value = *colon == ':' ? colon + 1 + strspn(colon + 1, " \t\r\n") : "";
        for (size_t i = 0; *value && strchr("\"[", *value) && i < COUNT_OF(unneeded); i++) {
            if (key[1] != unneeded[i][1] || !starts_with(key, unneeded[i]))
                continue;
            const char *comma = comma_before(key, from);
            text_add_bytes(&kept, from, (size_t)((comma ? comma : value) - from));
            text_add_bytes(&kept, "0", comma ? 0 : 1);
            from = at = past_value(value);
        }
    }
    text_add_bytes(&kept, from, strlen(from));
    json_t *json = json_loadb(kept.data, kept.length, 0, NULL);
    text_free(&kept);
    return json ? json : parse_json(path, text, strlen(text), error); /* which says where */
}

static const Measure *measure_for(PastRuns *runs, const char *id, json_t *entry,
                                  const Catalogue *catalogue) {
    for (size_t i = 0; i < runs->measure_count; i++)
        if (strcmp(runs->measures[i].id, id) == 0)
            return &runs->measures[i];
    const Quantity *known = catalogue_quantity(catalogue, id);
    const Unit *unit = known ? known->unit : unit_named(string_in(entry, "unit"));
    if (!unit || !is_identifier(id) || (known && quantity_detects_contention(known)))
        return NULL;
    Measure *measure = PUSH(runs->measures, runs->measure_count);
    snprintf(measure->id, sizeof measure->id, "%s", id);
    measure->unit = unit;
    /* What is worked out from others would only repeat them, and no two cards are equally warm. */
    measure->tolerance =
        !known                             ? number_in(entry, "tolerance_pct") / 100
        : known->origin == ORIGIN_MEASURED ? known->tolerance
        : known->origin == ORIGIN_REPORTED && !strings_equal(unit->family, "temperature")
            ? REPORTED_TOLERANCE
            : (double)NAN;
    return measure;
}

static void take_values(PastRuns *runs, PastRun *run, json_t *entries, const Catalogue *catalogue) {
    const char *name;
    json_t *entry;
    json_object_foreach(entries, name, entry) {
        const char *id = string_in(entry, "quantity");
        const Unit *unit = unit_named(string_in(entry, "unit"));
        const Measure *measure = id && unit && !entry_is_disputed_or_failed(entry)
                                     ? measure_for(runs, id, entry, catalogue)
                                     : NULL;
        if (!measure || !units_convert(unit, measure->unit) || values_have(&run->values, id))
            continue;
        double value =
            number_in(entry, "value") *
            conversion_factor(unit, measure->unit, values_get(&run->values, CLOCK_QUANTITY));
        if (isfinite(value))
            values_set(&run->values, id,
                       unit == measure->unit ? value : round_significant(value, 12));
    }
}

static char *copy_or_null(const char *string) { return string ? copy_string(string) : NULL; }

static void take_evidence(PastRuns *runs, PastRun *run, json_t *evidence,
                          const Catalogue *catalogue) {
    json_t *card = member(evidence, "card"), *claims = member(evidence, "driver_claims"), *entry;
    const char *model = string_in(member(evidence, "nvml_claims"), "name"), *name;
    model = model ? model : string_in(claims, "name");
    run->model = copy_string(model ? model : "an unnamed GPU");
    run->host = copy_or_null(string_in(card, "host"));
    run->uuid = copy_or_null(string_in(claims, "uuid"));
    run->index = number_in(card, "index");
    run->conditions = json_array();
    json_array_extend(run->conditions, member(evidence, "environment"));
    json_array_extend(run->conditions, member(card, "alerts"));
    /* A time in ns can be put in cycles only once the clock is known, which is in either list. */
    for (int pass = 0; pass < 3; pass++)
        take_values(runs, run, member(evidence, pass == 1 ? "supporting" : "targets"), catalogue);
    json_object_foreach(member(evidence, "targets"), name, entry) {
        bool has_value = !isnan(number_in(entry, "value")) ||
                         (string_in(entry, "value") && !string_in(entry, "quantity"));
        if (entry_is_disputed_or_failed(entry) || !has_value)
            text_join(&run->doubts, ", ", "%s (%s)", name,
                      entry_is_disputed_or_failed(entry) ? string_or_empty(entry, "status")
                                                         : "no value");
    }
    if (member(evidence, "ended") && !strings_equal(string_in(evidence, "ended"), "finished"))
        text_join(&run->doubts, ", ", "the checks that it did not get to (%s)",
                  string_or_empty(evidence, "ended"));
}

static bool holds(const char *directory, const char *name) {
    char *path = format_string("%s/%s", directory, name);
    bool is_there = access(path, F_OK) == 0;
    free(path);
    return is_there;
}

/* A run that is named twice must not outvote the others. */
static bool is_new(PastRuns *runs, const char *file) {
    char *real = realpath(file, NULL);
    const char *key = real ? real : file;
    runs->seen = runs->seen ? runs->seen : json_object();
    bool was_seen = json_object_get(runs->seen, key) != NULL;
    json_object_set_new_nocheck(runs->seen, key, json_true());
    free(real);
    return !was_seen;
}

static void add_run(PastRuns *runs, const char *path, const Catalogue *catalogue) {
    bool is_folder = directory_exists(path);
    char *file = is_folder ? format_string("%s/evidence.json", path) : copy_string(path);
    if (!is_new(runs, file)) {
        free(file);
        return;
    }
    PastRun *run = PUSH(runs->items, runs->count);
    *run = (PastRun){.path = copy_string(path), .index = NAN};
    Error error = {0};
    Text text = {0};
    if (is_folder && !holds(path, "evidence.json"))
        error_set(&error, holds(path, "transcript.jsonl")
                              ? "its run did not end; 'sonde resume' carries it on"
                              : "it holds no run");
    json_t *evidence = !error_is_set(&error) && file_read(file, MAX_EVIDENCE_BYTES, &text, &error)
                           ? skim(file, text_string(&text), &error)
                           : NULL;
    if (number_in(evidence, "format") > EVIDENCE_FORMAT)
        error_set(&error, "its evidence is of a newer format; upgrade sonde");
    if (isnan(number_in(evidence, "format")) || !json_object_size(member(evidence, "targets")))
        error_set(&error, "%s is not a run's evidence", file_name(file));
    if (error_is_set(&error))
        run->trouble = copy_string(error.message);
    else
        take_evidence(runs, run, evidence, catalogue);
    json_decref(evidence);
    text_free(&text);
    free(file);
}

static void add_under(PastRuns *runs, const char *path, const Catalogue *catalogue, int depth) {
    bool may_hold_more =
        depth < MAX_DEPTH && !holds(path, "evidence.json") && !holds(path, "transcript.jsonl");
    struct dirent **entries = NULL;
    int count = may_hold_more ? scandir(path, &entries, NULL, versionsort) : 0;
    bool holds_more = false;
    for (int i = 0; i < count; i++) {
        char *inner =
            format_string("%s%s%s", path, ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        bool is_dangling = access(inner, F_OK) != 0;
        if (*entries[i]->d_name != '.' && (is_dangling || directory_exists(inner)) &&
            !holds(inner, "profile.json")) {
            add_under(runs, inner, catalogue, depth + 1);
            holds_more = true;
        }
        free(inner);
        free(entries[i]);
    }
    free(entries);
    if (!holds_more)
        add_run(runs, path, catalogue);
}

void past_runs_add(PastRuns *runs, const char *path, const Catalogue *catalogue) {
    add_under(runs, path, catalogue, 0);
}

void past_runs_free(PastRuns *runs) {
    for (PastRun *run = runs->items; run < runs->items + runs->count; run++) {
        char *const strings[] = {run->path, run->trouble, run->host, run->model, run->uuid};
        for (size_t i = 0; i < COUNT_OF(strings); i++)
            free(strings[i]);
        values_free(&run->values);
        json_decref(run->conditions);
        text_free(&run->doubts);
    }
    free(runs->items);
    free(runs->measures);
    json_decref(runs->seen);
}
