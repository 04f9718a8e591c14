/* The file is compiled twice. The first compile lists its kernels. For the second, a template from
 * templates/harness/signature.cuh is appended, whose mangled name spells out the chosen kernel's
 * parameter types. A compile that fails on host code is repeated with that code left out. */
#include "agent/kernel/build.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

enum { MAX_COMPILES = 100, MOST_LOG_BYTES = 4000 };

static void keep_compiler_errors(Build *build, const char *log) {
    const Sources *sources = &build->sources;
    Text *text = &build->compiler_log;
    /* Messages are separated by blank lines. Warnings are left out, or they would fill the space.
     */
    bool has_errors = strstr(log, "error") != NULL;
    for (const char *at = log; *at && text->length < MOST_LOG_BYTES;) {
        const char *blank_line = strstr(at, "\n\n");
        size_t length = blank_line ? (size_t)(blank_line - at) + 2 : strlen(at);
        if (!has_errors || memmem(at, length, "error", strlen("error")))
            text_add_utf8(text, at, length < MOST_LOG_BYTES ? length : MOST_LOG_BYTES);
        at += length;
    }
    if (sources->left_out.length)
        text_add(text, "\nThese lines were taken for host code, and left out:\n%.*s",
                 MOST_LOG_BYTES, sources->left_out.data);
    if (sources->stubbed.count)
        text_add(text, "\nThese headers are missing or are for the host, so they were replaced by "
                       "a stub (-I adds a folder to search):");
    for (size_t i = 0; i < sources->stubbed.count; i++)
        text_add(text, "%s %s", i ? "," : "", sources->stubbed.items[i]);
}

/* Free the reply whether or not this succeeds. */
static bool compile(Build *build, Worker *worker, CompileReply *reply, Error *error) {
    for (int compiles = 1;; compiles++) {
        if (!worker_compile(worker, build->sources.unit, reply, error))
            return worker_loss(worker) ? error_reclassify(error, ERROR_UNAVAILABLE) : false;
        if (reply->succeeded)
            return true;
        if (compiles > MAX_COMPILES || !sources_work_around_errors(&build->sources, reply->log)) {
            keep_compiler_errors(build, reply->log);
            return FAIL(error, "it does not compile");
        }
        compile_reply_free(reply);
    }
}

/* Returns "ns::kernel" for a mangled symbol, with "<...>" after an instance of a template. A
 * mangled name is a series of identifiers, each after its length. "N" opens a nested name, "L"
 * marks a static function, "_GLOBAL__N" is an anonymous namespace, and "I" opens template
 * arguments. */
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

/* A name that equals the pattern wins over any that only match it. A NULL pattern matches all. */
static StringList names_matching(const StringList *names, const char *source, Error *error) {
    StringList matching = {0};
    if (!source) {
        string_list_extend(&matching, names);
    } else if (string_list_has(names, source)) {
        string_list_add(&matching, source);
    } else {
        Pattern *pattern = pattern_compile(source, error);
        for (size_t i = 0; pattern && i < names->count; i++)
            if (pattern_finds(pattern, names->items[i]))
                string_list_add(&matching, names->items[i]);
        pattern_free(pattern);
    }
    return matching;
}

/* Instances of templates are not offered, because their arguments cannot be told from here. */
static char *choose_among(const StringList *symbols, KernelChoice choice, Error *error) {
    StringList names = {0};
    Text listed = {0};
    for (size_t i = 0; i < symbols->count; i++) {
        char *name = name_of(symbols->items[i]);
        if (!ends_with(name, ">")) {
            string_list_add(&names, name);
            text_join(&listed, ", ", "%s", name);
        }
        free(name);
    }
    bool ignores_pattern = choice.is_only_a_hint && names.count == 1;
    StringList matching = names_matching(&names, ignores_pattern ? NULL : choice.pattern, error);
    char *chosen = NULL;
    if (!names.count)
        error_set(error, "it has no kernel. For a template, give --instantiate 'NAME<ARGUMENTS>'");
    else if (matching.count != 1)
        error_set(error, "%s must pick exactly one of its kernels: %.800s", choice.option,
                  listed.data);
    else
        chosen = copy_string(matching.items[0]);
    string_list_free(&matching);
    string_list_free(&names);
    text_free(&listed);
    return chosen;
}

/* The symbol holds one code for each parameter, mangled as "Ly" NUMBER "E". signature.cuh makes a
 * code as (bytes * 16 + lane) * 4 + passing. */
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

/* After the heading, ptxas prints "N bytes stack frame, N bytes spill stores, N bytes spill loads".
 */
static double spills_of(const char *log, const char *symbol) {
    char *heading = format_string("Function properties for %s\n", symbol);
    const char *at = strstr(log, heading);
    free(heading);
    const char *stores = at ? strstr(at, "stack frame, ") : NULL;
    const char *loads = at ? strstr(at, "spill stores, ") : NULL;
    if (!stores || !loads)
        return NAN;
    return strtod(strchr(stores, ',') + 1, NULL) + strtod(strchr(loads, ',') + 1, NULL);
}

/* If the file redefines a macro that -D gave, the kernel would use the file's value, while its
 * buffers and its grid were sized with the value from -D. */
static bool check_macros(const Build *build, const char *log, Error *error) {
    const StringList *options = &build->sources.unit->options;
    for (size_t i = 0; i < options->count; i++) {
        if (!starts_with(options->items[i], "-D"))
            continue;
        const char *name = options->items[i] + strlen("-D");
        int length = (int)identifier_length(name);
        char *warning = format_string("redefinition of macro \"%.*s\"", length, name);
        if (strstr(log, warning))
            error_set(error,
                      "it defines %.*s itself, with another value than -D gives; put #ifndef %.*s "
                      "around its definition",
                      length, name, length, name);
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

static bool choose_kernel(Build *build, Worker *worker, KernelChoice choice, Error *error) {
    if (choice.instance) {
        build->name = copy_string(choice.instance);
        return true;
    }
    CompileReply reply;
    if (compile(build, worker, &reply, error))
        build->name = choose_among(&reply.symbols, choice, error);
    compile_reply_free(&reply);
    return build->name != NULL;
}

/* The reply has a symbol for each of the two expressions that ask_for_signature added. */
static bool read_compile_reply(Build *build, const CompileReply *reply, Error *error) {
    if (reply->symbols.count < 2)
        return FAIL(error, "NVRTC gave no symbol for the kernel %.200s", build->name);
    build->spill_bytes = spills_of(reply->log, reply->symbols.items[0]);
    return check_macros(build, reply->log, error) &&
           read_signature(build, reply->symbols.items[1], error);
}

bool build_kernel(Build *build, Worker *worker, KernelChoice choice, Error *error) {
    if (!choose_kernel(build, worker, choice, error))
        return false;
    ask_for_signature(build);
    CompileReply reply;
    bool ok = compile(build, worker, &reply, error) && read_compile_reply(build, &reply, error);
    compile_reply_free(&reply);
    return ok;
}

void build_free(Build *build) {
    sources_free(&build->sources);
    free(build->name);

    text_free(&build->compiler_log);
}
