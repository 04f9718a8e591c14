/* sonde mcp. agent/mcp is the server, and this file reads its options. */
#include "agent/commands/mcp.h"

#include "agent/mcp/mcp_server.h"

enum { DEFAULT_WAIT_S = 45 };

ExitStatus mcp_main(CommandLine *line) {
    McpOptions options = {.wait_s = DEFAULT_WAIT_S};
    command_line_operand(line, (Operand){"FOLDER", .list = &options.folders, .is_optional = true});
    command_line_section(line, "The server");
    command_line_option(line, (Option){"--wait", 0, "SECONDS",
                                       "A call that takes longer returns its job's number instead.",
                                       .number = &options.wait_s, .min = 0.001, .max = 1e7});
    command_line_option(line, (Option){"--device", 0, "N", "The GPU to use, by CUDA's numbering.",
                                       .text = &options.device});
    command_line_option(line, (Option){"--worker", 0, "COMMAND",
                                       "Use another machine's GPU through this command.",
                                       .text = &options.worker});
    ExitStatus status;
    Error error = {0};
    if (command_line_parse(line, &status) && !mcp_serve(&options, &error))
        status = print_failure(&error);
    command_line_free(line);
    return status;
}
