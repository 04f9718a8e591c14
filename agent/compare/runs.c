/* Finds run directories and reads their evidence.json. Values are converted to each quantity's own
 * unit, so that runs can be compared whatever names and units their specs used. */
#include "agent/compare/runs.h"

#include <dirent.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "agent/compare/evidence_reader.h"
#include "agent/results/evidence.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

/* How many levels of directories are searched for runs. */
enum { MAX_DEPTH = 4 };
/* How many parsed evidence files are held in memory at once. */
enum { BATCH_SIZE = 64 };

/* A status that this version does not know is not trusted either. */
static bool has_trusted_status(const json_t *entry) {
    const char *status = string_in(entry, "status");
    return strings_equal(status, STATUS_NAMES[STATUS_VERIFIED]) ||
           strings_equal(status, STATUS_NAMES[STATUS_MEASURED]) ||
           strings_equal(status, STATUS_NAMES[STATUS_REPORTED]);
}

/* Registers the quantity when it is first met. NULL for one that is not compared. */
static const Criteria *criteria_for(PastRuns *runs, const char *id, const Unit *unit,
                                    const json_t *entry, const Catalogue *catalogue) {
    size_t position;
    if (name_index_find(&runs->quantity_index, id, &position))
        return &runs->quantities[position];
    const Quantity *built_in = catalogue_quantity(catalogue, id);
    if (!is_identifier(id) || (built_in && quantity_detects_contention(built_in)))
        return NULL;
    name_index_set(&runs->quantity_index, id, runs->quantity_count);
    Criteria *criteria = PUSH(runs->quantities, runs->quantity_count);
    if (built_in)
        *criteria = criteria_for_built_in(built_in);
    else
        *criteria = criteria_for_custom(id, unit, number_in(entry, "tolerance_pct") / 100);
    return criteria;
}

static void read_values(PastRuns *runs, PastRun *run, json_t *entries, const Catalogue *catalogue) {
    const char *name;
    json_t *entry;
    json_object_foreach(entries, name, entry) {
        const char *id = string_in(entry, "quantity");
        if (!id || values_have(&run->values, id) || !has_trusted_status(entry))
            continue;
        const Unit *unit = unit_named(string_in(entry, "unit"));
        const Criteria *criteria = unit ? criteria_for(runs, id, unit, entry, catalogue) : NULL;
        if (!criteria || !units_convert(unit, criteria->unit))
            continue;
        double value = number_in(entry, "value");
        if (unit != criteria->unit) {
            double mhz = values_get(&run->values, CLOCK_QUANTITY);
            value = round_significant(value * conversion_factor(unit, criteria->unit, mhz), 12);
        }
        if (!isfinite(value))
            continue;
        values_set(&run->values, id, value);
        if (json_is_true(member(entry, "lower_bound")))
            values_set(&run->lower_bounds, id, value);
    }
}

static char *copy_or_null(const char *string) { return string ? copy_string(string) : NULL; }

static void read_identity(PastRun *run, const json_t *evidence) {
    const json_t *gpu = member(evidence, "card"), *driver = member(evidence, "driver_claims");
    const char *model = string_in(member(evidence, "nvml_claims"), "name");
    if (!model)
        model = string_in(driver, "name");
    run->model = copy_string(model ? model : "an unnamed GPU");
    run->host = copy_or_null(string_in(gpu, "host"));
    run->uuid = copy_or_null(string_in(driver, "uuid"));
    run->index = number_in(gpu, "index");
    run->peer = number_in(member(gpu, "peer"), "index");
}

static void read_findings(PastRun *run, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *finding = json_array_get(list, i);
        *PUSH(run->findings, run->finding_count) =
            (PastFinding){copy_string(string_or_empty(finding, "id")),
                          copy_string(string_or_empty(finding, "summary"))};
    }
}

static void list_unanswered(PastRun *run, const json_t *evidence) {
    const char *name;
    json_t *entry;
    json_object_foreach(member(evidence, "targets"), name, entry) {
        bool is_diagnosis = string_in(entry, "value") && !string_in(entry, "quantity");
        if (!has_trusted_status(entry))
            text_join(&run->unanswered, ", ", "%s (%s)", name, string_or_empty(entry, "status"));
        else if (isnan(number_in(entry, "value")) && !is_diagnosis)
            text_join(&run->unanswered, ", ", "%s (no value)", name);
    }
    if (member(evidence, "ended") && !strings_equal(string_in(evidence, "ended"), "finished"))
        text_join(&run->unanswered, ", ", "the checks that were left when it stopped (%s)",
                  string_or_empty(evidence, "ended"));
}

static void read_run(PastRuns *runs, PastRun *run, const json_t *evidence,
                     const Catalogue *catalogue) {
    read_identity(run, evidence);
    read_findings(run, member(evidence, "environment"));
    read_findings(run, member(member(evidence, "card"), "alerts"));
    /* Converting a time to cycles needs the clock, which may come later in either list. So the
     * targets are read once more at the end. */
    read_values(runs, run, member(evidence, "targets"), catalogue);
    read_values(runs, run, member(evidence, "supporting"), catalogue);
    read_values(runs, run, member(evidence, "targets"), catalogue);
    list_unanswered(run, evidence);
}

