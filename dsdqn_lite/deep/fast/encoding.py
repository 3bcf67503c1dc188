"""The book's encoder by NumPy, which on a few states is much quicker than PyTorch."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ...tasks.observations import Codec
from ..encoders import Layers
from ..networks import Network
from .patches import Patches
from .trials import agree, random

Encode = Callable[[np.ndarray], np.ndarray]
FEW_ROWS, LARGE_MATRIX = 5, 2**16  # the product of these is quicker row by row
SMALL = 500_000  # multiplications in a call: with more, and more rows, PyTorch is as quick


def first_seed(network: Network) -> Encode:
    """Return a function from a CPU network's inputs (batch, size) to φ (batch, d)."""
    encoder, weights = network.encoder, network.encoder_weights
    if not isinstance(encoder, Layers):
        return partial(_by_torch, encoder.first_seed(weights))
    quick = _encoder(encoder, [w[0] for w in weights])
    plain = partial(_by_torch, partial(_unstacked, network))
    return quick if _same(quick, plain, 2, math.prod(encoder.shape)) else plain


def q_function(network: Network, codec: Codec, envs: int) -> Encode | None:
    """Return a function from every seed's `envs` states to Q, if it would be quicker.

    It reads the network's own weights, and so follows them as they learn.
    """
    encoder, size = network.encoder, envs * sum(w.numel() for w in network.weights)
    # On a large network, several threads of NumPy's would get in the way of PyTorch's.
    is_quicker = size <= SMALL or (envs <= FEW_ROWS and torch.get_num_threads() == 1)
    if not is_quicker or not isinstance(encoder, Layers) or network.device.type != "cpu":
        return None
    features = _encoder(encoder, network.encoder_weights)
    w, b, shape = network.w.mT.numpy(), network.b.mT.numpy(), (network.seeds, envs, -1)

    @np.errstate(all="ignore")  # a seed that diverges is reported at the end
    def q_values(x: np.ndarray) -> np.ndarray:
        outputs = np.matmul(features(x), w) + b
        if network.quantiles:
            return outputs.reshape(*shape, network.quantiles).mean(axis=-1)
        return outputs

    plain = partial(_by_torch, network)
    if not _same(q_values, plain, network.seeds, envs, codec.input_size):
        return None
    return lambda states: q_values(codec.numpy_inputs(states).reshape(shape))


def _encoder(encoder: Layers, weights: Sequence[Tensor]) -> Encode:
    arrays = [w.numpy() for w in weights]
    layers = list(zip(arrays[::2], arrays[1::2], strict=True))
    return partial(_by_numpy, layers, [Patches(each).of_array for each in encoder.convolutions])


def _by_numpy(layers: list[tuple], to_patches: list[Encode], x: np.ndarray) -> np.ndarray:
    """Both x and the weights may have a leading seed axis."""
    *seeds, batch, _ = x.shape
    for layer, (w, b) in enumerate(layers):
        if is_convolution := layer < len(to_patches):
            x = to_patches[layer](x).reshape(*seeds, -1, w.shape[-2])
        if w.shape[-2] * w.shape[-1] >= LARGE_MATRIX and x.shape[-2] <= FEW_ROWS:
            x = np.matmul(x[..., None, :], w[..., None, :, :])[..., 0, :]
        else:
            x = np.matmul(x, w)
        x += b
        np.maximum(x, 0, out=x)
        if is_convolution:
            x = x.reshape(*seeds, batch, -1)
    return x


def _same(quick: Encode, plain: Encode, *shape: int) -> bool:
    x = random(*shape, dtype=torch.float32).numpy()
    with np.errstate(all="ignore"):  # a diverged network fails the trial, and no more
        return agree(lambda: [torch.tensor(quick(x))], lambda: [torch.tensor(plain(x))], 1e-3)


@torch.no_grad()
def _by_torch(module: Callable[[Tensor], Tensor], x: np.ndarray) -> np.ndarray:
    return module(torch.from_numpy(x)).numpy()


def _unstacked(network: Network, x: Tensor) -> Tensor:
    return network.features(x[None])[0]
