"""EXACT's compressed activations: what the backward pass needs is kept packed, and the forward pass is exact.

A Linear keeps unbiased codes of its input, so its weight's gradient is unbiased. A ReLU keeps a bit for each
value, and loses nothing. Attention and a maximum keep their values for each edge as they are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ..graph.packed import PackedMatrix
from ..runtime.arrays import Array

Compress = Callable[[Array], PackedMatrix]


class CompressedLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: torch.Tensor, weight: torch.Tensor, compress: Compress) -> torch.Tensor:
        context.rows = compress(rows.detach().numpy())
        context.save_for_backward(weight)
        return functional.linear(rows, weight)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        (weight,), packed = context.saved_tensors, context.rows
        of_weight = torch.zeros_like(weight)
        for first, block in packed.decoded_blocks():
            of_weight.addmm_(gradient[first : first + len(block)].T, torch.from_numpy(block))
        return gradient @ weight if context.needs_input_grad[0] else None, of_weight, None


class CompressedRelu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: torch.Tensor) -> torch.Tensor:
        context.is_open = np.packbits(x.detach().numpy() > 0)
        return x.clamp(min=0)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        is_open = np.unpackbits(context.is_open, count=gradient.numel()).reshape(gradient.shape)
        return gradient * torch.from_numpy(is_open)
