/* Reads facts.json, rules.json and the datasheets of chips.json into a Ruleset. Every name is
 * resolved to a slot here, so a misspelt name or key is an error at load. Strings are borrowed from
 * the parsed templates, which are also kept until the process ends. */
#include "agent/diagnose/ruleset.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

#define CASE_KEYS "when unless saves floor cause evidence fixes explains blame opcodes holds_up"

size_t ruleset_slot(const Ruleset *ruleset, const char *name) {
    size_t slot;
    return name_index_find(&ruleset->slots, name, &slot) ? slot : SIZE_MAX;
}

static double formula_result(const Derivation *derivation, const double values[]) {
    for (size_t i = 0; i < derivation->input_count; i++) {
        if (isnan(values[derivation->inputs[i]]))
            return NAN;
        derivation->scope.items[i].value = values[derivation->inputs[i]];
    }
    /* A formula that fails, as by dividing by zero, only leaves the value unknown. This runs very
     * often, so the error's whole buffer is not cleared. */
    Error unused;
    unused.message[0] = '\0';
    return formula_value(derivation->formula, &derivation->scope, NAN, &unused);
}

static double sum_or_max(const Derivation *derivation, const double values[]) {
    double result = NAN;
    for (size_t i = 0; i < derivation->input_count; i++) {
        double value = values[derivation->inputs[i]];
        if (derivation->kind == DERIVE_SUM && !isnan(result) && !isnan(value))
            result += value;
        else
            result = fmax(result, value); /* If one of the two is NaN, fmax gives the other. */
    }
    return result;
}

double derivation_value(const Derivation *derivation, const double values[]) {
    double result = derivation->kind == DERIVE_FORMULA ? formula_result(derivation, values)
                                                       : sum_or_max(derivation, values);
    return isfinite(result) ? result : (double)NAN;
}

static size_t add_slot(Ruleset *ruleset, FactDefinition fact) {
    name_index_set(&ruleset->slots, fact.name, ruleset->fact_count);
    *PUSH(ruleset->facts, ruleset->fact_count) = fact;
    return ruleset->fact_count - 1;
}

/* A name that is not yet known is taken for a metric of ncu's, and given a new slot. */
static size_t metric_slot(Ruleset *ruleset, const char *name) {
    size_t slot = ruleset_slot(ruleset, name);
    if (slot == SIZE_MAX) {
        slot = add_slot(ruleset, (FactDefinition){.name = name});
        wanted_metrics_add(&ruleset->wanted, name, slot);
    }
    return slot;
}

static size_t known_slot(const Ruleset *ruleset, const char *name, Error *error) {
    size_t slot = ruleset_slot(ruleset, name);
    if (slot == SIZE_MAX)
        error_set(error, "there is no fact named \"%s\"", name);
    return slot;
}

static Derivation read_formula(const Ruleset *ruleset, json_t *json, Error *error) {
    Derivation derivation = {.kind = DERIVE_FORMULA};
    derivation.formula = formula_read(json, &derivation.scope, error);
    for (size_t i = 0; i < derivation.scope.count; i++)
        *PUSH(derivation.inputs, derivation.input_count) =
            known_slot(ruleset, derivation.scope.items[i].name, error);
    return derivation;
}

/* The forms are "METRIC", {"is": FORMULA}, {"sum": [METRIC, ...]} and {"max": [METRIC, ...]}. */
static Derivation read_derivation(Ruleset *ruleset, json_t *json, Error *error) {
    Derivation derivation = {.kind = DERIVE_COPY};
    if (json_is_string(json)) {
        *PUSH(derivation.inputs, derivation.input_count) =
            metric_slot(ruleset, json_string_value(json));
        return derivation;
    }
    Fields fields = fields_of(json, "is sum max", error);
    if (field(fields, "is"))
        return read_formula(ruleset, field(fields, "is"), error);
    derivation.kind = field(fields, "sum") ? DERIVE_SUM : DERIVE_MAX;
    json_t *names = field_strings(fields, derivation.kind == DERIVE_SUM ? "sum" : "max", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(names); i++)
        *PUSH(derivation.inputs, derivation.input_count) =
            metric_slot(ruleset, string_at(names, i));
    return derivation;
}

static Track read_track(Fields fields) {
    Track track = {.id = field_string(fields, "id"),
                   .title = field_string(fields, "title"),
                   .metric = pattern_compile(field_string(fields, "metric"), fields.error),
                   .full_scale_kind = FULL_SCALE_HIGHEST};
    if (strings_equal(string_in(fields.object, "full"), "cycles")) {
        track.full_scale_kind = FULL_SCALE_CYCLES;
    } else if (field(fields, "full")) {
        track.full_scale_kind = FULL_SCALE_FIXED;
        track.full_scale = field_number(fields, "full");
    }
    return track;
}

