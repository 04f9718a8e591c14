/* What the commands that diagnose have in common: the rules, the roofs, the reports and the judge.
 */
#ifndef SONDE_DIAGNOSE_SESSION_H
#define SONDE_DIAGNOSE_SESSION_H

#include "agent/cli/options.h"
#include "agent/diagnose/judge.h"

enum { MAX_REPLIES = 2 };

typedef struct {
    Listener listener;
    Endpoint endpoint;
    ClientOptions client;
    Text source, replies[MAX_REPLIES];
} Judge;

typedef struct {
    const Options *options;
    Ruleset ruleset;
    Pattern *filter;
    Ceilings ceilings;
    Judge judge;
    KernelGroups studies[2];
    Error error;
} DiagnoseSession;

/* Close the desk whether or not these succeed. */
bool diagnose_session_open(DiagnoseSession *session, const Options *options);
bool diagnose_session_open_judge(DiagnoseSession *session);
/* Gives a study that was just read the ceilings, and warns of what is amiss with it. */
void diagnose_session_adopt(DiagnoseSession *session, KernelGroups *study);
/* The model's verdicts, or NULL. With the provider "file", `request` may be set instead. */
json_t *diagnose_session_consult(DiagnoseSession *session, const KernelGroups *study,
                                 char **request);
/* Prints the error, if there is one, and then gives a status that fits it. */
ExitStatus diagnose_session_close(DiagnoseSession *session, ExitStatus status);

#endif
