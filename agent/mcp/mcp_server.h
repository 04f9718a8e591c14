/* Serves sonde's commands to a coding agent, by the Model Context Protocol on the standard streams.
 */
#ifndef SONDE_MCP_SERVER_H
#define SONDE_MCP_SERVER_H

#include "runtime/base/string_list.h"

typedef struct {
    StringList folders;          /* to which paths are confined; with none, the current one */
    const char *device, *worker; /* the values of those options, or NULL */
    double wait_s;
} McpOptions;

/* Changes to the first folder, and answers requests until the standard input ends. */
bool mcp_serve(const McpOptions *options, Error *error);

#endif
