/* sonde's own Python modules are the first line of the child's input, so none is written to disk.
 */
#include "runtime/python/python.h"

#include <math.h>
#include <string.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

/* Python would import from the current folder first, where a user's file may hide a library. */
static const char LOADER[] = "import sys\n"
                             "sys.path[:] = filter(None, sys.path)\n"
                             "import json, types\n"
                             "for name, source in json.loads(sys.stdin.readline()):\n"
                             "    module = sys.modules[name] = types.ModuleType(name)\n"
                             "    exec(compile(source, name + '.py', 'exec'), vars(module))\n"
                             "module.serve()\n";
static const double EXIT_S = 2;

static const char *interpreter(void) {
    const char *chosen = getenv("SONDE_PYTHON");
    return chosen && *chosen ? chosen : "python3";
}

static void fail_with_ending(Python *python, ChildStatus status, Error *error) {
    Text ending = {0};
    child_stop(python->child, status == CHILD_GONE ? EXIT_S : 0, &ending);
    python->child = NULL;
    if (status == CHILD_LATE)
        error_set(error, "it did not finish in time; --reference-timeout allows more");
    else if (strstr(text_string(&ending), "No module named 'torch'") ||
             strstr(text_string(&ending), "status 127"))
        error_set_kind(error, ERROR_UNAVAILABLE,
                       "it needs a Python with PyTorch, and %s is none. Install PyTorch, or name "
                       "another Python in SONDE_PYTHON",
                       interpreter());
    else
        error_set(error, "Python %s", text_string(&ending));
    text_free(&ending);
}

static bool send_line(Python *python, const json_t *json, Error *error) {
    char *line = dump_line(json);
    ChildStatus status = child_write(python->child, line, strlen(line), python->deadline);
    free(line);
    if (status != CHILD_OK)
        fail_with_ending(python, status, error);
    return status == CHILD_OK;
}

static bool start(Python *python, Error *error) {
    StringList words = {0};
    STRING_LIST_ADD(&words, interpreter(), "-c", LOADER);
    python->child = child_start(&words, error);
    string_list_free(&words);
    return python->child && send_line(python, python->modules, error);
}

bool python_send(Python *python, json_t *request, Error *error) {
    python->deadline = now_seconds() + fmax(0, number_in(member(request, "module"), "timeout_s"));
    json_object_set_new(request, "device", json_integer(python->device));
    bool ok = (python->child || start(python, error)) && send_line(python, request, error);
    json_decref(request);
    return ok;
}

json_t *python_receive(Python *python, double wait_s, Error *error) {
    const char *line;
    double until = fmin(python->deadline, now_seconds() + wait_s);
    ChildStatus status = child_read_line(python->child, until, &line);
    if (status != CHILD_OK) {
        if (status != CHILD_LATE || until == python->deadline)
            fail_with_ending(python, status, error);
        return NULL;
    }
    json_t *reply = parse_json("Python's reply", line, strlen(line), error);
    if (string_in(reply, "error"))
        error_set(error, "%s", string_in(reply, "error"));
    if (!error_is_set(error))
        return reply;
    json_decref(reply);
    python_stop(python);
    return NULL;
}

void python_stop(Python *python) {
    if (python->child)
        child_stop(python->child, 0, NULL);
    python->child = NULL;
}
