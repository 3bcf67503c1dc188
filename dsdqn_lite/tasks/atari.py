"""Real Atari games, such as ALE/Pong-v5, seen as Mnih et al. (2015) and Mavrin et al. saw them."""

import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import gymnasium as gym
import numpy as np

from ..support.threads import most_threads

STACK = 4
# The v5 ids skip frames and repeat actions by themselves. The papers' games did neither.
EMULATOR: dict[str, Any] = {
    "frameskip": 1,
    "repeat_action_probability": 0.0,
    "obs_type": "grayscale",
}


def register() -> None:
    try:
        import ale_py
        import cv2  # noqa: F401  (Gymnasium resizes the screen with it)
    except ImportError as error:
        raise ValueError(
            "Atari games need the atari extra: pip install ale-py opencv-python-headless."
        ) from error
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def make(id: str, options: dict[str, Any], cap: int | None) -> gym.Env:
    """Return the game with 84×84×4 observations. Its rewards are the true ones, unclipped.

    A step is four frames, of which the agent sees the brighter of the last two. An episode starts
    with up to 30 frames of doing nothing, and is cut short after 108,000 frames, or `cap` steps.
    """
    if fixed := [name for name in ("frameskip", "obs_type") if name in options]:
        raise ValueError(f"{fixed[0]} is fixed on {id}. For another, pass a function as the task.")
    own_limit = {"max_num_frames_per_episode": 0} if cap else {}  # 0 lifts it
    env = gym.make(id, disable_env_checker=True, **EMULATOR | own_limit | options)
    env = gym.wrappers.FrameStackObservation(gym.wrappers.AtariPreprocessing(env), STACK)
    space = gym.spaces.Box(0, 255, (84, 84, STACK), np.uint8)
    env = gym.wrappers.TransformObservation(env, lambda x: np.stack(list(x), axis=-1), space)
    return gym.wrappers.TimeLimit(env, cap) if cap else env


def together(spec: gym.envs.registration.EnvSpec, count: int) -> "Emulators | None":
    """Return the vector environment, if this game has the options that ALE registers it with."""
    options = {name: x for name, x in spec.kwargs.items() if name not in ("game", *EMULATOR)}
    is_usual = options == {"full_action_space": False, "max_num_frames_per_episode": 108_000}
    # An older one hangs when some games are reset without the others.
    is_recent = [*map(int, re.findall(r"\d+", version("ale-py")))] >= [0, 12, 1]
    return Emulators(spec.kwargs["game"], count) if is_usual and is_recent else None


class Emulators:
    """Several copies of a game in ale-py's vector environment, which steps them on threads.

    From the same start, its frames are those of `make`. It draws the idle frames in its own way.
    """

    def __init__(self, game: str, count: int) -> None:
        from ale_py.vector_env import AtariVectorEnv

        self.games = AtariVectorEnv(
            game,
            count,
            num_threads=min(count, most_threads()),
            noop_max=31,  # it draws a number below this
            stack_num=1,  # its own stacks would start with black frames
            reward_clipping=False,
            use_fire_reset=False,
        )
        self.games.reset(seed=0)  # only then can one be reset alone
        self.actions = int(self.games.single_action_space.n)  # type: ignore[attr-defined]
        self.frames = [np.zeros((count, 84, 84), np.uint8) for _ in range(STACK)]

    def reset(self, i: int, seed: int | None = None) -> np.ndarray:
        mask = np.arange(self.games.num_envs) == i
        first = self.games.reset(seed=seed, options={"reset_mask": mask})[0][i, 0]
        for frames in self.frames:
            frames[i] = first
        return np.stack([first] * STACK, axis=-1)

    def step(self, actions: np.ndarray) -> Iterable[Any]:
        newest, rewards, terminated, truncated, _ = self.games.step(actions)
        self.frames = [*self.frames[1:], newest[:, 0]]
        return np.stack(self.frames, axis=-1), rewards, terminated, truncated

    def close(self) -> None:
        self.games.close()
