/* Parses a quantity's file, and decides which probes can measure the quantity. The key
 * "highest_of", "formula" or "reported" tells the quantity's kind, and a file with none of them is
 * measured. Every name that a formula uses is collected in `mentions`. The names of launch facts
 * and of counters are then removed, which leaves the other quantities that this one refers to. */
#include "agent/catalogue/quantity.h"

#include "runtime/base/memory.h"

const char *const SEARCH_NAMES[] = {
    [SEARCH_REPEAT] = "repeat", [SEARCH_SETTLE] = "settle", [SEARCH_MAXIMISE] = "maximise",
    [SEARCH_STEPS] = "steps",   [SEARCH_BISECT] = "bisect", NULL,
};
ASSERT_NAMES_END_AT(SEARCH_NAMES, SEARCH_BISECT);
const char *const SOURCE_NAMES[] = {
    [SOURCE_DRIVER] = "driver",
    [SOURCE_NVML] = "nvml",
    [SOURCE_NCU] = "ncu",
    [SOURCE_SENSORS] = "sensors",
    NULL,
};
ASSERT_NAMES_END_AT(SOURCE_NAMES, SOURCE_SENSORS);
static const char *const PICK_NAMES[] = {
    [PICK_MEDIAN] = "median", [PICK_HIGHEST] = "highest", [PICK_SETTLED] = "settled", NULL};
ASSERT_NAMES_END_AT(PICK_NAMES, PICK_SETTLED);
static const char *const CLAIM_CHECK_NAMES[] = {
    [CLAIM_CHECK_NONE] = "nothing",
    [CLAIM_CHECK_RATED_CLOCK] = "rating",
    [CLAIM_CHECK_DRAM_PEAK] = "pins",
    [CLAIM_CHECK_MEMORY_SIZE] = "memory_size",
    NULL,
};
ASSERT_NAMES_END_AT(CLAIM_CHECK_NAMES, CLAIM_CHECK_MEMORY_SIZE);

#define COMMON_KEYS                                                                                \
    "format quantity definition author unit names asked_as only_when_named untested_on_hardware"
#define MEASURED_KEYS                                                                              \
    "tolerance_pct pick hold_s sustain_s expect needs workloads reducer ways preconditions "       \
    "checks cross_checks claim beside counters methods sizes first_step step_height "              \
    "step_averaged least_step least_rise requires elusive slower_is_no_doubt best_repeats "        \
    "follows_clock launch_ms pilot_bytes least_bytes try_all_above"

enum { DEFAULT_REPEATS = 5, MAX_NAMES = 32 };

const char *const POINT_FACT_NAMES[] = {
    "footprint", "operations",    "ways",         "records",         "buffer_bytes", "shared_bytes",
    "opted_in",  "timed_threads", "pinned_bytes", "timed_registers", "peer_bytes",   NULL};

static json_t *read_formulas(Fields fields, const char *key, Values *mentions) {
    json_t *formulas = field_object(fields, key), *json;
    const char *name;
    json_object_foreach(formulas, name, json) {
        formula_field((Fields){formulas, fields.error}, name, mentions);
    }
    return formulas;
}

static json_t *read_lists(Fields fields, const char *key, size_t max_count) {
    json_t *lists = field_object(fields, key), *list;
    if (json_object_size(lists) > max_count)
        error_set(fields.error, "\"%s\" may name at most %zu parameter%s", key, max_count,
                  plural(max_count));
    const char *name;
    json_object_foreach(lists, name, list) {
        bool numbers = json_array_size(list) >= 1 && json_array_size(list) <= MAX_SWEEP;
        for (size_t i = 0; i < json_array_size(list); i++)
            numbers = numbers && json_is_number(json_array_get(list, i));
        if (!numbers)
            error_set(fields.error, "\"%s\": \"%.80s\" must list 1 to %d numbers", key, name,
                      MAX_SWEEP);
    }
    return lists;
}

