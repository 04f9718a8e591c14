/* 'sonde mcp' serves sonde's commands to a coding agent. */
#ifndef SONDE_COMMAND_MCP_H
#define SONDE_COMMAND_MCP_H

#include "agent/cli/command_line.h"

ExitStatus mcp_main(CommandLine *line);

#endif
