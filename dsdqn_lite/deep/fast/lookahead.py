"""A use for a second core where two threads would round a large network's update differently.

The target network is fixed for a round, so that core can find the targets of the coming steps.
Every operation still runs on one thread, and gives the same bits.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from ...support.threads import thread_pool
from ..replay import Transitions
from .blocks import is_large
from .pacing import Paced
from .trials import leave_the_same
from .update import FastUpdate

Batch = tuple[Tensor, ...]


class Lookahead:
    def __init__(self, update: FastUpdate, paced: Paced) -> None:
        self.update, self.paced, self.pool = update, paced, thread_pool(1)
        self.is_used: bool | None = None  # not known until `paced` has tried its threads

    def __call__(self, *batches: Tensor) -> None:
        """Take a step for each of the minibatches, which have shape (steps, seeds, batch, ...)."""
        steps = list(zip(*batches, strict=True))
        if self.is_used is None and self.paced.rounds_differently:
            self.is_used = self.is_right([steps[0], steps[0]])
        if self.is_used:
            return self.learn(steps, self.pool.map(self.targets, steps))
        for batch in steps:
            self.paced(*batch)

    @torch.inference_mode()
    def targets(self, batch: Batch) -> Tensor:
        next_state = self.update.codec.packed_inputs(batch[3])
        return self.update.targets(Transitions(*batch[:5])._replace(next_state=next_state))

    def learn(self, steps: list[Batch], targets: Iterable[Tensor]) -> None:
        update, inputs = self.update, self.update.codec.packed_inputs
        for (state, action, _, _, _, *clusters), target in zip(steps, targets, strict=True):
            penalised = inputs(clusters[0]) if clusters else None
            update.backpropagate(inputs(state), action, target, penalised)
            update.adam.step()

    def is_right(self, steps: list[Batch]) -> bool:
        """Say whether these steps give the update's every bit, even if all targets come first."""

        def ahead() -> None:
            self.learn(steps, list(self.pool.map(self.targets, steps)))

        def plain() -> None:
            for batch in steps:
                self.update(*batch)

        return leave_the_same(ahead, plain, self.update.state(), 0)


def if_quicker(update: FastUpdate, take_step: Callable[..., Any]) -> Lookahead | None:
    """`take_step` is paced only if there are cores to spare."""
    if isinstance(take_step, Paced) and is_large(update):
        return Lookahead(update, take_step)
    return None
