"""Q(s, a) = φ(s)ᵀw(a) + b(a), for many seeds at once.

Every weight has a leading seed axis, so one batched matrix product applies a layer of every seed's
network to that seed's own inputs.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..support.devices import require_memory
from ..support.threads import torch_threads
from ..tasks.observations import Codec
from .algorithms import Algorithm
from .encoders import Layers, new_layer
from .own_encoder import Own, own_modules
from .settings import Settings
from .stacking import stack

Encoder = Layers | Own
COPIES = 6  # the network, its target, the best so far, its gradient and Adam's two averages


class Network:
    """An encoder φ and a linear head. `weights` holds the encoder's, and then the head's two.

    The head is wφ + b, with w of shape (seeds, actions, d). That way no product ends in a short
    axis, which a CPU's vector instructions would handle several times more slowly. A quantile head
    has N rows for each action, and Q is their mean.
    """

    def __init__(self, encoder: Encoder, weights: list[Tensor], quantiles: int) -> None:
        self.encoder, self.weights, self.quantiles = encoder, weights, quantiles
        *self.encoder_weights, self.w, self.b = weights
        self.learns = [*encoder.learns, True, True]  # the buffers of a user's encoder do not
        self.seeds, self.device = len(self.w), self.w.device
        self.width, self.actions = self.w.shape[2], self.w.shape[1] // (quantiles or 1)

    def features(self, x: Tensor, training: bool = False) -> Tensor:
        """Map inputs (seeds, batch, size) to φ (seeds, batch, d)."""
        return self.encoder(self.encoder_weights, x, training=training)

    def outputs(self, features: Tensor) -> Tensor:
        """Map φ to Q (seeds, batch, actions), or to quantiles (seeds, batch, actions, N)."""
        with torch_threads(1):  # several would split its long sums, and round them differently
            outputs = torch.baddbmm(self.b, self.w, features.mT).mT
        return outputs.unflatten(-1, (-1, self.quantiles)) if self.quantiles else outputs

    def q_values(self, features: Tensor) -> Tensor:
        """Map φ to Q, of shape (seeds, batch, actions)."""
        outputs = self.outputs(features)
        return outputs.mean(dim=-1) if self.quantiles else outputs

    def __call__(self, x: Tensor) -> Tensor:
        """Map inputs to Q."""
        return self.q_values(self.features(x))

    def head(self) -> Tensor:
        """Return the weights that give Q, of shape (seeds, actions, d + 1), with the bias last."""
        return torch.cat([self.w, self.b], dim=2).unflatten(1, (self.actions, -1)).mean(dim=2)

    def copy(self, seeds: list[int] | None = None, device: str | None = None) -> "Network":
        """Copy all the seeds, or those with these numbers, which may repeat."""
        weights = [w[slice(None) if seeds is None else seeds] for w in self.weights]
        weights = [w.to(device, copy=True) for w in weights]
        return Network(self.encoder.to(weights[-1].device), weights, self.quantiles)

    def copy_from(self, other: "Network", seeds: slice = slice(None)) -> None:
        for mine, theirs in zip(self.weights, other.weights, strict=True):
            mine[seeds] = theirs[seeds]


def new_network(
    algorithm: Algorithm,
    codec: Codec,
    actions: int,
    settings: Settings,
    rngs: Sequence[np.random.Generator],
) -> Network:
    """Draw each seed's first weights from its own generator, and put them on the codec's device."""
    device, name = torch.device(codec.device), f"{algorithm}'s encoder"
    d, rows = settings.hidden[-1], actions * (settings.quantiles or 1)
    modules = own_modules(algorithm, codec, rngs) if algorithm.encoder else []
    encoder: Encoder = (
        Own(modules[0], name) if modules else Layers(codec.input_shape, settings, device)
    )
    numbers = len(rngs) * (sum(map(math.prod, encoder.shapes)) + rows * d)
    require_memory(4 * COPIES * numbers, f"Training hidden={settings.hidden}", device)

    weights = (
        stack(modules, name, device) if isinstance(encoder, Own) else encoder.new_weights(rngs)
    )
    weights += [w.mT.contiguous() for w in new_layer(d, rows, rngs)]
    return Network(encoder, [w.to(device) for w in weights], settings.quantiles)