bool method_parse(json_t *json, Method *method, Values *mentions, Error *error) {
    Fields fields = fields_of(json,
                              "probe hypothesis search repeats parameters retry sweep tune "
                              "outdone_from fastest_on witness",
                              error);
    method->probe = field_identifier(fields, "probe");
    method->hypothesis = field_string(fields, "hypothesis");
    method->search = (Search)field_choice(fields, "search", SEARCH_NAMES, SEARCH_REPEAT);
    method->repeats =
        (unsigned)field_integer_or(fields, "repeats", 1, MAX_REPEATS, DEFAULT_REPEATS);
    method->outdone_from = (int)field_integer_or(fields, "outdone_from", 1, INT32_MAX, INT32_MAX);
    method->fastest_on = field_array(fields, "fastest_on", MAX_NAMES);
    for (size_t i = 0; i < json_array_size(method->fastest_on); i++)
        if (!json_is_integer(json_array_get(method->fastest_on, i)))
            error_set(error, "\"fastest_on\" must list architectures, such as 120");
    method->is_witness = field_flag(fields, "witness");
    if (method->is_witness && method->search != SEARCH_STEPS)
        error_set(error, "a \"witness\" needs the search \"steps\"");
    method->parameters = read_formulas(fields, "parameters", mentions);
    method->retry = read_formulas(fields, "retry", mentions);
    method->sweep = read_lists(fields, "sweep", 1);
    method->tune = read_lists(fields, "tune", MAX_PARAMETERS);
    return !error_is_set(error);
}

bool method_fits(const Method *method, const Probe *probe, Error *error) {
    json_t *const named[] = {method->parameters, method->retry, method->sweep, method->tune};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        const char *name;
        json_t *value;
        json_object_foreach(named[i], name, value) {
            if (!probe_parameter(probe, name))
                return FAIL(error, "%s has no parameter %.80s", probe->name, name);
        }
    }
    if (method->search == SEARCH_STEPS && probe->reducer.kind != REDUCER_STEPS)
        return FAIL(error, "the search \"steps\" needs a probe with the reducer \"steps\"");
    if (method->search == SEARCH_BISECT && probe->reducer.kind != REDUCER_LIMIT)
        return FAIL(error, "the search \"bisect\" needs a probe with the reducer \"limit\"");
    return true;
}

bool method_is_outdone(const Method *method, int architecture) {
    for (size_t i = 0; i < json_array_size(method->fastest_on); i++)
        if (json_integer_value(json_array_get(method->fastest_on, i)) == architecture)
            return false;
    return architecture >= method->outdone_from;
}

const Method *quantity_witness(const Quantity *quantity) {
    for (size_t i = 0; i < quantity->method_count; i++)
        if (quantity->methods[i].is_witness)
            return &quantity->methods[i];
    return NULL;
}

bool quantity_has_as_witness(const Quantity *quantity, const Probe *probe) {
    const Method *witness = quantity_witness(quantity);
    return witness && strings_equal(witness->probe, probe->name);
}

static bool reducer_sweeps_ways(ReducerKind kind) {
    return kind == REDUCER_RISE || kind == REDUCER_KNEE || kind == REDUCER_GROWTH;
}

/* These reducers change what a value means, so a probe may use one only if the quantity's own
 * "reducer" key asks for it. */
static bool reducer_must_be_requested(ReducerKind kind) {
    return reducer_sweeps_ways(kind) || kind == REDUCER_STEPS || kind == REDUCER_LIMIT;
}

