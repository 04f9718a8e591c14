/* Renders each method's source with the parameter values that are known before anything has been
 * measured: constant defaults, the method's own constants, and the values that it tunes over. */
#include "agent/planner/forecast.h"

#include <math.h>

#include "agent/catalogue/render.h"

typedef struct {
    const Catalogue *catalogue;
    size_t method_count;
    int architecture;
    CompileUnits units;
    Values visited; /* the ids of the quantities that have been dealt with */
} Forecast;

/* A source that cannot be rendered is skipped. Running the probe reports the cause later. */
static void add_unit(Forecast *forecast, const Probe *probe, const Values *parameters) {
    CompileUnit *unit = render_unit(probe, parameters, forecast->catalogue->headers, &(Error){0});
    if (unit)
        compile_units_add(&forecast->units, unit);
    compile_unit_free(unit);
}

static Values constant_parameters(const Probe *probe, const Method *method) {
    Values parameters = {0};
    for (size_t i = 0; i < probe->parameter_count; i++) {
        double value = formula_value(probe->parameters[i].fallback, &parameters, NAN, &(Error){0});
        if (!isnan(value))
            values_set(&parameters, probe->parameters[i].name, value);
    }
    const char *name;
    json_t *chosen;
    json_object_foreach(method->parameters, name, chosen) {
        if (json_is_number(chosen))
            values_set(&parameters, name, json_number_value(chosen));
    }
    return parameters;
}

static void forecast_method(Forecast *forecast, const Method *method) {
    const Probe *probe = catalogue_probe(forecast->catalogue, method->probe);
    Values parameters = constant_parameters(probe, method);
    add_unit(forecast, probe, &parameters);
    const char *name;
    json_t *values;
    json_object_foreach(method->tune, name, values) {
        for (size_t i = 0; i < json_array_size(values); i++) {
            values_set(&parameters, name, json_number_value(json_array_get(values, i)));
            add_unit(forecast, probe, &parameters);
        }
    }
    values_free(&parameters);
}

static bool suits_any_gpu(const Probe *probe) {
    return probe_suits(probe, 0) && probe_suits(probe, INT32_MAX);
}

/* From the first probe that suits only some GPUs, the methods to run depend on the architecture. */
static void forecast_methods(Forecast *forecast, const Quantity *quantity) {
    bool knows_gpu = forecast->architecture != BEFORE_GPU_IS_OPEN, depends_on_gpu = false;
    size_t wanted = forecast->method_count + (quantity_witness(quantity) ? 1 : 0);
    for (size_t i = 0; i < quantity->method_count && wanted > 0; i++) {
        const Method *method = &quantity->methods[i];
        const Probe *probe = catalogue_probe(forecast->catalogue, method->probe);
        depends_on_gpu = depends_on_gpu || !suits_any_gpu(probe);
        if (!probe_suits(probe, forecast->architecture))
            continue;
        wanted--;
        if (knows_gpu || !depends_on_gpu)
            forecast_method(forecast, method);
    }
}

static void forecast_quantity(Forecast *forecast, const char *id) {
    const Quantity *quantity = catalogue_quantity(forecast->catalogue, id);
    if (!quantity || values_have(&forecast->visited, id))
        return;
    values_set(&forecast->visited, id, 1);
    for (size_t i = 0; i < quantity->needs.count; i++)
        forecast_quantity(forecast, quantity->needs.items[i]);
    forecast_methods(forecast, quantity);
}

CompileUnits forecast_compile_units(const Catalogue *catalogue, const StringList *quantities,
                                    size_t method_count, int architecture) {
    Forecast forecast = {
        .catalogue = catalogue, .method_count = method_count, .architecture = architecture};
    for (size_t i = 0; i < quantities->count; i++)
        forecast_quantity(&forecast, quantities->items[i]);
    values_free(&forecast.visited);
    return forecast.units;
}
