"""A gated activation, whose gate and value are the two halves of each row."""

import torch
from torch import Tensor, nn

tokens = 4096
hidden = 11008


class Model(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        gate, value = x.chunk(2, dim=-1)
        return nn.functional.silu(gate) * value


def get_inputs() -> list[Tensor]:
    return [torch.randn(tokens, 2 * hidden, dtype=torch.bfloat16)]


def get_init_inputs() -> list[int]:
    return []