bool quantity_accepts(const Quantity *quantity, const Probe *probe, Error *error) {
    Reducer reducer = probe->reducer;
    if (quantity_is_derived(quantity))
        return FAIL(error, "%s is worked out from other quantities; measure those instead",
                    quantity->id);
    if (quantity->origin == ORIGIN_REPORTED)
        return FAIL(error, "%s is reported by the driver, NVML or ncu, and no probe can measure it",
                    quantity->id);
    if (quantity->workloads.count && !string_list_has(&quantity->workloads, probe->workload))
        return FAIL(error, "a workload of kind %s does not measure %s, which needs the kind %s",
                    probe->workload, quantity->id, quantity->workloads.items[0]);
    if (quantity->fixes_reducer && reducer.kind != quantity->reducer)
        return FAIL(error, "%s needs the reducer \"%s\"", quantity->id,
                    REDUCER_NAMES[quantity->reducer]);
    if (!quantity->fixes_reducer && reducer_must_be_requested(reducer.kind))
        return FAIL(error, "the reducer \"%s\" does not measure %s", REDUCER_NAMES[reducer.kind],
                    quantity->id);
    /* A knee and a maximum are plain numbers, which a quantity that asks for them may take as
     * bytes. */
    bool counts_bytes = quantity->fixes_reducer && quantity->unit->dimension == DIMENSION_BYTES &&
                        (reducer.kind == REDUCER_KNEE || reducer.kind == REDUCER_MAXIMUM);
    if (reducer_dimension(reducer) != quantity->unit->dimension && !counts_bytes)
        return FAIL(error, "the reducer gives %s, but %s is %s",
                    dimension_name(reducer_dimension(reducer)), quantity->id,
                    dimension_name(quantity->unit->dimension));
    return true;
}

bool quantity_is_derived(const Quantity *quantity) {
    return quantity->origin == ORIGIN_HIGHEST || quantity->origin == ORIGIN_FORMULA;
}

bool quantity_suffers_from_contention(const Quantity *quantity) {
    Dimension dimension = quantity->unit->dimension;
    /* A size or a count can come from timing too, as a cache size does. Its reducer tells. */
    if (quantity->fixes_reducer && dimension != DIMENSION_FREQUENCY)
        return reducer_divides((Reducer){.kind = quantity->reducer});
    return quantity->origin == ORIGIN_MEASURED && dimension != DIMENSION_COUNT &&
           dimension != DIMENSION_FREQUENCY;
}

static size_t read_rules(Fields fields, const char *key, Rule *rules, Values *mentions) {
    json_t *list = field_array(fields, key, MAX_RULES);
    for (size_t i = 0; i < json_array_size(list); i++) {
        Fields rule = fields_of(json_array_get(list, i), "holds why", fields.error);
        field_string(rule, "holds"); /* refuses a plain number, which would be no rule */
        rules[i].holds = formula_field(rule, "holds", mentions);
        rules[i].why = field_string(rule, "why");
    }
    return json_array_size(list);
}

static void read_pair(Quantity *quantity, Fields fields, const char *key, Formula *low,
                      Formula *high) {
    json_t *pair = field_array(fields, key, 2);
    if (json_array_size(pair) != 2) {
        error_set(fields.error, "\"%s\" must be [LOW, HIGH]", key);
        return;
    }
    *low = formula_read(json_array_get(pair, 0), &quantity->mentions, fields.error);
    *high = formula_read(json_array_get(pair, 1), &quantity->mentions, fields.error);
}

static double read_fraction(Fields fields, const char *key, double fallback) {
    double fraction = field_number_or(fields, key, fallback);
    if (fraction <= 0 || fraction >= 1)
        error_set(fields.error, "\"%s\" must lie between 0 and 1", key);
    return fraction;
}

/* Reads the keys that guide the reducers "steps" and "knee". The default sizes suit an L2 cache,
 * and every L2 built so far lies well between them.
 *
 * A step is read a third of the way up by default. A cache set misses only once it overflows, so
 * most of the rise lies beyond the capacity. For an evenly hashed 16-way cache, the midpoint of the
 * step is 3% too high. */
