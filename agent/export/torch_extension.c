/* The extension is the header's launcher with three functions around it: `supports`, `allocate` and
 * `forward`. Each takes the module's inputs and then its weights, and reads the sizes from those.
 */
#include "agent/export/torch_extension.h"

#include <string.h>

#include "agent/common/embedded.h"
#include "agent/export/cpp_formula.h"
#include "agent/export/host_steps.h"
#include "agent/export/launcher.h"
#include "agent/export/launcher_parts.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"

enum { LARGEST_CHECKED_SCALE = 128 };

typedef struct {
    Launcher launcher;
    const json_t *module, *tensors;
    Text parameters, operands, schema; /* each is a list with commas */
    StringList scalars;
    const char *first; /* the name of the first tensor */
    size_t output_count;
} Extension;

static bool has_role(const json_t *tensor, const char *role) {
    return strings_equal(string_in(tensor, "role"), role);
}

static void add_parameter(Extension *extension, const char *name, bool is_tensor) {
    text_join(&extension->parameters, ", ",
              is_tensor ? "const at::Tensor &tensor_%s" : "double size_%s", name);
    text_join(&extension->operands, ", ", is_tensor ? "tensor_%s" : "size_%s", name);
    text_join(&extension->schema, ", ", is_tensor ? "Tensor tensor_%s" : "float size_%s", name);
    if (!is_tensor)
        string_list_add(&extension->scalars, name);
    else if (!extension->first)
        extension->first = name;
}

static void list_parameters(Extension *extension) {
    const json_t *arguments = member(extension->module, "arguments");
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const json_t *argument = json_array_get(arguments, i);
        const char *key = string_or_empty(argument, "key");
        if (string_in(argument, "tensor"))
            add_parameter(extension, string_in(argument, "tensor"), true);
        else if (member(member(extension->module, "sizes"), key))
            add_parameter(extension, key, false);
    }
    for (size_t i = 0; i < json_array_size(extension->tensors); i++) {
        const json_t *tensor = json_array_get(extension->tensors, i);
        if (has_role(tensor, "weight"))
            add_parameter(extension, string_or_empty(tensor, "name"), true);
        extension->output_count += has_role(tensor, "output");
    }
}

/* A size that no tensor shows has the value that it was timed with. */
static void begin_function(const Extension *extension, const char *declarator, Text *text) {
    const Launcher *launcher = &extension->launcher;
    text_add(text, "\n%s(%s) {\n    using namespace detail;\n", declarator,
             text_string(&extension->parameters));
    for (const Binding *size = launcher->inputs.items;
         size < launcher->inputs.items + launcher->inputs.count; size++) {
        const json_t *reading = member(member(extension->module, "readings"), size->name);
        if (string_list_has(&extension->scalars, size->name))
            continue;
        text_add(text, "    const double size_%s = ", size->name);
        if (reading)
            text_add(text, "(length_of(tensor_%s, %.0f) - (%.17g)) / %.17g;\n",
                     string_or_empty(reading, "tensor"), number_in(reading, "dimension"),
                     number_in(reading, "offset"), number_in(reading, "slope"));
        else
            text_add(text, "%.17g;\n", size->value);
    }
    launcher_add_lets(launcher, &launcher->best, text);
}

static const char *scalar_type(const json_t *tensor) {
    static const struct {
        const char *dtype, *name;
    } types[] = {{"float64", "Double"},
                 {"float32", "Float"},
                 {"float16", "Half"},
                 {"bfloat16", "BFloat16"},
                 {"float8_e4m3fn", "Float8_e4m3fn"},
                 {"float8_e5m2", "Float8_e5m2"},
                 {"int64", "Long"},
                 {"int32", "Int"},
                 {"int16", "Short"},
                 {"int8", "Char"},
                 {"uint8", "Byte"}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strings_equal(string_in(tensor, "dtype"), types[i].dtype))
            return types[i].name;
    return "Bool";
}

static void add_shape(const Extension *extension, const json_t *tensor, Text *text) {
    const json_t *shape = member(tensor, "shape");
    text_add(text, "::std::vector<int64_t>{");
    for (size_t i = 0; string_at(shape, i); i++) {
        text_add(text, i ? ", (" : "(");
        add_cpp_number(&extension->launcher.best.config, string_at(shape, i), text);
        text_add(text, ").size()");
    }
    text_add(text, "}");
}

