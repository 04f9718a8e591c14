/* What the commands that drive the loop have in common, from checking input to writing results. */
#ifndef SONDE_RUN_SESSION_H
#define SONDE_RUN_SESSION_H

#include "agent/cli/options.h"
#include "agent/cli/stepper.h"
#include "agent/model/conversation.h"

typedef struct {
    const Options *options;
    const char *output;
    Catalogue catalogue;
    Resolver *resolver;
    Endpoint endpoint;
    ModelOptions model;
    Text reply;
    ProgressLine progress;
    Stepper stepper;
    Loop loop;
} RunSession;

/* The session must stay where it is from here on. Close it in any case. */
void session_init(RunSession *session, const Options *options);
/* These check all that can be checked without the GPU. `input` must not be overwritten. */
bool session_check_outputs(RunSession *session, const char *input, Error *error);
bool session_load_planners(RunSession *session, Error *error);
/* Complains if there is no usable GPU. `targets` tells what to compile ahead, and may be NULL. */
bool session_reach_gpu(RunSession *session, json_t *targets);
/* Lets the model or the planner take the loop to its end, and reports. */
ExitStatus session_drive(RunSession *session);
/* Writes the results and the evidence, prints the table, and gives the exit status. */
ExitStatus session_report(RunSession *session);
void session_close(RunSession *session);

#endif
