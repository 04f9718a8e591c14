/* A wrapper around the real driver that reports false values and imposes limits, for tests on a
 * real GPU. It is loaded as libcuda.so.1 and links to the real driver as libcuda-real.so, so every
 * call that is not defined here goes straight through. These variables control it:
 *
 *   LIAR_ATTRIBUTES    attribute numbers and the values to report, as in "16=80,13=fail"
 *   LIAR_NAME          the name to report for the GPU
 *   LIAR_MEMORY_MB     the memory size to report
 *   LIAR_GREEN_SMS     hand out a green context of about this many SMs
 *   LIAR_SHARED_BYTES  refuse a launch with more shared memory than this */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void (*AnyFunction)(void);

static AnyFunction real_function(const char *symbol) {
    void *address = dlsym(dlopen("libcuda-real.so", RTLD_LAZY), symbol);
    AnyFunction function;
    memcpy(&function, &address, sizeof function);
    return function;
}

/* REAL goes through SPELL so that cuda.h's macros first expand a name to its versioned symbol. */
#define SPELL(name) #name
#define REAL(name) ((__typeof__(name) *)real_function(SPELL(name)))

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    for (const char *lie = getenv("LIAR_ATTRIBUTES"); lie; lie = strchr(lie, ',')) {
        char *rest;
        lie += *lie == ',';
        if (strtol(lie, &rest, 10) != attrib || *rest != '=')
            continue;
        *pi = (int)strtol(rest + 1, NULL, 10);
        return rest[1] == 'f' ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    }
    return REAL(cuDeviceGetAttribute)(pi, attrib, dev);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    const char *lie = getenv("LIAR_NAME");
    if (!lie)
        return REAL(cuDeviceGetName)(name, len, dev);
    snprintf(name, (size_t)len, "%s", lie);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    *bytes = (size_t)setting("LIAR_MEMORY_MB") << 20;
    return *bytes ? CUDA_SUCCESS : REAL(cuDeviceTotalMem)(bytes, dev);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    unsigned wanted = (unsigned)setting("LIAR_GREEN_SMS"), groups = 1;
    CUresult code = REAL(cuDevicePrimaryCtxRetain)(pctx, dev);
    if (code || !wanted)
        return code;
    CUdevResource all, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    code = REAL(cuDeviceGetDevResource)(dev, &all, CU_DEV_RESOURCE_TYPE_SM);
    if (!code)
        code = REAL(cuDevSmResourceSplitByCount)(&part, &groups, &all, NULL, 0, wanted);
    if (!code)
        code = REAL(cuDevResourceGenerateDesc)(&description, &part, 1);
    if (!code)
        code = REAL(cuGreenCtxCreate)(&green, description, dev, CU_GREEN_CTX_DEFAULT_STREAM);
    return code ? code : REAL(cuCtxFromGreenCtx)(pctx, green);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    static __typeof__(cuLaunchKernel) *launch;
    if (!launch)
        launch = REAL(cuLaunchKernel);
    long limit = setting("LIAR_SHARED_BYTES");
    int declared = 0;
    if (limit) {
        CUresult code = REAL(cuFuncGetAttribute)(&declared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, f);
        if (code == CUDA_SUCCESS && declared + (long)sharedMemBytes > limit)
            return CUDA_ERROR_INVALID_VALUE;
    }
    return launch(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes,
                  hStream, kernelParams, extra);
}
