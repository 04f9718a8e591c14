"""The cross-entropy of each token's logits."""

import torch
from torch import Tensor, nn

tokens = 4096
vocabulary = 32000


class Model(nn.Module):
    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits, labels, reduction="none")


def get_inputs() -> list[Tensor]:
    return [torch.randn(tokens, vocabulary), torch.randint(vocabulary, (tokens,))]


def get_init_inputs() -> list[int]:
    return []
