"""A round's updates on a CPU, for a few seeds at a time.

Ten MinAtar networks and Adam's averages for them overflow a CPU's cache, so every update fetches
them from memory again. Seeds share nothing, so a block of a few can make all its updates first,
and another core can take the next block without waiting for this one.
"""

import copy
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor

from ...support.threads import most_threads, torch_threads
from ..adam import Adam
from ..networks import Network
from ..replay import Transitions
from .pacing import Race
from .trials import agree, undone
from .update import FastUpdate

CORES = psutil.cpu_count(logical=False) or 1
WEIGHTS = 500_000  # about the most in a block
ROWS = 256  # the most next states per seed whose targets are found at once


class Block:
    """Updates some of the seeds, through views of their weights."""

    def __init__(self, whole: FastUpdate, seeds: slice) -> None:
        self.whole, self.seeds, self.update = whole, seeds, copy.copy(whole)
        for name in ("network", "target", "adam", "penalty_weight"):
            setattr(self.update, name, _view(getattr(whole, name), seeds))
        self.update.adam.steps = whole.adam.steps.clone()  # every block counts the same steps

    @torch.inference_mode()
    def __call__(self, batches: Sequence[Tensor]) -> None:
        update, inputs = self.update, self.update.codec.packed_inputs
        update.adam.steps.copy_(self.whole.adam.steps)
        at_once = max(ROWS // update.settings.batch_size, 1)
        for some in zip(*(x[:, self.seeds].split(at_once) for x in batches), strict=True):
            state, action, _, _, _, *clusters = some
            # The target network is fixed for the round, and one long product beats several short.
            joined = Transitions(*(x.transpose(0, 1).flatten(1, 2) for x in some[:5]))
            targets = update.targets(joined._replace(next_state=inputs(joined.next_state)))
            for i, target in enumerate(targets.chunk(len(state), dim=1)):
                penalised = inputs(clusters[0][i]) if clusters else None
                update.backpropagate(inputs(state[i]), action[i], target, penalised)
                update.adam.step()

    @torch_threads(1)
    def is_right(self) -> bool:
        """Say whether two steps taken this way equal two calls of the update."""
        batches, state = _made_up(self.whole, steps=2), self.update.state()

        def plain() -> None:
            for batch in zip(*batches, strict=True):
                self.update(*(x[self.seeds] for x in batch))

        def results(steps: Callable[[], None]) -> list[Tensor]:
            return [torch.atleast_1d(x) for x in undone(steps, state)]

        return agree(partial(results, partial(self, batches)), partial(results, plain), 1e-2)


class Blocks:
    def __init__(self, update: FastUpdate, count: int) -> None:
        self.adam = update.adam
        shares = np.array_split(np.arange(update.network.seeds), count)
        self.blocks = [Block(update, slice(seeds[0], seeds[-1] + 1)) for seeds in shares]
        # The pool starts its threads when it needs them, and they end when the run is freed.
        self.pool = ThreadPoolExecutor(most_threads(), initializer=_set_thread_up)
        self.race = Race(most_threads())

    @torch_threads(1)
    def __call__(self, *batches: Tensor) -> None:
        """Take a step for each of the minibatches, which have shape (steps, seeds, batch, ...)."""
        start, each = perf_counter(), self.pool.map if self.race.threads > 1 else map
        list(each(lambda block: block(batches), self.blocks))
        self.race.record(perf_counter() - start)
        self.adam.steps += len(batches[0])


def if_quicker(update: FastUpdate) -> Blocks | None:
    """Blocks round a little differently, so only the run and the hardware may decide this."""
    network = update.network
    weights = sum(w.numel() for w in network.weights)
    if network.device.type != "cpu" or not update.is_written_out or weights <= WEIGHTS:
        return None
    count = CORES * math.ceil(weights / WEIGHTS / CORES)  # the same number for every core
    if network.seeds < 2 * count:  # on a lone seed, the calls cost more than the cache saves
        return None
    blocks = Blocks(update, count)
    return blocks if blocks.blocks[0].is_right() else None


def _set_thread_up() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # as `tuned_for_speed` does for the thread that trains


def _view(x: Any, seeds: slice) -> Any:
    """Return the like of x, in which each tensor that has a seed axis shows only these seeds."""
    match x:
        case Tensor():
            return x[seeds] if x.ndim > 1 else x
        case list() | tuple():
            return [_view(each, seeds) for each in x]
        case Network():
            return Network(x.encoder, _view(x.weights, seeds), x.quantiles)
        case Adam():
            x = copy.copy(x)
            vars(x).update({name: _view(value, seeds) for name, value in vars(x).items()})
    return x


def _made_up(update: FastUpdate, steps: int) -> list[Tensor]:
    """Return packed minibatches of four transitions."""
    rng, codec, size = np.random.default_rng(0), update.codec, (steps, update.network.seeds, 4)
    state, next_state = codec.pack(
        rng.integers(2, size=(2, *size, *codec.shape)).astype(codec.dtype)
    )
    action, reward = rng.integers(update.network.actions, size=size), rng.random(size, "f")
    return [*map(torch.from_numpy, (state, action, reward, next_state, rng.random(size) < 0.3))]
