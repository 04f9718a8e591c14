/* The loop's actions, offered to a model as tools. templates/prompts/tools.json describes them. */
#ifndef SONDE_TOOLS_H
#define SONDE_TOOLS_H

#include "agent/loop/loop.h"

typedef struct {
    Loop *loop;
    Fields arguments; /* its error is what the model is told when the call is refused */
    int attempt;      /* the same whenever this call is carried out, so a resumed one goes on */
    Text result;
    const char *reason; /* the id of the verdict that kept a conclusion from being drawn, or NULL */
} Invocation;

/* False if the call was refused; a probe that fails is a result, not a refusal. */
bool tool_invoke(const char *name, Invocation *invocation);
bool tool_runs_kernels(const char *name);

/* For the tools' own files. */
bool tool_run_probe(Invocation *invocation);
bool tool_write_probe(Invocation *invocation);
bool tool_conclude(Invocation *invocation);
/* The quantity that the argument "quantity" names, itself or through a target. */
const Quantity *tool_quantity(Invocation *invocation);
/* The name under which a model's probe is stored. It cannot know which names hidden templates have,
 * so those get a prefix. */
typedef struct {
    char text[NAME_SIZE + 8];
} ProbeName;
ProbeName tool_probe_name(const Loop *loop, const char *name);
/* An argument that should be an object or an array, even if it came as a string holding one. The
 * caller releases it. NULL if it is absent. */
json_t *tool_structured(Fields arguments, const char *key);

#endif
