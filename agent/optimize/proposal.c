/* The launch is built up from the keys that are allowed, and never by removing those that are not.
 * A scratch buffer cannot have stated contents, because filling it would be work that is not timed.
 */
#include "agent/optimize/proposal.h"

#include <math.h>
#include <string.h>

#include "agent/catalogue/cuda_source.h"
#include "agent/common/embedded.h"
#include "agent/kernel/buffer_spec.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

enum { MOST_SCRATCH_BUFFERS = 16, MOST_PARAMETERS = 16, MOST_VALUES = 64, MOST_CONDITIONS = 64 };

/* Each is a whole text. None allows a quote, a colon outside "::", a newline or a lone bracket. */
#define FORMULA_CHARACTER "[\\w +\\-*/%<>=!&|(),.]"
#define FORMULA FORMULA_CHARACTER "*"
static const char SIZES[] = "\\A" FORMULA "\\z";
static const char TENSOR_MAP[] =
    "\\Atensormap\\( *\\w+ *, *box *= *\\[" FORMULA "\\] *(, *swizzle *= *\\w+ *)?\\)\\z";
static const char STRUCT[] = "\\A\\{([{}]|" FORMULA_CHARACTER ")*\\}\\z";
/* The winner is checked under NVRTC, and then built with nvcc. */
static const char DEPENDS_ON_COMPILER[] =
    "__CUDACC_|__NVCC|\\w\\\\\\r?\\n\\w|(#|%:)([ "
    "\\t]|/\\*.*?\\*/)*(el)?if(n?def)?\\b(\\\\\\n|.)*?\\b_(?!_CUDA_ARCH)";
static const char KERNEL[] = "\\A(\\w+::)*\\w+(<[\\w ,<>+\\-*/():]*>)?\\z";

static bool matches(const char *source, const char *text) {
    Pattern *pattern = pattern_compile(source, &(Error){0});
    bool found = pattern && pattern_finds(pattern, text);
    pattern_free(pattern);
    return found;
}

bool proposed_source_check(const char *source, Error *error) {
    if (!*source)
        return FAIL(error, "the source is missing");
    if (strlen(source) > MAX_PROPOSED_SOURCE_BYTES)
        return FAIL(error, "the source may have at most %d bytes", MAX_PROPOSED_SOURCE_BYTES);
    if (matches(DEPENDS_ON_COMPILER, source))
        return FAIL(error, "the source must be the same for every compiler. So a condition may "
                           "test no macro whose name starts with an underscore, other than "
                           "__CUDA_ARCH__, and no line may be continued inside a word");
    const json_t *names = member(embedded_table("optimize/guide.json"), "headers");
    json_t *allowed = json_object(), *used = json_object();
    for (size_t i = 0; string_at(names, i); i++)
        put_string(allowed, string_at(names, i), "");
    bool ok = source_gather_headers(source, allowed, used, error);
    json_decref(allowed);
    json_decref(used);
    return ok;
}

/* Returns a number, a formula or a list of them as one text, which the caller frees. */
static char *text_of(const json_t *value) {
    Text text = {0};
    if (json_is_string(value))
        text_add(&text, "%s", json_string_value(value));
    else if (!json_is_array(value) && value)
        text_add_json(&text, value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *item = json_array_get(value, i);
        text_add(&text, i ? "," : "");
        if (json_is_string(item))
            text_add(&text, "%s", json_string_value(item));
        else
            text_add_json(&text, item);
    }
    return text_take(&text);
}

static void copy_sizes(json_t *step, Fields proposed, const char *key) {
    if (!field(proposed, key))
        return;
    char *text = text_of(field(proposed, key));
    if (!matches(SIZES, text))
        error_set(proposed.error,
                  "\"%s\" must be a formula, or a list of them. A formula has no ?: and no "
                  "brackets other than ( and )",
                  key);
    else if (*text)
        put_string(step, key, text);
    free(text);
}

/* A tensor map's first part must be a name, or it could describe a buffer in place. */
static json_t *read_arguments(Fields proposed) {
    json_t *given = field_array(proposed, "args", MAX_KERNEL_PARAMETERS), *arguments = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        char *text = text_of(json_array_get(given, i));
        const char *form = *text == '{' ? STRUCT : SIZES;
        if (starts_with(text, "tensormap"))
            form = TENSOR_MAP;
        bool names_file = strstr(text, ".npy") || strstr(text, ".safetensors");
        if (json_is_array(json_array_get(given, i)) || names_file || !matches(form, text))
            error_set(
                proposed.error,
                "the argument \"%.100s\" must be the name of a buffer, a formula, {FIELDS}, or "
                "tensormap(BUFFER, box=[SIZES], swizzle=BYTES)",
                text);
        json_array_append_new(arguments, make_string(text));
        free(text);
    }
    return arguments;
}

static json_t *read_step(json_t *json, Error *error) {
    Fields proposed = fields_of(json, "kernel grid block shared cluster cooperative args", error);
    const char *kernel = field_string(proposed, "kernel");
    if (!matches(KERNEL, kernel))
        error_set(error, "\"kernel\" must be a name, as in reduce or reduce<BLOCK>");
    /* An instance is looked up as it is spelled, which needs one compile less than a pattern. */
    json_t *step = json_pack("{ss so}", "instantiate", kernel, "args", read_arguments(proposed));
    static const char *const size_keys[] = {"grid", "block", "shared", "cluster"};
    for (size_t i = 0; i < COUNT_OF(size_keys); i++)
        copy_sizes(step, proposed, size_keys[i]);
    if (!strings_equal(kernel, GEMM_KERNEL) && (!member(step, "grid") || !member(step, "block")))
        error_set(error, "it needs a \"grid\" and a \"block\"");
    if (field_flag(proposed, "cooperative"))
        json_object_set_new(step, "cooperative", json_true());
    return step;
}

