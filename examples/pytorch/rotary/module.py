"""Rotary position embedding, which turns the two halves of each head against each other."""

import torch
from torch import Tensor, nn

tokens = 8192
heads = 32
half_width = 64


class Model(nn.Module):
    def forward(self, x: Tensor, angles: Tensor) -> Tensor:
        cosine, sine = angles.cos()[:, None], angles.sin()[:, None]
        first, second = x.chunk(2, dim=-1)
        return torch.cat([first * cosine - second * sine, second * cosine + first * sine], dim=-1)


def get_inputs() -> list[Tensor]:
    return [torch.randn(tokens, heads, 2 * half_width), torch.rand(tokens, half_width)]


def get_init_inputs() -> list[int]:
    return []
