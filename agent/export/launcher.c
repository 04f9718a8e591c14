/* The header's function takes the user's buffers, and those "let" names that are not worked out
 * from others. Inside, every name has a prefix, so that none can meet one of the header's own. */
#include "agent/export/launcher.h"

#include <ctype.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/export/cpp_formula.h"
#include "agent/export/host_steps.h"
#include "agent/export/launcher_parts.h"
#include "agent/kernel/buffer_spec.h"
#include "agent/kernel/launch_cases.h"
#include "agent/kernel/prepared_file.h"
#include "runtime/base/memory.h"

static bool read_side(Side *side, Error *error) {
    json_t *launch = json_deep_copy(side->attempt->launch);
    json_object_del(launch, "include"); /* The folders need not be on this machine. */
    return launch_settings_from_json(launch, "", &side->settings, error) &&
           launch_config_read(&side->settings, false, NULL, &side->config, error) &&
           (json_array_size(side->attempt->kernels) == side->config.step_count ||
            FAIL(error, "attempt %zu does not name the kernel of each step",
                 side->attempt->number));
}

static const char *formula_of(const Side *side, const char *name) {
    const char *formula = setting_named(&side->settings.new_kernel.lets, name);
    return formula ? formula : "0";
}

static bool is_set_by_a_case(const Side *side, const char *name) {
    bool is_set = false;
    for (size_t i = 0; i < side->settings.cases.count; i++) {
        StringList parts = split_at_commas(side->settings.cases.items[i]);
        for (size_t j = 0; j < parts.count; j++)
            is_set = is_set || (identifier_length(parts.items[j]) == strlen(name) &&
                                starts_with(parts.items[j], name));
        string_list_free(&parts);
    }
    return is_set;
}

static Values inputs_of(const Side *original) {
    Values inputs = {0};
    const Values *lets = &original->config.lets;
    for (const Binding *let = lets->items; let < lets->items + lets->count; let++)
        if (!formula_mentions(formula_of(original, let->name), &original->config.names) ||
            is_set_by_a_case(original, let->name))
            values_set(&inputs, let->name, let->value);
    return inputs;
}

static const char *cpp_type(const json_t *buffer) {
    static const char *const types[ELEMENT_UNKNOWN + 1] = {
        [ELEMENT_F64] = "double",         [ELEMENT_F32] = "float",
        [ELEMENT_I64] = "::std::int64_t", [ELEMENT_I32] = "int",
        [ELEMENT_I16] = "short",          [ELEMENT_U64] = "::std::uint64_t",
        [ELEMENT_U32] = "unsigned",       [ELEMENT_U16] = "unsigned short"};
    const char *name = string_or_empty(buffer, "type");
    const char *type = types[element_named(name, strlen(name))];
    return type ? type : "void";
}

typedef enum { AS_PARAMETERS, AS_ARGUMENTS } ListForm;

/* A size is a double, since a "let" name may also be a factor. Whole numbers are exact in it. */
static void add_list(const Launcher *launcher, ListForm form, Text *text) {
    for (size_t i = 0; i < json_array_size(launcher->buffers); i++) {
        const json_t *buffer = json_array_get(launcher->buffers, i);
        if (form == AS_PARAMETERS)
            text_add(text, "%s%s *",
                     strings_equal(string_in(buffer, "role"), "input") ? "const " : "",
                     cpp_type(buffer));
        text_add(text, BUFFER_PREFIX "%s, ", string_or_empty(buffer, "name"));
    }
    for (size_t i = 0; i < launcher->inputs.count; i++)
        text_add(text, "%ssize_%s, ", form == AS_PARAMETERS ? "double " : "",
                 launcher->inputs.items[i].name);
    text_add(text, form == AS_PARAMETERS ? "cudaStream_t stream = nullptr" : "stream");
}

