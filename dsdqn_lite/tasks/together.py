"""Many environments of one task, stepped by one call."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import gymnasium as gym
import numpy as np


class Together(Protocol):
    """Unlike Gymnasium's vector environments, these restart only when they are told to."""

    actions: int

    def reset(self, i: int, seed: int | None = None) -> Any:
        """Start an episode in environment `i`, and return its first observation."""

    def step(self, actions: np.ndarray) -> Iterable[Any]:
        """Return the observations, the rewards, the terminations and the truncations."""

    def close(self) -> None: ...


class OneByOne:
    def __init__(self, envs: Sequence[gym.Env]) -> None:
        self.envs = envs
        self.actions = int(envs[0].action_space.n)  # type: ignore[attr-defined]

    def reset(self, i: int, seed: int | None = None) -> Any:
        return self.envs[i].reset(seed=seed)[0]

    def step(self, actions: np.ndarray) -> Iterable[Any]:
        results = [env.step(a) for env, a in zip(self.envs, actions.tolist(), strict=True)]
        return list(zip(*results, strict=True))[:4]

    def close(self) -> None:
        for env in self.envs:
            env.close()
