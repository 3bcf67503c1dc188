"""Descriptions of tasks, and the real environments that they make."""

import warnings
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from ..support import validate
from ..support.fingerprints import fingerprint
from . import families, ids, time_limits, variants
from .contract import Contract
from .observations import require_readable
from .together import OneByOne, Together

MOST_ACTIONS = 100_000
NO_BOX2D = (
    "needs Box2D, which has no wheel for Python 3.14, or for Arm except on macOS. To build it with "
    "a C++ compiler: pip install swig setuptools, then pip install --no-build-isolation box2d-py"
)


@dataclass(frozen=True)
class Task:
    """A task or a variant of one. Make it with `ds.task`."""

    source: str | Callable[..., gym.Env]
    goal_noise: float = 0.0
    changes: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def name(self) -> str:
        return self.source if isinstance(self.source, str) else _function_name(self.source)

    @property
    def family(self) -> families.Family:
        return families.by_id(self.name)

    def is_built_in(self) -> bool:
        """Say whether a fresh Python would make it with none of the user's code."""
        is_registered = isinstance(self.source, str) and self.source in gym.registry
        return is_registered and ids.is_stock(gym.spec(self.name))

    def __str__(self) -> str:
        changes = ({"goal_noise": self.goal_noise} if self.goal_noise else {}) | self.changes
        details = ", ".join(f"{name}={value!r}" for name, value in sorted(changes.items()))
        return f"{self.name} ({details})" if details else self.name

    def goal_shift(self, seed: int) -> float:
        """Return how far the goal has moved in the run with this seed."""
        centre = self.changes.get("goal_shift", 0.0)
        if not self.goal_noise:
            return centre
        from scipy.stats import truncnorm  # slow to import, and seldom needed

        limit = self.family.goal_limit
        low, high = (-limit - centre) / self.goal_noise, (limit - centre) / self.goal_noise
        rng = np.random.default_rng(seed)
        return float(truncnorm.rvs(low, high, centre, self.goal_noise, random_state=rng))

    def make(self, seed: int = 0) -> gym.Env:
        """Return a new environment with actions 0, 1, … and a time limit. `seed` draws its goal."""
        options = dict(self.changes)
        actions, cap = options.pop("actions", None), options.pop("max_episode_steps", None)
        options.pop("goal_shift", None)
        times = options.pop("repeat", 1)
        goals = {name: options.pop(name) for name in self.family.goals if name in options}
        env = self._make_original(options, cap)
        require_readable(env.observation_space)
        env = families.of(env).mend(env)
        if self.family.move_goal and (shift := self.goal_shift(seed)):
            env = self.family.move_goal(env, shift)
        for name, value in goals.items():
            env = self.family.goals[name](env, value)
        if times > 1:
            env = variants.Repeat(env, times)
        return self._number_actions(env, actions)

    def observation_space(self) -> gym.Space:
        with closing(self.make()) as env:
            return env.observation_space

    def code(self) -> dict[str, str]:
        """Return a fingerprint of the user's own code behind this task."""
        with closing(self.make()) as env:
            layers = list(time_limits.layers(env))
        classes = [parent for layer in layers for parent in type(layer).__mro__]
        return fingerprint(self.source, *classes)

    def make_many(self, seeds: Iterable[int]) -> list[gym.Env]:
        envs = [self.make(int(seed)) for seed in seeds]
        if len({id(env.unwrapped) for env in envs}) < len(envs):
            raise ValueError(f"{self.name} must return a new environment each time it is called.")
        return envs

    def make_together(self, seeds: Collection[int], wrap: Callable[[gym.Env], gym.Env]) -> Together:
        quick = None
        if self.family.together and isinstance(self.source, str) and not self.changes:
            spec = ids.spec(self.source)
            quick = self.family.together(spec, len(seeds)) if ids.is_stock(spec) else None
        return quick or OneByOne([wrap(env) for env in self.make_many(seeds)])

    def _make_original(self, options: dict[str, Any], cap: int | None) -> gym.Env:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "builtin type")  # as an error, it crashes Box2D
                if callable(self.source):
                    return time_limits.limited(self._checked(self.source(**options)), cap)
                spec = ids.spec(self.source)  # a worker may have been sent this task ready-made
                if self.family.make:
                    return self.family.make(self.name, options, cap)
                env = gym.make(spec, max_episode_steps=cap, disable_env_checker=True, **options)
                # A stock one is trusted to keep the contract, which is slow to check.
                return time_limits.limited(env if ids.is_stock(spec) else self._checked(env))
        except (TypeError, AssertionError, ImportError, gym.error.Error) as error:
            if "Box2D is not installed" in str(error):
                raise ValueError(f"{self.name} {NO_BOX2D}.") from error
            raise ValueError(f"Cannot make {self}: {error}") from error

    def _checked(self, env: Any) -> gym.Env:
        if not isinstance(env, gym.Env):
            raise ValueError(
                f"{self.name} returned {env!r}, not a Gymnasium environment. Its class must "
                "inherit from gymnasium.Env, which is not the old gym.Env."
            )
        return Contract(env, self.name)

    def _number_actions(self, env: gym.Env, actions: tuple[int, ...] | None) -> gym.Env:
        space = env.action_space
        if not isinstance(space, gym.spaces.Discrete):
            kind = "continuous" if isinstance(space, gym.spaces.Box) else type(space).__name__
            raise ValueError(
                f"{self.name} has {kind} actions; Q-learning needs a Discrete action space."
            )
        usual = tuple(range(validate.whole("The number of actions", space.n, high=MOST_ACTIONS)))
        if actions is not None and tuple(sorted(actions)) != usual:
            raise ValueError(f"actions must reorder {usual} on {self.name}, not be {actions}.")
        if actions is None and space.start == 0:
            return env
        return variants.Controls(env, [int(space.start) + action for action in actions or usual])


