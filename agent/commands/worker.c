/* sonde worker. It answers requests on the standard streams until its input ends. This is the only
 * file under agent/ that reaches the code which runs on the GPU's side. */
#include "agent/commands/worker.h"

#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"
#include "runtime/server/server.h"

/* The headers are C too, so they are named as C files name them: from the top of the tree. */
static CompileUnit *harness_unit(void) {
    static const char *const headers[] = {"elements.h", "contents.h", "buffer_task.h"};
    CompileUnit *unit = compile_unit_for_probe(embedded_text("harness/harness.cu"));
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        char *name = format_string("templates/harness/%s", headers[i]);
        compile_unit_set_header(unit, name, embedded_text(name + strlen("templates/")));
        free(name);
    }
    return unit;
}

static json_t *python_modules(void) {
    static const char *const names[] = {"sonde_sizes",  "sonde_problem",      "sonde_description",
                                        "sonde_timing", "sonde_verification", "sonde_child"};
    json_t *modules = json_array();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = format_string("pytorch/%s.py", names[i]);
        json_array_append_new(modules, json_pack("[ss]", names[i], embedded_text(path)));
        free(path);
    }
    return modules;
}

ExitStatus worker_main(CommandLine *line) {
    ExitStatus status;
    Error error = {0};
    CompileUnit *harness = harness_unit();
    json_t *modules = python_modules();
    if (command_line_parse(line, &status) && !worker_serve(harness, modules, &error)) {
        error.kind = ERROR_UNAVAILABLE;
        status = print_failure(&error);
    }
    compile_unit_free(harness);
    json_decref(modules);
    command_line_free(line);
    return status;
}
