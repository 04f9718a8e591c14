/* Reads the input as each kind of file that 'sonde profile' takes from a user: a .npy file, a
 * .safetensors file, a launch file, and CUDA source from which host code is removed. */
#include "agent/kernel/arguments.h"
#include "agent/kernel/array_file.h"
#include "agent/kernel/host_code.h"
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
        require(buffer.offset + buffer.count * element_bytes(buffer.type) <= size, "past the end");
    free(path);
}

static void read_launch(const uint8_t *data, size_t size) {
    char name[] = "k";
    Build build = {
        .sources.unit = compile_unit_for_user_file("k.cu"),
        .name = name,
        .parameter_count = 2,
        .parameters = {{PASSED_BY_POINTER, ELEMENT_F16, 4}, {PASSED_BY_VALUE, ELEMENT_I32, 4}}};
    char *path = saved_as("launch.json", data, size);
    Error error = {0};
    LaunchSettings settings;
    bool is_read = launch_settings_read(path, &settings, &error);
    if (is_read)
        dump_and_drop(launch_settings_to_json(&settings));
    LaunchConfig config = {0};
    BenchmarkJob job = {0};
    checked(is_read && launch_config_read(&settings, true, &config, &error) &&
                benchmark_job_add_kernel(&job, &build, &config, &error),
            &error);
    benchmark_job_free(&job);
    launch_config_free(&config);
    launch_settings_free(&settings);
    compile_unit_free(build.sources.unit);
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