static void read_curve_keys(Quantity *quantity, Fields fields) {
    Formula from = {.constant = 256 << 10}, to = {.constant = 512 << 20};
    if (field(fields, "sizes"))
        read_pair(quantity, fields, "sizes", &from, &to);
    quantity->smallest_bytes = from.constant;
    quantity->largest_bytes = to.constant;
    bool are_valid = from.constant >= 1 && from.constant < to.constant && to.constant <= 0x1p40;
    if (!are_valid)
        error_set(fields.error, "\"sizes\" must be two plain numbers of bytes from 1 to 2^40, with "
                                "the smaller one first");
    quantity->step.is_first = field_flag(fields, "first_step");
    quantity->step.height = read_fraction(fields, "step_height", 1.0 / 3);
    quantity->step.is_averaged = field_flag(fields, "step_averaged");
    quantity->step.least_step = read_fraction(fields, "least_step", 0.08);
    quantity->least_rise = read_fraction(fields, "least_rise", 0.1);
}

static void read_reduction(Quantity *quantity, Fields fields) {
    quantity->pick = (Pick)field_choice(fields, "pick", PICK_NAMES, PICK_MEDIAN);
    quantity->slower_is_no_doubt = field_flag(fields, "slower_is_no_doubt");
    quantity->best_repeats = (size_t)field_integer_or(fields, "best_repeats", 3, MAX_REPEATS, 0);
    bool is_rate = quantity->unit && quantity->unit->dimension == DIMENSION_RATE;
    quantity->follows_clock =
        is_rate && (!field(fields, "follows_clock") || field_flag(fields, "follows_clock"));
    quantity->launch_ms = field_number_or(fields, "launch_ms", 0);
    if (quantity->launch_ms != 0) {
        quantity->pilot_bytes = formula_field(fields, "pilot_bytes", &quantity->mentions);
        if (field(fields, "least_bytes"))
            quantity->least_bytes = formula_field(fields, "least_bytes", &quantity->mentions);
        if (!is_rate || quantity->launch_ms < 0)
            error_set(fields.error, "\"launch_ms\" must be positive, and is only for a rate");
    }
    if (field(fields, "try_all_above"))
        quantity->try_all_above = formula_field(fields, "try_all_above", &quantity->mentions);
    quantity->hold_s = field_number_or(fields, "hold_s", 0);
    quantity->sustain_s = field_number_or(fields, "sustain_s", 0);
    if (quantity->sustain_s < 0 || quantity->sustain_s > 60 ||
        (quantity->sustain_s > 0 && quantity->pick != PICK_SETTLED))
        error_set(fields.error,
                  "\"sustain_s\" must be from 0 to 60, and needs \"pick\": \"settled\"");
    quantity->tolerance = field_number(fields, "tolerance_pct") / 100;
    if (quantity->tolerance < 0 || quantity->tolerance > 0.5)
        error_set(fields.error, "\"tolerance_pct\" must be from 0 to 50");
    quantity->fixes_reducer = field(fields, "reducer") != NULL;
    quantity->reducer = (ReducerKind)field_choice(fields, "reducer", REDUCER_NAMES, REDUCER_RATIO);
    read_curve_keys(quantity, fields);
    if (reducer_sweeps_ways(quantity->reducer)) {
        Formula from = {0}, to = {0};
        read_pair(quantity, fields, "ways", &from, &to);
        quantity->ways_from = from.constant;
        quantity->ways_to = to.constant;
    }
}

static bool read_methods(Quantity *quantity, Fields fields) {
    json_t *methods = field_array(fields, "methods", MAX_METHODS);
    if (error_is_set(fields.error))
        return false;
    quantity->method_count = json_array_size(methods);
    for (size_t i = 0; i < quantity->method_count; i++)
        if (!method_parse(json_array_get(methods, i), &quantity->methods[i], &quantity->mentions,
                          fields.error))
            return FAIL_WITHIN(fields.error, "method %zu", i + 1);
    return true;
}

