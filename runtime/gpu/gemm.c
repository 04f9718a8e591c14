/* cuBLAS stores matrices by columns, so it is asked for the transpose of C, with the operands
 * swapped. Its few declarations are repeated here, so that sonde builds without its headers. */
#include "runtime/gpu/gemm.h"

#include <string.h>

#include "runtime/base/dynlib.h"
#include "runtime/base/memory.h"
#include "runtime/base/toolkit.h"

typedef struct CublasContext CublasContext;
typedef int CublasCreate(CublasContext **handle);
typedef int CublasDestroy(CublasContext *handle);
typedef int CublasGemm(CublasContext *handle, int transpose_a, int transpose_b, int m, int n, int k,
                       const void *alpha, CUdeviceptr a, int a_type, int lda, long long stride_a,
                       CUdeviceptr b, int b_type, int ldb, long long stride_b, const void *beta,
                       CUdeviceptr c, int c_type, int ldc, long long stride_c, int batches,
                       int compute_type, int algorithm);
enum { REAL_F32 = 0, REAL_F64 = 1, REAL_F16 = 2, REAL_BF16 = 14, NO_TYPE = -1 };
enum { COMPUTE_F32 = 68, COMPUTE_F64 = 70, COMPUTE_TF32 = 77, DEFAULT_ALGORITHM = -1 };
enum { A, B, C, M, N, K, TRANSPOSE_A, TRANSPOSE_B, BETA, BATCHES, ARGUMENT_COUNT };

struct Gemm {
    CublasContext *handle;
    CublasDestroy *destroy;
    CublasGemm *multiply;
};

static Library *open_cublas(void) {
    const char *chosen = getenv("SONDE_CUBLAS");
    if (chosen && *chosen)
        return library_open(chosen, &(Error){0});
    StringList folders = toolkit_folders();
    Library *library = NULL;
    for (int major = 13; !library && major >= 12; major--) {
        for (size_t i = 0; !library && i <= folders.count; i++) {
            char *path = format_string("%s%slibcublas.so.%d", i ? folders.items[i - 1] : "",
                                       i ? "/lib64/" : "", major);
            library = library_open(path, &(Error){0});
            free(path);
        }
    }
    string_list_free(&folders);
    return library;
}

Gemm *gemm_open(Error *error) {
    Library *library = open_cublas();
    if (!library) {
        error_set(error,
                  "cuBLAS was not found; put it on the library path, or name it in SONDE_CUBLAS");
        return NULL;
    }
    CublasCreate *create = (CublasCreate *)library_function(library, "cublasCreate_v2", error);
    Gemm *gemm = NEW(Gemm);
    gemm->destroy = (CublasDestroy *)library_function(library, "cublasDestroy_v2", error);
    gemm->multiply = (CublasGemm *)library_function(library, "cublasGemmStridedBatchedEx", error);
    if (!error_is_set(error) && create(&gemm->handle) == 0)
        return gemm;
    error_set(error, "cuBLAS could not start on this GPU");
    free(gemm);
    return NULL;
}

static int data_type(Element element) {
    static const struct {
        Element element;
        int type;
    } types[] = {{ELEMENT_F32, REAL_F32},
                 {ELEMENT_F64, REAL_F64},
                 {ELEMENT_F16, REAL_F16},
                 {ELEMENT_BF16, REAL_BF16}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].element == element)
            return types[i].type;
    return NO_TYPE;
}

static int compute_type(int type, Rounding rounding) {
    if (type == REAL_F64)
        return COMPUTE_F64;
    return type == REAL_F32 && rounding != ROUNDING_OF_TYPE ? COMPUTE_TF32 : COMPUTE_F32;
}

static bool check_operands(const BenchmarkJob *job, const KernelStep *step, const int32_t values[],
                           Error *error) {
    double m = values[M], n = values[N], k = values[K], counts[] = {m * k, k * n, m * n};
    if (m < 1 || n < 1 || k < 1 || values[BATCHES] < 1)
        return FAIL(error, "the sizes of cublas_gemm must be 1 or more");
    for (size_t i = A; i <= C; i++) {
        if (!step->arguments[i].fields[0].is_buffer ||
            (i == C && (values[C] == values[A] || values[C] == values[B])))
            return FAIL(error, "cublas_gemm takes two buffers, and another for its result");
        const BenchmarkBuffer *buffer = &job->buffers[values[i]];
        if (data_type(buffer->type) == NO_TYPE || buffer->type != job->buffers[values[A]].type)
            return FAIL(error, "the buffers of cublas_gemm must all be f32, f64, f16 or bf16");
        if (counts[i] * values[BATCHES] > (double)buffer->count)
            return FAIL(error, "cublas_gemm needs %.0f elements in argument %zu, which has %llu",
                        counts[i] * values[BATCHES], i + 1, (unsigned long long)buffer->count);
    }
    return true;
}

bool gemm_enqueue(Gemm *gemm, const BenchmarkJob *job, const KernelStep *step,
                  const CUdeviceptr addresses[3], Error *error) {
    int32_t values[ARGUMENT_COUNT];
    for (size_t i = 0; i < ARGUMENT_COUNT; i++) {
        if (step->argument_count != ARGUMENT_COUNT || step->arguments[i].field_count != 1)
            return FAIL(error, "cublas_gemm takes %d plain arguments", ARGUMENT_COUNT);
        memcpy(&values[i], &step->arguments[i].fields[0].value, sizeof values[i]);
    }
    if (!check_operands(job, step, values, error))
        return false;
    int m = values[M], n = values[N], k = values[K], type = data_type(job->buffers[values[A]].type);
    bool transposes_a = values[TRANSPOSE_A], transposes_b = values[TRANSPOSE_B];
    float factors[] = {1, 0};
    memcpy(&factors[1], &values[BETA], sizeof(float));
    double wide_factors[] = {1, (double)factors[1]};
    const void *alpha = type == REAL_F64 ? (const void *)&wide_factors[0] : &factors[0];
    const void *beta = type == REAL_F64 ? (const void *)&wide_factors[1] : &factors[1];
    int status = gemm->multiply(gemm->handle, transposes_b, transposes_a, n, m, k, alpha,
                                addresses[B], type, transposes_b ? k : n, (long long)k * n,
                                addresses[A], type, transposes_a ? m : k, (long long)m * k, beta,
                                addresses[C], type, n, (long long)m * n, values[BATCHES],
                                compute_type(type, job->tolerance.rounding), DEFAULT_ALGORITHM);
    return status == 0 || FAIL(error, "cuBLAS refused the product, with status %d", status);
}

void gemm_close(Gemm *gemm) {
    if (gemm)
        gemm->destroy(gemm->handle);
    free(gemm);
}
