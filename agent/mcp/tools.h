/* The tools of 'sonde mcp', from templates/mcp/tools.json. Most stand for a command of sonde's. */
#ifndef SONDE_MCP_TOOLS_H
#define SONDE_MCP_TOOLS_H

#include "agent/mcp/rpc.h"
#include "runtime/base/string_list.h"

/* Returns the tool's entry in the table, or NULL. */
const json_t *tool_named(const char *name);
/* Returns the tools as this request's revision describes them. */
json_t *tools_listing(const RpcRequest *request);
const char *tools_instructions(void);
bool tool_check_arguments(const json_t *tool, json_t *arguments, Error *error);
/* Returns the value of the argument whose entry has this flag, or NULL. */
json_t *tool_argument_marked(const json_t *tool, const json_t *arguments, const char *flag);

/* Where one call keeps its files. */
typedef struct {
    char *folder; /* exists */
    char *run;    /* the run directory */
} JobPlaces;

/* Adds the words that follow the program's name, and writes any file that they name. */
bool tool_command(const json_t *tool, const json_t *arguments, JobPlaces places,
                  const StringList *gpu_options, StringList *words, Error *error);

#endif
