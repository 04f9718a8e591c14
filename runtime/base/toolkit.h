/* Lists the folders in which a CUDA toolkit may be installed. NVRTC, the toolkit's headers and ncu
 * are all searched for under these folders. */
#ifndef SONDE_TOOLKIT_H
#define SONDE_TOOLKIT_H

#include "runtime/base/string_list.h"

/* Returns the folders in order of preference: $CUDA_HOME and $CUDA_PATH if they are set, and then
 * /usr/local/cuda. A listed folder need not exist. The caller frees the list. */
StringList toolkit_folders(void);
/* Returns the names and paths under which CUPTI may be found, from this major version of CUDA down.
 * If SONDE_CUPTI is set, that is the only one. The caller frees the list. */
StringList cupti_candidates(int newest_major);

#endif