void launcher_add_lets(const Launcher *launcher, const Side *side, Text *text) {
    const Values *lets = &side->config.lets;
    for (const Binding *let = lets->items; let < lets->items + lets->count; let++) {
        text_add(text, "    [[maybe_unused]] const Number " LET_PREFIX "%s = ", let->name);
        if (values_have(&launcher->inputs, let->name))
            text_add(text, "Number(size_%s)", let->name);
        else
            add_cpp_number(&side->config, formula_of(side, let->name), text);
        text_add(text, ";\n");
    }
}

static void begin_function(const Launcher *launcher, const Side *side, const char *declarator,
                           Text *text) {
    text_add(text, "\ninline %s(", declarator);
    add_list(launcher, AS_PARAMETERS, text);
    text_add(text, ") {\n    using namespace detail;\n");
    launcher_add_lets(launcher, side, text);
}

/* A name that the case leaves out has the value that its own formula gives. */
static void add_case_condition(const Launcher *launcher, const char *text_of_case, Text *text) {
    const Side *side = &launcher->original;
    StringList parts = split_at_commas(text_of_case);
    text_add(text, "(true");
    for (size_t i = 0; i < launcher->inputs.count; i++) {
        const char *name = launcher->inputs.items[i].name;
        SizeRange range = {0};
        for (size_t j = 0; j < parts.count && !strings_equal(range.name, name); j++)
            size_range_read(&side->config, parts.items[j], &range, &(Error){0});
        if (strings_equal(range.name, name)) {
            text_add(text, " && is_among(size_%s, %.17g, %.17g, %.17g)", name, range.low,
                     range.high, range.multiple);
        } else {
            text_add(text, " && size_%s == (", name);
            add_cpp_number(&side->config, formula_of(side, name), text);
            text_add(text, ").exact");
        }
    }
    text_add(text, ")");
    string_list_free(&parts);
}

static void add_is_checked(const Launcher *launcher, Text *text) {
    const StringList *cases = &launcher->original.settings.cases;
    text_add(text,
             "\n// Whether the new version has been checked for these sizes and this alignment.");
    begin_function(launcher, &launcher->original, "bool is_checked", text);
    text_add(text, "    (void)stream;\n    bool are_aligned = true");
    for (size_t i = 0; i < json_array_size(launcher->buffers); i++)
        text_add(text, " && is_aligned(" BUFFER_PREFIX "%s)",
                 string_or_empty(json_array_get(launcher->buffers, i), "name"));
    text_add(text, ";\n    return are_aligned && (");
    add_case_condition(launcher, "", text);
    for (size_t i = 0; i < cases->count; i++) {
        text_add(text, " ||\n                           ");
        add_case_condition(launcher, cases->items[i], text);
    }
    text_add(text, ");\n}\n");
}

static const char *source_of(const Launcher *launcher, const Side *side) {
    return side->attempt->source ? side->attempt->source : launcher->original_source.unit->source;
}

static void add_namespace(const Launcher *launcher, const Side *side, StringList *includes,
                          Text *text) {
    const Attempt *attempt = side->attempt;
    StringList hidden = string_list_from_json(member(attempt->event, "template_parameters"));
    text_add(text, "\n");
    add_enclosed_source(
        (EnclosedSource){.space = side->space,
                         .source = source_of(launcher, side),
                         .unit = attempt->source ? NULL : launcher->original_source.unit,
                         .config = &side->config,
                         .kernels = attempt->kernels,
                         .template_parameters = &hidden},
        includes, text);
    string_list_free(&hidden);
}

static void add_launch_function(const Launcher *launcher, const Side *side, const char *enclosed,
                                Text *text) {
    char *declarator = format_string("cudaError_t launch_%s", side->space);
    begin_function(launcher, side, declarator, text);
    add_host_steps(&(HostSteps){side->space, enclosed, &side->settings, &side->config,
                                side->attempt->kernels, launcher->buffers},
                   text);
    text_add(text, "}\n");
    free(declarator);
}

