/* sonde worker. It answers requests on the standard streams until its input ends. This is the only
 * file under agent/ that reaches the code which runs on the GPU's side. */
#include "agent/commands/worker.h"

#include "runtime/server/server.h"

ExitStatus worker_main(CommandLine *line) {
    ExitStatus status;
    Error error = {0};
    if (command_line_parse(line, &status) && !worker_serve(&error)) {
        error.kind = ERROR_UNAVAILABLE;
        status = print_failure(&error);
    }
    command_line_free(line);
    return status;
}
