/* What the header's launcher and the PyTorch extension share. Only this folder includes it. */
#ifndef SONDE_LAUNCHER_PARTS_H
#define SONDE_LAUNCHER_PARTS_H

#include "agent/kernel/prepared_file.h"
#include "agent/optimize/optimization.h"

typedef struct {
    const char *space;
    const Attempt *attempt;
    LaunchSettings settings;
    LaunchConfig config;
} Side;

typedef struct {
    const Optimization *run;
    const json_t *buffers;
    PreparedFile original_source;
    Side original, best; /* a module has no code, so both are then the best */
    Values inputs;       /* the "let" names that the caller gives */
} Launcher;

/* Close the launcher whether or not this succeeds. */
bool launcher_open(Launcher *launcher, const Optimization *run, const Attempt *attempt,
                   Error *error);
void launcher_close(Launcher *launcher);
/* Adds comments on what was checked. */
void launcher_add_verdict(const Launcher *launcher, Text *text);
/* Adds the includes, and the namespace with the kernels and their launch functions. `host` is the
 * C++ that defines Scratch and gemm. */
void launcher_add_code(const Launcher *launcher, const char *host, Text *text);
/* Adds a variable for each "let" name. Each of `inputs` must be in scope as a double size_NAME. */
void launcher_add_lets(const Launcher *launcher, const Side *side, Text *text);

#endif