static json_t *read_steps(Fields proposal) {
    json_t *given = field_array(proposal, "steps", MAX_KERNEL_STEPS), *steps = json_array();
    if (!json_array_size(given))
        error_set(proposal.error, "\"steps\" must list at least one launch");
    for (size_t i = 0; i < json_array_size(given) && !error_is_set(proposal.error); i++) {
        json_array_append_new(steps, read_step(json_array_get(given, i), proposal.error));
        if (error_is_set(proposal.error))
            error_prefix(proposal.error, "step %zu", i + 1);
    }
    return steps;
}

/* Whether the name is one of the user's sizes or buffers, or one of those depends on it. */
static bool is_users_name(const json_t *original, const char *name) {
    static const char *const keys[] = {"let", "buffers", "constants", "cases", "bytes", "flops"};
    Text text = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (member(original, keys[i]))
            text_add_json(&text, member(original, keys[i]));
    const json_t *defines = member(original, "define");
    for (size_t i = 0; string_at(defines, i); i++)
        text_add(&text, " %s", string_at(defines, i) + identifier_length(string_at(defines, i)));
    bool found = has_identifier(text_string(&text), name);
    text_free(&text);
    return found;
}

static const char *read_new_name(Fields entry, const json_t *original) {
    const char *name = field_identifier(entry, "name");
    if (!error_is_set(entry.error) && is_users_name(original, name))
        error_set(entry.error, "the name %s is the user's; choose another", name);
    return name;
}

static void add_scratch(json_t *launch, Fields proposal, const json_t *original) {
    json_t *given = field_array(proposal, "scratch", MOST_SCRATCH_BUFFERS);
    for (size_t i = 0; i < json_array_size(given) && !error_is_set(proposal.error); i++) {
        Fields entry = fields_of(json_array_get(given, i), "name type size", proposal.error);
        const char *name = read_new_name(entry, original), *type = field_string(entry, "type");
        char *size = text_of(field(entry, "size"));
        if (element_named(type, strlen(type)) == ELEMENT_UNKNOWN || !*size || !matches(SIZES, size))
            error_set(entry.error,
                      "it needs a type, such as f32 or u32, and a formula for its size");
        char *declaration = format_string("%s=scratch:%s[%s]", name, type, size);
        json_array_append_new(member(launch, "buffers"), make_string(declaration));
        free(declaration);
        free(size);
        if (error_is_set(proposal.error))
            error_prefix(proposal.error, "scratch buffer %zu", i + 1);
    }
}

/* A value goes to the compiler as a macro, so it is only a number or a word. */
static void check_values(json_t *values, Error *error) {
    if (!json_array_size(values))
        error_set(error, "\"values\" must list at least one");
    for (size_t i = 0; i < json_array_size(values); i++) {
        char *text = text_of(json_array_get(values, i));
        if (!matches("\\A-?\\w+(\\.\\w+)?\\z", text))
            error_set(error, "the value \"%.80s\" must be a number or one word", text);
        free(text);
    }
}

static void add_parameters(json_t *launch, Fields proposal, const json_t *original) {
    json_t *given = field_array(proposal, "parameters", MOST_PARAMETERS), *tune = json_object();
    for (size_t i = 0; i < json_array_size(given) && !error_is_set(proposal.error); i++) {
        Fields entry = fields_of(json_array_get(given, i), "name values", proposal.error);
        const char *name = read_new_name(entry, original);
        json_t *values = field_array(entry, "values", MOST_VALUES);
        check_values(values, entry.error);
        if (error_is_set(proposal.error))
            error_prefix(proposal.error, "parameter %zu", i + 1);
        else
            json_object_set(tune, name, values);
    }
    json_t *conditions = field_strings(proposal, "require", MOST_CONDITIONS);
    if (json_object_size(tune)) {
        json_object_set(launch, "tune", tune);
        if (conditions)
            json_object_set(launch, "require", conditions);
    }
    json_decref(tune);
}

/* A model may write {NAME: VALUES} where the tool asks for [{"name": NAME, "values": VALUES}]. */
static json_t *with_parameters_listed(json_t *proposal) {
    json_t *copy = json_copy(proposal), *given = member(proposal, "parameters"), *values;
    if (json_is_object(given)) {
        json_t *list = json_array();
        const char *name;
        json_object_foreach(given, name, values) {
            json_array_append_new(list, json_pack("{ss sO}", "name", name, "values", values));
        }
        json_object_set_new(copy, "parameters", list);
    }
    return copy;
}

json_t *proposed_launch(json_t *proposal, const json_t *original, Error *error) {
    static const char *const kept[] = {"let",    "define", "buffers", "constants", "cases",
                                       "expect", "rtol",   "atol",    "precision", "unordered",
                                       "bytes",  "flops",  "options", "module"};
    json_t *listed = with_parameters_listed(proposal), *launch = json_object();
    Fields fields = fields_of(listed, "steps scratch parameters require", error);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (member(original, kept[i]))
            json_object_set_new(launch, kept[i], json_deep_copy(member(original, kept[i])));
    json_object_set_new(launch, "steps", read_steps(fields));
    add_scratch(launch, fields, original);
    add_parameters(launch, fields, original);
    json_decref(listed);
    if (!error_is_set(error))
        return launch;
    json_decref(launch);
    return NULL;
}