static void read_counter_rules(Quantity *quantity, Fields fields) {
    CounterRules *counter_rules = &quantity->counter_rules;
    counter_rules->metrics = field_object(fields, "metrics");
    counter_rules->one_pass = field_flag(fields, "one_pass");
    counter_rules->rule_count =
        read_rules(fields, "checks", counter_rules->rules, &quantity->mentions);
    const char *name;
    json_t *list;
    json_object_foreach(counter_rules->metrics, name, list) {
        field_strings((Fields){counter_rules->metrics, fields.error}, name, MAX_NAMES);
        values_remove(&quantity->mentions, name);
    }
}

static void read_formula(Quantity *quantity, Fields fields) {
    quantity->origin = ORIGIN_FORMULA;
    quantity->needs = string_list_from_json(field_strings(fields, "needs", MAX_NAMES));
    quantity->formula = formula_field(fields, "formula", &quantity->mentions);
    for (size_t i = 0; i < quantity->mentions.count; i++)
        if (!string_list_has(&quantity->needs, quantity->mentions.items[i].name))
            error_set(fields.error, "\"needs\" must list %s, which the formula names",
                      quantity->mentions.items[i].name);
}

/* Malformed checks are no error, because analysis version 3 does not read this key on a derived
 * quantity, and the templates and transcripts that were written for it must keep loading. */
static void read_derived_checks(Quantity *quantity) {
    Error problem = {0};
    quantity->check_count = read_rules((Fields){quantity->json, &problem}, "checks",
                                       quantity->checks, &quantity->check_names);
    if (!error_is_set(&problem))
        return;
    quantity->check_count = 0;
    values_free(&quantity->check_names);
    quantity->checks_problem = copy_string(problem.message);
}

static void read_reported(Quantity *quantity, Fields fields) {
    Fields reported = fields_of(field(fields, "reported"), "by scale vet", fields.error);
    json_t *reported_by = field_array(reported, "by", MAX_REPORTED_BY);
    quantity->origin = ORIGIN_REPORTED;
    quantity->needs = string_list_from_json(field_strings(fields, "needs", MAX_NAMES));
    quantity->beside = field_string_or(fields, "beside", NULL);
    quantity->claim_scale = field_number_or(reported, "scale", 1);
    quantity->claim_check =
        (ClaimCheck)field_choice(reported, "vet", CLAIM_CHECK_NAMES, CLAIM_CHECK_NONE);
    quantity->reported_by_count = json_array_size(reported_by);
    for (size_t i = 0; i < quantity->reported_by_count; i++) {
        Fields reporter = fields_of(json_array_get(reported_by, i), "source name", fields.error);
        quantity->reported_by[i] =
            (ReportedBy){(ClaimSource)field_choice(reporter, "source", SOURCE_NAMES, -1),
                         field_identifier(reporter, "name")};
    }
}

/* Removes from `mentions` the names that rules may use but that are not quantities. */
static void forget_built_in_names(Quantity *quantity) {
    for (const char *const *name = POINT_FACT_NAMES; *name; name++)
        values_remove(&quantity->mentions, *name);
    values_remove(&quantity->mentions, "value");
    values_remove(&quantity->mentions, "mhz");
    values_remove(&quantity->mentions, CLAIMED_DRAM_PEAK);
}

static void read_measured(Quantity *quantity, Fields fields) {
    read_reduction(quantity, fields);
    read_pair(quantity, fields, "expect", &quantity->expect_low, &quantity->expect_high);
    quantity->needs = string_list_from_json(field_strings(fields, "needs", MAX_NAMES));
    quantity->workloads = string_list_from_json(field_strings(fields, "workloads", MAX_NAMES));
    if (field(fields, "workloads") && !quantity->workloads.count)
        error_set(fields.error, "\"workloads\" is empty; leave it out to accept any");
    quantity->precondition_count =
        read_rules(fields, "preconditions", quantity->preconditions, &quantity->mentions);
    quantity->requirement_count =
        read_rules(fields, "requires", quantity->requirements, &quantity->mentions);
    quantity->elusive = field_string_or(fields, "elusive", NULL);
    quantity->check_count = read_rules(fields, "checks", quantity->checks, &quantity->mentions);
    quantity->cross_check_count =
        read_rules(fields, "cross_checks", quantity->cross_checks, &quantity->mentions);
    quantity->beside = field_string_or(fields, "beside", NULL);
    if (field(fields, "claim")) {
        Fields claim = fields_of(field(fields, "claim"), "name scale", fields.error);
        quantity->claim = field_identifier(claim, "name");
        quantity->claim_scale = field_number_or(claim, "scale", 1);
    }
    read_methods(quantity, fields);
    if (field(fields, "counters"))
        read_counter_rules(quantity, fields_of(field(fields, "counters"), "metrics one_pass checks",
                                               fields.error));
    forget_built_in_names(quantity);
}

