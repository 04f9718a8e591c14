/* The tools through which a language model uses the loop's actions. templates/prompts/tools.json
 * describes them to the model. */
#ifndef SONDE_TOOLS_H
#define SONDE_TOOLS_H

#include "agent/loop/loop.h"

/* One call of a tool. */
typedef struct {
    Loop *loop;
    Fields arguments;   /* if the call is refused, the model is given the error in this */
    int attempt;        /* identifies the call's search, so that a resumed run continues it */
    Text result;        /* the answer for the model */
    const char *reason; /* if the verifier refused a conclusion, the id of its reason; else NULL */
} Invocation;

/* Returns false if the call was refused. A probe that runs and fails is a result, not a refusal. */
bool tool_invoke(const char *name, Invocation *invocation);
bool tool_runs_kernels(const char *name);

/* The declarations below are shared by the files that implement the tools. */

bool tool_run_probe(Invocation *invocation);
bool tool_write_probe(Invocation *invocation);
bool tool_map_target(Invocation *invocation);
bool tool_conclude(Invocation *invocation);

/* Returns the quantity that the argument "quantity" names, which may also be a target's name. If
 * there is none, it sets the error and returns NULL. */
const Quantity *tool_quantity(Invocation *invocation);

typedef struct {
    char text[NAME_SIZE + 8];
} ProbeName;

/* Returns the name under which a model's probe is stored. Under --no-templates the model cannot
 * know which names the built-in probes have, so a name that clashes with one gets the prefix "my_".
 */
ProbeName tool_probe_name(const Loop *loop, const char *name);
/* Returns an argument that should be an object or an array, and parses it if the model sent it as a
 * string of JSON. Returns NULL if it is absent. The caller releases it. */
json_t *tool_structured(Fields arguments, const char *key);

#endif
