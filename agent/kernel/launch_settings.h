/* Launch settings say how to compile and launch a user's kernel, as the user wrote them. They come
 * from a launch file, from options that set the same keys, or from both, and docs/profiling.md
 * lists those keys. launch_config.h checks the settings and works out their numbers. */
#ifndef SONDE_LAUNCH_SETTINGS_H
#define SONDE_LAUNCH_SETTINGS_H

#include "runtime/base/string_list.h"

/* The settings of one kernel. A number may be a formula, so each is the text that its option would
 * have. The single strings are borrowed, and are NULL if they were not given. */
typedef struct KernelSettings KernelSettings;
struct KernelSettings {
    const char *kernel, *instance; /* two ways to choose the kernel; see StepConfig */
    const char *grid, *block, *shared, *cluster, *cooperative, *bytes, *flops;
    StringList arguments, lets, defines, include_folders, compiler_options;
    StringList buffers, constants; /* each is NAME=ARGUMENT, and the last of a name counts */
    /* Several launches in a row, in place of the one above. Each has only the keys of a launch. */
    KernelSettings *steps;
    size_t step_count;
    /* A launch file may give an empty choice of kernel, no arguments or no steps, in order to
     * replace what the old kernel would otherwise take from the new one. */
    bool clears_kernel, clears_arguments, clears_steps;
};

/* A zeroed LaunchSettings is empty. */
typedef struct {
    KernelSettings new_kernel;
    KernelSettings old_kernel; /* only what differs for the older version */
    const char *rtol, *atol, *precision;
    StringList cases;      /* each is a list such as "M=7,N=256..4096:256" */
    StringList expected;   /* each is BUFFER=FILE */
    StringList conditions; /* "require". The values of "tune" stay in `file`. */
    bool is_unordered;     /* as if every buffer were marked unordered: */
    json_t *module;        /* what pytorch_module.h adds, or NULL */
    json_t *file;          /* the launch file, whose values are saved as it wrote them; or NULL */
    StringList file_texts; /* owns the single strings that came from that file */
} LaunchSettings;

/* Paths in the file are relative to the file, and are made relative to the current directory. Free
 * the settings whether or not this succeeds. */
bool launch_settings_read(const char *path, LaunchSettings *settings, Error *error);
/* Does the same for a file's JSON, which the settings take over. `folder` is put before each
 * relative path, so it is empty or ends with a slash. */
bool launch_settings_from_json(json_t *json, const char *folder, LaunchSettings *settings,
                               Error *error);
/* Returns the JSON of a launch file, or NULL. */
json_t *launch_file_read(const char *path, Error *error);
/* Returns a path up to its last slash, which the caller frees. */
char *folder_prefix_of(const char *path);
/* Returns the settings as a launch file. */
json_t *launch_settings_to_json(const LaunchSettings *settings);
/* What `changes` gives replaces what `settings` has, except that every list but the arguments and
 * the steps is appended. The single strings of `changes` must outlive `settings`. */
void launch_settings_merge(LaunchSettings *settings, const LaunchSettings *changes);
/* Returns settings that borrow from `base`, and have these macros in place of its own of the same
 * names. They are defined first, so that the others can be worked out from them. */
LaunchSettings launch_settings_defining(const LaunchSettings *base, const StringList *defines);
void launch_settings_free(LaunchSettings *settings);

/* Does what launch_settings_merge does, for one kernel. */
void kernel_settings_merge(KernelSettings *settings, const KernelSettings *changes);
/* Whether they describe a single launch, outside any steps. */
bool kernel_settings_give_launch(const KernelSettings *settings);
bool kernel_settings_are_empty(const KernelSettings *settings);
void kernel_settings_free(KernelSettings *settings);

/* If an argument names a .npy or .safetensors file, returns the length of the path, without any
 * ":TENSOR" after it. Otherwise returns 0. */
size_t array_path_length(const char *argument);
/* Returns the length of the marks, such as "out:", with which an argument starts. */
size_t marks_length(const char *argument);
/* Returns the text after "NAME=" in the last such entry of the list, or NULL. */
const char *setting_named(const StringList *pairs, const char *name);

#endif
