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
    Knowledge knowledge;
    Pattern *filter;
    Ceilings ceilings;
    Judge judge;
    Study studies[2];
    Error error;
} Desk;

/* Close the desk whether or not these succeed. */
bool desk_open(Desk *desk, const Options *options);
bool desk_open_judge(Desk *desk);
/* Gives a study that was just read the ceilings, and warns of what is amiss with it. */
void desk_adopt(Desk *desk, Study *study);
/* The model's verdicts, or NULL. With the provider "file", `request` may be set instead. */
json_t *desk_consult(Desk *desk, const Study *study, char **request);
/* Prints the error, if there is one, and then gives a status that fits it. */
ExitStatus desk_close(Desk *desk, ExitStatus status);

#endif
