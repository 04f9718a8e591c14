/* Parses a probe's manifest, one section at a time, and refuses unknown keys. Formulas are only
 * checked for syntax here, and render.c evaluates them. Every name that they use is collected in
 * `needs`. At the end the probe's own names are removed, which leaves the quantities that must be
 * measured before the probe can run. */
#include "agent/catalogue/probe.h"

#include <string.h>

#include "runtime/base/memory.h"

const char *const REDUCER_NAMES[] = {
    [REDUCER_RATIO] = "ratio",       [REDUCER_SLOPE] = "slope",
    [REDUCER_DISTINCT] = "distinct", [REDUCER_MAXIMUM] = "maximum",
    [REDUCER_RISE] = "rise",         [REDUCER_STEPS] = "steps",
    [REDUCER_LIMIT] = "limit",       [REDUCER_KNEE] = "knee",
    [REDUCER_GROWTH] = "growth",     NULL,
};
ASSERT_NAMES_END_AT(REDUCER_NAMES, REDUCER_GROWTH);
static const char *const TERM_NAMES[] = {[TERM_CYCLES] = "cycles",
                                         [TERM_TIME] = "time",
                                         [TERM_OPERATIONS] = "operations",
                                         [TERM_ENERGY] = "energy",
                                         NULL};
ASSERT_NAMES_END_AT(TERM_NAMES, TERM_ENERGY);

/* The formulas of buffers, steps and the checksum may use the workload's names. */
static const char *const WORKLOAD_NAMES[] = {"footprint", "operations", "ways", "records"};
/* Only the checksum's formula may use these names. */
static const char *const PROOF_NAMES[] = {"seed", "round", "index", "value"};

const Parameter *probe_parameter(const Probe *probe, const char *name) {
    for (size_t i = 0; i < probe->parameter_count; i++)
        if (strings_equal(probe->parameters[i].name, name))
            return &probe->parameters[i];
    return NULL;
}

static Formula required_formula(Probe *probe, Fields fields, const char *key) {
    if (!field(fields, key))
        error_set(fields.error, "\"%s\" is missing", key);
    return formula_field(fields, key, &probe->needs);
}

static bool read_parameter(Probe *probe, const char *name, json_t *json, Error *error) {
    enum { INTEGER, NUMBER };
    static const char *const types[] = {[INTEGER] = "integer", [NUMBER] = "number", NULL};
    if (!is_identifier(name))
        return FAIL(error,
                    "a name may have only letters, digits and '_', may not start with a digit, "
                    "and may be at most %d characters long",
                    NAME_SIZE - 1);
    if (probe->parameter_count == MAX_PARAMETERS)
        return FAIL(error, "a probe may have at most %d parameters", MAX_PARAMETERS);
    for (size_t i = 0; i < COUNT_OF(PROOF_NAMES); i++)
        if (strings_equal(name, PROOF_NAMES[i]))
            return FAIL(error, "this name is reserved for the \"proof\" formula; choose another");
    Fields fields = fields_of(json, "type default min max multiple_of values", error);
    Parameter *parameter = &probe->parameters[probe->parameter_count++];
    parameter->name = name;
    parameter->integer = field_choice(fields, "type", types, INTEGER) == INTEGER;
    parameter->fallback = required_formula(probe, fields, "default");
    parameter->min = formula_field(fields, "min", &probe->needs);
    parameter->max = formula_field(fields, "max", &probe->needs);
    parameter->multiple_of =
        (double)field_integer_or(fields, "multiple_of", 1, INT32_MAX, parameter->integer ? 1 : 0);
    parameter->choices = field_array(fields, "values", MAX_SWEEP);
    return !error_is_set(error);
}

static const Parameter *named_parameter(const Probe *probe, Fields fields, const char *key) {
    const char *name = field_string_or(fields, key, NULL);
    const Parameter *parameter = probe_parameter(probe, name);
    if (name && !parameter)
        error_set(fields.error, "\"%s\" names %.80s, which is not one of the \"parameters\"", key,
                  name);
    return parameter;
}

