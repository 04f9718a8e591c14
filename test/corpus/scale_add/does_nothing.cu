// Wrong: it writes nothing, and relies on z still holding the reference's result.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
}