Quantity *quantity_parse(json_t *json, Error *error) {
    Quantity *quantity = NEW(Quantity);
    quantity->json = json_incref(json);
    Fields fields =
        fields_of(json, COMMON_KEYS " " MEASURED_KEYS " highest_of formula reported", error);
    quantity->by_model = template_heading(fields);
    quantity->id = field_identifier(fields, "quantity");
    quantity->definition = field_string(fields, "definition");
    quantity->asked_as = field_string_or(fields, "asked_as", NULL);
    quantity->is_only_when_named = field_flag(fields, "only_when_named");
    quantity->is_untested = field_flag(fields, "untested_on_hardware");
    quantity->unit = unit_field(fields, "unit");
    quantity->names = field_strings(fields, "names", MAX_NAMES);
    if (field(fields, "highest_of")) {
        quantity->origin = ORIGIN_HIGHEST;
        quantity->needs = string_list_from_json(field_strings(fields, "highest_of", MAX_NAMES));
    } else if (field(fields, "formula")) {
        read_formula(quantity, fields);
    } else if (field(fields, "reported")) {
        read_reported(quantity, fields);
    } else {
        read_measured(quantity, fields);
    }
    if (quantity_is_derived(quantity))
        read_derived_checks(quantity);
    if (!error_is_set(error))
        return quantity;
    quantity_free(quantity);
    return NULL;
}

void quantity_list_unused_keys(const Quantity *quantity, Text *keys) {
    static const char *const used[] = {
        [ORIGIN_MEASURED] = COMMON_KEYS " " MEASURED_KEYS,
        [ORIGIN_HIGHEST] = COMMON_KEYS " highest_of checks",
        [ORIGIN_FORMULA] = COMMON_KEYS " formula needs checks",
        [ORIGIN_REPORTED] = COMMON_KEYS " reported needs beside",
    };
    const char *key;
    json_t *value;
    json_object_foreach(quantity->json, key, value) {
        if (!is_listed_word(used[quantity->origin], key))
            text_join(keys, ", ", "\"%s\"", key);
    }
}

void quantity_free(Quantity *quantity) {
    if (!quantity)
        return;
    json_decref(quantity->json);
    values_free(&quantity->mentions);
    values_free(&quantity->check_names);
    free(quantity->checks_problem);
    string_list_free(&quantity->needs);
    string_list_free(&quantity->workloads);
    free(quantity);
}

/* A requirement that cannot be evaluated, usually because its inputs are not measured yet, does not
 * show that the GPU lacks the quantity. */
const char *quantity_lacking(const Quantity *quantity, const Values *known) {
    for (size_t i = 0; i < quantity->requirement_count; i++) {
        Error cannot_tell = {0};
        if (formula_value(quantity->requirements[i].holds, known, 1, &cannot_tell) == 0)
            return quantity->requirements[i].why;
    }
    return NULL;
}

bool quantity_detects_contention(const Quantity *quantity) {
    return strings_equal(quantity->id, TIME_SHARE_QUANTITY) ||
           strings_equal(quantity->id, SLOWDOWN_QUANTITY);
}

char *quantity_wording(const Quantity *quantity) {
    return format_string("%s %s", quantity->id, quantity->asked_as ? quantity->asked_as : "");
}