static void add_dispatch(const Launcher *launcher, Text *text) {
    Text arguments = {0};
    add_list(launcher, AS_ARGUMENTS, &arguments);
    text_add(text, "\ninline cudaError_t launch(");
    add_list(launcher, AS_PARAMETERS, text);
    text_add(text, ") {\n    if (is_checked(%s))\n        return launch_best(%s);\n",
             arguments.data, arguments.data);
    if (optimization_module(launcher->run))
        text_add(text, "    return cudaErrorInvalidValue;\n}\n");
    else
        text_add(text, "    return launch_original(%s);\n}\n", arguments.data);
    text_free(&arguments);
}

/* The text may be a user's or a model's, so it is kept to one line that cannot be continued. */
static void add_comment(Text *text, const char *lead, const char *line) {
    text_add(text, "// %s", lead);
    for (; *line; line++)
        text_add(text, "%c", (unsigned char)*line < ' ' || *line == '\\' ? ' ' : *line);
    text_add(text, "\n");
}

static bool has_tensor_map(const Launcher *launcher) {
    return launch_has_tensor_map(&launcher->original.config) ||
           launch_has_tensor_map(&launcher->best.config);
}

static bool has_gemm(const Launcher *launcher) {
    return launch_has_gemm(&launcher->original.config) || launch_has_gemm(&launcher->best.config);
}

static void add_opening(const Launcher *launcher, Text *text) {
    double architecture = number_in(launcher->run->start, "architecture");
    char *space = launcher_namespace(launcher->run);
    text_add(
        text,
        "// Written by 'sonde optimize'. %s::launch runs the new version of the kernel at the "
        "sizes for\n"
        "// which it has been checked, and %s at any other. It cannot test the buffers' values,\n"
        "// or that they do not overlap.\n//\n",
        space, optimization_module(launcher->run) ? "gives an error" : "the original");
    free(space);
    const char *suffix = architecture >= 90 ? "a" : "";
    text_add(text,
             "// Compile with: nvcc -std=c++17 -gencode=arch=compute_%.0f%s,code=sm_%.0f%s%s%s\n",
             architecture, suffix, architecture, suffix, has_tensor_map(launcher) ? " -lcuda" : "",
             has_gemm(launcher) ? " -lcublas" : "");
}

void launcher_add_verdict(const Launcher *launcher, Text *text) {
    const Attempt *attempt = launcher->best.attempt;
    const json_t *paragraphs = member(attempt->rematch, "paragraphs");
    const StringList *options = &launcher->original.settings.new_kernel.compiler_options;
    for (size_t i = 0; i < options->count; i++)
        add_comment(text, "It was checked with the option ", options->items[i]);
    for (size_t i = 0; i < json_array_size(launcher->buffers); i++) {
        const json_t *buffer = json_array_get(launcher->buffers, i);
        char *line =
            format_string("%s: %s, %s", string_or_empty(buffer, "name"),
                          string_or_empty(buffer, "type"), string_or_empty(buffer, "declaration"));
        add_comment(text, BUFFER_PREFIX, line);
        free(line);
    }
    for (size_t i = 0; string_at(paragraphs, i); i++)
        add_comment(text, "", string_at(paragraphs, i));
    if (!attempt->rematch && attempt->number != ORIGINAL_ATTEMPT)
        add_comment(text, "", "This is the best so far. It has not had the final check.");
}

