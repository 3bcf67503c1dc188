"""The linear part of each kind of layer, for many seeds at once.

Each maps x (seeds, batch, size) to xW + b. It also returns x as it multiplied it, for `fast/`.
"""

import math

import torch
from torch import Tensor

from ..support.devices import require_memory
from .settings import LARGE_IMAGE, Convolutions


class Dense:
    def forward(self, x: Tensor, w: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        return x, torch.baddbmm(b, x, w)


class Convolution(Dense):
    """One dense layer, applied to every patch of an image of shape (height, width, channels).

    On small images this is quicker than PyTorch's grouped convolutions.
    """

    def __init__(
        self, shape: tuple[int, ...], size: int, stride: int, device: torch.device
    ) -> None:
        if size > min(shape[:2]):
            raise ValueError(f"conv has a {size}×{size} filter on a {shape[0]}×{shape[1]} image.")
        self.shape, self.size, self.stride = shape, size, stride
        require_memory(8 * math.prod(shape) * size**2, f"conv on shape {shape}", device)
        pixels = torch.arange(math.prod(shape)).view(shape)
        patches = pixels.unfold(0, size, stride).unfold(1, size, stride).permute(0, 1, 3, 4, 2)
        self.grid = patches.shape[:2]
        self.index = patches.flatten().to(device)  # where in the flat image each patch lies

    def forward(self, x: Tensor, w: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        return super().forward(self.patches(x).view(len(w), -1, w.shape[1]), w, b)

    def patches(self, x: Tensor) -> Tensor:
        return x.flatten(0, 1).index_select(1, self.index)

    def filters(self, w: Tensor) -> Tensor:
        """Lay w out as `torch.conv2d` takes it: (seeds, filters, channels, size, size)."""
        return w.mT.contiguous().unflatten(2, (self.size, self.size, -1)).movedim(-1, 2)


class LargeConvolution(Convolution):
    """The same by PyTorch's kernels, a seed at a time: copying Atari's patches is slow."""

    def forward(self, x: Tensor, w: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        x = x.view(len(w), -1, *self.shape).movedim(-1, 2)
        outputs = [
            torch.conv2d(images, filters, bias[0], self.stride).movedim(1, -1).flatten(0, 2)
            for images, filters, bias in zip(x, self.filters(w), b, strict=True)
        ]
        return x, torch.stack(outputs)


def convolution_layers(
    shape: tuple[int, ...], conv: Convolutions, device: torch.device
) -> list[Convolution]:
    if conv and len(shape) != 3:
        raise ValueError(f"conv needs images (height, width, channels), not shape {shape}.")
    layers, large = [], conv and min(shape[:2]) >= LARGE_IMAGE
    for filters, size, stride in conv:
        layers.append((LargeConvolution if large else Convolution)(shape, size, stride, device))
        shape = (*layers[-1].grid, filters)
    return layers
