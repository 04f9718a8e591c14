// The operator of module.py in PyTorch's own operations. run.sh starts from this file.
#include <torch/extension.h>

at::Tensor forward(const at::Tensor &W, const at::Tensor &X, const at::Tensor &A, const at::Tensor &B) {
    return at::mm(W, X) + at::mm(A, at::mm(B.t(), X));
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("forward", &forward); }
