"""`ds.transfer`: check the call, run linear Q-learning, and hand back tables."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from .. import measures, tasks
from ..deep.agent import Agent, require_same_observations
from ..features import NOT_FINITE, Features, as_function
from ..support import validate
from ..support.progress import bar
from ..support.threads import one_thread_unless_set
from ..tasks.observations import Codec
from .fine_tuning import fine_tune as tune_network
from .loop import Limits, LinearRun, learn
from .settings import LinearSettings, linear_settings


@dataclass(frozen=True, eq=False)
class Transfer:
    """What `ds.transfer` returns.

    Attributes:
        episodes: A row per finished episode: `run`, `episode` (from 1), `step`, `episode_return`.
        runs: A row per run: `run`, `episodes`, `steps` and `outcome`, which is `reached`, `capped`
            or `diverged`. A diverged run counts as `max_episodes` episodes, so that it cannot
            flatter a mean; `steps` says where it stopped.
        weights: For each row of `runs`, its w: (actions, d + 1), with the bias last if it has one.
    """

    episodes: pd.DataFrame
    runs: pd.DataFrame
    weights: np.ndarray

    def curves(self, steps: int, *, diverged_return: float, bins: int = 20) -> pd.DataFrame:
        """Return each run's mean `episode_return` in equal bins of `step`, up to `steps`.

        The mean over a run's bins is the area under its curve, per step. A run that diverged
        scores `diverged_return` from then on: use the return of random play.
        """
        diverged_return = validate.array("diverged_return", diverged_return).item()
        keys = [key for key in ("step_size", "run") if key in self.runs]
        curves = []
        for run in self.runs.to_dict("records"):
            mine = (self.episodes[keys] == [run[key] for key in keys]).all(axis=1)
            curve = measures.binned_returns(self.episodes[mine].drop(columns=keys), steps, bins)
            if run["outcome"] == "diverged":
                lost = (curve["step"] >= run["steps"]) | curve["episode_return"].isna()
                curve.loc[lost, "episode_return"] = diverged_return
            curves.append(curve.assign(**{key: run[key] for key in keys}))
        return pd.concat(curves, ignore_index=True)[[*keys, "step", "episode_return"]]


@one_thread_unless_set()
def transfer(
    features: Agent | Features,
    task: tasks.TaskLike,
    *,
    step_size: float | Sequence[float] | None = None,
    max_episodes: int | None = None,
    runs: int = 10,
    seed: int = 0,
    max_steps: int | None = None,
    target_return: float | None = None,
    progress: bool = True,
    start: ArrayLike | None = None,
    fine_tune: bool = False,
    learner: str | Callable[..., Any] = "online",
    **settings: Any,
) -> Transfer:
    """Learn Q(s, a) = φ(s)ᵀw(a), with φ frozen, in several independent runs.

    Args:
        features: An agent, or any function from a batch of n observations to an (n, d) matrix.
        task: The new task. Each run draws its own goal, whatever the features are.
        step_size: α, if the learner has one. To be fair, use c over the mean of ‖φ‖² + 1.
            Given a list, each step size gets the same `runs` runs, all in one batch, and both
            tables gain a `step_size` column.
        max_episodes: A run is capped after this many episodes. Give this, `max_steps`, or both.
        runs: How many runs.
        seed: Together with a run's number, fixes that run's goal and its randomness.
        max_steps: A run is also capped after this many steps.
        target_return: A run has reached its goal once its mean over `window` episodes is this high.
        progress: Show a progress bar.
        start: The first w, such as an agent's `head`; by default 0. With a `step_size` of 0, it
            plays as it is.
        fine_tune: Train the agent's whole network instead, by DQN on the CPU, with `step_size` as
            Adam's rate. It needs `max_steps`. From an untrained agent, this is DQN from scratch.
        learner: `"online"`, the paper's rule; `"least-squares"`, which solves for w and needs no
            step size; `"replay"`, which reuses old steps by Adam; or a class of your own.
        **settings: Such as `gamma`, `epsilon_end` or `normalise`.
    """
    task = tasks.task(task)
    chosen = linear_settings(task.name, settings | {"learner": learner})
    sizes = [0.0] if step_size is None else validate.reals("step_size", step_size, low=0)
    is_missing = chosen.has_step_size and step_size is None
    if is_missing or (any(sizes) and not chosen.has_step_size):
        raise ValueError(
            "The online and replay learners need a step_size, and no other learner takes one."
        )
    if max_episodes is None and max_steps is None:
        raise ValueError("Give max_steps or max_episodes, so that every run ends.")
    steps = np.inf if max_steps is None else validate.whole("max_steps", max_steps)
    limits = Limits(
        int(steps) if max_episodes is None else validate.whole("max_episodes", max_episodes),
        steps,
        np.inf if target_return is None else validate.real("target_return", target_return),
        chosen.window,
    )
    seed, count = validate.whole("seed", seed, low=0), validate.whole("runs", runs)
    validate.whole("runs × step sizes", count * len(sizes), high=10 * validate.MOST)
    grid = [(size, number, goal_seed(seed, number)) for size in sizes for number in range(count)]
    first_w = None if start is None else validate.array("start", start)
    if first_w is not None and not np.isfinite(first_w).all():
        raise ValueError("start holds NaN or infinity.")
    if fine_tune := validate.flag("fine_tune", fine_tune):
        _check_fine_tuning(features, start, max_steps, chosen)

    with ExitStack() as stack:
        envs = [stack.enter_context(env) for env in task.make_many(goal for *_, goal in grid)]
        all_runs = [
            LinearRun(size, number, goal, env, np.random.default_rng([seed, number]))
            for (size, number, goal), env in zip(grid, envs, strict=True)
        ]
        if isinstance(features, Agent):
            require_same_observations(features, envs[0], task)
        encode = _encoder(as_function(features), Codec(envs[0].observation_space), chosen.bias)
        longest = (
            None if max_steps is None else int(limits.steps) * (len(sizes) if fine_tune else 1)
        )
        shown = stack.enter_context(bar(progress, "transfer", longest, "step"))
        stack.enter_context(np.errstate(over="ignore", invalid="ignore"))  # reported as diverged
        stack.enter_context(torch.no_grad())
        if fine_tune and isinstance(features, Agent):
            for first in range(0, len(all_runs), count):
                same_size = all_runs[first : first + count]
                tune_network(features, task, same_size, limits, chosen, shown.update)
        else:
            learn(encode, first_w, all_runs, limits, chosen, shown.update)

    result = tabulate(all_runs, limits.episodes)
    if isinstance(step_size, str) or not np.iterable(step_size):
        del result.episodes["step_size"], result.runs["step_size"]
    return result


def goal_seed(seed: int, run: int) -> int:
    return int(np.random.default_rng([seed, run, 1]).integers(2**31))


def _check_fine_tuning(features: Any, start: Any, max_steps: Any, chosen: LinearSettings) -> None:
    if not isinstance(features, Agent):
        raise ValueError("fine_tune needs an agent, not a feature function.")
    if max_steps is None:
        raise ValueError("fine_tune needs max_steps, the length of its schedules.")
    if start is not None or chosen.learner != "online" or not chosen.is_plain:
        raise ValueError(
            "start, learner, normalise, trace, shared_step and bias are for linear runs, "
            "not for fine_tune."
        )


def _encoder(features: Features, codec: Codec, bias: bool) -> Callable[[list[Any]], np.ndarray]:
    """Wrap a feature function so that its result is checked, copied and given the bias."""

    def encode(observations: list[Any]) -> np.ndarray:
        matrix = validate.array("What features returns", features(codec.batch(observations)))
        if matrix.ndim != 2 or len(matrix) != len(observations):
            raise ValueError(
                f"features must return a matrix with a row per observation; for "
                f"{len(observations)} observation(s) it returned shape {matrix.shape}."
            )
        if not validate.is_finite(matrix):
            raise ValueError(NOT_FINITE)
        n, d = matrix.shape
        phi = np.empty((n, d + bias))
        phi[:, :d], phi[:, d:] = matrix, 1
        return phi

    return encode


def tabulate(runs: list[LinearRun], max_episodes: int) -> Transfer:
    episodes, summary = [], []
    for run in runs:
        for episode, ended in enumerate(zip(run.ends, run.returns, strict=True), 1):
            episodes.append((run.step_size, run.number, episode, *ended))
        counted = max_episodes if run.outcome == "diverged" else len(run.returns)
        summary.append((run.step_size, run.number, counted, run.steps, run.outcome))
    types = {"step_size": float, "run": int, "episode": int, "step": int, "episode_return": float}
    return Transfer(
        pd.DataFrame(episodes, columns=list(types)).astype(types),
        pd.DataFrame(summary, columns=["step_size", "run", "episodes", "steps", "outcome"]),
        np.array([run.weights for run in runs]),
    )
