/* Follows a request that launches kernels. The worker answers such a request with a series of
 * messages, each of which has its own deadline, and the last of which has the outcome. Only the
 * other modules of this folder include this header. */
#ifndef SONDE_JOB_EXCHANGE_H
#define SONDE_JOB_EXCHANGE_H

#include "runtime/worker/client.h"

/* What differs between kinds of job. To give it state, embed it as the first member of a larger
 * struct. */
typedef struct JobExchange JobExchange;
struct JobExchange {
    /* Returns a new request for a worker whose GPU is open. It is called again for each retry. If
     * it returns NULL, it has put the failure in the result. */
    json_t *(*make_request)(JobExchange *self, Worker *worker, JobResult *result);
    /* Sees each message of the worker's, and sets the error if one is malformed. May be NULL. */
    void (*take_message)(JobExchange *self, json_t *message, Error *error);
};

/* Starts a worker if need be. Every failure is reported as the result's outcome. */
JobResult job_exchange_run(Worker *worker, JobExchange *exchange, double deadline);

#endif
