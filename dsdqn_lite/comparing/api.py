"""`ds.compare`: run each arm, tuned if need be, and hand the runs to a `Comparison`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from .. import tasks
from ..deep.agent import Agent
from ..deep.evaluation import random_return
from ..linear.settings import LinearSettings, linear_settings
from ..support import validate
from ..support.progress import bar
from ..support.threads import one_thread_unless_set
from .arms import MOST_NETWORKS, Arms, Entrant, entrants
from .comparison import Comparison, source_return
from .helpers import Helpers, worth_starting
from .scoring import Tables
from .trial import Trial
from .tuning import best_step

RELATIVE_STEPS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)


@one_thread_unless_set()
def compare(
    arms: Arms,
    task: tasks.TaskLike,
    *,
    steps: int,
    runs: int = 3,
    seed: int = 0,
    learner: str | Callable[..., Any] = "least-squares",
    relative_steps: float | Sequence[float] | None = None,
    source: float | Sequence[Agent] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Comparison:
    """Find out whose features a linear learner does best with, and how sure that is.

    The first arm is the one that the others are set against.

    Args:
        arms: A name for each list of agents or feature functions, with one for each network. A lone
            function with no network behind it, such as `ds.features.raw(task)`, is run as often as
            the largest arm.
        task: The new task. Networks at the same place in their lists meet the same goals.
        steps: The length of each linear run. Its area is its mean return over these steps.
        runs: Reported runs for each network.
        seed: Fixes the runs' goals and randomness.
        learner: As for `ds.transfer`. Least squares tests what the features hold, and `"online"`
            also how easily small steps find it.
        relative_steps: For a learner with a step size, the values of c to try; by default 0.01 to
            3. Every network tries each once, and each arm then makes fresh runs at its best.
        source: Agents that were trained on the new task, or the return that they get. Scores are
            then normalised, with random play at 0 and the source at 1.
        progress: Show a progress bar.
        **settings: As for `ds.transfer`, except that by default ε falls for at most a quarter of
            the steps.
    """
    task, steps = tasks.task(task), validate.whole("steps", steps)
    runs, seed = validate.whole("runs", runs), validate.whole("seed", seed, low=0)
    falling = min(linear_settings(task.name, {}).epsilon_steps, steps // 4)
    chosen = linear_settings(task.name, {"epsilon_steps": falling, "learner": learner} | settings)
    grid = _grid(relative_steps, chosen)
    networks = entrants(arms, task)
    random = random_return(task)
    best = source_return(source, task, random)

    trial, is_tuned = Trial(task, steps, chosen, random), len(grid) > 1
    places = [(name, i, each) for name, arm in networks.items() for i, each in enumerate(arm)]
    tables, best_steps = {}, dict.fromkeys(networks, grid[0])
    with (
        Helpers() as helpers,
        bar(progress, "compare", len(places) * (1 + is_tuned), "network") as shown,
    ):
        travelling = [each for *_, each in places if trial.travels(each)]
        work = len(travelling) * steps * (runs + is_tuned * len(grid))
        if count := worth_starting(work, len(travelling)):
            helpers.start(count, partial(trial.probe, travelling[0], grid))
        if is_tuned:  # on seeds that no reported run has
            first = seed + MOST_NETWORKS
            jobs = [trial.job(each, grid, 1, first + i, False) for _, i, each in places]
            tuning = tables["tuning"] = _joined(helpers.run(jobs, shown.update), places)["runs"]
            best_steps = {name: best_step(tuning[tuning["arm"] == name]) for name in networks}
        jobs = [
            trial.job(each, [best_steps[name]], runs, seed + i, True) for name, i, each in places
        ]
        tables |= _joined(helpers.run(jobs, shown.update), places)
    named = getattr(chosen.learner, "func", chosen.learner)  # what a `partial` wraps
    learner = getattr(named, "__name__", str(named))
    return Comparison(str(task), **tables, source_return=best, learner=learner)


def _grid(given: Any, settings: LinearSettings) -> list[float]:
    if settings.has_step_size:
        return validate.reals("relative_steps", RELATIVE_STEPS if given is None else given, low=0)
    if given is not None:
        raise ValueError(
            'This learner has no step size. Leave out relative_steps, or give learner="online".'
        )
    return [0.0]


def _joined(parts: list[Tables], places: list[tuple[str, int, Entrant]]) -> Tables:
    labelled = [
        {kind: table.assign(network=i, arm=name) for kind, table in part.items()}
        for part, (name, i, _) in zip(parts, places, strict=True)
    ]
    return {kind: pd.concat([p[kind] for p in labelled], ignore_index=True) for kind in parts[0]}
