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

StringList cupti_candidates(int newest_major) {
    StringList paths = {0};
    const char *chosen = getenv("SONDE_CUPTI");
    if (chosen && *chosen) {
        string_list_add(&paths, chosen);
        return paths;
    }
    StringList toolkits = toolkit_folders();
    for (int major = newest_major; major >= 12; major--) {
        string_list_add_format(&paths, "libcupti.so.%d", major);
        for (size_t i = 0; i < toolkits.count; i++) {
            const char *toolkit = toolkits.items[i];
            string_list_add_format(&paths, "%s/lib64/libcupti.so.%d", toolkit, major);
            string_list_add_format(&paths, "%s/extras/CUPTI/lib64/libcupti.so.%d", toolkit, major);
        }
    }
    string_list_free(&toolkits);
    return paths;
}
