/* A space knows only the tuned macros. So each other name in a condition is replaced by its own
 * formula, which may depend on tuned macros in turn. That is done once for each timed case. */
#include "agent/tune/tuning_problem.h"

#include <string.h>

#include "runtime/base/memory.h"

enum { MAX_CONDITIONS = 1000, MAX_CONDITION_BYTES = 1 << 14, MOST_UNTUNED_DRAWS = 200 };

static bool is_tuned(const TunedParameters *parameters, const char *name) {
    for (size_t i = 0; i < parameters->count; i++)
        if (strings_equal(parameters->items[i].name, name))
            return true;
    return false;
}

/* A name that has no number for a value is a word, such as a type. */
static char *replacement_for(const char *name, const char *formula, const LaunchConfig *names,
                             const Values *sizes) {
    if (sizes && values_have(sizes, name))
        return format_string("(%.17g)", values_get(sizes, name));
    if (values_have(&names->names, name))
        return format_string("(%s)", formula);
    return format_string(is_listed_word("true false", formula) ? "%s" : "'%s'", formula);
}

/* The last definition goes first, because it may use those before it. */
static void expand_names(const TuningProblem *problem, const StringList *pairs,
                         const LaunchConfig *names, const Values *sizes, char **condition) {
    for (size_t i = pairs->count; i-- > 0 && strlen(*condition) <= MAX_CONDITION_BYTES;) {
        const char *pair = pairs->items[i];
        size_t length = identifier_length(pair);
        char *name = format_string("%.*s", (int)length, pair);
        if (pair[length] == '=' && !is_tuned(&problem->parameters, name) &&
            has_identifier(*condition, name)) {
            char *replacement = replacement_for(name, pair + length + 1, names, sizes);
            char *expanded = replace_identifier(*condition, name, replacement);
            free(replacement);
            free(*condition);
            *condition = expanded;
        }
        free(name);
    }
}

static bool restrict_space(TuningProblem *problem, const LaunchConfig *names, size_t tries,
                           Error *error) {
    const LaunchSettings *settings = &problem->settings;
    StringList conditions = {0};
    NameIndex seen = {0};
    if (settings->conditions.count > MAX_CONDITIONS)
        error_set(error, "it may have at most %d conditions", MAX_CONDITIONS);
    for (size_t i = 0; i < settings->conditions.count && !error_is_set(error); i++) {
        bool ok = true;
        for (size_t which = 0; ok && which < problem->cases.count; which++) {
            const Values *sizes = which ? &problem->cases.items[which] : NULL;
            char *text = copy_string(settings->conditions.items[i]);
            expand_names(problem, &settings->new_kernel.lets, names, sizes, &text);
            expand_names(problem, &settings->new_kernel.defines, names, NULL, &text);
            ok = strlen(text) <= MAX_CONDITION_BYTES ||
                 FAIL(error, "condition %zu has over %d bytes, with its names written out", i + 1,
                      MAX_CONDITION_BYTES);
            if (!name_index_find(&seen, text, &(size_t){0}))
                string_list_add(&conditions, text);
            name_index_set(&seen, text, 0);
            free(text);
        }
    }
    bool ok = !error_is_set(error) && space_restrict(&problem->space, &conditions, tries, error);
    string_list_free(&conditions);
    name_index_free(&seen);
    return ok ||
           FAIL_WITHIN(error, problem->cases.count > 1 ? "require, which holds for every case too"
                                                       : "require");
}

/* Adds the names that are worked out from those already in the list. */
static void add_dependent_names(const StringList *pairs, StringList *dependent) {
    for (size_t i = 0; i < pairs->count; i++) {
        const char *pair = pairs->items[i];
        size_t length = identifier_length(pair);
        bool depends = false;
        for (size_t known = 0; !depends && known < dependent->count; known++)
            depends = has_identifier(pair + length, dependent->items[known]);
        if (depends)
            string_list_add_format(dependent, "%.*s", (int)length, pair);
    }
}

