/* A model names the buffers that its kernels take. So each buffer that the user described in place
 * is moved into "buffers", under the name of the kernel's parameter. Every path is made absolute.
 */
#include "agent/optimize/original.h"

#include <string.h>
#include <unistd.h>

#include "agent/common/embedded.h"
#include "agent/kernel/prepared_file.h"
#include "agent/optimize/optimization.h"
#include "agent/tune/launch_tuning.h"
#include "agent/tune/screening.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

json_t *launch_with_values(const json_t *launch, json_t *values) {
    json_t *copy = json_deep_copy(launch), *value;
    json_object_del(copy, "tune");
    json_object_del(copy, "require");
    StringList defines = {0};
    const char *name;
    json_object_foreach(values, name, value) {
        Text text = {0};
        if (!json_is_string(value))
            text_add_json(&text, value);
        string_list_add_format(&defines, "%s=%s", name,
                               json_is_string(value) ? json_string_value(value) : text.data);
        text_free(&text);
    }
    LaunchSettings given = {.new_kernel.defines = string_list_from_json(member(launch, "define"))};
    LaunchSettings defined = launch_settings_defining(&given, &defines);
    json_object_set_new(copy, "define", string_list_to_json(&defined.new_kernel.defines));
    launch_settings_free(&defined);
    launch_settings_free(&given);
    string_list_free(&defines);
    return copy;
}

json_t *first_values_of(const json_t *launch, const json_t *given, Error *error) {
    TuningProblem problem;
    json_t *values = NULL;
    if (tuning_problem_read(&problem, launch, "", given, DEFAULT_TRIES, error))
        values = configuration_to_json(&problem.parameters, &problem.untuned);
    tuning_problem_free(&problem);
    return values;
}

/* Returns the name of a kernel's parameter as its source spells it, or "". The caller frees it. */
static char *parameter_name(const Sources *sources, const char *kernel, size_t index) {
    char *bare = format_string("%.*s", (int)strcspn(kernel, "<"), kernel);
    char *source = format_string("(?s)\\A.*?__global__[^;{]*?\\b\\Q%s\\E\\s*\\(([^)]*)\\).*",
                                 strrchr(bare, ':') ? strrchr(bare, ':') + 1 : bare);
    Pattern *declaration = pattern_compile(source, &(Error){0});
    Pattern *last_word =
        pattern_compile("(?s)\\A.*?[\\s*&](\\w+)\\s*(\\[\\w*\\]\\s*)?\\z", &(Error){0});
    char *list = NULL;
    for (size_t i = 0; declaration && !list && i < sources->file_count; i++)
        list = pattern_replace(declaration, sources->files[i].text, "$1");
    StringList parameters = split_at_commas(list ? list : "");
    char *name = index < parameters.count && last_word
                     ? pattern_replace(last_word, parameters.items[index], "$1")
                     : NULL;
    string_list_free(&parameters);
    pattern_free(declaration);
    pattern_free(last_word);
    free(list);
    free(source);
    free(bare);
    return name ? name : copy_string("");
}

typedef struct {
    const LaunchConfig *config;
    StringList buffers; /* NAME=ARGUMENT, for those of the user's and those that are added */
} Naming;

static bool is_free_name(const Naming *naming, const char *name) {
    return is_identifier(name) && !starts_with(name, "__") &&
           !setting_named(&naming->buffers, name) && !values_have(&naming->config->names, name) &&
           !setting_named(&naming->config->words, name) &&
           !setting_named(&naming->config->constants, name);
}

/* Adds the argument to the text, with a name in place of each buffer that it describes. */
static void add_named(Naming *naming, const char *argument, const char *wanted, Text *text) {
    const char *opening = strpbrk(argument, "{(");
    if (*argument == '{' || (starts_with(argument, "tensormap") && opening)) {
        char *inside = format_string("%.*s", (int)strlen(opening) - 2, opening + 1);
        StringList parts = split_at_commas(inside);
        text_add(text, "%.*s", (int)(opening + 1 - argument), argument);
        for (size_t i = 0; i < parts.count; i++) {
            text_add(text, i ? ", " : "");
            if (*argument == '{' || i == 0)
                add_named(naming, parts.items[i], wanted, text);
            else
                text_add(text, "%s", parts.items[i]);
        }
        text_add(text, "%s", opening + strlen(opening) - 1);
        string_list_free(&parts);
        free(inside);
    } else if (strchr(argument, '[') || array_path_length(argument + marks_length(argument))) {
        char *name = copy_string(wanted);
        for (size_t number = 1; !is_free_name(naming, name); number++) {
            free(name);
            name = format_string("buffer%zu", number);
        }
        string_list_add_format(&naming->buffers, "%s=%s", name, argument);
        text_add(text, "%s", name);
        free(name);
    } else {
        text_add(text, "%s", argument);
    }
}

static json_t *with_named_buffers(const json_t *launch, const Candidate *built) {
    json_t *named = json_deep_copy(launch);
    Naming naming = {.config = &built->config};
    string_list_extend(&naming.buffers, &built->config.buffers);
    for (size_t step = 0; step < built->config.step_count; step++) {
        const StringList *given = &built->config.steps[step].arguments;
        json_t *arguments = json_array(), *steps = member(named, "steps");
        for (size_t i = 0; i < given->count; i++) {
            char *wanted =
                parameter_name(&built->build.sources, built->build.kernels[step].name, i);
            Text text = {0};
            add_named(&naming, given->items[i], wanted, &text);
            json_array_append_new(arguments, make_string(text_string(&text)));
            text_free(&text);
            free(wanted);
        }
        json_object_set_new(json_array_size(steps) ? json_array_get(steps, step) : named, "args",
                            arguments);
    }
    json_object_set_new(named, "buffers", string_list_to_json(&naming.buffers));
    string_list_free(&naming.buffers);
    return named;
}

