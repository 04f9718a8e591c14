/* Evaluates the formulas of a probe's manifest in order: the parameters, the workload, the buffers
 * and the steps. Every number is checked against the limits of a job, so a bad manifest gives an
 * error that names the number, before anything reaches the GPU. */
#include "agent/catalogue/render.h"

#include <math.h>
#include <string.h>

#include "agent/catalogue/cuda_source.h"
#include "runtime/base/memory.h"

static const double MAX_BUFFER_BYTES = 0x1p40;
/* Pinned memory is taken from the whole host, and cannot be swapped out. */
static const double MAX_PINNED_BYTES = 0x1p30;

double parameter_round(const Parameter *parameter, double value) {
    double multiple = parameter->multiple_of;
    return multiple > 0 ? floor(value / multiple) * multiple : value;
}

static bool is_a_choice(const Parameter *parameter, double value, Error *error) {
    Text listed = {0};
    bool found = !parameter->choices;
    for (size_t i = 0; i < json_array_size(parameter->choices); i++) {
        double choice = json_number_value(json_array_get(parameter->choices, i));
        found = found || choice == value;
        text_join(&listed, ", ", "%.12g", choice);
    }
    if (!found)
        error_set(error, "%.12g is not one of %s", value, text_string(&listed));
    text_free(&listed);
    return found;
}

/* Adds the parameter's value to the scope, where the formulas of later parameters can use it. */
static bool resolve_parameter(const Parameter *parameter, const Values *chosen, Values *scope,
                              Error *error) {
    double wanted = values_get(chosen, parameter->name);
    if (!values_have(chosen, parameter->name))
        wanted = formula_value(parameter->fallback, scope, 0, error);
    double value = parameter_round(parameter, wanted);
    double min = formula_value(parameter->min, scope, -MAX_EXACT_INTEGER, error);
    double max = formula_value(parameter->max, scope, MAX_EXACT_INTEGER, error);
    if (value < min)
        error_set(error, "%.12g is below the minimum of %.12g", wanted, min);
    if (value > max)
        error_set(error, "%.12g is above the maximum of %.12g", wanted, max);
    if (error_is_set(error) || !is_a_choice(parameter, value, error))
        return FAIL_WITHIN(error, "parameter %s", parameter->name);
    values_set(scope, parameter->name, value);
    return true;
}

bool render_parameters(const Probe *probe, const Values *known, const Values *chosen,
                       Values *parameters, Error *error) {
    for (size_t i = 0; i < chosen->count; i++)
        if (!probe_parameter(probe, chosen->items[i].name))
            return FAIL(error, "%s has no parameter %s", probe->name, chosen->items[i].name);
    Values scope = probe_inputs(probe, known);
    bool ok = true;
    for (size_t i = 0; ok && i < probe->parameter_count; i++) {
        const Parameter *parameter = &probe->parameters[i];
        ok = resolve_parameter(parameter, chosen, &scope, error);
        if (ok)
            values_set(parameters, parameter->name, values_get(&scope, parameter->name));
    }
    values_free(&scope);
    return ok;
}

char *render_source(const Probe *probe, const Values *parameters) {
    Text source = {0};
    const char *at = probe->source;
    for (const char *open; (open = strstr(at, "{{"));) {
        size_t length = identifier_length(open + 2);
        char *name = format_string("%.*s", (int)length, open + 2);
        text_add_bytes(&source, at, (size_t)(open - at));
        if (starts_with(open + 2 + length, "}}") && values_have(parameters, name)) {
            text_add(&source, "%.16g", values_get(parameters, name));
            at = open + length + 4;
        } else {
            /* Only one brace is passed over, because the next may open a placeholder: {{{n}}}. */
            text_add(&source, "{");
            at = open + 1;
        }
        free(name);
    }
    text_add(&source, "%s", at);
    return text_take(&source);
}

CompileUnit *render_unit(const Probe *probe, const Values *parameters, json_t *headers,
                         Error *error) {
    char *source = render_source(probe, parameters);
    json_t *used = json_object(), *text;
    CompileUnit *unit = NULL;
    if (source_gather_headers(source, headers, used, error)) {
        unit = compile_unit_for_probe(source);
        unit->is_specific = probe->is_specific;
        const char *name;
        json_object_foreach(used, name, text) {
            compile_unit_set_header(unit, name, json_string_value(text));
        }
    }
    json_decref(used);
    free(source);
    return unit;
}

