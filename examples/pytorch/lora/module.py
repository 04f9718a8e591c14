"""A matrix product with a low-rank adapter: W X + A (B^T X)."""

import torch
from torch import Tensor

d = 4096
rank = 16


def forward(W: Tensor, X: Tensor, A: Tensor, B: Tensor) -> Tensor:
    return W @ X + A @ (B.T @ X)


def get_inputs() -> list[Tensor]:
    return [torch.randn(d, d), torch.randn(d, d), torch.randn(d, rank), torch.randn(d, rank)]