static json_t *settings_as_launch(const LaunchSettings *settings) {
    json_t *launch = launch_settings_to_json(settings);
    const KernelSettings *kernel = &settings->new_kernel;
    json_object_del(launch, "old");
    json_object_set_new(launch, "define", string_list_to_json(&kernel->defines));
    json_object_set_new(launch, "let", string_list_to_json(&kernel->lets));
    json_object_set_new(launch, "cases", string_list_to_json(&settings->cases));
    json_object_set_new(launch, "constants", string_list_to_json(&kernel->constants));
    return launch;
}

/* Releases the launch, and returns one whose paths start at the root, or NULL. */
static json_t *with_absolute_paths(json_t *launch, Error *error) {
    char *directory = getcwd(NULL, 0), *folder = format_string("%s/", directory ? directory : ".");
    LaunchSettings settings;
    json_t *absolute = NULL;
    if (launch_settings_from_json(launch, folder, &settings, error))
        absolute = settings_as_launch(&settings);
    launch_settings_free(&settings);
    free(folder);
    free(directory);
    return absolute;
}

static json_t *files_to_json(const Sources *sources) {
    json_t *files = json_array();
    for (const SourceFile *file = sources->files; file < sources->files + sources->file_count;
         file++)
        json_array_append_new(files,
                              json_pack("{so so}", "name", make_string(file_name(file->path)),
                                        "text", make_string(file->text)));
    return files;
}

static json_t *source_to_json(const Candidate *built) {
    PreparedFile prepared = prepared_file_of(built);
    compile_unit_set_header(prepared.unit, strchr(LAUNCH_LIMITS_OPTION, '=') + 1,
                            embedded_text("harness/launch_limits.cuh"));
    json_t *json = prepared_file_to_json(&prepared);
    prepared_file_free(&prepared);
    return json;
}

/* The user's own "tune" is kept. Without one, the launch is tuned, if anything about it can be. */
static json_t *tuning_launch(const json_t *launch, const json_t *given, const Sources *sources) {
    if (member(given, "tune")) {
        json_t *tuned = json_deep_copy(launch);
        json_object_set(tuned, "tune", member(given, "tune"));
        json_object_set(tuned, "require", member(given, "require"));
        return tuned;
    }
    LaunchSettings settings;
    json_t *tuned = NULL;
    if (launch_settings_from_json(json_deep_copy(launch), "", &settings, &(Error){0}))
        tuned = launch_tuning_make(&settings, sources, &(Error){0});
    launch_settings_free(&settings);
    return tuned;
}

static json_t *opening_event(const Worker *worker) {
    json_t *event = transcript_opening("optimization", OPTIMIZATION_FORMAT);
    const json_t *description = worker_description(worker);
    put_string(event, "gpu", tuning_gpu_name(worker));
    put_number(event, "architecture", number_in(description, "architecture"));
    json_object_set(event, "claims", member(description, "claims"));
    return event;
}

json_t *describe_without_kernel(const LaunchSettings *settings, const Worker *worker) {
    json_t *event = opening_event(worker), *launch = settings_as_launch(settings);
    json_object_set_new(launch, "buffers", string_list_to_json(&settings->new_kernel.buffers));
    json_object_set_new(event, "launch", launch);
    return event;
}

static json_t *event_of(const KernelProblem *built, const json_t *given, const json_t *untuned,
                        const Worker *worker, Error *error) {
    const Candidate *candidate = &built->candidate;
    json_t *launch = with_absolute_paths(with_named_buffers(untuned, candidate), error);
    if (!launch)
        return NULL;
    json_t *event = opening_event(worker);
    put_string(event, "kernel", candidate->build.name);
    json_object_set_new(event, "tuning", tuning_launch(launch, given, &candidate->build.sources));
    json_object_update_new(event, json_pack("{so so so}", "launch", launch, "files",
                                            files_to_json(&candidate->build.sources), "source",
                                            source_to_json(candidate)));
    return event;
}

/* Returns the user's launch, with "tune" only if the user gave values to try. `values` gets those
 * of the untuned kernel. */
static json_t *given_launch(const char *file, const LaunchSettings *settings, json_t **values,
                            Error *error) {
    json_t *launch = settings_as_launch(settings);
    if (!json_object_size(member(launch, "tune"))) {
        json_object_del(launch, "tune");
        *values = json_object();
        return launch;
    }
    Sources sources;
    json_t *stated = NULL;
    if (sources_read(file, &settings->new_kernel.include_folders, &sources, error))
        stated = untuned_values(launch, &sources);
    *values = stated ? first_values_of(launch, stated, error) : NULL;
    json_decref(stated);
    sources_free(&sources);
    return launch;
}

json_t *describe_original(const char *file, const LaunchSettings *settings, Worker *worker,
                          Text *compiler_log, Error *error) {
    json_t *values, *given = given_launch(file, settings, &values, error), *event = NULL;
    json_t *untuned = launch_with_values(given, values);
    LaunchSettings fixed = {0};
    KernelProblem built = {0};
    /* Making a job shows any mistake in the arguments while they are still as the user wrote them.
     */
    BenchmarkJob job = {0};
    if (values && launch_settings_from_json(json_deep_copy(untuned), "", &fixed, error) &&
        problem_build(&built, (KernelFiles){.file = file, .settings = &fixed}, worker, error) &&
        problem_job(&built, NULL, &job, error))
        event = event_of(&built, given, untuned, worker, error);
    text_add(compiler_log, "%s", problem_compiler_log(&built));
    benchmark_job_free(&job);
    problem_free(&built);
    launch_settings_free(&fixed);
    json_decref(untuned);
    json_decref(given);
    json_decref(values);
    return event;
}