typedef struct {
    Values *scope;
    Error *error;
} Renderer;

/* Evaluates a formula that must give a whole number from `low` to `high`. If the manifest leaves
 * the formula out, the result is `low`. */
static uint64_t whole_number(Renderer renderer, const char *what, Formula formula, double low,
                             double high) {
    double value = formula_value(formula, renderer.scope, low, renderer.error);
    if (value >= low && value <= high && value == floor(value))
        return (uint64_t)value;
    error_set(renderer.error, "%s is %.12g, but must be a whole number from %.0f to %.0f", what,
              value, low, high);
    return 0;
}

/* Evaluates a whole number, and adds it to the scope under `name` for later formulas to use. */
static uint64_t define_number(Renderer renderer, const char *name, Formula formula, double low,
                              double high) {
    uint64_t value = whole_number(renderer, name, formula, low, high);
    values_set(renderer.scope, name, (double)value);
    return value;
}

static void render_argument(Renderer renderer, Formula formula, Argument *argument) {
    switch (argument->type) {
    case ARGUMENT_BUFFER:
    case ARGUMENT_TEXTURE:
    case ARGUMENT_TEXTURE_2D:
        break; /* its index was set when the manifest was parsed */
    case ARGUMENT_U32:
        argument->value = (double)whole_number(renderer, "a u32 argument", formula, 0, UINT32_MAX);
        break;
    case ARGUMENT_U64:
        argument->value =
            (double)whole_number(renderer, "a u64 argument", formula, 0, MAX_EXACT_INTEGER);
        break;
    case ARGUMENT_F32:
    case ARGUMENT_F64:
        argument->value = formula_value(formula, renderer.scope, 0, renderer.error);
        break;
    }
}

static Step render_step(Renderer renderer, const StepPlan *plan) {
    Step step = plan->fixed;
    step.grid = (uint32_t)whole_number(renderer, "a step's \"grid\"", plan->grid, 1, INT32_MAX);
    step.block = (uint32_t)whole_number(renderer, "a step's \"block\"", plan->block, 1, INT32_MAX);
    step.shared_bytes =
        (uint32_t)whole_number(renderer, "a step's \"shared\"", plan->shared, 0, INT32_MAX);
    step.value = (uint32_t)whole_number(renderer, "a step's \"value\"", plan->value, 0, UINT32_MAX);
    step.times = (uint32_t)whole_number(renderer, "a step's \"times\"", plan->times, 1, MAX_TIMES);
    for (size_t i = 0; i < step.argument_count; i++)
        render_argument(renderer, plan->arguments[i], &step.arguments[i]);
    return step;
}

bool render_job(const Probe *probe, Values *scope, Job *job, Error *error) {
    Renderer renderer = {scope, error};
    *job = (Job){.buffer_count = probe->buffer_count};
    Workload *workload = &job->workload;
    snprintf(workload->kind, sizeof workload->kind, "%s", probe->workload);
    workload->footprint =
        define_number(renderer, "footprint", probe->footprint, 0, MAX_BUFFER_BYTES);
    workload->operations =
        define_number(renderer, "operations", probe->operations, 1, MAX_EXACT_INTEGER);
    workload->ways = define_number(renderer, "ways", probe->ways, 1, INT32_MAX);
    workload->record_count = define_number(renderer, "records", probe->records, 1, MAX_RECORDS);
    for (size_t i = 0; i < probe->buffer_count; i++) {
        const BufferPlan *buffer = &probe->buffers[i];
        double most_bytes = buffer->place == PLACE_HOST ? MAX_PINNED_BYTES : MAX_BUFFER_BYTES;
        job->places[i] = buffer->place;
        job->buffer_bytes[i] = whole_number(renderer, buffer->name, buffer->bytes, 1, most_bytes);
    }
    for (size_t i = 0; i < probe->step_count; i++)
        if (formula_value(probe->steps[i].when, scope, 1, error) != 0)
            job->steps[job->step_count++] = render_step(renderer, &probe->steps[i]);
    return !error_is_set(error);
}
