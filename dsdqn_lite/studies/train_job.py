"""A [train.NAME] group, and the jobs that train and score its networks."""

import itertools
import re
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import pydantic

from .. import agent, measures, recipes, shipped, tasks
from ..algorithms import Algorithm, as_algorithm
from ..comparing.scoring import Tables
from ..evaluation import MOST_EPISODES, evaluate
from ..saving import code
from ..saving.files import DATA
from ..settings import LinearSettings, Settings
from ..support import validate
from ..support.validate import Count, Whole, by
from ..training import train
from ..training.folder import fingerprint
from . import jobs
from .jobs import PROBE_STEPS, Job, Seeds, labelled, listed, point_labels, point_name

NO_NETWORK = ("raw", "tiles")
CONTROLS = ("untrained", *NO_NETWORK)  # the encoders that are not trained networks
BINS = 50  # points on a stored curve
SNAPSHOT_PERCENTS = (0, 1, 2, 4, 7, 10, 15, 20, 30, 40, 60, 80, 100)


@pydantic.dataclasses.dataclass(frozen=True, kw_only=True)
class TrainGroup:
    task: Any
    algorithms: Any
    seeds: Seeds
    steps: Whole
    changes: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, Any] = field(default_factory=dict)
    seeds_per_job: Whole = 5
    evaluation_episodes: Annotated[int, by(validate.whole, low=2, high=MOST_EPISODES)] = 100
    export_seeds: Annotated[tuple[int, ...], by(validate.wholes, low=0)] = ()
    snapshot_seeds: Annotated[tuple[int, ...], by(validate.wholes, low=0)] = ()
    covariance_units: Count = 0

    def jobs(self, name: str, old_recipes: dict[str, Any]) -> Iterator["TrainJob"]:
        """`old_recipes` has the values that the group began with, where a recipe has changed."""
        jobs.among("export_seeds", self.export_seeds, self.seeds)
        jobs.among("snapshot_seeds", self.snapshot_seeds, self.seeds)
        if self.export_seeds and self.grid:
            raise ValueError(
                "A group with a grid has several agents per seed, so it cannot export."
            )
        algorithms = [as_algorithm(given) for given in listed(self.algorithms)]
        validate.distinct("algorithms", [algorithm.name.lower() for algorithm in algorithms])
        if clash := [each.name for each in algorithms if each.name.lower() in CONTROLS]:
            raise ValueError(f"{clash[0]} is the name of a control. Give the algorithm another.")
        points, seen = jobs.points(self.grid, self.settings, "settings"), set()
        idle = {*self.settings, *self.grid}

        for (folder, task), algorithm, point in itertools.product(
            self.folders(), algorithms, points
        ):
            given = old_recipes.get(f"{algorithm.base} on {task.name}", {}) | self.settings | point
            settings = recipes.for_training(task, algorithm, self.steps, given)
            idle &= recipes.ignored(self.settings | point, algorithm, settings)
            if (folder, algorithm.name, settings) in seen:  # DQN is trained once, whatever λ is
                continue
            seen.add((folder, algorithm.name, settings))
            used = {key: getattr(settings, key) for key in sorted(point)}
            for part, first in enumerate(range(0, len(self.seeds), self.seeds_per_job)):
                seeds = self.seeds[first : first + self.seeds_per_job]
                yield TrainJob(name, self, task, folder, algorithm, used, part, seeds, settings)
        recipes.warn_of_ignored(idle, f"any algorithm of [train.{name}]")

    def folders(self) -> list[tuple[str, tasks.Task]]:
        """Return its tasks, each with a folder of its own if the group lists them."""
        given = [each if isinstance(each, dict) else {"id": each} for each in listed(self.task)]
        if not all("id" in each for each in given):
            raise ValueError('A task with changes is written { id = "Rooms-v0", goal = 3 }.')
        made = [tasks.task(**self.changes | each) for each in given]
        if not isinstance(self.task, list | tuple):
            return [("", made[0])]
        is_enough = len({task.name for task in made}) == len(made)
        names = [re.sub(r'[<>:"|?*\\/]', "-", t.name if is_enough else str(t)) for t in made]
        validate.distinct("task", names)
        return [(f"{name}/", task) for name, task in zip(names, made, strict=True)]


