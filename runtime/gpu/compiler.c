#include "runtime/gpu/compiler.h"

#include <glob.h>
#include <libgen.h>
#include <nvrtc.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/gpu/dynlib.h"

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
    int *architectures;
    size_t architecture_count;
};

/* NVRTC opens its companion by bare name, which the loader finds only if it is loaded already or on
 * the search path. */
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

static Library *open_major(int major) {
    char *executable = own_executable();
    const char *folder = executable ? dirname(executable) : NULL;
    const char *places[][2] = {
        {"", ""},
        {getenv("CUDA_HOME"), "/lib64/"},
        {getenv("CUDA_PATH"), "/lib64/"},
        {"/usr/local/cuda", "/lib64/"},
        {folder, "/cuda/lib64/"},
        {folder, "/../lib/sonde/"},
    };
    Library *library = NULL;
    for (size_t i = 0; !library && i < COUNT_OF(places); i++) {
        if (!places[i][0])
            continue;
        char *path = format_string("%s%slibnvrtc.so.%d", places[i][0], places[i][1], major);
        library = open_file(path, &(Error){0});
        free(path);
    }
    free(executable);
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
    bool older_driver = driver_version && driver_version < 13000;
    Library *library = open_major(older_driver ? 12 : 13);
    if (!library)
        library = open_major(older_driver ? 13 : 12);
    if (!library)
        error_set(error, "NVRTC (libnvrtc.so.13 or .12) was not found");
    return library;
}

static bool read_abilities(Compiler *compiler) {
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
    if (!error_is_set(error) && !read_abilities(compiler))
        error_set(error, "it names no architectures");
    if (!error_is_set(error))
        return compiler;
    error_prefix(error, "this NVRTC cannot be used");
    compiler_close(compiler);
    return NULL;
}

void compiler_close(Compiler *compiler) {
    if (compiler)
        free(compiler->architectures);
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
    return (CodeTarget){nearest, nearest == architecture ? CODE_CUBIN : CODE_PTX};
}

static nvrtcResult create_program(const Compiler *compiler, json_t *unit, nvrtcProgram *program) {
    json_t *headers = json_object_get(unit, "headers"), *text;
    const char **names = allocate(json_object_size(headers), sizeof *names);
    const char **texts = allocate(json_object_size(headers), sizeof *texts);
    const char *name;
    int count = 0;
    json_object_foreach(headers, name, text) {
        names[count] = name;
        texts[count++] = json_is_string(text) ? json_string_value(text) : "";
    }
    const char *source = string_in(unit, "source"), *path = string_in(unit, "path");
    nvrtcResult status = compiler->nvrtcCreateProgram(
        program, source ? source : "", path ? path : "probe.cu", count, texts, names);
    free(names);
    free(texts);
    return status;
}

/* The toolkit's headers, by preference those that came with this NVRTC. */
static void add_toolkit_includes(const Compiler *compiler, json_t *options) {
    char *library = library_path_of((AnyFunction)compiler->nvrtcVersion);
    char *beside = library ? format_string("%s/..", dirname(library)) : NULL;
    const char *homes[] = {beside, getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(homes) && !found; i++) {
        char *header = format_string("%s/include/cuda_fp16.h", homes[i] ? homes[i] : "");
        found = homes[i] && access(header, R_OK) == 0;
        if (found) {
            json_array_append_new(options, json_sprintf("-I%s/include", homes[i]));
            json_array_append_new(options, json_sprintf("-I%s/include/cccl", homes[i]));
        }
        free(header);
    }
    free(library);
    free(beside);
}

/* A unit with a path is a user's file: it gets line info, and all that the chip can do. */
static json_t *options_for(const Compiler *compiler, json_t *unit, CodeTarget target) {
    bool is_users = json_object_get(unit, "path"), is_cubin = target.form == CODE_CUBIN;
    bool is_specific = is_users || json_is_true(json_object_get(unit, "specific"));
    json_t *options = json_pack(
        "[o]",
        json_sprintf("--gpu-architecture=%s_%d%s", is_cubin ? "sm" : "compute", target.architecture,
                     is_specific && is_cubin && target.architecture >= 90 ? "a" : ""));
    const char *const wanted[] = {
        is_users ? "--generate-line-info" : "--std=c++17",
        is_users ? "--device-as-default-execution-space" : "--no-source-include",
        is_users ? "--ptxas-options=-v" : NULL,
        /* Leaves out textures and the device runtime, and a fifth of the time. */
        !is_users && (compiler->major > 12 || compiler->minor >= 4) ? "--minimal" : NULL,
        /* NVRTC's own cache would load the driver a second time, and saves less than that costs. */
        compiler->major > 12 || compiler->minor >= 9 ? "--no-cache" : NULL,
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (wanted[i])
            json_array_append_new(options, json_string(wanted[i]));
    if (is_users) {
        json_array_extend(options, json_object_get(unit, "options"));
        add_toolkit_includes(compiler, options);
    }
    return options;
}

static nvrtcResult build(const Compiler *compiler, nvrtcProgram program, json_t *unit,
                         CodeTarget target) {
    json_t *options = options_for(compiler, unit, target),
           *expressions = json_object_get(unit, "expressions");
    for (size_t i = 0; string_at(expressions, i); i++)
        compiler->nvrtcAddNameExpression(program, string_at(expressions, i));
    const char **words = allocate(json_array_size(options), sizeof *words);
    size_t count = 0;
    while (count < json_array_size(options) && (words[count] = string_at(options, count)))
        count++;
    nvrtcResult status = compiler->nvrtcCompileProgram(program, (int)count, words);
    free(words);
    json_decref(options);
    return status;
}

typedef nvrtcResult (*SizeGetter)(nvrtcProgram, size_t *);
typedef nvrtcResult (*ContentGetter)(nvrtcProgram, char *);

static char *fetch(nvrtcProgram program, SizeGetter get_size, ContentGetter get_content) {
    size_t size = 0;
    if (get_size(program, &size) != NVRTC_SUCCESS || size <= 1)
        return NULL;
    char *content = allocate(size + 1, 1);
    get_content(program, content);
    return content;
}

/* Those of the unit's expressions or, if it has none, of all its kernels. */
static json_t *symbols_in(const Compiler *compiler, nvrtcProgram program, json_t *unit) {
    static const char mark[] = ".entry ";
    json_t *symbols = json_array(), *expressions = json_object_get(unit, "expressions");
    for (size_t i = 0; string_at(expressions, i); i++) {
        const char *symbol = "";
        compiler->nvrtcGetLoweredName(program, string_at(expressions, i), &symbol);
        json_array_append_new(symbols, make_string(symbol));
    }
    char *ptx =
        expressions ? NULL : fetch(program, compiler->nvrtcGetPTXSize, compiler->nvrtcGetPTX);
    for (const char *at = ptx; at && (at = strstr(at, mark));) {
        at += strlen(mark);
        json_array_append_new(symbols, json_stringn(at, strcspn(at, "( \n")));
    }
    free(ptx);
    return symbols;
}

Code compiler_compile(const Compiler *compiler, json_t *unit, CodeTarget target) {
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
        if (code.image && json_object_get(unit, "path"))
            code.symbols = symbols_in(compiler, program, unit);
        compiler->nvrtcDestroyProgram(&program);
    }
    if (!code.log)
        code.log = copy_string(code.image ? "" : compiler->nvrtcGetErrorString(status));
    return code;
}

void code_free(Code *code) {
    free(code->image);
    free(code->log);
    json_decref(code->symbols);
    *code = (Code){0};
}
