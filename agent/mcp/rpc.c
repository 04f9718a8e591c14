/* Each message is one line. Revisions are dates, so they are ordered as text. */
#include "agent/mcp/rpc.h"

#include <string.h>

#include "agent/common/version.h"
#include "runtime/base/memory.h"

#define META_PREFIX "io.modelcontextprotocol/"

static const char STATELESS_REVISION[] = "2026-07-28";
static const char *const HANDSHAKE_REVISIONS[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                  "2024-11-05"};

static void send_message(json_t *message) {
    char *line = dump_line(message);
    fputs(line, stdout);
    fflush(stdout);
    free(line);
    json_decref(message);
}

RpcBatch *rpc_batch_open(void) {
    RpcBatch *batch = NEW(RpcBatch);
    *batch = (RpcBatch){json_array(), 1};
    return batch;
}

void rpc_batch_release(RpcBatch *batch) {
    if (!batch || --batch->awaited)
        return;
    if (json_array_size(batch->replies))
        send_message(json_incref(batch->replies));
    json_decref(batch->replies);
    free(batch);
}

RpcRequest rpc_request_of(const json_t *message, const char *revision, RpcBatch *batch) {
    json_t *id = member(message, "id"),
           *token = member(member(member(message, "params"), "_meta"), "progressToken");
    if (batch)
        batch->awaited++;
    bool has_id = json_is_string(id) || json_is_number(id);
    return (RpcRequest){has_id ? json_incref(id) : json_null(), json_incref(token), revision, batch,
                        0};
}

void rpc_drop(RpcRequest *request) {
    json_decref(request->id);
    json_decref(request->progress_token);
    rpc_batch_release(request->batch);
    *request = (RpcRequest){0};
}

static void reply(RpcRequest *request, const char *key, json_t *value) {
    json_t *message = json_pack("{ss sO so}", "jsonrpc", "2.0", "id", request->id, key, value);
    if (request->batch)
        json_array_append_new(request->batch->replies, message);
    else
        send_message(message);
    rpc_drop(request);
}

bool rpc_is_from(const RpcRequest *request, const char *revision) {
    return request->revision && strcmp(request->revision, revision) >= 0;
}

bool rpc_is_stateless(const RpcRequest *request) {
    return rpc_is_from(request, STATELESS_REVISION);
}

json_t *rpc_server_info(void) {
    return json_pack("{ss ss}", "name", "sonde", "version", SONDE_VERSION);
}

json_t *rpc_stateless_revisions(void) { return json_pack("[s]", STATELESS_REVISION); }

void rpc_answer(RpcRequest *request, json_t *result) {
    if (rpc_is_stateless(request))
        json_object_update_new(result, json_pack("{ss s{so}}", "resultType", "complete", "_meta",
                                                 META_PREFIX "serverInfo", rpc_server_info()));
    reply(request, "result", result);
}

void rpc_answer_listing(RpcRequest *request, json_t *result) {
    if (rpc_is_stateless(request))
        json_object_update_new(result, json_pack("{si ss}", "ttlMs", 0, "cacheScope", "private"));
    rpc_answer(request, result);
}

static json_t *error_of(RpcError code, const char *message) {
    return json_pack("{si so}", "code", (int)code, "message", make_string(message));
}

void rpc_fail(RpcRequest *request, RpcError code, const char *message) {
    reply(request, "error", error_of(code, message));
}

void rpc_report_progress(RpcRequest *request, const char *message) {
    if (request->progress_token)
        send_message(json_pack("{ss ss s{sO sf so}}", "jsonrpc", "2.0", "method",
                               "notifications/progress", "params", "progressToken",
                               request->progress_token, "progress", ++request->progress, "message",
                               make_string(message)));
}

const char *rpc_agree_on_revision(const char *wanted) {
    for (size_t i = 0; i < COUNT_OF(HANDSHAKE_REVISIONS); i++)
        if (strings_equal(wanted, HANDSHAKE_REVISIONS[i]))
            return HANDSHAKE_REVISIONS[i];
    return HANDSHAKE_REVISIONS[0];
}

bool rpc_take_own_revision(RpcRequest *request, const json_t *parameters) {
    if (request->revision)
        return true;
    const json_t *meta = member(parameters, "_meta");
    const char *wanted = string_in(meta, META_PREFIX "protocolVersion");
    if (!wanted || !member(meta, META_PREFIX "clientCapabilities")) {
        rpc_fail(request, RPC_BAD_PARAMETERS,
                 "send initialize first, or give protocolVersion and clientCapabilities in _meta");
        return false;
    }
    if (strings_equal(wanted, STATELESS_REVISION)) {
        request->revision = STATELESS_REVISION;
        return true;
    }
    json_t *error =
        error_of(RPC_UNKNOWN_REVISION, "this revision of the protocol is not supported");
    json_object_set_new(
        error, "data",
        json_pack("{so ss}", "supported", rpc_stateless_revisions(), "requested", wanted));
    reply(request, "error", error);
    return false;
}