TaskLike = Task | str | Callable[..., gym.Env]


def task(id: TaskLike, *, goal_noise: float | None = None, **changes: Any) -> Task:
    """Describe a task, or a variant of it.

    Args:
        id: A Gymnasium id; a class or function that returns a new environment; `"maze:Maze"` for
            such a one in `maze.py`; or a task to change further.
        goal_noise: Standard deviation of a Gaussian move of the goal, drawn once per run. The goal
            stays within ±0.09 on MountainCar and ±0.2 on LunarLander; no other task has one.
        **changes: `goal_shift` moves the goal by a fixed amount. `actions` reorders the controls:
            with `(2, 1, 0)`, action 0 does what action 2 did. `max_episode_steps` sets the time
            limit. `repeat=2` holds each action for two of the original steps, which the time limit
            still counts. On LunarLander, `hover=1.0` pays for staying at that height instead of
            landing. On MinAtar, `shun=0.05` pays that for each step, and takes away each point that
            the game gives. Anything else goes to the environment, such as `gravity=-5.0`.
    """
    if goal_noise is None:
        goal_noise = id.goal_noise if isinstance(id, Task) else 0
    goal_noise = validate.real("goal_noise", goal_noise, low=0)
    if isinstance(id, Task):
        changes, id = id.changes | changes, id.source
    if isinstance(id, str):
        id = ids.source(id)
        # Whoever asks for an obs_type wants the emulator's own output.
        if isinstance(id, str) and "obs_type" not in changes:
            id = ids.usual_spelling(id)
    elif not callable(id):
        raise ValueError(
            "A task is a Gymnasium id, or a class or function that returns a new environment, not "
            + (
                f"an instance. Give {type(id).__name__}."
                if isinstance(id, gym.Env)
                else f"a {type(id).__name__}."
            )
        )
    family = Task(id).family
    if goal_noise or "goal_shift" in changes:
        if not family.move_goal:
            raise ValueError(f"Only {' and '.join(families.MOVABLE)} have a movable goal.")
        if "goal_shift" in changes:
            limit = family.goal_limit
            changes["goal_shift"] = validate.real(
                "goal_shift", changes["goal_shift"], -limit, limit
            )
    if "hover" in family.goals and "hover" in changes:
        if goal_noise or "goal_shift" in changes:
            raise ValueError("hover replaces the pad as the goal, so the pad cannot also move.")
        changes["hover"] = validate.real("hover", changes["hover"], 0, 2)
    if "shun" in family.goals and "shun" in changes:
        changes["shun"] = validate.real("shun", changes["shun"], low=0)
    if "actions" in changes:
        changes["actions"] = validate.wholes("actions", changes["actions"], low=0)
    for name in {"max_episode_steps", "repeat"} & set(changes):
        changes[name] = validate.whole(name, changes[name])
    return Task(id, goal_noise, changes)


def _function_name(function: Callable[..., Any]) -> str:
    if isinstance(function, partial):
        keywords = [f"{name}={value!r}" for name, value in function.keywords.items()]
        arguments = [*map(repr, function.args), *keywords]
        return f"{_function_name(function.func)}({', '.join(arguments)})"
    return getattr(function, "__name__", type(function).__name__)
