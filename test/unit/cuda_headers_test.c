/* Tests which headers go with an NVRTC, in made-up installations whose headers are empty files. */
#include <ftw.h>
#include <libgen.h>

#include "runtime/base/file.h"
#include "runtime/compile/cuda_headers.h"
#include "test/unit/check.h"

static char *root;

static void install(const char *file) {
    char *path = format_string("%s/%s", root, file), *folder = copy_string(path);
    assert_true(directory_create(dirname(folder), &(Error){0}));
    assert_true(file_replace(path, "", &(Error){0}));
    free(folder);
    free(path);
}

/* Every test has a toolkit installed, which has all headers. */
static int install_toolkit(void **state __attribute__((unused))) {
    root = directory_for_scratch(&(Error){0});
    assert_non_null(root);
    install("toolkit/include/cuda_fp16.h");
    install("toolkit/include/crt/mma.h");
    install("toolkit/include/cccl/cuda/std/cstdint");
    char *home = format_string("%s/toolkit", root);
    int status = setenv("CUDA_HOME", home, 1);
    free(home);
    return status;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int kind __attribute__((unused)),
                        struct FTW *position __attribute__((unused))) {
    return remove(path);
}

static int remove_all(void **state __attribute__((unused))) {
    int status = nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(root);
    return status;
}

/* Returns the real path at which a compiler would find the header, or NULL. */
static char *find_header(const char *nvrtc, const char *header) {
    install(nvrtc);
    char *library = format_string("%s/%s", root, nvrtc), *found = NULL;
    StringList folders = cuda_header_folders(library);
    for (size_t i = 0; !found && i < folders.count; i++) {
        char *path = format_string("%s/%s", folders.items[i], header);
        found = realpath(path, NULL);
        free(path);
    }
    string_list_free(&folders);
    free(library);
    return found;
}

static void assert_found_in(const char *nvrtc, const char *header, const char *folder) {
    char *found = find_header(nvrtc, header);
    assert_mentions(found ? found : "nowhere", folder);
    free(found);
}

TEST(pips_packages_of_cuda_12_come_before_a_toolkit) {
    const char *nvrtc = "nvidia/cuda_nvrtc/lib/libnvrtc.so.12";
    install("nvidia/cuda_nvrtc/include/nvrtc.h");
    assert_found_in(nvrtc, "cuda_fp16.h", "/toolkit/");
    install("nvidia/cuda_runtime/include/cuda_fp16.h");
    assert_found_in(nvrtc, "cuda_fp16.h", "/nvidia/cuda_runtime/");
    assert_found_in(nvrtc, "crt/mma.h", "/toolkit/");
    install("nvidia/cuda_nvcc/include/crt/mma.h");
    install("nvidia/cuda_cccl/include/cuda/std/cstdint");
    assert_found_in(nvrtc, "crt/mma.h", "/nvidia/cuda_nvcc/");
    assert_found_in(nvrtc, "cuda/std/cstdint", "/nvidia/cuda_cccl/");
}

TEST(pips_packages_of_cuda_13_share_one_folder) {
    const char *nvrtc = "nvidia/cu13/lib/libnvrtc.so.13";
    install("nvidia/cuda_runtime/include/cuda_fp16.h");
    install("nvidia/cu13/include/cuda_fp16.h");
    install("nvidia/cu13/include/cccl/cuda/std/cstdint");
    assert_found_in(nvrtc, "cuda_fp16.h", "/nvidia/cu13/");
    assert_found_in(nvrtc, "cuda/std/cstdint", "/nvidia/cu13/");
    assert_found_in(nvrtc, "crt/mma.h", "/toolkit/");
}

TEST(a_whole_toolkit_borrows_nothing_from_another) {
    install("own/include/cuda_fp16.h");
    install("own/include/crt/mma.h");
    install("own/include/cuda/std/cstdint");
    install("toolkit/include/cuda_fp4.h");
    char *found = find_header("own/lib64/libnvrtc.so.12", "cuda_fp4.h");
    assert_null(found);
    free(found);
}

#define INSTALLED(test) cmocka_unit_test_setup_teardown(test, install_toolkit, remove_all)
RUN_TESTS(INSTALLED(pips_packages_of_cuda_12_come_before_a_toolkit),
          INSTALLED(pips_packages_of_cuda_13_share_one_folder),
          INSTALLED(a_whole_toolkit_borrows_nothing_from_another))
