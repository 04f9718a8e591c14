/* Finds CUDA's device headers, such as cuda_fp16.h, for a user's file. Headers use the built-in
 * types and functions of their own release, so those of another release may not compile. */
#ifndef SONDE_CUDA_HEADERS_H
#define SONDE_CUDA_HEADERS_H

#include "runtime/base/string_list.h"

/* Returns the folders to search, in order, for the NVRTC at this path, which may be NULL. A listed
 * folder need not exist. The caller frees the list. */
StringList cuda_header_folders(const char *nvrtc_path);

#endif