static Values untuned_sizes(const TuningProblem *problem, const LaunchConfig *names) {
    StringList dependent = {0};
    for (size_t i = 0; i < problem->parameters.count; i++)
        string_list_add(&dependent, problem->parameters.items[i].name);
    add_dependent_names(&problem->settings.new_kernel.defines, &dependent);
    add_dependent_names(&problem->settings.new_kernel.lets, &dependent);
    Values sizes = {0};
    for (const Binding *let = names->lets.items; let < names->lets.items + names->lets.count; let++)
        if (!string_list_has(&dependent, let->name))
            values_set(&sizes, let->name, let->value);
    string_list_free(&dependent);
    return sizes;
}

static bool read_cases_and_space(TuningProblem *problem, size_t tries, Error *error) {
    LaunchSettings settings = tuning_problem_settings(problem, &problem->untuned);
    LaunchConfig names;
    SizeList others = {0};
    bool ok = launch_config_read_names(&settings, &names, error) &&
              launch_cases_ends(&settings.cases, &names, &others, error);
    *PUSH(problem->cases.items, problem->cases.count) = untuned_sizes(problem, &names);
    for (size_t i = 0; i < others.count; i++)
        values_merge(PUSH(problem->cases.items, problem->cases.count), &others.items[i]);
    ok = ok && restrict_space(problem, &names, tries, error);
    size_list_free(&others);
    launch_config_free(&names);
    launch_settings_free(&settings);
    return ok;
}

static bool read_untuned(TuningProblem *problem, const json_t *untuned, Error *error) {
    for (size_t i = 0; i < problem->parameters.count; i++) {
        TunedParameter *parameter = &problem->parameters.items[i];
        json_t *value = member(untuned, parameter->name);
        problem->is_given[i] = value != NULL;
        if (setting_named(&problem->settings.new_kernel.lets, parameter->name))
            return FAIL(error, "%s is tuned, so it belongs in \"define\", and not in \"let\"",
                        parameter->name);
        if (value && !parameter_place(parameter, value, &problem->untuned.choices[i], error))
            return FAIL_WITHIN(error, "define: %s", parameter->name);
    }
    return true;
}

/* The values that the user gave are kept. Returns false unless that makes another configuration,
 * which meets the conditions. */
static bool take_for_untuned(TuningProblem *problem, const Configuration *offered) {
    Configuration next = problem->untuned;
    bool differs = false;
    for (size_t i = 0; i < problem->parameters.count; i++) {
        if (!problem->is_given[i] && next.choices[i] != offered->choices[i]) {
            next.choices[i] = offered->choices[i];
            differs = true;
        }
    }
    if (!differs || !space_allows(&problem->space, &next))
        return false;
    problem->untuned = next;
    return true;
}

bool tuning_problem_read(TuningProblem *problem, const json_t *launch, const char *folder,
                         const json_t *untuned, size_t tries, Error *error) {
    *problem = (TuningProblem){.space.parameters = &problem->parameters};
    if (!launch_settings_from_json(json_deep_copy(launch), folder, &problem->settings, error))
        return false;
    if (!parameters_read(member(launch, "tune"), &problem->parameters, error))
        return FAIL_WITHIN(error, "tune");
    if (!read_untuned(problem, untuned, error) || !read_cases_and_space(problem, tries, error))
        return false;
    if (!space_allows(&problem->space, &problem->untuned) &&
        !take_for_untuned(problem, &problem->space.listed[0]))
        tuning_problem_next_untuned(problem, &(Random){1, 0});
    return true;
}

/* Draws are spread over the space, so that they do not all share the value that fails. */
bool tuning_problem_next_untuned(TuningProblem *problem, Random *random) {
    for (int i = 0; i < MOST_UNTUNED_DRAWS; i++) {
        Configuration drawn = space_draw(&problem->space, random);
        if (take_for_untuned(problem, &drawn))
            return true;
    }
    return false;
}

LaunchSettings tuning_problem_settings(const TuningProblem *problem,
                                       const Configuration *configuration) {
    StringList defines = configuration_defines(&problem->parameters, configuration);
    LaunchSettings settings = launch_settings_defining(&problem->settings, &defines);
    string_list_free(&defines);
    return settings;
}

void tuning_problem_free(TuningProblem *problem) {
    space_free(&problem->space);
    parameters_free(&problem->parameters);
    size_list_free(&problem->cases);
    launch_settings_free(&problem->settings);
}
