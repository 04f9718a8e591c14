/* The file is compiled twice. The first compile lists its kernels. For the second, a template from
 * templates/harness/signature.cuh is appended, whose mangled name spells out each chosen kernel's
 * parameter types. A compile that fails on host code is repeated with that code left out. */
#include "agent/kernel/build.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

enum { MAX_COMPILES = 100, MOST_LOG_BYTES = 4000 };
/* After this long, each further compile of a file is announced. */
static const double SILENT_S = 1;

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
static bool compile(Build *build, Worker *worker, int most_compiles, CompileReply *reply,
                    Error *error) {
    double began = now_seconds();
    for (int compiles = 1;; compiles++) {
        if (now_seconds() - began > SILENT_S)
            report_progress(worker_reporter(worker), "Compiling %s again, without its host code.",
                            file_name(build->sources.unit->path));
        if (!worker_compile(worker, build->sources.unit, reply, error))
            return worker_loss(worker) ? error_reclassify(error, ERROR_UNAVAILABLE) : false;
        if (reply->succeeded)
            return true;
        if (compiles >= most_compiles || !sources_work_around_errors(&build->sources, reply->log)) {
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
static bool read_signature(BuiltKernel *kernel, const char *symbol, Error *error) {
    for (const char *at = symbol; (at = strstr(at, "Ly")); at += 2) {
        if (kernel->parameter_count == MAX_KERNEL_PARAMETERS)
            return FAIL(error, "%.200s has more than %d parameters", kernel->name,
                        MAX_KERNEL_PARAMETERS);
        unsigned long long code = strtoull(at + 2, NULL, 10);
        kernel->parameters[kernel->parameter_count++] =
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
static bool check_macros(Build *build, const char *log, Error *error) {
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
    build->redefines_macro = error_is_set(error);
    return !error_is_set(error);
}

/* Each kernel gets two expressions: its name, and then its signature. */
void build_name_kernels(CompileUnit *unit, const StringList *names) {
    string_list_free(&unit->expressions);
    for (size_t i = 0; i < names->count; i++) {
        string_list_add(&unit->expressions, names->items[i]);
        string_list_add_format(&unit->expressions, "sonde_describe<decltype(sonde_codes(%s))>",
                               names->items[i]);
    }
}

static void ask_for_signatures(CompileUnit *unit, const StringList *names) {
    char *source = format_string("%s\n#line 1 \"sonde\"\n%s", unit->source,
                                 embedded_text("harness/signature.cuh"));
    compile_unit_set_source(unit, source);
    free(source);
    build_name_kernels(unit, names);
}

static bool needs_list_of_kernels(const KernelChoice choices[], size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!choices[i].instance)
            return true;
    return false;
}

/* Returns the name that the choice will probably turn out to mean, or NULL. The caller frees it. */
static char *guess_name(const char *source, KernelChoice choice) {
    if (choice.instance)
        return copy_string(choice.instance);
    if (choice.pattern && is_identifier(choice.pattern) && strstr(source, choice.pattern))
        return copy_string(choice.pattern);
    const char *first = strstr(source, "__global__");
    if (!first || strstr(first + 1, "__global__"))
        return NULL;
    Pattern *declaration = pattern_compile(
        "(?s)^__global__\\s+(?:void\\s+|__\\w+__\\([^)]*\\)\\s*)+(\\w+).*", &(Error){0});
    char *name = declaration ? pattern_replace(declaration, first, "$1") : NULL;
    pattern_free(declaration);
    return name;
}

void build_forecast(const Build *build, const KernelChoice choices[], size_t count,
                    CompileUnits *units) {
    if (needs_list_of_kernels(choices, count))
        compile_units_add(units, build->sources.unit);
    StringList names = {0};
    for (size_t i = 0; i < count; i++) {
        char *name = guess_name(build->sources.unit->source, choices[i]);
        if (name)
            string_list_add(&names, name);
        free(name);
    }
    if (names.count == count) {
        CompileUnit *unit = compile_unit_copy(build->sources.unit);
        ask_for_signatures(unit, &names);
        compile_units_add(units, unit);
        compile_unit_free(unit);
    }
    string_list_free(&names);
}

static bool choose_kernels(Build *build, Worker *worker, const KernelChoice choices[], size_t count,
                           StringList *names, Error *error) {
    CompileReply reply = {0};
    bool ok = !needs_list_of_kernels(choices, count) ||
              compile(build, worker, MAX_COMPILES, &reply, error);
    for (size_t i = 0; ok && i < count; i++) {
        char *name = choices[i].instance ? copy_string(choices[i].instance)
                                         : choose_among(&reply.symbols, choices[i], error);
        ok = name != NULL;
        if (ok)
            string_list_add(names, name);
        else if (count > 1)
            error_prefix(error, "step %zu", i + 1);
        free(name);
    }
    compile_reply_free(&reply);
    return ok;
}

static bool read_compile_reply(Build *build, const CompileReply *reply, Error *error) {
    const StringList *expressions = &build->sources.unit->expressions;
    if (reply->symbols.count < expressions->count)
        return FAIL(error, "NVRTC gave no symbol for the kernel %.200s", build->name);
    build->digest = reply->digest;
    bool ok = check_macros(build, reply->log, error);
    for (size_t i = 0; ok && i + 1 < expressions->count; i += 2) {
        BuiltKernel *kernel = PUSH(build->kernels, build->kernel_count);
        kernel->name = copy_string(expressions->items[i]);
        kernel->symbol = copy_string(reply->symbols.items[i]);
        kernel->expression = i;
        kernel->spill_bytes = spills_of(reply->log, reply->symbols.items[i]);
        ok = read_signature(kernel, reply->symbols.items[i + 1], error);
    }
    return ok;
}

static bool compile_named(Build *build, Worker *worker, int most_compiles, Error *error) {
    const StringList *expressions = &build->sources.unit->expressions;
    Text joined = {0};
    for (size_t i = 0; i < expressions->count; i += 2)
        text_join(&joined, " + ", "%s", expressions->items[i]);
    build->name = text_take(&joined);
    CompileReply reply = {0};
    bool ok = compile(build, worker, most_compiles, &reply, error) &&
              read_compile_reply(build, &reply, error);
    compile_reply_free(&reply);
    return ok;
}

bool build_named_kernels(Build *build, Worker *worker, Error *error) {
    return compile_named(build, worker, 1, error);
}

static bool mentions_the_grid(const Sources *sources) {
    for (size_t i = 0; i < sources->file_count; i++)
        if (has_identifier(sources->files[i].text, "this_grid"))
            return true;
    return false;
}

/* A grid's barrier finds its workspace through %envreg2, which only a cooperative launch sets. */
static bool syncs_grid(const char *ptx, const char *symbol) {
    char *heading = format_string(".entry %s(", symbol);
    const char *start = strstr(ptx, heading), *end = start ? strstr(start, "\n}") : NULL;
    free(heading);
    return end && memmem(start, (size_t)(end - start), "%envreg2", strlen("%envreg2"));
}

static bool find_grid_syncs(Build *build, Worker *worker, Error *error) {
    if (!mentions_the_grid(&build->sources))
        return true;
    char *ptx = worker_ptx(worker, build->sources.unit, error);
    for (size_t i = 0; ptx && i < build->kernel_count; i++)
        build->grid_syncs |= (uint64_t)syncs_grid(ptx, build->kernels[i].symbol) << i;
    free(ptx);
    return !error_is_set(error);
}

bool build_kernels(Build *build, Worker *worker, const KernelChoice choices[], size_t count,
                   Error *error) {
    StringList names = {0};
    bool ok = choose_kernels(build, worker, choices, count, &names, error);
    if (ok)
        ask_for_signatures(build->sources.unit, &names);
    string_list_free(&names);
    return ok && compile_named(build, worker, MAX_COMPILES, error) &&
           find_grid_syncs(build, worker, error);
}

void build_free(Build *build) {
    sources_free(&build->sources);
    for (size_t i = 0; i < build->kernel_count; i++) {
        free(build->kernels[i].name);
        free(build->kernels[i].symbol);
    }
    free(build->kernels);
    free(build->name);
    text_free(&build->compiler_log);
}
