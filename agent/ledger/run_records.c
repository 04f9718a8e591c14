/* Parses the "start", "end", "device" and "profile" events. A key that a run cannot do without is
 * read strictly. Any other key counts as missing if it has the wrong type. */
#include "agent/ledger/run_records.h"

#include "runtime/base/memory.h"

void run_start_read(Fields fields, RunStart *start) {
    run_start_free(start);
    *start = (RunStart){
        .event = json_incref(fields.object),
        .time = string_in(fields.object, "time"),
        .targets = string_list_from_json(field_strings(fields, "targets", SIZE_MAX)),
        .optional = string_list_from_json(field(fields, "optional")),
        .tolerances_pct = field(fields, "tolerances_pct"),
        .units = field(fields, "units"),
        .together = number_in(fields.object, "together"),
    };
    start->is_question = json_is_true(field(fields, "question")) && start->targets.count == 1;
}

void run_end_read(Fields fields, RunEnd *end) {
    run_end_free(end);
    json_t *timing = field(fields, "timing");
    *end = (RunEnd){.event = json_incref(fields.object),
                    .timing = timing,
                    .total_s = number_in(timing, "total_s")};
}

static GpuHealth read_health(json_t *json) {
    return (GpuHealth){.json = json,
                       .uncorrected_errors = number_in(json, "ecc_uncorrected"),
                       .link_width = number_in(json, "link_width"),
                       .max_link_width = number_in(json, "max_link_width"),
                       .remap_failed = json_is_true(member(json, "remap_failed")),
                       .remap_pending = json_is_true(member(json, "remap_pending"))};
}

void device_info_read(Fields fields, DeviceInfo *device) {
    device_info_free(device);
    *device = (DeviceInfo){
        .event = json_incref(fields.object),
        .host = string_in(fields.object, "host"),
        .index = number_in(fields.object, "index"),
        .architecture = (int)field_integer(fields, "architecture", 0, INT32_MAX),
        .runs_cubin = strings_equal(string_in(fields.object, "code"), "cubin"),
        .under_mps = json_is_true(field(fields, "mps")),
        .driver_claims = json_object_get(fields.object, "claims"),
        .nvml_claims = json_object_get(fields.object, "nvml"),
        .health = read_health(field(fields, "health")),
    };
}

static ProfiledMetrics read_metrics(json_t *values, const json_t *units) {
    ProfiledMetrics metrics = {0};
    const char *name;
    json_t *value;
    json_object_foreach(values, name, value) {
        *PUSH(metrics.items, metrics.count) =
            (ProfiledMetric){name, number_in(values, name), string_in(units, name)};
    }
    return metrics;
}

static ProfiledTopic read_topic(const char *name, const json_t *json) {
    ProfiledTopic topic = {
        .name = name, .value = number_in(json, "value"), .text = string_in(json, "value")};
    const json_t *evidence = member(json, "evidence");
    for (size_t i = 0; string_in(json_array_get(evidence, i), "metric"); i++) {
        const json_t *cited = json_array_get(evidence, i);
        *PUSH(topic.evidence.items, topic.evidence.count) = (ProfiledMetric){
            string_in(cited, "metric"), number_in(cited, "value"), string_in(cited, "unit")};
    }
    return topic;
}

void program_profile_read(Fields fields, ProgramProfile *profile) {
    ProgramProfile latest = {.event = json_incref(fields.object)};
    latest.problem = (CaptureProblem)field_choice(fields, "problem", CAPTURE_PROBLEM_NAMES, -1);
    latest.message = field_string(fields, "message");
    latest.kernel = string_in(fields.object, "kernel");
    latest.share_pct = number_in(fields.object, "share_pct");
    latest.metrics = read_metrics(field(fields, "values"), field(fields, "units"));
    json_t *topics = field(fields, "topics"), *topic;
    const char *name;
    json_object_foreach(topics, name, topic) {
        *PUSH(latest.topics, latest.topic_count) = read_topic(name, topic);
    }
    program_profile_free(profile);
    *profile = latest;
}

SpecProgram spec_program_read(Fields start) {
    if (!field_flag(start, "program"))
        return (SpecProgram){0};
    SpecProgram program = {.is_named = true,
                           .command =
                               string_list_from_json(field_strings(start, "command", SIZE_MAX))};
    if (!program.command.count)
        program.problem = copy_string(field_string_or(start, "problem", "it was not recorded"));
    return program;
}

void spec_program_put(json_t *start, const SpecProgram *program) {
    json_object_set_new(start, "program", json_boolean(program->is_named));
    if (program->command.count)
        json_object_set_new(start, "command", string_list_to_json(&program->command));
    if (program->problem)
        put_string(start, "problem", program->problem);
}

const ProfiledMetric *program_profile_metric(const ProgramProfile *profile, const char *name) {
    for (size_t i = 0; i < profile->metrics.count; i++)
        if (strings_equal(profile->metrics.items[i].name, name))
            return &profile->metrics.items[i];
    return NULL;
}

const ProfiledTopic *program_profile_topic(const ProgramProfile *profile, const char *name) {
    for (size_t i = 0; i < profile->topic_count; i++)
        if (strings_equal(profile->topics[i].name, name))
            return &profile->topics[i];
    return NULL;
}

void spec_program_free(SpecProgram *program) {
    string_list_free(&program->command);
    free(program->problem);
    *program = (SpecProgram){0};
}

void run_start_free(RunStart *start) {
    json_decref(start->event);
    string_list_free(&start->targets);
    string_list_free(&start->optional);
    *start = (RunStart){0};
}

void run_end_free(RunEnd *end) {
    json_decref(end->event);
    *end = (RunEnd){0};
}

void device_info_free(DeviceInfo *device) {
    json_decref(device->event);
    *device = (DeviceInfo){0};
}

void program_profile_free(ProgramProfile *profile) {
    json_decref(profile->event);
    free(profile->metrics.items);
    for (size_t i = 0; i < profile->topic_count; i++)
        free(profile->topics[i].evidence.items);
    free(profile->topics);
    *profile = (ProgramProfile){0};
}
