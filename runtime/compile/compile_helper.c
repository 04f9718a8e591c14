/* A helper is another 'sonde worker' that never opens a GPU. It runs at a low priority, so that it
 * does not delay the thread that times kernels. */
#include "runtime/compile/compile_helper.h"

#include <string.h>
#include <sys/resource.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"
#include "runtime/worker/client.h"

enum { HELPER_NICENESS = 10 };
/* How often a wait for the helper looks whether the pool is stopping. */
static const double STOP_CHECK_S = 0.02;
/* A helper that has closed its pipe gets this long to show how it ended. */
static const double ENDING_S = 1;

static bool start(CompileHelper *helper, Error *error) {
    StringList words = {0};
    worker_command_add(&words);
    helper->child = child_start(&words, error);
    string_list_free(&words);
    return helper->child != NULL;
}

static ChildStatus send_unit(const CompileHelper *helper, const CompileUnit *unit,
                             CodeTarget target, double deadline) {
    json_t *request = json_pack(
        "{ss so si si sb sb}", "request", "compile_for", "unit", compile_unit_to_json(unit),
        "driver_version", helper->driver_version, "architecture", target.architecture, "ptx",
        target.form == CODE_PTX, "for_later_chip", target.is_for_later_chip);
    char *line = dump_line(request);
    ChildStatus status = child_write(helper->child, line, strlen(line), deadline);
    free(line);
    json_decref(request);
    return status;
}

/* A library may print as it loads, so any line that is not JSON is skipped. */
static ChildStatus receive(const CompileHelper *helper, double deadline, json_t **reply) {
    while (!*reply) {
        if (*helper->stopping || now_seconds() >= deadline)
            return CHILD_LATE;
        const char *line;
        ChildStatus status = child_read_line(helper->child, now_seconds() + STOP_CHECK_S, &line);
        if (status == CHILD_OK && strchr(line, '{'))
            *reply = json_loads(strchr(line, '{'), 0, NULL);
        else if (status != CHILD_OK && status != CHILD_LATE)
            return status;
    }
    return CHILD_OK;
}

static void end_after_failure(CompileHelper *helper, ChildStatus status, Error *error) {
    Text ending = {0};
    child_stop(helper->child, status == CHILD_GONE ? ENDING_S : 0, &ending);
    helper->child = NULL;
    if (status == CHILD_GONE)
        error_set(error, "the compiler %s", text_string(&ending));
    else
        error_set(error, "compiling took more than %g s; --compile-timeout allows more time",
                  helper->timeout_s);
    text_free(&ending);
}

Code compile_helper_compile(CompileHelper *helper, const CompileUnit *unit, CodeTarget target) {
    Code code = {0};
    Error error = {0};
    json_t *reply = NULL;
    double deadline = now_seconds() + helper->timeout_s;
    if (helper->child || start(helper, &error)) {
        ChildStatus status = send_unit(helper, unit, target, deadline);
        if (status == CHILD_OK)
            status = receive(helper, deadline, &reply);
        if (status != CHILD_OK)
            end_after_failure(helper, status, &error);
    }
    if (string_in(reply, "error"))
        error_set(&error, "%s", string_in(reply, "error"));
    if (error_is_set(&error) || !code_from_json(reply, &code, &error)) {
        code_free(&code);
        code.log = format_string("error: %s", error.message);
    }
    json_decref(reply);
    return code;
}

void compile_helper_stop(CompileHelper *helper) {
    child_stop(helper->child, 0, NULL);
    helper->child = NULL;
}

json_t *compile_helper_answer(Compiler **compiler, Fields request) {
    CodeTarget target = {.architecture = (int)field_integer(request, "architecture", 0, INT16_MAX),
                         .form = field_flag(request, "ptx") ? CODE_PTX : CODE_CUBIN,
                         .is_for_later_chip = field_flag(request, "for_later_chip")};
    int driver_version = (int)field_integer(request, "driver_version", 0, INT32_MAX);
    CompileUnit *unit = compile_unit_from_json(field_object(request, "unit"), request.error);
    if (unit && !*compiler) {
        setpriority(PRIO_PROCESS, 0, HELPER_NICENESS);
        *compiler = compiler_open(driver_version, request.error);
    }
    json_t *reply = NULL;
    if (unit && *compiler) {
        Code code = compiler_compile(*compiler, unit, target);
        reply = code_to_json(&code);
        code_free(&code);
    }
    compile_unit_free(unit);
    return reply;
}
