/* One thread reads requests and looks after the jobs in turn, so a cancellation is seen while a job
 * runs. Nothing here opens the GPU. */
#include "agent/mcp/mcp_server.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "agent/kernel/confinement.h"
#include "agent/mcp/job_queue.h"
#include "agent/mcp/job_result.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MAX_MESSAGE_BYTES = 16 << 20, MAX_REPORT_BYTES = 64 << 20, BUSY_POLL_MS = 20 };

typedef struct {
    JobQueue queue;
    const char *revision; /* that "initialize" has agreed on, or NULL */
    Text line;
    bool is_line_too_long;
} McpServer;

static json_t *introduction(void) {
    return json_pack("{s{s{} s{}} ss}", "capabilities", "tools", "resources", "instructions",
                     tools_instructions());
}

static void initialize(McpServer *server, RpcRequest *request, const json_t *parameters) {
    json_t *result = introduction();
    server->revision = request->revision =
        rpc_agree_on_revision(string_in(parameters, "protocolVersion"));
    json_object_update_new(result, json_pack("{ss so}", "protocolVersion", server->revision,
                                             "serverInfo", rpc_server_info()));
    rpc_answer(request, result);
}

static void ping(McpServer *server, RpcRequest *request, const json_t *parameters) {
    (void)server, (void)parameters;
    rpc_answer(request, json_object());
}

static void discover(McpServer *server, RpcRequest *request, const json_t *parameters) {
    (void)server, (void)parameters;
    json_t *result = introduction();
    json_object_set_new(result, "supportedVersions", rpc_stateless_revisions());
    rpc_answer_listing(request, result);
}

static void list_tools(McpServer *server, RpcRequest *request, const json_t *parameters) {
    (void)server, (void)parameters;
    rpc_answer_listing(request, json_pack("{so}", "tools", tools_listing(request)));
}

static void call_tool(McpServer *server, RpcRequest *request, const json_t *parameters) {
    const json_t *tool = tool_named(string_in(parameters, "name"));
    if (tool)
        queue_call_tool(&server->queue, request, tool, member(parameters, "arguments"));
    else
        rpc_fail(request, RPC_BAD_PARAMETERS, "there is no tool of that name");
}

/* With a `uri`, returns only that report, and with its text. */
static json_t *reports_of(const JobQueue *queue, const char *uri) {
    json_t *reports = json_array();
    for (const ToolJob *job = queue->jobs; job < queue->jobs + queue->job_count; job++) {
        char *path = job_report_path(job);
        json_t *resource = path ? report_resource(job, path) : NULL;
        Text text = {0};
        bool is_wanted =
            uri && !json_array_size(reports) && strings_equal(string_in(resource, "uri"), uri);
        if (is_wanted && path_check_confined(path, &(Error){0}) &&
            file_read(path, MAX_REPORT_BYTES, &text, &(Error){0}))
            put_string(resource, "text", text_string(&text));
        if (!uri || member(resource, "text"))
            json_array_append(reports, resource);
        json_decref(resource);
        text_free(&text);
        free(path);
    }
    return reports;
}

static void list_resources(McpServer *server, RpcRequest *request, const json_t *parameters) {
    (void)parameters;
    rpc_answer_listing(request, json_pack("{so}", "resources", reports_of(&server->queue, NULL)));
}

static void list_templates(McpServer *server, RpcRequest *request, const json_t *parameters) {
    (void)server, (void)parameters;
    rpc_answer_listing(request, json_pack("{s[]}", "resourceTemplates"));
}

static void read_resource(McpServer *server, RpcRequest *request, const json_t *parameters) {
    json_t *contents = reports_of(&server->queue, string_or_empty(parameters, "uri"));
    if (json_array_size(contents))
        rpc_answer_listing(request, json_pack("{sO}", "contents", contents));
    else
        rpc_fail(request, rpc_is_stateless(request) ? RPC_BAD_PARAMETERS : RPC_OLD_UNKNOWN_RESOURCE,
                 "that is not the report of one of this server's jobs");
    json_decref(contents);
}

static void take_request(McpServer *server, RpcRequest *request, const char *method,
                         const json_t *parameters) {
    static const struct {
        const char *name;
        void (*serve)(McpServer *server, RpcRequest *request, const json_t *parameters);
        bool needs_revision;
    } methods[] = {{"initialize", initialize, false},
                   {"ping", ping, false},
                   {"server/discover", discover, true},
                   {"tools/list", list_tools, true},
                   {"tools/call", call_tool, true},
                   {"resources/list", list_resources, true},
                   {"resources/templates/list", list_templates, true},
                   {"resources/read", read_resource, true}};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (!strings_equal(method, methods[i].name))
            continue;
        if (!methods[i].needs_revision || rpc_take_own_revision(request, parameters))
            methods[i].serve(server, request, parameters);
        return;
    }
    rpc_fail(request, RPC_UNKNOWN_METHOD, "there is no such method");
}

