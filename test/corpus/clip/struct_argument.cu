// Takes everything in one struct, which has padding before its pointer and at its end.
struct Job {
    float low;
    float high;
    int n;
    float *x;
    int unused;
};

__global__ void clip(Job job)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < job.n) job.x[i] = fminf(fmaxf(job.x[i], job.low), job.high);
}
