"""ε-greedy play in every seed's own environments."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from ..tasks import Task
from ..tasks.observations import Codec
from .replay import Transitions


class Episode(NamedTuple):
    seed_index: int
    step: int
    episode_return: float


class Actor:
    """Steps `per_seed` environments for each seed. They are numbered seed by seed."""

    def __init__(
        self, task: Task, seeds: Sequence[int], per_seed: int, hold: int, codec: Codec
    ) -> None:
        self.task, self.per_seed, self.hold, self.codec = task, per_seed, hold, codec
        self.envs = task.make_together(np.repeat(seeds, per_seed), codec.wrap)
        self.actions = self.envs.actions
        self.states = np.zeros((len(seeds) * per_seed, *codec.shape), codec.dtype)
        self.returns = np.zeros(len(self.states))

    def restart(self, rngs: Sequence[np.random.Generator]) -> None:
        """Drop the episodes under way, and seed new ones."""
        self.turns_played = 0
        for i in range(len(self.states)):
            self.states[i] = self.envs.reset(i, int(rngs[i // self.per_seed].integers(2**31)))
        self.returns[:] = 0

    def play(
        self,
        greedy: Callable[[np.ndarray], np.ndarray],
        epsilon: float,
        rngs: Sequence[np.random.Generator],
        first_step: int,
        steps: int,
    ) -> tuple[Transitions, list[Episode]]:
        """Play `steps` steps per seed, rounded up so that all its environments play equally."""
        turns = -(-steps // self.per_seed)
        draws = np.concatenate([rng.random((2, turns, self.per_seed)) for rng in rngs], axis=-1)
        explore, drawn = draws[0] < epsilon, (draws[1] * self.actions).astype(np.int64)
        actions, rewards = np.empty_like(drawn), np.empty(drawn.shape)
        terminations, episodes = np.empty_like(explore), []
        states, next_states = np.empty((2, turns, *self.states.shape), self.states.dtype)

        for turn in range(turns):
            if self.turns_played % self.hold == 0:
                self.random_actions = drawn[turn]
            self.turns_played += 1
            action = self.random_actions
            if epsilon < 1:
                action = np.where(explore[turn], action, greedy(self.states))
            states[turn], actions[turn] = self.states, action
            self.states[:], rewards[turn], terminated, truncated = self.envs.step(action)
            next_states[turn], terminations[turn] = self.states, terminated
            self.returns += rewards[turn]
            if any(terminated) or any(truncated):
                step = first_step + (turn + 1) * self.per_seed
                for i in np.flatnonzero(np.logical_or(terminated, truncated)).tolist():
                    episodes.append(Episode(i // self.per_seed, step, self.returns[i]))
                    self.states[i], self.returns[i] = self.envs.reset(i), 0

        pack = self.codec.pack
        played = (pack(states), actions, rewards.astype("f"), pack(next_states), terminations)
        if not all(np.isfinite(column).all() for column in played):
            raise ValueError(
                f"{self.task} gave a reward or an observation that is NaN or infinite."
            )
        return Transitions(*map(self._by_seed, played)), episodes

    def _by_seed(self, column: np.ndarray) -> torch.Tensor:
        """Turn (turns, environments, ...) into (steps, seeds, ...)."""
        turns, _, *rest = column.shape
        split = column.reshape(turns, -1, self.per_seed, *rest).swapaxes(1, 2)
        return torch.from_numpy(split.reshape(turns * self.per_seed, -1, *rest))

    def close(self) -> None:
        self.envs.close()
