/* Reads the CUDA toolkit's location from the environment, and adds NVIDIA's default folder. */
#include "runtime/base/toolkit.h"

#include "runtime/base/memory.h"

StringList toolkit_folders(void) {
    const char *const candidates[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    StringList folders = {0};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i])
            string_list_add(&folders, candidates[i]);
    return folders;
}
