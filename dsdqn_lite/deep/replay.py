"""Each seed's memory of its latest transitions, kept on the device that trains."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..support.devices import require_memory
from ..tasks.observations import Codec


class Transitions(NamedTuple):
    """Steps (s, a, r, s′), with states packed. At an episode's end, s′ is its last state."""

    state: Tensor
    action: Tensor
    reward: Tensor
    next_state: Tensor
    terminated: Tensor


class Replay:
    """A ring of `capacity` rows, each holding one transition per seed.

    A seed's `envs` environments take the rows in turn.
    """

    def __init__(
        self, capacity: int, seeds: int, codec: Codec, device: torch.device, envs: int = 1
    ) -> None:
        example = self.example_row(codec)
        require_memory(
            capacity * seeds * sum(x.nbytes for x in example),
            f"A replay_capacity of {capacity:,} for {seeds} seed(s)",
            device,
        )
        self.rows = [x.new_empty((capacity, seeds, *x.shape), device=device) for x in example]
        self.capacity, self.seeds, self.device, self.envs = capacity, seeds, device, envs
        self.added = 0

    def example_row(self, codec: Codec) -> Sequence[Tensor]:
        state = torch.from_numpy(codec.pack(np.zeros(codec.shape, codec.dtype)))
        return Transitions(state, torch.tensor(0), torch.tensor(0.0), state, torch.tensor(False))

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def forget_episodes(self) -> None:
        """Hear that the episodes under way were dropped. Here, each row stands alone."""

    def add(self, new: Transitions) -> None:
        """Store transitions of shape (steps, seeds, ...) over the oldest ones."""
        self.write(new)

    def write(self, new: Sequence[Tensor]) -> None:
        first, count = self.added % self.capacity, len(new[0])
        fitting = min(count, self.capacity - first)  # the rest go round to the start
        for column, values in zip(self.rows, new, strict=True):
            column[first : first + fitting].copy_(values[:fitting], non_blocking=True)
            column[: count - fitting].copy_(values[fitting:], non_blocking=True)
        self.added += count

    def sample(self, rngs: Sequence[np.random.Generator], batches: int, size: int) -> Transitions:
        """Draw minibatches, of shape (batches, seeds, size, ...), each seed from its own rows."""
        rows = np.stack([rng.integers(len(self), size=(batches, size)) for rng in rngs], axis=1)
        return Transitions(*take(self.rows, rows))

    def states(self, rngs: Sequence[np.random.Generator], count: int) -> Tensor:
        """Draw packed states, of shape (seeds, count, ...)."""
        return self.sample(rngs, 1, count).state[0]


def take(tables: Sequence[Tensor], rows: np.ndarray) -> list[Tensor]:
    """Look up `rows`, of shape (..., seeds, n), in tables of shape (rows, seeds, ...)."""
    seeds = rows.shape[-2]
    flat = torch.from_numpy((rows * seeds + np.arange(seeds)[:, None]).ravel())
    flat = flat.to(tables[0].device, non_blocking=True)
    return [t.flatten(0, 1).index_select(0, flat).view(*rows.shape, *t.shape[2:]) for t in tables]
