/* `sonde check` prints this object, and `sonde profile` has it under "against". */
#include "agent/check/evaluation_json.h"

#include "agent/check/evaluation_text.h"
#include "runtime/base/memory.h"

static const char *const SPEED_NAMES[] = {
    [SPEED_SAME] = "same", [SPEED_FASTER] = "faster", [SPEED_SLOWER] = "slower"};

json_t *remarks_to_json(const Remarks *remarks) {
    json_t *list = json_array();
    for (size_t i = 0; i < remarks->count; i++)
        json_array_append_new(list, json_pack("{ss so}", "id", remarks->items[i].id, "summary",
                                              make_string(remarks->items[i].text)));
    return list;
}

static json_t *buffers_to_json(const KernelCheck *check) {
    json_t *buffers = json_array();
    for (const CheckedBuffer *buffer = check->buffers;
         buffer < check->buffers + check->buffer_count; buffer++) {
        json_t *json = buffer_comparison_to_json(&buffer->comparison);
        put_number(json, "argument", buffer->argument ? (double)buffer->argument : (double)NAN);
        put_string(json, "name", *buffer->name ? buffer->name : NULL);
        json_array_append_new(buffers, json);
    }
    return buffers;
}

static json_t *scope_to_json(const KernelCheck *check) {
    if (check->reason != CHECK_RIGHT)
        return json_null();
    json_t *sizes = json_array(), *kinds = json_array(), *ranges = json_array();
    for (size_t i = 0; i < check->sizes.count; i++)
        json_array_append_new(sizes, values_to_json(&check->sizes.items[i]));
    for (InputKind kind = 0; kind < INPUT_KIND_COUNT; kind++)
        if (check->kinds[kind])
            json_array_append_new(kinds, json_string(INPUT_KIND_NAMES[kind]));
    for (const CheckedRange *range = check->ranges; range < check->ranges + check->range_count;
         range++)
        json_array_append_new(ranges,
                              json_pack("{ss so so sb}", "buffer", range->label, "low",
                                        make_number(range->low), "high", make_number(range->high),
                                        "whole", range->is_whole));
    return json_pack("{so so so so so sI}", "sizes", sizes, "cases",
                     string_list_to_json(&check->cases), "kinds", kinds, "ranges", ranges,
                     "unvaried", string_list_to_json(&check->unvaried), "launches",
                     (json_int_t)check->launches);
}

static json_t *failing_input_to_json(const KernelCheck *check) {
    const BenchmarkJob *job = &check->failing_job;
    if (!job->contender_count)
        return json_null();
    return json_pack("{ss so sb so}", "kind", INPUT_KIND_NAMES[job->inputs.kind], "sizes",
                     values_to_json(&check->failing_sizes), "kept_globals",
                     job->purpose == PURPOSE_REPEAT, "file", make_string(check->failing_file));
}

static const char *verdict_name(CheckReason reason) {
    if (reason == CHECK_RIGHT)
        return "right";
    return check_reason_blames_reference(reason) ? "unproven" : "wrong";
}

json_t *verdict_to_json(const Evaluation *evaluation) {
    const KernelCheck *check = &evaluation->check;
    char *summary = evaluation_summary(evaluation);
    json_t *json = json_object();
    json_object_set_new(json, "correct", json_boolean(check->reason == CHECK_RIGHT));
    put_string(json, "verdict", verdict_name(check->reason));
    put_string(json, "reason",
               check->reason == CHECK_RIGHT ? NULL : CHECK_REASON_NAMES[check->reason]);
    put_string(json, "rounding",
               check->reason == CHECK_PRECISION ? ROUNDING_NAMES[check->gap_rounding] : NULL);
    bool counts = check->reason == CHECK_RIGHT && evaluation->has_reference;
    put_number(json, "speedup", counts ? evaluation->speedup : (double)NAN);
    json_object_set_new(json, "beyond_spread", json_boolean(evaluation->beyond_spread));
    put_string(json, "speed", counts ? SPEED_NAMES[evaluation->speed] : NULL);
    put_string(json, "summary", summary);
    put_number(json, "seed", check->seed);
    json_object_set_new(json, "buffers", buffers_to_json(check));
    json_object_set_new(json, "holds_for", scope_to_json(check));
    json_object_set_new(json, "failing_input", failing_input_to_json(check));
    json_object_set_new(json, "dropped", remarks_to_json(&check->dropped));
    json_object_set_new(json, "warnings", remarks_to_json(&check->warnings));
    put_string(json, "sanitizer", SANITIZER_FINDING_NAMES[check->sanitizer]);
    put_number(json, "library_ns", evaluation->library_ns);
    if (evaluation->module)
        json_object_set_new(json, "pytorch",
                            json_pack("{so so sO? sO? sO?}", "eager_ns",
                                      make_number(evaluation->baseline_ns[BASELINE_EAGER]),
                                      "compiled_ns",
                                      make_number(evaluation->baseline_ns[BASELINE_COMPILED]),
                                      "own_error", member(evaluation->module, "own_error"),
                                      "device", member(evaluation->module, "device"), "version",
                                      member(evaluation->module, "torch")));
    free(summary);
    return json;
}
