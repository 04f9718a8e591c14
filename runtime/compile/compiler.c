/* Finds and loads NVRTC, chooses its options for each kind of compile unit, and collects the code
 * and the log. Headers are given to NVRTC as strings, so a probe needs no files on disk. */
#include "runtime/compile/compiler.h"

#include <glob.h>
#include <libgen.h>
#include <nvrtc.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/base/dynlib.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/toolkit.h"
#include "runtime/compile/cuda_headers.h"

/* clang-format off */
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs)  \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize)  \
    X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX) \
    X(nvrtcAddNameExpression) X(nvrtcGetLoweredName)
/* clang-format on */

struct Compiler {
    NVRTC_FUNCTIONS(DECLARE_FUNCTION)
    int major, minor;
    char version[24];
    char *path; /* of the library; NULL if the loader does not say */
    StringList header_folders;
    int *architectures;
    size_t architecture_count;
};

/* NVRTC loads libnvrtc-builtins by its bare name, which works only if that library is on the
 * loader's search path or is already loaded. Loading it here lets NVRTC work from any folder. */
static void load_builtins_beside(const char *path) {
    char *copy = copy_string(path);
    char *pattern = format_string("%s/libnvrtc-builtins.so.*", dirname(copy));
    glob_t found;
    if (glob(pattern, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            library_open(found.gl_pathv[i], &(Error){0});
        globfree(&found);
    }
    free(pattern);
    free(copy);
}

static Library *open_file(const char *path, Error *error) {
    Library *library = library_open(path, error);
    if (library && strchr(path, '/'))
        load_builtins_beside(path);
    return library;
}

/* Lists the paths to try for one major version of NVRTC, in order of preference. */
static StringList library_paths(int major) {
    char name[32];
    snprintf(name, sizeof name, "libnvrtc.so.%d", major);
    StringList paths = {0};
    string_list_add(&paths, name); /* a bare name makes the dynamic loader search its own path */
    StringList toolkits = toolkit_folders();
    for (size_t i = 0; i < toolkits.count; i++)
        string_list_add_format(&paths, "%s/lib64/%s", toolkits.items[i], name);
    string_list_free(&toolkits);
    /* 'make setup' and 'make install' put a downloaded NVRTC in these two places. */
    char *executable = own_executable();
    if (executable) {
        const char *folder = dirname(executable);
        string_list_add_format(&paths, "%s/cuda/lib64/%s", folder, name);
        string_list_add_format(&paths, "%s/../lib/sonde/%s", folder, name);
    }
    free(executable);
    return paths;
}

static Library *open_major(int major) {
    StringList paths = library_paths(major);
    Library *library = NULL;
    for (size_t i = 0; !library && i < paths.count; i++)
        library = open_file(paths.items[i], &(Error){0});
    string_list_free(&paths);
    return library;
}

static Library *find_nvrtc(int driver_version, Error *error) {
    const char *chosen = getenv("SONDE_NVRTC");
    if (chosen && *chosen) {
        Library *library = open_file(chosen, error);
        if (!library)
            error_prefix(error, "NVRTC was not found where SONDE_NVRTC points");
        return library;
    }
    /* A driver for CUDA 12 cannot load code from NVRTC 13. */
    bool older_driver = driver_version && driver_version < 13000;
    Library *library = open_major(older_driver ? 12 : 13);
    if (!library)
        library = open_major(older_driver ? 13 : 12);
    if (!library)
        error_set(error, "NVRTC (libnvrtc.so.13 or .12) was not found");
    return library;
}

static bool read_version_and_architectures(Compiler *compiler) {
    int count = 0;
    if (compiler->nvrtcVersion(&compiler->major, &compiler->minor) != NVRTC_SUCCESS ||
        compiler->nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count < 1)
        return false;
    snprintf(compiler->version, sizeof compiler->version, "%d.%d", compiler->major,
             compiler->minor);
    compiler->architecture_count = (size_t)count;
    compiler->architectures = allocate((size_t)count, sizeof(int));
    return compiler->nvrtcGetSupportedArchs(compiler->architectures) == NVRTC_SUCCESS;
}

Compiler *compiler_open(int driver_version, Error *error) {
    Library *library = find_nvrtc(driver_version, error);
    if (!library)
        return NULL;
    Compiler *compiler = NEW(Compiler);
#define BIND(name) BIND_FUNCTION(compiler, library, name, error)
    NVRTC_FUNCTIONS(BIND)
#undef BIND
    if (!error_is_set(error) && !read_version_and_architectures(compiler))
        error_set(error, "it does not report its version and the architectures that it supports");
    if (!error_is_set(error)) {
        compiler->path = library_path_of((AnyFunction)compiler->nvrtcVersion);
        compiler->header_folders = cuda_header_folders(compiler->path);
        return compiler;
    }
    error_prefix(error, "this NVRTC cannot be used");
    compiler_close(compiler);
    return NULL;
}

void compiler_close(Compiler *compiler) {
    if (!compiler)
        return;
    free(compiler->architectures);
    free(compiler->path);
    string_list_free(&compiler->header_folders);
    free(compiler);
}

const char *compiler_version(const Compiler *compiler) { return compiler->version; }

const int *compiler_architectures(const Compiler *compiler, size_t *count) {
    *count = compiler->architecture_count;
    return compiler->architectures;
}

CodeTarget compiler_target_for(const Compiler *compiler, int architecture) {
    int nearest = compiler->architectures[0];
    for (size_t i = 0; i < compiler->architecture_count; i++)
        if (compiler->architectures[i] <= architecture)
            nearest = compiler->architectures[i];
    return (CodeTarget){.architecture = nearest,
                        .form = nearest == architecture ? CODE_CUBIN : CODE_PTX};
}

bool target_allows_specific_code(CodeTarget target) {
    return target.form == CODE_CUBIN && target.architecture >= 90 && !target.is_for_later_chip;
}

/* The built-in header is meant to see NDEBUG, and the reserved names that start with an underscore.
 */
static bool is_late_macro(const CompileUnit *unit, const char *option) {
    return starts_with(option, "-D") && !starts_with(option, "-D_") &&
           !starts_with(option, "-DNDEBUG") && string_list_has(&unit->options, LATE_MACROS_OPTION);
}

static char *late_macros_header(const CompileUnit *unit) {
    Text text = {0};
    for (size_t i = 0; i < unit->options.count; i++) {
        if (!is_late_macro(unit, unit->options.items[i]))
            continue;
        const char *define = unit->options.items[i] + strlen("-D");
        int length = (int)strcspn(define, "=");
        text_add(&text, "#define %.*s %s\n", length, define,
                 define[length] ? define + length + 1 : "1");
    }
    return text_take(&text);
}

static nvrtcResult create_program(const Compiler *compiler, const CompileUnit *unit,
                                  nvrtcProgram *program) {
    const char **names = allocate(unit->header_count + 1, sizeof *names);
    const char **texts = allocate(unit->header_count + 1, sizeof *texts);
    for (size_t i = 0; i < unit->header_count; i++) {
        names[i] = unit->headers[i].name;
        texts[i] = unit->headers[i].text;
    }
    size_t count = unit->header_count;
    char *macros = late_macros_header(unit);
    if (string_list_has(&unit->options, LATE_MACROS_OPTION)) {
        names[count] = strchr(LATE_MACROS_OPTION, '=') + 1;
        texts[count++] = macros;
    }
    const char *path = unit->kind == UNIT_USER_FILE ? unit->path : "probe.cu";
    nvrtcResult status =
        compiler->nvrtcCreateProgram(program, unit->source, path, (int)count, texts, names);
    free(macros);
    free(names);
    free(texts);
    return status;
}

static bool is_at_least(const Compiler *compiler, int major, int minor) {
    return compiler->major > major || (compiler->major == major && compiler->minor >= minor);
}

/* Where the target allows the suffix "a", a user's file always gets it, and a probe on request. */
static void add_architecture(const CompileUnit *unit, CodeTarget target, StringList *options) {
    bool is_cubin = target.form == CODE_CUBIN;
    bool wants_specific = unit->kind == UNIT_USER_FILE || unit->is_specific;
    const char *prefix = is_cubin ? "sm" : "compute";
    const char *suffix = wants_specific && target_allows_specific_code(target) ? "a" : "";
    string_list_add_format(options, "--gpu-architecture=%s_%d%s", prefix, target.architecture,
                           suffix);
}

static StringList options_for(const Compiler *compiler, const CompileUnit *unit,
                              CodeTarget target) {
    StringList options = {0};
    add_architecture(unit, target, &options);
    /* To use its cache, NVRTC would load the driver again, which takes longer than the cache saves.
     */
    if (is_at_least(compiler, 12, 9))
        string_list_add(&options, "--no-cache");
    if (unit->kind == UNIT_USER_FILE) {
        STRING_LIST_ADD(&options, "--generate-line-info", "--device-as-default-execution-space",
                        "--ptxas-options=-v");
        /* The macros' header goes first, because another pre-included header may use them. */
        if (string_list_has(&unit->options, LATE_MACROS_OPTION))
            string_list_add(&options, LATE_MACROS_OPTION);
        for (size_t i = 0; i < unit->options.count; i++)
            if (!is_late_macro(unit, unit->options.items[i]) &&
                !strings_equal(unit->options.items[i], LATE_MACROS_OPTION))
                string_list_add(&options, unit->options.items[i]);
        for (size_t i = 0; i < compiler->header_folders.count; i++)
            string_list_add_format(&options, "-I%s", compiler->header_folders.items[i]);
        return options;
    }
    STRING_LIST_ADD(&options, "--std=c++17", "--no-source-include");
    /* --minimal leaves out textures and the device runtime, and saves a fifth of the compile time.
     */
    if (is_at_least(compiler, 12, 4))
        string_list_add(&options, "--minimal");
    return options;
}

static nvrtcResult build(const Compiler *compiler, nvrtcProgram program, const CompileUnit *unit,
                         CodeTarget target) {
    StringList options = options_for(compiler, unit, target);
    for (size_t i = 0; i < unit->expressions.count; i++)
        compiler->nvrtcAddNameExpression(program, unit->expressions.items[i]);
    nvrtcResult status = compiler->nvrtcCompileProgram(program, (int)options.count,
                                                       (const char *const *)options.items);
    string_list_free(&options);
    return status;
}

typedef nvrtcResult (*SizeGetter)(nvrtcProgram, size_t *);
typedef nvrtcResult (*ContentGetter)(nvrtcProgram, char *);

/* Returns one of NVRTC's outputs, or NULL if that output is empty. The caller frees it. */
static char *fetch(nvrtcProgram program, SizeGetter get_size, ContentGetter get_content) {
    size_t size = 0;
    if (get_size(program, &size) != NVRTC_SUCCESS || size <= 1)
        return NULL;
    char *content = allocate(size + 1, 1);
    get_content(program, content);
    return content;
}

/* Returns the mangled names of the unit's expressions. If it has none, this returns the names of
 * all its kernels, which are found after each ".entry" in the PTX. */
static json_t *symbols_in(const Compiler *compiler, nvrtcProgram program, const CompileUnit *unit) {
    static const char mark[] = ".entry ";
    json_t *symbols = json_array();
    for (size_t i = 0; i < unit->expressions.count; i++) {
        const char *symbol = "";
        compiler->nvrtcGetLoweredName(program, unit->expressions.items[i], &symbol);
        json_array_append_new(symbols, make_string(symbol));
    }
    if (unit->expressions.count)
        return symbols;
    char *ptx = fetch(program, compiler->nvrtcGetPTXSize, compiler->nvrtcGetPTX);
    for (const char *at = ptx; at && (at = strstr(at, mark));) {
        at += strlen(mark);
        json_array_append_new(symbols, json_stringn(at, strcspn(at, "( \n")));
    }
    free(ptx);
    return symbols;
}

Code compiler_compile(const Compiler *compiler, const CompileUnit *unit, CodeTarget target) {
    Code code = {0};
    nvrtcProgram program;
    nvrtcResult status = create_program(compiler, unit, &program);
    if (status == NVRTC_SUCCESS) {
        status = build(compiler, program, unit, target);
        code.log = fetch(program, compiler->nvrtcGetProgramLogSize, compiler->nvrtcGetProgramLog);
        if (status == NVRTC_SUCCESS && target.form == CODE_CUBIN)
            code.image = fetch(program, compiler->nvrtcGetCUBINSize, compiler->nvrtcGetCUBIN);
        else if (status == NVRTC_SUCCESS)
            code.image = fetch(program, compiler->nvrtcGetPTXSize, compiler->nvrtcGetPTX);
        if (code.image && target.form == CODE_CUBIN)
            compiler->nvrtcGetCUBINSize(program, &code.image_bytes);
        if (code.image && unit->kind == UNIT_USER_FILE)
            code.symbols = symbols_in(compiler, program, unit);
        compiler->nvrtcDestroyProgram(&program);
    }
    if (!code.log)
        code.log = copy_string(code.image ? "" : compiler->nvrtcGetErrorString(status));
    return code;
}

/* Installing another release changes a file's or a folder's time, even under the same path. */
static json_t *describe_file(const char *path) {
    struct stat status = {0};
    if (path)
        stat(path, &status);
    return json_pack("[o I I I]", make_string(path), (json_int_t)status.st_size,
                     (json_int_t)status.st_mtim.tv_sec, (json_int_t)status.st_mtim.tv_nsec);
}

json_t *compiler_describe(const Compiler *compiler, const CompileUnit *unit, CodeTarget target) {
    StringList options = options_for(compiler, unit, target);
    json_t *files = json_pack("[o]", describe_file(compiler->path));
    for (size_t i = 0; unit->kind == UNIT_USER_FILE && i < compiler->header_folders.count; i++)
        json_array_append_new(files, describe_file(compiler->header_folders.items[i]));
    json_t *json = json_pack("{ss so so}", "nvrtc", compiler->version, "files", files, "options",
                             string_list_to_json(&options));
    string_list_free(&options);
    return json;
}