@dataclass(frozen=True)
class TrainJob(Job):
    """Some seeds of one algorithm, on one task, at one point of a group's grid."""

    group: str
    declared: TrainGroup
    task: tasks.Task
    task_folder: str
    algorithm: Algorithm
    point: dict[str, Any]
    part: int
    seeds: list[int]
    settings: Settings
    is_shipped: bool = False  # its agents come with the module, so it need not run

    @property
    def steps(self) -> int:
        return self.declared.steps

    @property
    def tasks(self) -> Any:
        return self.task.parts

    @property
    def arm(self) -> str:
        return ",".join(filter(None, [self.algorithm.name, point_name(self.point)]))

    @property
    def key(self) -> str:
        return f"train/{self.group}/{self.task_folder}{self.arm}/part-{self.part}"

    @property
    def spec(self) -> dict[str, Any]:
        spec: Any = {"task": str(self.task), "algorithm": self.algorithm.name, "seeds": self.seeds}
        spec |= {"steps": self.steps, "evaluation_episodes": self.declared.evaluation_episodes}
        spec |= {"snapshot_seeds": [s for s in self.seeds if s in self.declared.snapshot_seeds]}
        return spec | {"parts": self.algorithm.outline} | vars(self.settings)

    @property
    def kind(self) -> str:
        task = self.task.family.costs_as or self.task
        return f"train {self.group} {task} {self.arm} {len(self.seeds)}"

    def fingerprint(self) -> code.Fingerprint:
        return fingerprint(self.task, self.algorithm, self.settings)

    def agent_path(self, out: Path, seed: int) -> Path:
        if self.is_shipped:
            return shipped.agent_path(DATA, str(self.task), self.algorithm.name, seed)
        return out / self.key / f"seed-{seed}.npz"

    def load(self, out: Path, seed: int) -> agent.Agent:
        return agent.load_expected(
            self.agent_path(out, seed), self.spec | {"seed": seed}, self.algorithm
        )

    def tied_files(self, out: Path) -> list[Path]:
        return [self.agent_path(out, seed) for seed in self.seeds]

    def snapshots(self, out: Path, seed: int) -> list[agent.Agent]:
        expected = {name: value for name, value in self.spec.items() if name != "steps"}
        paths = (out / self.key).glob(f"snapshot-{seed}-*.npz")
        found = (
            agent.load_expected(path, expected | {"seed": seed}, self.algorithm) for path in paths
        )
        return sorted(found, key=lambda snapshot: snapshot.steps)

    def save_snapshots(self, out: Path, agents: list[agent.Agent]) -> None:
        percent = 100 * agents[0].steps // self.steps
        for each in agents:
            if each.seed in self.declared.snapshot_seeds and percent in SNAPSHOT_PERCENTS:
                each.save(out / self.key / f"snapshot-{each.seed}-{percent}.npz")

    def labels(self, seed: int) -> dict[str, Any]:
        labels = {"group": self.group, "task": str(self.task), "algorithm": self.algorithm.name}
        return labels | point_labels(self.point) | {"seed": seed}

    def train(self, steps: int, **options: Any) -> list[agent.Agent]:
        options = {"seeds": self.seeds} | vars(self.settings) | options
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Seed .* diverged|.* has no effect")  # the study says
            return train(self.task, self.algorithm, steps=steps, progress=False, **options)

    def seconds(self, device: str) -> float:
        options = {"device": device, "warmup_steps": 0, "epsilon_fraction": 0, "ramp_fraction": 1}
        options["replay_capacity"] = min(self.settings.replay_capacity, 10_000)
        seconds = []
        for steps in (32, 32, 32 + PROBE_STEPS):  # the first pays for imports
            start = time.process_time()  # unlike the clock, this ignores other programs
            self.train(steps, **options)
            seconds.append(time.process_time() - start)
        return max(seconds[2] - seconds[1], 0) * self.steps / PROBE_STEPS  # less the set-up

    def run(self, out: Path, device: str) -> Tables:
        episodes, epsilon = self.declared.evaluation_episodes, LinearSettings.epsilon_end
        random = measures.mean_interval(evaluate(None, self.task, episodes=episodes))
        networks, curves = [], []
        watch = partial(self.save_snapshots, out) if self.spec["snapshot_seeds"] else None
        # The study has checked the code already.
        options = {"device": device, "out": out / self.key, "watch": watch, "harmless_change": True}
        for trained in self.train(self.steps, **options):
            greedy = measures.mean_interval(evaluate(trained, self.task, episodes=episodes))
            exploring = evaluate(trained, self.task, episodes=episodes, seed=1, epsilon=epsilon)
            history, labels = trained.history, self.labels(trained.seed)
            best = history[history["step"] <= trained.best_step].tail(self.settings.best_window)
            scores = {
                "steps": self.steps,
                "best_step": trained.best_step,
                "best_mean_return": best["episode_return"].mean(),
                "greedy_return": greedy.mean,
                "exploring_return": exploring.mean(),
                "random_return": random.mean,
                "learned": greedy.low > random.high,
            }
            networks.append(labels | scores)
            curves.append(labelled(labels, measures.binned_returns(history, self.steps, BINS)))
        return {"networks": pd.DataFrame(networks), "training": pd.concat(curves)}