char *launcher_namespace(const Optimization *run) {
    const char *kernel = string_or_empty(run->start, "kernel");
    for (const char *colons;
         (colons = strstr(kernel, "::")) && !memchr(kernel, '<', (size_t)(colons - kernel));)
        kernel = colons + strlen("::");
    char *space = format_string("sonde_%.*s", (int)strcspn(kernel, "< "), kernel);
    for (char *at = space; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    return space;
}

void launcher_add_code(const Launcher *launcher, const char *host, Text *text) {
    StringList includes = {0};
    Text original = {0}, best = {0};
    bool has_original = !optimization_module(launcher->run), has_map = has_tensor_map(launcher);
    if (has_original)
        add_namespace(launcher, &launcher->original, &includes, &original);
    add_namespace(launcher, &launcher->best, &includes, &best);
    char *space = launcher_namespace(launcher->run);
    text_add(
        text,
        "#include <cfloat>\n#include <cmath>\n#include <cstdint>\n#include <cstring>\n#include "
        "<initializer_list>\n#include <map>\n#include <optional>\n#include <type_traits>\n\n"
        "#include <cuda_runtime.h>\n%s",
        has_map ? "#include <cuda.h>\n" : "");
    for (size_t i = 0; i < includes.count; i++)
        text_add(text, "#if __has_include(%s)\n#include %s\n#endif\n", includes.items[i],
                 includes.items[i]);
    text_add(
        text,
        "\n#pragma nv_diagnostic push\n#pragma nv_diag_suppress 177 // Not every function is "
        "used.\n"
        "namespace %s {\nnamespace {\n%s%s\nnamespace detail {\n%s\n%s%s} // namespace detail\n",
        space, text_string(&original), best.data, embedded_text("optimize/launcher.cuh"), host,
        has_map ? embedded_text("optimize/tensor_map.cuh") : "");
    if (has_original)
        add_launch_function(launcher, &launcher->original, original.data, text);
    add_launch_function(launcher, &launcher->best, best.data, text);
    add_is_checked(launcher, text);
    add_dispatch(launcher, text);
    text_add(text, "\n} // namespace\n} // namespace %s\n#pragma nv_diagnostic pop\n", space);
    free(space);
    text_free(&original);
    text_free(&best);
    string_list_free(&includes);
}

bool launcher_open(Launcher *launcher, const Optimization *run, const Attempt *attempt,
                   Error *error) {
    const Attempt *original = optimization_module(run) ? attempt : &run->attempts[ORIGINAL_ATTEMPT];
    *launcher = (Launcher){.run = run,
                           .buffers = member(run->start, "buffers"),
                           .original = {.space = "original", .attempt = original},
                           .best = {.space = "best", .attempt = attempt}};
    bool ok = (original->source || prepared_file_from_json(member(run->start, "source"),
                                                           &launcher->original_source, error)) &&
              read_side(&launcher->original, error) && read_side(&launcher->best, error);
    if (ok)
        launcher->inputs = inputs_of(&launcher->original);
    return ok;
}

void launcher_close(Launcher *launcher) {
    Side *sides[] = {&launcher->original, &launcher->best};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        launch_config_free(&sides[i]->config);
        launch_settings_free(&sides[i]->settings);
    }
    values_free(&launcher->inputs);
    prepared_file_free(&launcher->original_source);
}

char *launcher_header(const Optimization *run, const Attempt *attempt, Error *error) {
    Launcher launcher;
    Text text = {0};
    if (launcher_open(&launcher, run, attempt, error)) {
        bool calls_cublas = has_gemm(&launcher);
        char *host = format_string("%s%s", embedded_text("optimize/scratch.cuh"),
                                   calls_cublas ? embedded_text("optimize/gemm.cuh") : "");
        add_opening(&launcher, &text);
        launcher_add_verdict(&launcher, &text);
        text_add(&text, "#pragma once\n\n%s", calls_cublas ? "#include <cublas_v2.h>\n" : "");
        launcher_add_code(&launcher, host, &text);
        free(host);
    }
    launcher_close(&launcher);
    return text.data;
}

json_t *exported_launch(const Optimization *run, const Attempt *attempt) {
    static const char *const keys[] = {"kernel", "instantiate", "grid",        "block",
                                       "shared", "cluster",     "cooperative", "args",
                                       "steps",  "define",      "let",         "include"};
    const json_t *original = member(run->start, "launch");
    json_t *launch = json_deep_copy(attempt->launch), *old = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *value = member(original, keys[i]);
        if (value && !json_equal(value, member(launch, keys[i])))
            json_object_set(old, keys[i], value);
    }
    if (json_object_size(old) && !optimization_module(run))
        json_object_set(launch, "old", old);
    json_decref(old);
    return launch;
}