static bool read_parameters(Probe *probe, Fields fields) {
    json_t *parameters = field_object(fields, "parameters"), *json;
    if (error_is_set(fields.error))
        return false;
    const char *name;
    json_object_foreach(parameters, name, json) {
        if (!read_parameter(probe, name, json, fields.error))
            return FAIL_WITHIN(fields.error, "parameter \"%.80s\"", name);
    }
    probe->size_parameter = named_parameter(probe, fields, "size_parameter");
    probe->work_parameter = named_parameter(probe, fields, "work_parameter");
    return !error_is_set(fields.error);
}

static bool read_workload(Probe *probe, json_t *json, Error *error) {
    Fields fields = fields_of(json, "kind footprint operations ways", error);
    probe->workload = field_identifier(fields, "kind");
    if (strlen(probe->workload) >= WORKLOAD_KIND_SIZE)
        error_set(error, "\"kind\" may have at most %d characters", WORKLOAD_KIND_SIZE - 1);
    probe->footprint = formula_field(fields, "footprint", &probe->needs);
    probe->operations = required_formula(probe, fields, "operations");
    probe->ways = formula_field(fields, "ways", &probe->needs);
    return !error_is_set(error) || FAIL_WITHIN(error, "workload");
}

static bool read_buffers(Probe *probe, Fields fields, BufferPlace place) {
    static const char *const keys[PLACE_COUNT] = {
        [PLACE_DEVICE] = "buffers", [PLACE_HOST] = "host_buffers", [PLACE_PEER] = "peer_buffers"};
    const char *key = keys[place];
    json_t *buffers = field_object(fields, key), *json;
    if (probe->buffer_count + json_object_size(buffers) > MAX_BUFFERS)
        return FAIL(fields.error, "a probe may have at most %d buffers", MAX_BUFFERS);
    const char *name;
    json_object_foreach(buffers, name, json) {
        Formula bytes = required_formula(probe, (Fields){buffers, fields.error}, name);
        probe->buffers[probe->buffer_count++] = (BufferPlan){name, bytes, place};
    }
    return !error_is_set(fields.error) || FAIL_WITHIN(fields.error, "%s", key);
}

static size_t buffer_index(const Probe *probe, const char *name, Error *error) {
    for (size_t i = 0; i < probe->buffer_count; i++)
        if (strings_equal(probe->buffers[i].name, name))
            return i;
    error_set(error, "there is no buffer \"%.80s\"; to pass a number, write {\"u32\": FORMULA}",
              name);
    return 0;
}

static void read_argument(Probe *probe, StepPlan *plan, json_t *json, Error *error) {
    size_t index = plan->fixed.argument_count++;
    Argument *argument = &plan->fixed.arguments[index];
    if (json_is_string(json)) {
        argument->value = (double)buffer_index(probe, json_string_value(json), error);
        return;
    }
    for (ArgumentType type = 0; ARGUMENT_TYPE_NAMES[type]; type++) {
        if (type != ARGUMENT_BUFFER && json_object_size(json) == 1 &&
            json_object_get(json, ARGUMENT_TYPE_NAMES[type])) {
            Fields fields = {json, error};
            const char *key = ARGUMENT_TYPE_NAMES[type];
            argument->type = type;
            if (argument_names_buffer(type))
                argument->value = (double)buffer_index(probe, field_string(fields, key), error);
            else
                plan->arguments[index] = required_formula(probe, fields, key);
            return;
        }
    }
    error_set(error,
              "an argument must be a buffer's name; {TYPE: FORMULA} where TYPE is u32, u64, f32 "
              "or f64; or {\"texture\": BUFFER} or {\"texture_2d\": BUFFER}");
}

static void read_launch(Probe *probe, StepPlan *plan, Fields fields) {
    snprintf(plan->fixed.kernel, NAME_SIZE, "%s", field_identifier(fields, "launch"));
    plan->grid = required_formula(probe, fields, "grid");
    plan->block = required_formula(probe, fields, "block");
    plan->shared = formula_field(fields, "shared", &probe->needs);
    plan->times = formula_field(fields, "times", &probe->needs);
    plan->fixed.is_graph = field_flag(fields, "graph");
    json_t *arguments = field_array(fields, "arguments", MAX_ARGUMENTS);
    for (size_t i = 0; i < json_array_size(arguments); i++)
        read_argument(probe, plan, json_array_get(arguments, i), fields.error);
}

