/* Records a capture's problem, and converts captures to and from JSON. */
#include "runtime/ncu/capture.h"

#include <stdarg.h>
#include <string.h>

#include "runtime/base/memory.h"

const char *const CAPTURE_PROBLEM_NAMES[] = {
    [CAPTURE_FINE] = "none",
    [CAPTURE_NO_NCU] = "no_ncu",
    [CAPTURE_NO_PERMISSION] = "no_permission",
    [CAPTURE_NCU_FAILED] = "ncu_failed",
    [CAPTURE_NO_PROGRAM] = "no_program",
    [CAPTURE_NO_KERNELS] = "no_kernels",
    [CAPTURE_CRASHED] = "crashed",
    [CAPTURE_HUNG] = "hung",
    [CAPTURE_INTERRUPTED] = "interrupted",
    NULL,
};

const char *const LAUNCH_TIMER_NAMES[] = {"unknown", "ncu", "cupti", NULL};

void capture_fail(Capture *capture, CaptureProblem problem, const char *format, ...) {
    if (capture->problem)
        return;
    capture->problem = problem;
    if (capture->message.length)
        text_add(&capture->message, "\n");
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&capture->message, format, arguments);
    va_end(arguments);
}

void capture_fail_as_interrupted(Capture *capture) {
    capture_fail(capture, CAPTURE_INTERRUPTED, "Profiling was interrupted.");
}

bool is_capture_file(const char *name) {
    return *name != '.' && !strchr(name, '/') &&
           (ends_with(name, ".ncu-rep") || ends_with(name, ".log") || ends_with(name, ".out"));
}

void launch_pages_free(LaunchPages *launch) {
    for (size_t page = 0; page < LAUNCH_PAGE_COUNT; page++)
        text_free(&launch->pages[page]);
}

void capture_drop_launches(Capture *capture) {
    for (size_t i = 0; i < capture->launch_count; i++)
        launch_pages_free(&capture->launches[i]);
    free(capture->launches);
    capture->launches = NULL;
    capture->launch_count = 0;
}

static void clear_status(Capture *capture) {
    text_free(&capture->message);
    string_list_free(&capture->commands);
    for (size_t i = 0; i < capture->kernel_count; i++)
        free(capture->kernels[i].name);
    free(capture->kernels);
    capture->kernels = NULL;
    capture->kernel_count = 0;
    capture->problem = CAPTURE_FINE;
}

void capture_free(Capture *capture) {
    capture_drop_launches(capture);
    clear_status(capture);
}

json_t *capture_kernels_to_json(const Capture *capture) {
    json_t *kernels = json_array();
    for (size_t i = 0; i < capture->kernel_count; i++) {
        const KernelTotal *kernel = &capture->kernels[i];
        json_array_append_new(kernels, json_pack("{so so so}", "kernel", make_string(kernel->name),
                                                 "launches", make_number(kernel->launches),
                                                 "total_ns", make_number(kernel->total_ns)));
    }
    return kernels;
}

json_t *capture_status_to_json(const Capture *capture) {
    json_t *json = json_object();
    put_string(json, "problem", CAPTURE_PROBLEM_NAMES[capture->problem]);
    put_string(json, "message", text_string(&capture->message));
    put_string(json, "timed_by", LAUNCH_TIMER_NAMES[capture->timer]);
    if (capture->has_idle_pct)
        put_number(json, "idle_pct", capture->idle_pct);
    json_object_set_new(json, "commands", string_list_to_json(&capture->commands));
    json_object_set_new(json, "kernels", capture_kernels_to_json(capture));
    return json;
}

bool capture_status_from_json(json_t *json, Capture *capture, Error *error) {
    clear_status(capture);
    Fields fields = fields_of(json, NULL, error);
    capture->problem = (CaptureProblem)field_choice(fields, "problem", CAPTURE_PROBLEM_NAMES, -1);
    const char *message = field_string(fields, "message");
    if (*message)
        text_add(&capture->message, "%s", message);
    capture->timer = (LaunchTimer)field_choice(fields, "timed_by", LAUNCH_TIMER_NAMES, 0);
    capture->has_idle_pct = field(fields, "idle_pct") != NULL;
    capture->idle_pct = field_number_or(fields, "idle_pct", 0);
    capture->commands = string_list_from_json(field_strings(fields, "commands", SIZE_MAX));
    json_t *kernels = field_array(fields, "kernels", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        Fields kernel = fields_of(json_array_get(kernels, i), NULL, error);
        *PUSH(capture->kernels, capture->kernel_count) =
            (KernelTotal){.name = copy_string(field_string(kernel, "kernel")),
                          .launches = field_number(kernel, "launches"),
                          .total_ns = field_number(kernel, "total_ns")};
    }
    return !error_is_set(error);
}

json_t *capture_to_json(const Capture *capture) {
    json_t *launches = json_array();
    for (size_t i = 0; i < capture->launch_count; i++) {
        json_t *pages = json_array();
        for (size_t page = 0; page < LAUNCH_PAGE_COUNT; page++)
            json_array_append_new(pages,
                                  make_string(text_string(&capture->launches[i].pages[page])));
        json_array_append_new(launches, pages);
    }
    json_t *json = capture_status_to_json(capture);
    json_object_set_new(json, "launches", launches);
    return json;
}

bool capture_from_json(json_t *json, Capture *capture, Error *error) {
    capture_status_from_json(json, capture, error);
    json_t *launches = field_array(fields_of(json, NULL, error), "launches", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(launches); i++) {
        LaunchPages *launch = PUSH(capture->launches, capture->launch_count);
        for (size_t page = 0; page < LAUNCH_PAGE_COUNT; page++) {
            const char *text = string_at(json_array_get(launches, i), page);
            if (text)
                text_add(&launch->pages[page], "%s", text);
        }
    }
    return !error_is_set(error);
}
