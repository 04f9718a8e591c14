/* A stub NVRTC that compiles nothing, for tests that make many runs and are not about compiling. In
 * place of code it returns the source, after two lines that tell the simulated driver the kind of
 * code and its target, with any suffix, as in sm_90a. A source that holds STALL_THE_COMPILER takes
 * a minute. */
#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The signatures are NVIDIA's, so not every parameter is needed. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static const int ARCHITECTURES[] = {75, 80, 86, 89, 90, 100, 120};

struct _nvrtcProgram {
    char *text, *image;
};

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = 13;
    *minor = 0;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) { return "an error of the stub NVRTC"; }

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
    *count = sizeof ARCHITECTURES / sizeof *ARCHITECTURES;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *architectures) {
    memcpy(architectures, ARCHITECTURES, sizeof ARCHITECTURES);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int count, const char *const *headers, const char *const *names) {
    *program = calloc(1, sizeof **program);
    size_t size;
    FILE *text = open_memstream(&(*program)->text, &size);
    for (int i = 0; i < count; i++)
        fputs(headers[i], text);
    fputs(source, text);
    fclose(text);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    free((*program)->text);
    free((*program)->image);
    free(*program);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    if (strstr(program->text, "STALL_THE_COMPILER"))
        sleep(60);
    bool cubin = strstr(options[0], "=sm_") != NULL;
    int written = asprintf(&program->image, "%s\n.target sm%s\n%s", cubin ? "cubin" : "ptx",
                           strrchr(options[0], '_'), program->text);
    return written < 0 ? NVRTC_ERROR_OUT_OF_MEMORY : NVRTC_SUCCESS;
}

/* Name expressions are needed only for users' kernels, whose tests use the real NVRTC. */
nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char *expression) {
    return NVRTC_ERROR_INVALID_INPUT;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char *expression, const char **name) {
    return NVRTC_ERROR_INVALID_INPUT;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
    *size = 0;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    *log = '\0';
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) {
    *size = strlen(program->image) + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *image) {
    memcpy(image, program->image, strlen(program->image) + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    return nvrtcGetPTXSize(program, size);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *image) { return nvrtcGetPTX(program, image); }
