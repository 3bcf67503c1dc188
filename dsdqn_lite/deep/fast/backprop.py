"""Backpropagation through the book's own network, written out.

Each function takes the gradient g at a result, writes the weights' gradients to `out`, and returns
the gradient at the input.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ...support.threads import torch_threads
from ..encoders import Layers, Tape
from ..layers import Convolution, Dense, LargeConvolution
from ..networks import Network
from .trials import agree, random

Rules = dict[type, Callable[..., Tensor]]


@torch_threads(1)  # as in `Network.outputs`
def head(network: Network, features: Tensor, g: Tensor, out: list[Tensor]) -> Tensor:
    g = g.flatten(2)
    torch.bmm(g.mT, features, out=out[-2])
    torch.sum(g.mT, dim=2, keepdim=True, out=out[-1])
    return torch.bmm(g, network.w)


def encoder(
    layers: Layers, weights: list[Tensor], tape: Tape, g: Tensor, out: list[Tensor], rules: Rules
) -> None:
    """This overwrites g. Nothing needs the gradient at the observations, so it is left out."""
    for i in reversed(range(len(tape))):
        (x, h), layer = tape[i], layers.layers[i]
        g = g.view_as(h)
        torch.ops.aten.threshold_backward.grad_input(g, h, 0, grad_input=g)  # 0 where h is 0
        torch.sum(g, dim=1, keepdim=True, out=out[2 * i + 1])
        g = rules[type(layer)](layer, x, weights[2 * i], g, out[2 * i], i > 0)


def is_right_for(network: Network) -> bool:
    """Say whether these functions give what autograd does, on two of the network's seeds."""
    network = network.copy([0, -1])
    layers = network.encoder
    if not isinstance(layers, Layers):
        return False
    x = random(2, 3, math.prod(layers.shape), dtype=torch.float32).to(network.device)
    g = random(2, 3, network.w.shape[1], dtype=torch.float32).to(network.device)

    def written_out() -> list[Tensor]:
        tape: Tape = []
        out = [torch.zeros_like(w) for w in network.weights]
        features = layers(network.encoder_weights, x, tape=tape)
        encoder(layers, network.weights, tape, head(network, features, g, out), out, RULES)
        return out

    @torch.enable_grad()
    def by_autograd() -> tuple[Tensor, ...]:
        weights = [w.requires_grad_() for w in network.weights]
        outputs = network.outputs(network.features(x)).flatten(2)
        return torch.autograd.grad((outputs * g).sum(), weights)

    return agree(written_out, by_autograd, 0.01)  # a GPU's convolutions may keep only three digits


def _dense(layer: Dense, x: Tensor, w: Tensor, g: Tensor, out: Tensor, wanted: bool) -> Tensor:
    torch.bmm(x.mT, g, out=out)
    return torch.bmm(g, w.mT) if wanted else g


def _patches(
    layer: Convolution, x: Tensor, w: Tensor, g: Tensor, out: Tensor, wanted: bool
) -> Tensor:
    g = _dense(layer, x, w, g, out, wanted)
    if not wanted:
        return g
    g = g.view(-1, len(layer.index))  # a pixel collects from every patch that it is in
    return g.new_zeros(len(g), math.prod(layer.shape)).index_add_(1, layer.index, g)


def _large(
    layer: LargeConvolution, x: Tensor, w: Tensor, g: Tensor, out: Tensor, wanted: bool
) -> Tensor:
    g = g.view(len(w), -1, *layer.grid, w.shape[2]).movedim(-1, 2)
    geometry = (None, [layer.stride] * 2, [0, 0], [1, 1], False, [0, 0], 1)
    at_inputs = []
    for seed, filters in enumerate(layer.filters(w)):
        at_images, at_filters, _ = torch.ops.aten.convolution_backward(
            g[seed], x[seed], filters, *geometry, [wanted, True, False]
        )
        out[seed] = at_filters.movedim(1, -1).flatten(1).T
        at_inputs.append(at_images)
    return torch.stack([images.movedim(1, -1) for images in at_inputs]) if wanted else g


RULES: Rules = {
    Dense: _dense,
    Convolution: _patches,
    LargeConvolution: _large,
}