static bool has_file(const char *directory, const char *name) {
    char *path = format_string("%s/%s", directory, name);
    bool is_there = access(path, F_OK) == 0;
    free(path);
    return is_there;
}

/* False if the file is there already. A run that is named twice must count once, or it would pull
 * the typical value towards its own. */
static bool register_file(PastRuns *runs, const char *file) {
    char *real = realpath(file, NULL);
    const char *key = real ? real : file;
    size_t position;
    bool is_new = !name_index_find(&runs->files, key, &position);
    if (is_new)
        name_index_set(&runs->files, key, runs->count);
    free(real);
    return is_new;
}

static bool refuse_instruction_table(Error *error) {
    return FAIL(error,
                "it is a table of instructions; to compare those, name the directory of each");
}

static bool check_directory(const char *path, Error *error) {
    if (has_file(path, "evidence.json"))
        return true;
    if (has_file(path, "instructions.json"))
        return refuse_instruction_table(error);
    if (has_file(path, "transcript.jsonl"))
        return FAIL(error, "it did not finish; 'sonde resume' continues it");
    return FAIL(error, "the directory has no evidence.json or transcript.jsonl");
}

static bool check_evidence(const json_t *evidence, const char *file, Error *error) {
    double format = number_in(evidence, "format");
    if (member(evidence, "instructions"))
        return refuse_instruction_table(error);
    if (format > EVIDENCE_FORMAT)
        return FAIL(error, "its evidence has a newer format; upgrade sonde");
    if (isnan(format) || !json_object_size(member(evidence, "targets")))
        return FAIL(error, "%s is not a run's evidence", file_name(file));
    return true;
}

static void add_run(PastRuns *runs, const char *path) {
    char *file =
        directory_exists(path) ? format_string("%s/evidence.json", path) : copy_string(path);
    if (register_file(runs, file))
        *PUSH(runs->items, runs->count) =
            (PastRun){.path = copy_string(path), .evidence_path = file, .index = NAN, .peer = NAN};
    else
        free(file);
}

/* A link to nowhere may stand for a run that is gone, so it is kept, and reported as unreadable.
 * The directory of a 'sonde profile' is no run, and is passed over. */
static bool may_be_or_hold_a_run(const char *path) {
    bool is_dangling_link = access(path, F_OK) != 0;
    return *file_name(path) != '.' && (is_dangling_link || directory_exists(path)) &&
           !has_file(path, "profile.json");
}

/* A path with no directories under it is taken for a run, so that a missing run is reported. */
static void add_runs_under(PastRuns *runs, const char *path, int depth) {
    bool is_run = has_file(path, "evidence.json") || has_file(path, "transcript.jsonl");
    struct dirent **entries = NULL;
    int count = !is_run && depth < MAX_DEPTH ? scandir(path, &entries, NULL, versionsort) : 0;
    bool has_children = false;
    for (int i = 0; i < count; i++) {
        char *child =
            format_string("%s%s%s", path, ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        if (may_be_or_hold_a_run(child)) {
            add_runs_under(runs, child, depth + 1);
            has_children = true;
        }
        free(child);
        free(entries[i]);
    }
    free(entries);
    if (!has_children)
        add_run(runs, path);
}

static void read_batch(PastRuns *runs, PastRun *batch, size_t count, const Catalogue *catalogue) {
    EvidenceFile files[BATCH_SIZE] = {0};
    for (size_t i = 0; i < count; i++) {
        files[i].path = batch[i].evidence_path;
        if (!strings_equal(files[i].path, batch[i].path))
            check_directory(batch[i].path, &files[i].error);
    }
    evidence_files_read(files, count);
    for (size_t i = 0; i < count; i++) {
        EvidenceFile *file = &files[i];
        if (file->json && check_evidence(file->json, file->path, &file->error))
            read_run(runs, &batch[i], file->json, catalogue);
        else
            batch[i].read_error = copy_string(file->error.message);
        json_decref(file->json);
    }
}

PastRuns past_runs_read(const StringList *paths, const Catalogue *catalogue) {
    PastRuns runs = {0};
    for (size_t i = 0; i < paths->count; i++)
        add_runs_under(&runs, paths->items[i], 0);
    for (size_t first = 0; first < runs.count; first += BATCH_SIZE) {
        size_t left = runs.count - first;
        read_batch(&runs, &runs.items[first], left < BATCH_SIZE ? left : BATCH_SIZE, catalogue);
    }
    return runs;
}

static void past_run_free(PastRun *run) {
    free(run->path);
    free(run->evidence_path);
    free(run->read_error);
    free(run->host);
    free(run->model);
    free(run->uuid);
    values_free(&run->values);
    values_free(&run->lower_bounds);
    for (size_t i = 0; i < run->finding_count; i++) {
        free(run->findings[i].id);
        free(run->findings[i].summary);
    }
    free(run->findings);
    text_free(&run->unanswered);
}

void past_runs_free(PastRuns *runs) {
    for (size_t i = 0; i < runs->count; i++)
        past_run_free(&runs->items[i]);
    free(runs->items);
    free(runs->quantities);
    name_index_free(&runs->quantity_index);
    name_index_free(&runs->files);
}