/* Without `outputs`, each output's address is null, which counts as aligned. */
static void add_launcher_arguments(const Extension *extension, const char *outputs, Text *text) {
    for (size_t i = 0, output = 0; i < json_array_size(extension->tensors); i++) {
        const json_t *tensor = json_array_get(extension->tensors, i);
        if (!has_role(tensor, "output"))
            text_add(text, "Pointer{tensor_%s.data_ptr()}, ", string_or_empty(tensor, "name"));
        else if (outputs)
            text_add(text, "Pointer{%s[%zu].data_ptr()}, ", outputs, output++);
        else
            text_add(text, "nullptr, ");
    }
    for (size_t i = 0; i < extension->launcher.inputs.count; i++)
        text_add(text, "size_%s, ", extension->launcher.inputs.items[i].name);
}

static void add_supports(const Extension *extension, Text *text) {
    text_add(
        text,
        "\n// Whether the kernels have been checked for these devices, types, layouts and sizes.");
    begin_function(extension, "bool supports", text);
    text_add(text, "    return ");
    for (size_t i = 0; i < json_array_size(extension->tensors); i++) {
        const json_t *tensor = json_array_get(extension->tensors, i);
        if (has_role(tensor, "output"))
            continue;
        text_add(text, "fits(tensor_%s, tensor_%s, at::k%s, ", string_or_empty(tensor, "name"),
                 extension->first, scalar_type(tensor));
        add_shape(extension, tensor, text);
        text_add(text, ") &&\n           ");
    }
    text_add(text, "is_checked(");
    add_launcher_arguments(extension, NULL, text);
    text_add(text, "nullptr);\n}\n");
}

static void add_outputs(const Extension *extension, Text *text) {
    text_add(text, "    const at::Tensor outputs[] = {\n");
    for (size_t i = 0; i < json_array_size(extension->tensors); i++) {
        const json_t *tensor = json_array_get(extension->tensors, i);
        if (!has_role(tensor, "output"))
            continue;
        text_add(text, "        at::empty(");
        add_shape(extension, tensor, text);
        text_add(text, ", tensor_%s.options().dtype(at::k%s)),\n", extension->first,
                 scalar_type(tensor));
    }
    text_add(text, "    };\n");
}

static void end_function(const Extension *extension, Text *text) {
    if (!json_is_true(member(extension->module, "returns_tuple"))) {
        text_add(text, "    return outputs[0];\n}\n");
        return;
    }
    text_add(text, "    return ::std::vector<at::Tensor>(outputs, outputs + %zu);\n}\n",
             extension->output_count);
}

static void add_forward(const Extension *extension, Text *text) {
    begin_function(extension, "auto allocate", text);
    add_outputs(extension, text);
    end_function(extension, text);
    begin_function(extension, "auto forward", text);
    text_add(text,
             "    TORCH_CHECK(supports(%s),\n                \"the device, type, layout or size of "
             "an argument is not one that was checked\");\n"
             "    const c10::cuda::CUDAGuard guard(tensor_%s.device());\n",
             text_string(&extension->operands), extension->first);
    add_outputs(extension, text);
    text_add(text, "    C10_CUDA_CHECK(launch_best(");
    add_launcher_arguments(extension, "outputs", text);
    text_add(text, "c10::cuda::getCurrentCUDAStream()));\n");
    end_function(extension, text);
}

static char *cuda_file(const Extension *extension, const char *space) {
    static const char *const functions[] = {"forward", "supports", "allocate"};
    Text text = {0};
    text_add(&text, "// Written by 'sonde optimize', for torch.utils.cpp_extension.load. It is "
                    "forward only.\n//\n");
    launcher_add_verdict(&extension->launcher, &text);
    text_add(&text, "\n%s\n", embedded_text("pytorch/opening.cuh"));
    launcher_add_code(&extension->launcher, embedded_text("pytorch/host.cuh"), &text);
    text_add(&text, "\nnamespace %s {\nnamespace {\n", space);
    add_supports(extension, &text);
    add_forward(extension, &text);
    text_add(
        &text,
        "\n} // namespace\n} // namespace %s\n\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {\n",
        space);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        text_add(&text, "    module.def(\"%s\", &%s::%s);\n", functions[i], space, functions[i]);
    text_add(&text, "}\n");
    return text_take(&text);
}

