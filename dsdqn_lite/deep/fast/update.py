"""The update with every short cut that passes its trial."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor

from ...support import threads
from ...support.devices import CudaGraph
from ...tasks.observations import Codec
from ..encoders import Layers, Tape
from ..networks import Network
from ..replay import Transitions
from ..stacking import EachSeed
from ..update import Update
from . import backprop, folding, gradients, kernel, patches
from .pacing import Paced
from .steady import Steady
from .trials import agree, random

Function = Callable[..., Tensor]
SCALES = torch.tensor([0.01, 1, 100, 1e4]).double()  # a trial's seeds: a loss may bend at any size


class FastUpdate(Update):
    """`is_written_out` says that no plain code is left, so that a CUDA graph can record it."""

    def __init__(self, network: Network, codec: Codec, *arguments: Any) -> None:
        network.encoder = folding.if_possible(network, codec.input_size)
        super().__init__(network, codec, *arguments)
        self.is_written_out = True
        s, own = self.settings, self.algorithm.own_parts
        if self._passes(kernel.works_on(self.network.device)):
            self.adam.rule = kernel.fused_step

        # The book's own losses take a seed axis as they are, unless an edit has changed that.
        outputs, action, reward, target = _examples(s.quantiles)
        target_of, loss_of = (cast(EachSeed, part) for part in (self.value_target, self.value_loss))
        if self._passes("target" not in own and _same(target_of, reward, action > 0, outputs)):
            self.value_target = self.one_target
        if _same(loss_of, outputs, action, target):
            self.value_loss = self.one_value_loss

        self.backpropagates = self._passes(
            not self.auxiliary and backprop.is_right_for(self.network)
        )
        written = partial(gradients.quantile, kappa=s.kappa) if s.quantiles else gradients.td
        self.value_gradient: Function = partial(_by_autograd, loss_of)
        if self._passes(_is_gradient(written, loss_of, outputs, action, target)):
            self.value_gradient = written
        self.penalty_gradient = self._penalty_gradient(self.penalty) if self.penalty else None
        self.rules = backprop.RULES
        if isinstance(self.network.encoder, Layers) and self.network.device.type == "cpu":
            self._quicken_layers()

    def quickened(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return this update, or its network, as it runs best on the device."""
        if self.network.device.type == "cuda":  # a graph would freeze the Python in a user's part
            return CudaGraph(function) if self.is_written_out else function
        if not threads.has_spare_threads():
            return function
        state = self.state() if function is self else []
        return Paced(function, threads.AT_IMPORT, state, may_count=not self.is_written_out)

    def state(self) -> list[Tensor]:
        """Return the tensors that a step changes."""
        adam, auxiliary = self.adam, self.auxiliary.weights if self.auxiliary else []
        return [*self.network.weights, *auxiliary, *adam.means, *adam.squares, adam.steps]

    def find_gradients(self, batch: Transitions, clusters: Tensor | None) -> None:
        if not self.backpropagates:
            return super().find_gradients(batch, clusters)
        self.backpropagate(batch.state, batch.action, self.targets(batch), clusters)

    def backpropagate(
        self, state: Tensor, action: Tensor, target: Tensor, clusters: Tensor | None
    ) -> None:
        network, out, size = self.network, self.adam.gradients, state.shape[1]
        layers = cast(Layers, network.encoder)  # no other passes the trial
        tape: Tape = []
        inputs = state if clusters is None else torch.cat([state, clusters], dim=1)
        features = layers(network.encoder_weights, inputs, tape=tape)
        played = features if clusters is None else features[:, :size]

        # The head feels only the value loss. The encoder feels both losses, through φ.
        at_outputs = self.value_gradient(network.outputs(played), action, target)
        at_features = backprop.head(network, played, at_outputs, out)
        if self.penalty_gradient and clusters is None:
            at_features += self.penalty_gradient(features, self.penalty_weight)
        elif self.penalty_gradient:
            at_clusters = self.penalty_gradient(features[:, size:], self.penalty_weight)
            at_features = torch.cat([at_features, at_clusters], dim=1)
        backprop.encoder(layers, network.weights, tape, at_features, out, self.rules)

    def _quicken_layers(self) -> None:
        encoders = [cast(Layers, each.encoder) for each in (self.network, self.target)]
        for layer in (layer for encoder in encoders for layer in encoder.convolutions):
            patches.quicken(layer)
        if threads.has_spare_threads():
            self.rules = {kind: Steady(rule) for kind, rule in self.rules.items()}
            for each in (layer for encoder in encoders for layer in encoder.layers):
                each.forward = Steady(each.forward)  # type: ignore[assignment, method-assign]

    def _penalty_gradient(self, penalty: EachSeed) -> Function:
        written = None
        if self.algorithm.penalty is None:
            written = gradients.PENALTIES.get(self.algorithm.kind.penalty)
        features = _scaled(random(len(SCALES), 8, 5).relu() + 0.1)
        if self._passes(written is not None and _is_gradient(written, penalty, features)):
            return written  # type: ignore[return-value]
        return lambda features, weight: weight * _by_autograd(penalty, features)

    def _passes(self, trial: bool) -> bool:
        self.is_written_out &= trial
        return trial


def _examples(quantiles: int) -> tuple[Tensor, ...]:
    """Return a minibatch's outputs, actions, rewards and targets."""
    size, more = (len(SCALES), 8), (3,) if quantiles else ()
    outputs, target = _scaled(random(*size, 2, *more)), _scaled(random(*size, *more))
    return outputs, random(*size, 2).argmin(dim=-1).flip(0), _scaled(random(*size)), target


def _scaled(x: Tensor) -> Tensor:
    return (x.movedim(0, -1) * SCALES).movedim(-1, 0)


def _same(each: EachSeed, *example: Tensor) -> bool:
    return agree(lambda: [each.function(*example)], lambda: [each.in_turn(*example)], 1e-9)


def _is_gradient(written: Function, loss: EachSeed, *example: Tensor) -> bool:
    return agree(lambda: [written(*example)], lambda: [_by_autograd(loss.in_turn, *example)], 1e-6)


@torch.enable_grad()
def _by_autograd(loss: Function, first: Tensor, *rest: Tensor) -> Tensor:
    leaf = first.detach().requires_grad_()
    total = loss(leaf.clone(), *rest).sum()  # a clone, in case the loss changes it in place
    return torch.autograd.grad(total, leaf)[0] if total.requires_grad else torch.zeros_like(leaf)
