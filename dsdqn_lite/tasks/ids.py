"""Make sure that Gymnasium knows an id, or say what to do about it."""

import difflib
import importlib
import re
from collections.abc import Callable

import gymnasium as gym

from ..support import imports
from . import atari

gym.register("GridWorld-v0", "dsdqn_lite.tasks.gridworld:GridWorld", max_episode_steps=100)
gym.register("Rooms-v0", "dsdqn_lite.tasks.rooms:Rooms", max_episode_steps=100)
STOCK = ("gymnasium.", "minatar.", "ale_py.", "dsdqn_lite.")


def source(id: str) -> str | Callable[..., gym.Env]:
    """Return the class or function that `maze:Maze` names in `maze.py`, or else a known id."""
    module, name = imports.split(id)
    if module:
        found = getattr(imports.module(module, f"the task {id}"), name, None)
        if callable(found) and name not in gym.registry:
            return found
    spec(id := f"{module}:{name}" if module else name)
    return id


def spec(id: str) -> gym.envs.registration.EnvSpec:
    """Look up `id`, which may name the module that registers it first, as in `mine:Maze-v0`."""
    module, name = imports.split(id)
    if module:
        imports.module(module, f"the task {id}")
    if name.upper().startswith("ALE/") or "NoFrameskip" in name:
        atari.register()
    if name not in gym.registry and "MinAtar/Breakout-v1" not in gym.registry:
        importlib.import_module("minatar.gym").register_envs()
    if name not in gym.registry:
        raise ValueError(
            f"Gymnasium has no task {name!r}.{_hint(name)} "
            + (
                f"Nor has {module} a class or a function of that name."
                if module
                else f"If it is in a package or a file of yours, write 'my_module:{name}'."
            )
        )
    return gym.registry[name]


def is_stock(spec: gym.envs.registration.EnvSpec) -> bool:
    """Say whether it runs only the code of Gymnasium, MinAtar, ALE and this module."""
    return str(spec.entry_point).startswith(STOCK) and not spec.additional_wrappers


def usual_spelling(id: str) -> str:
    """Return an Atari game's id as ALE/Game-v5, which alone gets the preprocessing and recipe."""
    found = spec(id)
    if not str(found.entry_point).startswith("ale_py") or "game" not in found.kwargs:
        return id
    usual = f"ALE/{found.kwargs['game'].title().replace('_', '')}-v5"
    if found.id == usual or found.id.endswith("NoFrameskip-v4"):  # the emulator is set alike
        return usual
    raise ValueError(
        f"{id} would give raw frames. Use {usual}, which is preprocessed as in the papers, or "
        "give as the task a function that makes the game as you want it."
    )


def _hint(name: str) -> str:
    """Suggest the latest version of the task of that very name, or else the nearest name."""
    known = {id.lower(): id for id in gym.registry}
    typed = name.lower().replace(" ", "")
    stem = re.escape(re.sub(r"-v\d+$", "", typed))
    for family in ("", "minatar/", ".*/"):
        if same := [id for id in known if re.fullmatch(rf"{family}{stem}-v\d+", id)]:
            return f" Did you mean {known[typed if typed in same else same[-1]]!r}?"
    near = difflib.get_close_matches(typed, known, n=1)
    return f" Did you mean {known[near[0]]!r}?" if near else ""
