/* The process behind a Worker, and the exchange of JSON lines with it. Only the other modules of
 * this folder include this header. */
#ifndef SONDE_CONNECTION_H
#define SONDE_CONNECTION_H

#include "runtime/base/child.h"
#include "runtime/worker/client.h"

/* How long a worker is given to exit after its input is closed. */
#define WORKER_EXIT_GRACE_S 3.0
/* How often a request to a remote worker is tried, in case only the connection failed. */
enum { REMOTE_TRIES = 3 };

/* A part of a local file that has been copied to the running worker. */
typedef struct {
    char *path, *path_on_worker;
    uint64_t offset, bytes;
} Upload;

struct Worker {
    WorkerOptions options;
    StringList command;
    Child *child;    /* NULL while no process is running */
    bool has_spoken; /* that process has sent a valid reply */
    Upload *uploads; /* these end with the process */
    size_t upload_count;
    CompileUnits sent_units; /* the units that the running process was sent, by number */
    json_t *description;
    WorkerCosts costs;
    Error loss;
};

/* Starts the process if there is none, without opening the GPU. */
bool connection_start(Worker *worker, Error *error);
/* Starts the process and opens the GPU, unless a process is running. */
bool connection_open_gpu(Worker *worker, const CompileUnits *upcoming, double deadline,
                         Error *error);
/* Like connection_open_gpu, but a remote worker is tried several times, and must come back on the
 * GPU that it had before. If it does not, `loss` is set. */
bool connection_reopen_gpu(Worker *worker, double deadline, Error *error);
/* Closes the worker's input, waits up to `grace_s`, and then kills it. */
void connection_end(Worker *worker, double grace_s);
/* Closes both pipes and waits until the deadline, but never kills the worker. Returns whether it
 * has exited. */
bool connection_release(Worker *worker, double deadline);
/* Ends a worker after a send or a receive that failed with this status, and says what happened. */
void connection_fail(Worker *worker, ChildStatus status, Error *error);

/* Releases the request. */
ChildStatus connection_send(Worker *worker, json_t *request, double deadline);
/* On CHILD_OK, the caller releases the message. */
ChildStatus connection_receive(Worker *worker, double deadline, json_t **message);
/* If the message is an "error" in answer to the named request, this sets the error and returns
 * true. A worker that is too old to know the request gets a message that says so. */
bool connection_is_refusal(const json_t *message, const char *request, Error *error);
/* Sends a request that has one reply, and releases the request. Returns the reply, or NULL if none
 * came. The error is set in that case, and also if the reply is a refusal. */
json_t *connection_ask(Worker *worker, json_t *request, double deadline, Error *error);
/* Like connection_ask, for a request that needs the GPU. It opens the GPU if need be, and sends the
 * request again if a remote connection drops. It returns NULL whenever the error is set. */
json_t *connection_ask_with_retries(Worker *worker, json_t *request, double timeout_s,
                                    double deadline, Error *error);

/* Returns how long the worker may take to start, which for a remote one includes any queueing. */
double connection_start_timeout(const Worker *worker);
/* Returns `timeout_s`, plus an allowance for the network if the worker is remote. */
double connection_timeout(const Worker *worker, double timeout_s);

#endif
