#include "agent/profile/build.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

enum { MAX_ROUNDS = 100, MOST_LOG_BYTES = 4000 };

static void list_complaints(Build *build, const char *log) {
    const Sources *sources = &build->sources;
    Text *text = &build->complaints;
    /* Warnings would crowd the errors out. */
    for (const char *at = log; *at && text->length < MOST_LOG_BYTES;) {
        const char *gap = strstr(at, "\n\n");
        size_t length = gap ? (size_t)(gap - at) + 2 : strlen(at);
        if (memmem(at, length, "error", strlen("error")) || !strstr(log, "error"))
            text_add_utf8(text, at, length < MOST_LOG_BYTES ? length : MOST_LOG_BYTES);
        at += length;
    }
    if (sources->left_out.length)
        text_add(text, "\nThis was taken for host code, and left out:\n%.*s", MOST_LOG_BYTES,
                 sources->left_out.data);
    for (size_t i = 0; string_at(sources->stood_in, i); i++)
        text_add(text, "%s %s",
                 i ? "," : "\nMissing or the host's, so left nearly empty (-I says where to look):",
                 string_at(sources->stood_in, i));
}

/* The worker's answer, or NULL. */
static json_t *compile(Build *build, Worker *worker, Error *error) {
    for (int round = 0;; round++) {
        json_t *answer = worker_compile(worker, build->sources.unit, error);
        if (!answer || json_object_get(answer, "symbols"))
            return answer;
        if (round == MAX_ROUNDS || !sources_mend(&build->sources, string_in(answer, "log"))) {
            list_complaints(build, string_in(answer, "log"));
            error_set(error, "it does not compile");
        }
        json_decref(answer);
        if (error_is_set(error))
            return NULL;
    }
}

/* "ns::kernel" from its mangled name, with "<...>" after an instance of a template. */
static char *name_of(const char *symbol) {
    if (!starts_with(symbol, "_Z"))
        return copy_string(symbol);
    Text name = {0};
    bool is_nested = symbol[2] == 'N';
    const char *at = symbol + 2 + is_nested;
    do {
        char *start;
        size_t length = strtoul(at + (*at == 'L'), &start, 10);
        length = strnlen(start, length);
        if (!starts_with(start, "_GLOBAL__N"))
            text_join(&name, "::", "%.*s", (int)length, start);
        at = start + length;
    } while (is_nested &&
             (isdigit((unsigned char)*at) || (*at == 'L' && isdigit((unsigned char)at[1]))));
    text_add(&name, *at == 'I' ? "<...>" : "");
    return text_take(&name);
}

static json_t *names_matching(json_t *names, const char *source, Error *error) {
    if (!source || strings_contain(names, source))
        return source ? json_pack("[s]", source) : json_incref(names);
    json_t *matching = json_array();
    Pattern *pattern = pattern_compile(source, error);
    for (size_t i = 0; pattern && string_at(names, i); i++)
        if (pattern_finds(pattern, string_at(names, i)))
            json_array_append(matching, json_array_get(names, i));
    pattern_free(pattern);
    return matching;
}

static char *choose_among(json_t *symbols, KernelChoice choice, Error *error) {
    json_t *names = json_array();
    Text listed = {0};
    for (size_t i = 0; string_at(symbols, i); i++) {
        char *name = name_of(string_at(symbols, i));
        if (!ends_with(name, ">")) {
            json_array_append_new(names, make_string(name));
            text_join(&listed, ", ", "%s", name);
        }
        free(name);
    }
    bool is_alone = choice.is_only_a_hint && json_array_size(names) == 1;
    json_t *matching = names_matching(names, is_alone ? NULL : choice.pattern, error);
    if (!json_array_size(names))
        error_set(error, "it has no kernel. For a template, give --instantiate 'NAME<ARGUMENTS>'");
    else if (json_array_size(matching) != 1)
        error_set(error, "%s must pick one of its kernels: %.800s", choice.option, listed.data);
    char *chosen = error_is_set(error) ? NULL : copy_string(string_at(matching, 0));
    json_decref(matching);
    json_decref(names);
    text_free(&listed);
    return chosen;
}

/* Each code is spelled "Ly" NUMBER "E"; templates/harness/signature.cuh makes them. */
static bool read_signature(Build *build, const char *symbol, Error *error) {
    for (const char *at = symbol; (at = strstr(at, "Ly")); at += 2) {
        if (build->parameter_count == MAX_KERNEL_PARAMETERS)
            return FAIL(error, "%.200s has more than %d parameters", build->name,
                        MAX_KERNEL_PARAMETERS);
        unsigned long long code = strtoull(at + 2, NULL, 10);
        build->parameters[build->parameter_count++] =
            (KernelParameter){(Passing)(code % 4), (Element)(code / 4 % 16), code / 64};
    }
    return true;
}

static double spills_of(const char *log, const char *symbol) {
    char *heading = format_string("Function properties for %s\n", symbol);
    const char *at = strstr(log, heading);
    free(heading);
    const char *stores = at ? strstr(at, "stack frame, ") : NULL,
               *loads = at ? strstr(at, "spill stores, ") : NULL;
    return stores && loads
               ? strtod(strchr(stores, ',') + 1, NULL) + strtod(strchr(loads, ',') + 1, NULL)
               : (double)NAN;
}

/* The file's own value would win, while the buffers were sized by the other. */
static bool check_macros(const Build *build, const char *log, Error *error) {
    const StringList *options = &build->sources.unit->options;
    for (size_t i = 0; i < options->count; i++) {
        const char *option = options->items[i];
        int length = starts_with(option, "-D") ? (int)identifier_length(option + 2) : 0;
        char *warning =
            format_string("redefinition of macro \"%.*s\"", length, option + 2 * (length > 0));
        if (strstr(log, warning))
            error_set(error,
                      "it defines %.*s itself, and otherwise than -D does; put #ifndef around that",
                      length, option + 2);
        free(warning);
    }
    return !error_is_set(error);
}

static void ask_for_signature(Build *build) {
    CompileUnit *unit = build->sources.unit;
    char *source = format_string("%s\n#line 1 \"sonde\"\n%s", unit->source,
                                 embedded_text("harness/signature.cuh"));
    char *describing = format_string("sonde_describe<decltype(sonde_codes(%s))>", build->name);
    compile_unit_set_source(unit, source);
    STRING_LIST_ADD(&unit->expressions, build->name, describing);
    free(source);
    free(describing);
}

bool build_kernel(Build *build, Worker *worker, KernelChoice choice, Error *error) {
    json_t *answer = choice.instance ? NULL : compile(build, worker, error);
    build->name = choice.instance ? copy_string(choice.instance)
                  : answer        ? choose_among(json_object_get(answer, "symbols"), choice, error)
                                  : NULL;
    json_decref(answer);
    if (!build->name)
        return false;
    ask_for_signature(build);
    answer = compile(build, worker, error);
    json_t *symbols = json_object_get(answer, "symbols");
    if (string_at(symbols, 1) && check_macros(build, string_in(answer, "log"), error) &&
        read_signature(build, string_at(symbols, 1), error)) {
        build->symbol = copy_string(string_at(symbols, 0));
        build->spill_bytes = spills_of(string_in(answer, "log"), build->symbol);
    }
    json_decref(answer);
    return build->symbol || FAIL(error, "the compiler did not name the kernel");
}

void build_free(Build *build) {
    sources_free(&build->sources);
    free(build->name);
    free(build->symbol);
    text_free(&build->complaints);
}
