/* Reads the input as each kind of file that 'sonde profile' takes from a user: a .npy file, a
 * .safetensors file, a launch file, and CUDA source from which host code is removed. */
#include "agent/kernel/array_file.h"
#include "agent/kernel/host_code.h"
#include "agent/kernel/kernel_job.h"
#include "agent/kernel/launch_cases.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "test/fuzz/fuzz.h"

static char *folder;

static void remove_folder(void) { directory_remove(folder); }

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    folder = directory_for_scratch(&(Error){0});
    require(folder && atexit(remove_folder) == 0, "no scratch folder");
    return 0;
}

static char *saved_as(const char *name, const uint8_t *data, size_t size) {
    char *path = format_string("%s/%s", folder, name);
    FILE *file = fopen(path, "wbe");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, path);
    return path;
}

static void read_array(const char *name, const uint8_t *data, size_t size) {
    char *path = saved_as(name, data, size);
    BenchmarkBuffer buffer = {0};
    Error error = {0};
    if (checked(array_file_open(path, NULL, &buffer, &error), &error))
        require(buffer.file.offset + buffer_bytes(&buffer) <= size, "past the end");
    free(path);
}

static void read_launch(const uint8_t *data, size_t size) {
    char name[] = "k";
    BuiltKernel kernels[MAX_KERNEL_STEPS];
    for (size_t i = 0; i < MAX_KERNEL_STEPS; i++)
        kernels[i] = (BuiltKernel){
            .name = name,
            .parameter_count = 2 + i % 2,
            .parameters = {{PASSED_BY_POINTER, ELEMENT_F16, 4},
                           {PASSED_BY_VALUE, ELEMENT_I32, 4},
                           {PASSED_BY_VALUE, ELEMENT_UNKNOWN, i == 1 ? 16 : TENSOR_MAP_BYTES}}};
    Candidate candidate = {.file = name,
                           .build = {.sources.unit = compile_unit_for_user_file("k.cu"),
                                     .name = name,
                                     .kernels = kernels}};
    char *path = saved_as("launch.json", data, size);
    Error error = {0};
    LaunchSettings settings;
    bool is_read = launch_settings_read(path, &settings, &error);
    if (is_read)
        dump_and_drop(launch_settings_to_json(&settings));
    LaunchConfig new = {0}, old = {0};
    BenchmarkJob job = {0};
    SizeList sizes = {0};
    bool is_made = is_read && launch_config_read(&settings, false, NULL, &new, &error) &&
                   launch_config_read(&settings, true, NULL, &old, &error) &&
                   launch_cases_expand(&settings.cases, &new, 1, &sizes, &error) &&
                   kernel_job_make((ConfiguredKernel){&candidate, &new},
                                   (ConfiguredKernel){&candidate, &old}, &job, &error);
    if (checked(is_made, &error))
        dump_and_drop(benchmark_job_to_json(&job));
    size_list_free(&sizes);
    benchmark_job_free(&job);
    launch_config_free(&new);
    launch_config_free(&old);
    launch_settings_free(&settings);
    compile_unit_free(candidate.build.sources.unit);
    free(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_array("a.npy", data, size);
    read_array("a.safetensors", data, size);
    read_launch(data, size);
    Text source = text_of(data, size);
    if (source.data)
        blank_host_code(source.data, 2, &(LineSpan){0});
    text_free(&source);
    return 0;
}
