#include "agent/commands/commands.h"
#include "runtime/gpu/server.h"

ExitStatus command_worker(Options *options) {
    (void)options;
    Error error = {0};
    return worker_serve(&error) ? EXIT_ANSWERED : complain(&error, EXIT_NO_GPU);
}
