/* The worker's handlers for the requests that write an ncu report. None needs an open GPU. Each
 * sends its own replies, or sets the request's error. runtime/worker/capture_client.h is the
 * agent's side. */
#ifndef SONDE_CAPTURE_SERVER_H
#define SONDE_CAPTURE_SERVER_H

#include "runtime/worker/replies.h"

/* "find_program": checks that a program and ncu are on this machine. */
void capture_serve_find_program(const Replies *replies, Fields request);
/* "capture_program": profiles the costliest kernels of a program. */
void capture_serve_program(const Replies *replies, Fields request);
/* "capture_kernels": profiles one launch of each kernel of a benchmark job. */
void capture_serve_kernels(const Replies *replies, Fields request);
/* "profile": profiles the costliest kernel of a spec's program, and answers in one message. */
void capture_serve_profile(const Replies *replies, Fields request);

#endif
