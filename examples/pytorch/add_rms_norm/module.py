"""A residual add and RMSNorm, as between the layers of a transformer."""

import torch
from torch import Tensor, nn

tokens = 8192
hidden = 4096


class Model(nn.Module):
    def __init__(self, hidden: int):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(hidden, dtype=torch.bfloat16))

    def forward(self, x: Tensor, residual: Tensor) -> tuple[Tensor, Tensor]:
        total = x + residual
        scale = torch.rsqrt(total.float().square().mean(-1, keepdim=True) + 1e-6)
        return (total * scale).to(x.dtype) * self.weight, total


def get_inputs() -> list[Tensor]:
    return [torch.randn(tokens, hidden, dtype=torch.bfloat16) for _ in range(2)]


def get_init_inputs() -> list[int]:
    return [hidden]