static bool read_facts_file(Ruleset *ruleset, Fields file) {
    Error *error = file.error;
    const char *name;
    json_t *entry;
    json_object_foreach(field_object(file, "facts"), name, entry) {
        FactDefinition fact = {.name = name};
        for (size_t i = 0; i < json_array_size(entry); i++)
            *PUSH(fact.derivations, fact.derivation_count) =
                read_derivation(ruleset, json_array_get(entry, i), error);
        add_slot(ruleset, fact);
    }
    Fields labels = {field_object(file, "labels"), error};
    json_object_foreach(labels.object, name, entry) {
        size_t slot = metric_slot(ruleset, field_string(labels, name));
        wanted_metrics_add(&ruleset->wanted, name, slot);
    }
    Fields quotes = {field_object(file, "quotes"), error};
    json_object_foreach(quotes.object, name, entry) {
        *PUSH(ruleset->quotes, ruleset->quote_count) = (QuotedMetric){
            pattern_compile(field_string(quotes, name), error), metric_slot(ruleset, name)};
    }
    json_t *tracks = field_array(file, "timeline", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(tracks); i++)
        *PUSH(ruleset->tracks, ruleset->track_count) =
            read_track(fields_of(json_array_get(tracks, i), "id title metric full", error));
    ruleset->wanted.id_count = ruleset->fact_count;
    return !error_is_set(error);
}

static void check_placeholders(const Ruleset *ruleset, const char *text, Error *error) {
    for (const char *open = text; (open = strchr(open, '{')); open++) {
        char *name = format_string("%.*s", (int)strcspn(open + 1, "}"), open + 1);
        known_slot(ruleset, name, error);
        free(name);
    }
}

/* A case takes from its rule each key that it does not give itself. This returns the fields of
 * whichever of the two gives the key. */
static Fields giver_of(const char *key, Fields own, Fields rule) {
    return field(own, key) ? own : rule;
}

static Derivation read_case_formula(const Ruleset *ruleset, const char *key, Fields own,
                                    Fields rule) {
    json_t *json = field(giver_of(key, own, rule), key);
    return json ? read_formula(ruleset, json, own.error) : (Derivation){.kind = DERIVE_FORMULA};
}

static RuleCase read_case(const Ruleset *ruleset, Fields own, Fields rule) {
    Error *error = own.error;
    RuleCase read = {.when = read_case_formula(ruleset, "when", own, rule),
                     .saves = read_case_formula(ruleset, "saves", own, rule),
                     .floor = read_case_formula(ruleset, "floor", own, rule),
                     .blame = read_case_formula(ruleset, "blame", own, rule),
                     .holds_up = read_case_formula(ruleset, "holds_up", own, rule),
                     .cause = field_string(giver_of("cause", own, rule), "cause")};
    if (!read.when.formula.present || !read.saves.formula.present)
        error_set(error, "each case needs \"when\" and \"saves\"");
    check_placeholders(ruleset, read.cause, error);
    read.explains =
        string_list_from_json(field_strings(giver_of("explains", own, rule), "explains", SIZE_MAX));
    const char *opcodes = field_string_or(giver_of("opcodes", own, rule), "opcodes", NULL);
    read.opcodes = opcodes ? pattern_compile(opcodes, error) : NULL;

    json_t *unless = field_array(giver_of("unless", own, rule), "unless", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(unless); i++)
        *PUSH(read.unless, read.unless_count) =
            read_formula(ruleset, json_array_get(unless, i), error);
    json_t *evidence = field_strings(giver_of("evidence", own, rule), "evidence", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(evidence); i++)
        *PUSH(read.evidence, read.evidence_count) =
            known_slot(ruleset, string_at(evidence, i), error);
    json_t *fixes = field_array(giver_of("fixes", own, rule), "fixes", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(fixes); i++) {
        Fields fix = fields_of(json_array_get(fixes, i), "fix rationale", error);
        *PUSH(read.fixes, read.fix_count) =
            (Fix){field_string(fix, "fix"), field_string(fix, "rationale")};
    }
    return read;
}

static char *command_for_sections(const json_t *sections) {
    Text command = {0};
    text_add(&command, "ncu --clock-control none --section SpeedOfLight");
    for (size_t i = 0; i < json_array_size(sections); i++)
        text_add(&command, " --section %s", string_at(sections, i));
    text_add(&command, " -o report PROGRAM");
    return text_take(&command);
}