static void take_message(McpServer *server, const json_t *message, RpcBatch *batch) {
    const char *method = string_in(message, "method");
    const json_t *parameters = member(message, "params");
    bool is_notification = method && !json_object_get(message, "id");
    if (is_notification && strings_equal(method, "notifications/cancelled"))
        queue_cancel_request(&server->queue, member(parameters, "requestId"));
    if (is_notification || member(message, "result") || member(message, "error"))
        return;
    RpcRequest request = rpc_request_of(message, server->revision, batch);
    if (method && !json_is_null(request.id) && strings_equal(string_in(message, "jsonrpc"), "2.0"))
        take_request(server, &request, method, parameters);
    else
        rpc_fail(&request, RPC_BAD_REQUEST,
                 "a request needs \"jsonrpc\": \"2.0\", an id and a method");
}

/* A message that is refused for a NUL still has an id, which its sender is waiting on. */
static void refuse_line(const Text *line, const char *why) {
    json_t *lenient = json_loadb(text_string(line), line->length, JSON_ALLOW_NUL, NULL);
    RpcRequest request = rpc_request_of(lenient, NULL, NULL);
    rpc_fail(&request, RPC_BAD_JSON, why);
    json_decref(lenient);
}

static void take_line(McpServer *server) {
    const Text *line = &server->line;
    json_error_t problem;
    json_t *json = json_loadb(text_string(line), line->length, JSON_DECODE_ANY, &problem);
    if (server->is_line_too_long) {
        refuse_line(&(Text){0}, "a message may have at most 16 MiB");
    } else if (json_array_size(json)) {
        RpcBatch *batch = rpc_batch_open();
        for (size_t i = 0; i < json_array_size(json); i++)
            take_message(server, json_array_get(json, i), batch);
        rpc_batch_release(batch);
    } else if (json) {
        take_message(server, json, NULL);
    } else if (strspn(text_string(line), " \t\r") < line->length) {
        refuse_line(line, problem.text);
    }
    json_decref(json);
    text_free(&server->line);
    server->is_line_too_long = false;
}

/* Returns false at the end of the input. */
static bool read_input(McpServer *server) {
    char bytes[1 << 16];
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
    for (const char *at = bytes, *end = bytes + (count > 0 ? count : 0); at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at)), *stop = newline ? newline : end;
        server->is_line_too_long = server->is_line_too_long ||
                                   server->line.length + (size_t)(stop - at) > MAX_MESSAGE_BYTES;
        if (!server->is_line_too_long)
            text_add_bytes(&server->line, at, (size_t)(stop - at));
        if (newline)
            take_line(server);
        at = stop + (newline != NULL);
    }
    return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

static bool confine(const StringList *given, Error *error) {
    Text folders = {0};
    for (size_t i = 0; i == 0 || i < given->count; i++) {
        const char *folder = given->count ? given->items[i] : ".";
        char *real = directory_exists(folder) ? realpath(folder, NULL) : NULL;
        if (real && !strchr(real, '\n'))
            text_add(&folders, "%s\n", real);
        else
            error_set(error, "%s: is not a folder", folder);
        free(real);
    }
    setenv(CONFINEMENT_VARIABLE, text_string(&folders), 1);
    text_free(&folders);
    return !error_is_set(error) && (!given->count || chdir(given->items[0]) == 0 ||
                                    FAIL(error, "%s: %s", given->items[0], strerror(errno)));
}

bool mcp_serve(const McpOptions *options, Error *error) {
    if (!confine(&options->folders, error))
        return false;
    unsetenv("BASE_MODEL"); /* The client is the only model. */
    McpServer server = {.queue.wait_s = options->wait_s};
    if (options->device)
        string_list_add_format(&server.queue.gpu_options, "--device=%s", options->device);
    if (options->worker)
        string_list_add_format(&server.queue.gpu_options, "--worker=%s", options->worker);
    for (bool is_open = true; is_open && !ferror(stdout);) {
        struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
        if (poll(&input, 1, queue_advance(&server.queue) ? BUSY_POLL_MS : -1) > 0)
            is_open = read_input(&server);
    }
    queue_close(&server.queue);
    text_free(&server.line);
    return true;
}
