/* Each request to Python has the module at the timed sizes, as the first event's launch gives them.
 */
#include "agent/optimize/module_original.h"

#include <math.h>
#include <string.h>
#include <sys/random.h>

#include "agent/kernel/buffer_spec.h"
#include "agent/kernel/launch_cases.h"
#include "agent/kernel/pytorch_module.h"
#include "agent/optimize/referee.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/worker/benchmark_client.h"

enum { BASELINE_ROUNDS = 15 };

/* Free the configuration whether or not this succeeds. */
static bool read_config(const json_t *start, LaunchConfig *config, Error *error) {
    LaunchSettings settings;
    *config = (LaunchConfig){0};
    json_t *launch = json_deep_copy(member(start, "launch"));
    bool ok = launch_settings_from_json(launch, "", &settings, error) &&
              launch_config_read_problem(&settings, config, error);
    SizeList cases = {0};
    ok = ok && launch_cases_expand(&settings.cases, config, 0, &cases, error);
    size_list_free(&cases);
    launch_settings_free(&settings);
    return ok;
}

bool put_module_problem(json_t *start, Error *error) {
    const json_t *module = member(member(start, "launch"), "module"),
                 *tensors = member(module, "tensors");
    LaunchConfig config;
    bool ok = read_config(start, &config, error),
         needs_fp32 = config.tolerance.rounding == ROUNDING_OF_TYPE;
    json_t *buffers = json_array();
    double bytes = 0, written_bytes = 0;
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        const char *type = string_or_empty(tensor, "type");
        Element element = element_named(type, strlen(type));
        bool is_output = strings_equal(string_in(tensor, "role"), "output");
        double size = number_in(tensor, "count") * (double)element_bytes(element);
        bytes += size;
        written_bytes += is_output ? size : 0;
        needs_fp32 =
            needs_fp32 && !(element_is_float(element) && element_bytes(element) < sizeof(float));
        char *declaration = module_declaration_of(tensor);
        json_array_append_new(buffers,
                              json_pack("{sO ss ss sO ss%}", "name", member(tensor, "name"), "role",
                                        is_output ? "output" : "input", "type", type, "count",
                                        member(tensor, "count"), "declaration", declaration,
                                        strcspn(declaration, "=")));
        free(declaration);
    }
    json_t *work = json_pack("{sb}", "needs_fp32", needs_fp32);
    put_number(work, "bytes", isnan(config.bytes) ? bytes : config.bytes);
    put_number(work, "flops", config.flops);
    put_number(work, "written_share", written_bytes / bytes);
    const char *name = file_name(string_or_empty(module, "path"));
    char *stem = format_string("%.*s", (int)strcspn(name, "."), name);
    json_object_update_new(start, json_pack("{so so so}", "kernel", make_string(stem), "buffers",
                                            buffers, "work", work));
    free(stem);
    launch_config_free(&config);
    return ok;
}

static json_t *ask(const Optimization *run, Worker *worker, json_t *request, Error *error) {
    LaunchConfig config;
    json_t *reply = NULL;
    if (read_config(run->start, &config, error)) {
        Tolerance tolerance = config.tolerance;
        json_object_update_new(
            request, json_pack("{so s{so so sf}}", "module",
                               module_at_sizes(optimization_module(run), &config), "limits", "rtol",
                               make_number(tolerance.rtol), "atol", make_number(tolerance.atol),
                               "precision_rtol", rounding_tolerance(tolerance.rounding)));
        reply = worker_ask_python(worker, json_incref(request), error);
    }
    json_decref(request);
    launch_config_free(&config);
    return reply;
}

bool put_module_times(const Optimization *run, Worker *worker, json_t *event, Error *error) {
    json_t *reply =
        ask(run, worker, json_pack("{ss si}", "action", "time", "rounds", BASELINE_ROUNDS), error);
    if (!reply)
        return false;
    double least_ns = INFINITY;
    for (Baseline i = 0; i < BASELINE_COUNT; i++) {
        const json_t *times = member(reply, BASELINE_NAMES[i]);
        KernelMeasurement measurement = {0};
        for (; measurement.time_count < json_array_size(times) &&
               measurement.time_count < MAX_TIMINGS;
             measurement.time_count++)
            measurement.times_ns[measurement.time_count] =
                json_number_value(json_array_get(times, measurement.time_count));
        if (!measurement.time_count)
            continue;
        Timing timing = timing_of_baseline("", "", &measurement);
        put_number(event, i == BASELINE_EAGER ? "eager_ns" : "compiled_ns", timing.median_ns);
        if (timing.median_ns < least_ns)
            json_object_set_new(event, "times", times_to_json(&timing));
        least_ns = fmin(least_ns, timing.median_ns);
        timing_free(&timing);
    }
    json_object_update_new(event, json_pack("{ss s{} sO? sO?}", "outcome",
                                            TRY_OUTCOME_NAMES[TRY_OK], "launch", "counted_flops",
                                            member(optimization_module(run), "flops"),
                                            "compile_error", member(reply, "compile_error")));
    json_decref(reply);
    return true;
}

json_t *verify_extension(const Optimization *run, const Attempt *attempt, json_t *files,
                         Worker *worker) {
    uint32_t seed = 0;
    getentropy(&seed, sizeof seed);
    json_t *sizes = member(member(member(attempt->rematch, "verdict"), "holds_for"), "sizes");
    json_t *request = json_pack("{ss sI sO sO}", "action", "verify", "seed", (json_int_t)seed,
                                "files", files, "cases", sizes);
    Error error = {0};
    json_t *reply = ask(run, worker, request, &error),
           *event = json_pack("{ss}", "event", "export");
    if (reply)
        json_object_update_new(event, reply);
    else
        json_object_update_new(
            event, json_pack("{ss so}", "status", "failed", "summary", make_string(error.message)));
    return event;
}