static void read_fill(Probe *probe, StepPlan *plan, Fields fields) {
    plan->fixed.buffer = buffer_index(probe, field_string(fields, "fill"), fields.error);
    plan->value = formula_field(fields, "value", &probe->needs);
}

static void read_copy(Probe *probe, StepPlan *plan, Fields fields) {
    plan->fixed.buffer = buffer_index(probe, field_string(fields, "copy"), fields.error);
    plan->fixed.from = buffer_index(probe, field_string(fields, "from"), fields.error);
}

static void read_set(Probe *probe, StepPlan *plan, Fields fields) {
    plan->fixed.attribute = (Attribute)field_choice(fields, "set", ATTRIBUTE_NAMES, -1);
    snprintf(plan->fixed.kernel, NAME_SIZE, "%s", field_identifier(fields, "kernel"));
    plan->value = required_formula(probe, fields, "value");
}

static bool read_step(Probe *probe, StepPlan *plan, json_t *json, Error *error) {
    static const struct {
        const char *keys;
        void (*read)(Probe *, StepPlan *, Fields);
    } forms[] = {
        [STEP_LAUNCH] = {"launch grid block shared times graph arguments timer once when",
                         read_launch},
        [STEP_FILL] = {"fill value timer once when", read_fill},
        [STEP_COPY] = {"copy from timer once when", read_copy},
        [STEP_SET] = {"set kernel value once when", read_set},
    };
    Step *step = &plan->fixed;
    /* A step's kind is told by which of the kinds' names it has as a key. */
    while (STEP_KIND_NAMES[step->kind] && !json_object_get(json, STEP_KIND_NAMES[step->kind]))
        step->kind++;
    if (step->kind >= COUNT_OF(forms))
        return FAIL(
            error,
            "a step must be an object with the key \"launch\", \"fill\", \"copy\" or \"set\"");
    Fields fields = fields_of(json, forms[step->kind].keys, error);
    forms[step->kind].read(probe, plan, fields);
    step->timer = (Timer)field_choice(fields, "timer", TIMER_NAMES, TIMER_NONE);
    step->once = field_flag(fields, "once");
    plan->when = formula_field(fields, "when", &probe->needs);
    if (step->timer == TIMER_NONE)
        return !error_is_set(error);
    if (probe->timer != TIMER_NONE)
        return FAIL(error, "only one step may have a \"timer\"");
    if (step->once || plan->when.present)
        return FAIL(error, "the step with the \"timer\" must run in every repeat, so it may not "
                           "have \"once\" or \"when\"");
    probe->timer = step->timer;
    return !error_is_set(error);
}

static bool read_steps(Probe *probe, Fields fields) {
    json_t *steps = field_array(fields, "steps", MAX_STEPS);
    probe->step_count = json_array_size(steps);
    for (size_t i = 0; i < probe->step_count; i++)
        if (!read_step(probe, &probe->steps[i], json_array_get(steps, i), fields.error))
            return FAIL_WITHIN(fields.error, "step %zu", i + 1);
    return probe->timer != TIMER_NONE ||
           FAIL(fields.error, "one of the \"steps\" must have a \"timer\": kernel, event or host");
}

static bool read_proof(Probe *probe, json_t *json, Error *error) {
    if (json_object_size(json) != 1)
        return FAIL(error, "\"proof\" must be {\"each\": FORMULA} or {\"sum\": FORMULA}");
    Fields fields = fields_of(json, "each sum", error);
    Values names = {0};
    probe->proof_kind = field(fields, "sum") ? PROOF_SUM : PROOF_EACH;
    probe->proof = formula_read(json_object_iter_value(json_object_iter(json)), &names, error);
    probe->proof_varies = values_have(&names, "index") || values_have(&names, "value");
    for (size_t i = 0; i < COUNT_OF(PROOF_NAMES); i++)
        values_remove(&names, PROOF_NAMES[i]);
    values_merge(&probe->needs, &names);
    values_free(&names);
    return !error_is_set(error) || FAIL_WITHIN(error, "proof");
}