/* PyTorch's own choice of architecture has none of a single chip's instructions. */
static json_t *cuda_flags(const Extension *extension, const char *code) {
    json_t *flags = json_pack("[s]", "-O3");
    int architecture =
        (int)json_number_value(member(extension->launcher.run->start, "architecture"));
    if (architecture >= 90 &&
        (strstr(code, "wgmma") || strstr(code, "setmaxnreg") || strstr(code, "tcgen05")))
        json_array_append_new(flags, json_sprintf("-gencode=arch=compute_%da,code=sm_%da",
                                                  architecture, architecture));
    return flags;
}

static bool checked_large_inputs(const Extension *extension) {
    const json_t *verdict = member(extension->launcher.best.attempt->rematch, "verdict");
    StringList kinds = string_list_from_json(member(member(verdict, "holds_for"), "kinds"));
    bool has_large = string_list_has(&kinds, INPUT_KIND_NAMES[INPUT_LARGE]);
    string_list_free(&kinds);
    return has_large;
}

static json_t *settings_of(const Extension *extension, const char *space, const char *code) {
    static const char *const kept[] = {"entry",    "arguments", "sizes",
                                       "readings", "path",      "same_in_training"};
    json_t *weights = json_object(), *largest = json_object();
    for (size_t i = 0; i < json_array_size(extension->tensors); i++) {
        const json_t *tensor = json_array_get(extension->tensors, i);
        const char *name = string_or_empty(tensor, "name"), *key = string_or_empty(tensor, "key");
        if (starts_with(key, "self."))
            put_string(weights, name, key + strlen("self."));
        else if (has_role(tensor, "input") && json_is_true(member(tensor, "is_float")))
            put_number(largest, name,
                       number_in(tensor, "largest") *
                           (checked_large_inputs(extension) ? LARGEST_CHECKED_SCALE : 1));
    }
    bool returns_tuple = json_is_true(member(extension->module, "returns_tuple"));
    bool has_map = launch_has_tensor_map(&extension->launcher.best.config);
    json_t *settings =
        json_pack("{so so so so so s[s*]}", "name",
                  json_sprintf("%s_%.8s", space, digest_of(code, strlen(code)).text), "schema",
                  json_sprintf("(%s) -> %s", text_string(&extension->schema),
                               returns_tuple ? "Tensor[]" : "Tensor"),
                  "weights", weights, "largest", largest, "cuda_flags", cuda_flags(extension, code),
                  "link_flags", has_map ? "-lcuda" : NULL);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        json_object_set(settings, kept[i], member(extension->module, kept[i]));
    return settings;
}

/* JSON on one line never has three quotes in a row that no backslash precedes, so it cannot end the
 * Python string that holds it. */
static json_t *python_file(json_t *settings) {
    const char *form = embedded_text("pytorch/optimized.py"), *mark = strstr(form, "@SETTINGS@");
    Text text = {0};
    text_add_json(&text, settings);
    json_t *file =
        json_sprintf("%.*s%s%s", (int)(mark - form), form, text.data, mark + strlen("@SETTINGS@"));
    text_free(&text);
    json_decref(settings);
    return file;
}

json_t *torch_extension_files(const Optimization *run, const Attempt *attempt, Error *error) {
    Extension extension = {.module = optimization_module(run),
                           .tensors = member(optimization_module(run), "tensors")};
    json_t *files = NULL;
    list_parameters(&extension);
    if (launcher_open(&extension.launcher, run, attempt, error) &&
        (extension.first || FAIL(error, "the module takes no tensor"))) {
        char *space = launcher_namespace(run), *code = cuda_file(&extension, space);
        files = json_pack("{so so ss ss}", "extension.cu", make_string(code), "optimized.py",
                          python_file(settings_of(&extension, space, code)), "reference.py",
                          string_or_empty(extension.module, "source"), "sonde_sizes.py",
                          embedded_text("pytorch/sonde_sizes.py"));
        free(code);
        free(space);
    }
    launcher_close(&extension.launcher);
    text_free(&extension.parameters);
    text_free(&extension.operands);
    text_free(&extension.schema);
    string_list_free(&extension.scalars);
    return files;
}
