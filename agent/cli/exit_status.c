/* Turns an error into a line on standard error and an exit status. */
#include "agent/cli/exit_status.h"

#include "runtime/base/text.h"

ExitStatus print_failure(const Error *error) {
    static const ExitStatus statuses[] = {[ERROR_BAD_INPUT] = EXIT_BAD_INPUT,
                                          [ERROR_UNAVAILABLE] = EXIT_NO_GPU,
                                          [ERROR_FAILED] = EXIT_PROBLEM};
    fflush(stdout);
    print_plain(stderr, "sonde: %s\n", error->message);
    return statuses[error->kind];
}