static DiagnosisRule read_rule(const Ruleset *ruleset, json_t *json, Error *error) {
    Fields fields = fields_of(json, "id limit sections tail_cause unrated cases " CASE_KEYS, error);
    DiagnosisRule rule = {.id = field_identifier(fields, "id"),
                          .kind = field_flag(fields, "limit") ? FINDING_LIMIT : FINDING_BOTTLENECK,
                          .ncu_command =
                              command_for_sections(field_strings(fields, "sections", SIZE_MAX)),
                          .tail_cause = field_string_or(fields, "tail_cause", NULL),
                          .unrated = field_string_or(fields, "unrated", NULL)};
    if (rule.unrated)
        check_placeholders(ruleset, rule.unrated, error);
    json_t *cases = field_array(fields, "cases", SIZE_MAX);
    if (!json_array_size(cases))
        error_set(error, "it needs at least one entry in \"cases\"");
    for (size_t i = 0; i < json_array_size(cases); i++)
        *PUSH(rule.cases, rule.case_count) =
            read_case(ruleset, fields_of(json_array_get(cases, i), CASE_KEYS, error), fields);
    return rule;
}

static bool has_rule_after(const Ruleset *ruleset, size_t index, const char *id) {
    for (size_t i = index + 1; i < ruleset->rule_count; i++)
        if (strings_equal(ruleset->rules[i].id, id))
            return true;
    return false;
}

/* A rule can hide only the rules that come after it, so any other id is a mistake. */
static bool check_explains(const Ruleset *ruleset, size_t index, Error *error) {
    const DiagnosisRule *rule = &ruleset->rules[index];
    for (const RuleCase *each = rule->cases; each < rule->cases + rule->case_count; each++)
        for (size_t i = 0; i < each->explains.count; i++)
            if (!has_rule_after(ruleset, index, each->explains.items[i]))
                return FAIL(error, "the rule %s explains \"%s\", but no rule after it has that id",
                            rule->id, each->explains.items[i]);
    return true;
}

static ShownFacts read_shown_facts(const Ruleset *ruleset, Fields file, const char *key) {
    ShownFacts shown = {0};
    json_t *rows = field_array(file, key, SIZE_MAX);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        Fields row = fields_of(json_array_get(rows, i), "fact title unit", file.error);
        *PUSH(shown.items, shown.count) =
            (ShownFact){.slot = known_slot(ruleset, field_string(row, "fact"), file.error),
                        .title = field_string(row, "title"),
                        .unit = field_string_or(row, "unit", "")};
    }
    return shown;
}

static bool read_rules_file(Ruleset *ruleset, Fields file) {
    Error *error = file.error;
    json_t *rules = field_array(file, "rules", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(rules); i++) {
        DiagnosisRule rule = read_rule(ruleset, json_array_get(rules, i), error);
        *PUSH(ruleset->rules, ruleset->rule_count) = rule;
        if (error_is_set(error))
            return FAIL_WITHIN(error, "the rule %s", rule.id);
    }
    for (size_t i = 0; i < ruleset->rule_count; i++)
        check_explains(ruleset, i, error);
    ruleset->remarks = string_list_from_json(field_strings(file, "remarks", SIZE_MAX));
    ruleset->figures = read_shown_facts(ruleset, file, "figures");
    ruleset->stalls = read_shown_facts(ruleset, file, "stalls");
    ruleset->compared = read_shown_facts(ruleset, file, "compared");
    return !error_is_set(error);
}

static bool read_chips_file(Ruleset *ruleset, Fields file) {
    json_t *rows = field_array(file, "datasheets", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        Fields row = fields_of(json_array_get(rows, i), "match architecture sms dram_gbps tflops",
                               file.error);
        Datasheet *sheet = PUSH(ruleset->datasheets, ruleset->datasheet_count);
        *sheet = (Datasheet){.name = pattern_compile(field_string(row, "match"), file.error),
                             .architecture = field_number(row, "architecture"),
                             .sms = field_number(row, "sms"),
                             .dram_gbps = field_number(row, "dram_gbps")};
        Fields tflops = {field_object(row, "tflops"), file.error};
        const char *precision;
        json_t *value;
        json_object_foreach(tflops.object, precision, value) {
            values_set(&sheet->tflops, precision, field_number(tflops, precision));
        }
    }
    return !error_is_set(file.error);
}

static bool read_file(Ruleset *ruleset, const char *path, bool (*read)(Ruleset *, Fields),
                      Error *error) {
    json_t *json = embedded_table(path);
    if (!json) /* embedded_table keeps no error, so the file is parsed again to get one. */
        json_decref(embedded_json(path, error));
    return (json && read(ruleset, fields_of(json, NULL, error))) ||
           FAIL_WITHIN(error, "templates/%s", path);
}

const Ruleset *ruleset_built_in(Error *error) {
    static Ruleset ruleset;
    static Error mistake;
    static bool is_loaded;
    if (!is_loaded && !error_is_set(&mistake))
        is_loaded = read_file(&ruleset, "diagnosis/facts.json", read_facts_file, &mistake) &&
                    read_file(&ruleset, "diagnosis/rules.json", read_rules_file, &mistake) &&
                    read_file(&ruleset, "chips.json", read_chips_file, &mistake);
    if (is_loaded)
        return &ruleset;
    error_set(error, "%s", mistake.message);
    return NULL;
}
