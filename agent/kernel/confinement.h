/* 'sonde mcp' confines the files that its commands read to some folders. It names them in this
 * environment variable, one on each line. Without the variable, every path is allowed. */
#ifndef SONDE_CONFINEMENT_H
#define SONDE_CONFINEMENT_H

#include "runtime/base/error.h"

#define CONFINEMENT_VARIABLE "SONDE_CONFINED_TO"

/* Links are followed. A path that does not exist gets the same error as one outside. */
bool path_check_confined(const char *path, Error *error);
/* Fails for a compiler's option that could name a file or a folder. */
bool option_check_confined(const char *option, Error *error);

#endif