static bool read_reducer(Probe *probe, json_t *json, Error *error) {
    Fields fields = fields_of(json, "kind of per", error);
    Reducer *reducer = &probe->reducer;
    reducer->kind = (ReducerKind)field_choice(fields, "kind", REDUCER_NAMES, -1);
    if (reducer_divides(*reducer)) {
        reducer->of = (Term)field_choice(fields, "of", TERM_NAMES, -1);
        reducer->per = (Term)field_choice(fields, "per", TERM_NAMES, -1);
    }
    if (reducer->kind == REDUCER_LIMIT)
        reducer->counts_threads = strings_equal(string_in(json, "of"), "threads");
    if (reducer_dimension(*reducer) == DIMENSION_NONE)
        error_set(error, "%s per %s does not measure anything; change \"of\" or \"per\"",
                  TERM_NAMES[reducer->of], TERM_NAMES[reducer->per]);
    if ((reducer->kind == REDUCER_STEPS || reducer->kind == REDUCER_LIMIT) &&
        !probe->size_parameter)
        error_set(error, "\"%s\" needs a \"size_parameter\"", REDUCER_NAMES[reducer->kind]);
    return !error_is_set(error) || FAIL_WITHIN(error, "reducer");
}

static int64_t format_of(Fields fields) {
    return field_integer_or(fields, "format", 1, INT32_MAX, FIRST_TEMPLATE_FORMAT);
}

static bool read_instruction(Probe *probe, Fields fields) {
    probe->per_instruction = formula_field(fields, "per_instruction", &probe->needs);
    if (probe->by_model && probe->per_instruction.present)
        return FAIL(fields.error, "a model's probe may not have \"per_instruction\"; sonde works "
                                  "out the bytes or FLOPs of an instruction from its machine code");
    if (declaration_read(field(fields, "instruction"), &probe->instruction, fields.error) &&
        (probe->by_user || probe->by_model))
        declaration_check_mnemonics(&probe->instruction, fields.error);
    probe->is_held_to_code = format_of(fields) > FIRST_TEMPLATE_FORMAT || probe->instruction.count;
    return !error_is_set(fields.error);
}

void manifest_forget_instruction(json_t *manifest) {
    json_object_del(manifest, "instruction");
    json_object_del(manifest, "per_instruction");
    put_number(manifest, "format", FIRST_TEMPLATE_FORMAT);
}

bool template_heading(Fields fields) {
    enum { PERSON, MODEL };
    static const char *const authors[] = {[PERSON] = "person", [MODEL] = "model", NULL};
    /* This replaces any earlier error, which may only be about a key that the newer format added.
     */
    if (format_of(fields) > TEMPLATE_FORMAT)
        *fields.error = (Error){
            .message =
                "its \"format\" is newer than this version of sonde can read; upgrade sonde"};
    return field_choice(fields, "author", authors, PERSON) == MODEL;
}

static bool read_heading(Probe *probe, Fields fields) {
    probe->by_model = template_heading(fields);
    probe->name = field_identifier(fields, "probe");
    probe->summary = field_string(fields, "summary");
    probe->is_untested = field_flag(fields, "untested_on_hardware");
    probe->edited = field_flag(fields, "edited");
    probe->by_user = probe->edited || (field(fields, "author") && !probe->by_model);
    probe->records = formula_field(fields, "records", &probe->needs);
    probe->max_architecture = INT32_MAX;
    if (field(fields, "architectures")) {
        Fields range = fields_of(field(fields, "architectures"), "min max specific", fields.error);
        probe->is_specific = field_flag(range, "specific");
        probe->min_architecture = (int)field_integer_or(range, "min", 0, INT32_MAX, 0);
        probe->max_architecture = (int)field_integer_or(range, "max", 0, INT32_MAX, INT32_MAX);
    }
    return !error_is_set(fields.error);
}

/* Any name in a formula that the probe does not define itself must be a quantity. */
static void keep_only_quantities(Probe *probe) {
    for (size_t i = 0; i < probe->parameter_count; i++)
        values_remove(&probe->needs, probe->parameters[i].name);
    for (size_t i = 0; i < COUNT_OF(WORKLOAD_NAMES); i++)
        values_remove(&probe->needs, WORKLOAD_NAMES[i]);
}

