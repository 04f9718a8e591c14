/* JSON-RPC on standard output, in both eras of the Model Context Protocol: the revisions that open
 * with "initialize", and the one in which every request names its revision. */
#ifndef SONDE_MCP_RPC_H
#define SONDE_MCP_RPC_H

#include "runtime/base/json.h"

typedef enum {
    RPC_BAD_JSON = -32700,
    RPC_BAD_REQUEST = -32600,
    RPC_UNKNOWN_METHOD = -32601,
    RPC_BAD_PARAMETERS = -32602,
    RPC_UNKNOWN_REVISION = -32022,
    RPC_OLD_UNKNOWN_RESOURCE = -32002,
} RpcError;

/* The replies to a list of requests, which go out together. */
typedef struct {
    json_t *replies;
    size_t awaited;
} RpcBatch;

/* A request that has not been answered. Each function that answers or drops it also frees it. */
typedef struct {
    json_t *id, *progress_token; /* the token may be NULL */
    const char *revision;
    RpcBatch *batch; /* may be NULL */
    double progress;
} RpcRequest;

RpcRequest rpc_request_of(const json_t *message, const char *revision, RpcBatch *batch);
/* Returns the revision to speak with a client that opens with "initialize". */
const char *rpc_agree_on_revision(const char *wanted);
/* Takes the revision that the request itself names, if it does. If that cannot be served, or there
 * is none at all, it answers with an error and returns false. */
bool rpc_take_own_revision(RpcRequest *request, const json_t *parameters);
/* Whether the request's revision is this one or a later one. */
bool rpc_is_from(const RpcRequest *request, const char *revision);
bool rpc_is_stateless(const RpcRequest *request);
json_t *rpc_server_info(void);
json_t *rpc_stateless_revisions(void);

/* Releases the result. */
void rpc_answer(RpcRequest *request, json_t *result);
/* Does so for a listing, of which the later era wants to know how long it may be kept. */
void rpc_answer_listing(RpcRequest *request, json_t *result);
void rpc_fail(RpcRequest *request, RpcError code, const char *message);
void rpc_drop(RpcRequest *request);
/* Does nothing unless the client has asked for progress. */
void rpc_report_progress(RpcRequest *request, const char *message);

/* A batch starts with one awaited reply of its own, which rpc_batch_release gives up. */
RpcBatch *rpc_batch_open(void);
void rpc_batch_release(RpcBatch *batch);

#endif
