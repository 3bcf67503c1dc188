"""Run the networks of a comparison, here or in a helper."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from .. import tasks
from ..deep.agent import Agent, own_encoder
from ..features import as_function
from ..linear.api import Transfer, transfer
from ..linear.relative import step_sizes
from ..linear.settings import LinearSettings
from .arms import Entrant
from .helpers import Job
from .scoring import Tables, scored, with_old_head

PROBE_STEPS = 300


@dataclass(frozen=True)
class Trial:
    """What is the same for every arm."""

    task: tasks.Task
    steps: int
    settings: LinearSettings
    random_return: float

    def travels(self, network: Entrant) -> bool:
        """Say whether its runs would call none of the user's code."""
        is_plain = isinstance(network.features, Agent) and not own_encoder(network.features)
        is_built_in = isinstance(self.settings.learner, str) and self.task.is_built_in()
        return is_plain and is_built_in and network.is_finite

    def job(self, network: Entrant, grid: list[float], runs: int, seed: int, old_head: bool) -> Job:
        return Job(partial(self.tables, network, grid, runs, seed, old_head), self.travels(network))

    def probe(self, network: Entrant, grid: list[float]) -> tuple[str, bytes, bytes]:
        """Return how the task is registered, some features, and the weights after a short run."""
        result, _ = self._transfer(network, grid[:1], max_steps=PROBE_STEPS, runs=1)
        phi = np.asarray(as_function(network.features)(network.states))
        return repr(gym.spec(self.task.name)), phi.tobytes(), result.weights.tobytes()

    def tables(
        self, network: Entrant, grid: list[float], runs: int, seed: int, old_head: bool
    ) -> Tables:
        result, relative = _lost(grid, runs), {c: c for c in grid}
        if network.is_finite:
            limits = {"max_steps": self.steps, "runs": runs, "seed": seed}
            result, relative = self._transfer(network, grid, **limits)
        tables = scored(result, relative, self.steps, self.random_return)
        if tables["runs"]["area"].isna().any():
            raise ValueError(
                f"A run ended no episode in {self.steps:,} steps, so it has no area. Raise steps, "
                "or shorten the episodes with ds.task(..., max_episode_steps=...)."
            )
        if old_head and isinstance(network.features, Agent):
            tables["runs"] = with_old_head(tables["runs"], network.features, self.task, seed)
        return tables

    def _transfer(
        self, network: Entrant, grid: list[float], **limits: int
    ) -> tuple[Transfer, dict[float, float]]:
        relative = step_sizes(grid, network.features, network.states, self.settings)
        options: dict[str, Any] = limits | vars(self.settings) | {"progress": False}
        return transfer(network.features, self.task, step_size=list(relative), **options), relative


def _lost(sizes: list[float], runs: int) -> Transfer:
    """A network that diverged in training is kept, as runs that diverge at their first step."""
    rows = [(size, run, 0, 0, "diverged") for size in sizes for run in range(runs)]
    table = pd.DataFrame(rows, columns=["step_size", "run", "episodes", "steps", "outcome"])
    episodes = pd.DataFrame(columns=["step_size", "run", "step", "episode_return"], dtype=float)
    return Transfer(episodes, table, np.empty(0))
