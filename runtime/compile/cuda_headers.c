/* Looks beside the NVRTC library first. A toolkit, a conda environment and pip's packages of CUDA
 * 13 have one include folder next to the library's. pip's packages of CUDA 12 each have a folder of
 * their own, such as nvidia/cuda_nvrtc and nvidia/cuda_runtime.
 *
 * pip users seldom have every package. For example, mma.h needs crt/mma.h, which does not come with
 * the runtime's headers. An installed toolkit is therefore searched last, for what is missing. */
#include "runtime/compile/cuda_headers.h"

#include <libgen.h>
#include <unistd.h>

#include "runtime/base/memory.h"
#include "runtime/base/toolkit.h"

/* One header of each part that pip packages separately: the runtime, the compiler and libcu++. */
static const char RUNTIME_HEADER[] = "cuda_fp16.h";
static const char *const OTHER_PARTS[] = {"crt/mma.h", "cuda/std/cstdint"};

static bool has_header(const StringList *folders, const char *header) {
    bool found = false;
    for (size_t i = 0; !found && i < folders->count; i++) {
        char *path = format_string("%s/%s", folders->items[i], header);
        found = access(path, R_OK) == 0;
        free(path);
    }
    return found;
}

static bool has_every_part(const StringList *folders) {
    for (size_t i = 0; i < COUNT_OF(OTHER_PARTS); i++)
        if (!has_header(folders, OTHER_PARTS[i]))
            return false;
    return has_header(folders, RUNTIME_HEADER);
}

/* Adds the subfolders of `root` if they hold the runtime's headers, and returns whether they do. */
static bool add_layout(StringList *folders, const char *root, const char *const subfolders[]) {
    StringList candidates = {0};
    for (size_t i = 0; subfolders[i]; i++)
        string_list_add_format(&candidates, "%s/%s", root, subfolders[i]);
    bool found = has_header(&candidates, RUNTIME_HEADER);
    if (found)
        string_list_extend(folders, &candidates);
    string_list_free(&candidates);
    return found;
}

static bool add_toolkit(StringList *folders, const char *root) {
    return add_layout(folders, root, (const char *const[]){"include", "include/cccl", NULL});
}

static void add_own_headers(StringList *folders, const char *nvrtc_path) {
    static const char *const pip_packages[] = {"../cuda_runtime/include", "../cuda_nvcc/include",
                                               "../cuda_cccl/include", NULL};
    char *copy = copy_string(nvrtc_path);
    char *root = format_string("%s/..", dirname(copy));
    if (!add_toolkit(folders, root))
        add_layout(folders, root, pip_packages);
    free(root);
    free(copy);
}

static void add_first_installed_toolkit(StringList *folders) {
    StringList toolkits = toolkit_folders();
    for (size_t i = 0; i < toolkits.count; i++)
        if (add_toolkit(folders, toolkits.items[i]))
            break;
    string_list_free(&toolkits);
}

StringList cuda_header_folders(const char *nvrtc_path) {
    StringList folders = {0};
    if (nvrtc_path)
        add_own_headers(&folders, nvrtc_path);
    if (!has_every_part(&folders))
        add_first_installed_toolkit(&folders);
    return folders;
}
