"""A convolution's patches by NumPy, which copies whole pixels where PyTorch copies numbers."""

import math
from collections.abc import Callable

import numpy as np
from torch import Tensor

from ..layers import Convolution, LargeConvolution
from .trials import agree, random


class Patches:
    def __init__(self, layer: Convolution) -> None:
        height, width, channels = layer.shape
        self.shape = (-1, height * width, channels)
        self.pixels = layer.index[::channels].numpy() // channels
        self.plain: Callable[[Tensor], Tensor] = layer.patches

    def of_array(self, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Map flat images to an array of shape (images, pixels, channels)."""
        return x.reshape(self.shape).take(self.pixels, axis=1, out=out, mode="clip")

    def of_tensor(self, x: Tensor) -> Tensor:
        if x.requires_grad:
            return self.plain(x)
        # Rounding may depend on how memory is aligned, and only PyTorch always aligns it alike.
        out = x.new_empty((x.shape[0] * x.shape[1], len(self.pixels), self.shape[2]))
        self.of_array(x.numpy(), out.numpy())
        return out.flatten(1)


def quicken(layer: Convolution) -> None:
    """Have a layer on the CPU copy its patches this way, wherever autograd need not follow."""
    if isinstance(layer, LargeConvolution):  # it copies none
        return
    quick, x = Patches(layer).of_tensor, random(2, 3, math.prod(layer.shape))
    if agree(lambda: [quick(x)], lambda: [layer.patches(x)], 0):
        layer.patches = quick  # type: ignore[method-assign]