Probe *probe_parse(json_t *manifest, const char *source, Error *error) {
    Probe *probe = NEW(Probe);
    probe->manifest = json_incref(manifest);
    probe->source = copy_string(source);
    Fields fields = fields_of(manifest,
                              "format probe summary source author edited architectures parameters "
                              "size_parameter work_parameter workload buffers records steps proof "
                              "reducer measures host_buffers peer_buffers instruction "
                              "per_instruction untested_on_hardware",
                              error);
    if (strlen(source) > MAX_SOURCE_BYTES)
        error_set(error, "the source may have at most %d bytes", MAX_SOURCE_BYTES);
    if (read_heading(probe, fields) && read_instruction(probe, fields) &&
        read_parameters(probe, fields) && read_workload(probe, field(fields, "workload"), error) &&
        read_buffers(probe, fields, PLACE_DEVICE) && read_buffers(probe, fields, PLACE_HOST) &&
        read_buffers(probe, fields, PLACE_PEER) && read_steps(probe, fields) &&
        read_proof(probe, field(fields, "proof"), error) &&
        read_reducer(probe, field(fields, "reducer"), error)) {
        keep_only_quantities(probe);
        return probe;
    }
    probe_free(probe);
    return NULL;
}

void probe_free(Probe *probe) {
    if (!probe)
        return;
    json_decref(probe->manifest);
    values_free(&probe->needs);
    free(probe->source);
    free(probe);
}

Values probe_inputs(const Probe *probe, const Values *known) {
    Values inputs = values_named(known, &probe->needs);
    /* A parameter may take its default from the quantity of the same name. */
    for (size_t i = 0; i < probe->parameter_count; i++) {
        const char *name = probe->parameters[i].name;
        if (values_have(known, name))
            values_set(&inputs, name, values_get(known, name));
    }
    return inputs;
}

bool probe_times_a_kernel(const Probe *probe) {
    const StepPlan *step = probe->steps;
    while (step->fixed.timer == TIMER_NONE)
        step++;
    return step->fixed.kind == STEP_LAUNCH;
}

bool probe_needs_peer(const Probe *probe) {
    for (size_t i = 0; i < probe->buffer_count; i++)
        if (probe->buffers[i].place == PLACE_PEER)
            return true;
    return false;
}

bool probe_suits(const Probe *probe, int architecture) {
    return architecture >= probe->min_architecture && architecture <= probe->max_architecture;
}

bool reducer_divides(Reducer reducer) {
    return reducer.kind != REDUCER_DISTINCT && reducer.kind != REDUCER_MAXIMUM &&
           reducer.kind != REDUCER_LIMIT;
}

bool reducer_reads_shape(Reducer reducer) {
    return reducer.kind == REDUCER_STEPS || reducer.kind == REDUCER_KNEE ||
           reducer.kind == REDUCER_GROWTH;
}

bool reducer_uses(Reducer reducer, Term term) {
    return reducer_divides(reducer) && (reducer.of == term || reducer.per == term);
}

Dimension reducer_dimension(Reducer reducer) {
    static const Dimension quotients[TERM_COUNT][TERM_COUNT] = {
        [TERM_CYCLES] = {[TERM_TIME] = DIMENSION_FREQUENCY, [TERM_OPERATIONS] = DIMENSION_CYCLES},
        [TERM_TIME] = {[TERM_OPERATIONS] = DIMENSION_TIME},
        [TERM_OPERATIONS] = {[TERM_CYCLES] = DIMENSION_PER_CYCLE, [TERM_TIME] = DIMENSION_RATE},
        [TERM_ENERGY] = {[TERM_OPERATIONS] = DIMENSION_ENERGY},
    };
    if (reducer.kind == REDUCER_STEPS || reducer.kind == REDUCER_LIMIT)
        return reducer.counts_threads ? DIMENSION_COUNT : DIMENSION_BYTES;
    if (!reducer_divides(reducer) || reducer_reads_shape(reducer))
        return DIMENSION_COUNT;
    return quotients[reducer.of][reducer.per];
}
