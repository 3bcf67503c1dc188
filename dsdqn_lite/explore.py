"""Figures to play with. Each is a page in a frame, and needs neither a kernel nor a network."""

import html
import json
import os
import warnings
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import gymnasium as gym
import matplotlib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image

from . import grouping, plots, tasks
from .evaluation import Player, chosen_actions, require_player
from .grouping import printed
from .plots import maps
from .plots.markup import Gif, Html
from .saving.files import DATA
from .support import validate
from .support.threads import computing
from .tasks.observations import Codec
from .tasks.rooms import CELLS, SIDE, Rooms

__all__ = ["curves", "gridworld", "heatmaps", "play", "rooms", "valley"]

MOST_ENTRIES = 1_000_000  # numbers in one figure; a notebook with more opens too slowly


def gridworld() -> Html:
    """Chapter 1's learner, with sliders for the correlation, the feature length and α."""
    shared = np.random.default_rng(0).normal(size=16).tolist()
    return _page("gridworld", "A linear learner in the gridworld", {"shared": shared})


def valley() -> Html:
    """Two weights fit the gridworld's values, by small steps and by least squares."""
    colours = {name: plots.COLOURS[name] for name in ("online", "least-squares")}
    return _page("valley", "Small steps and least squares", {"colours": colours})


def rooms(phi: ArrayLike, policies: ArrayLike) -> Html:
    """Paint a reward on the four rooms, and see the policy that successor features give for it.

    Args:
        phi: (100, d): the features of each cell, to which the reward is fitted.
        policies: (policies, 100): up to 32 old policies, each an action for every cell.
    """
    features, old = validate.array("phi", phi), maps.actions("policies", policies, 2)
    if features.ndim != 2 or len(features) != CELLS or not np.isfinite(features).all():
        raise ValueError(f"phi must hold finite numbers in shape ({CELLS}, d).")
    validate.whole("The number of policies", len(old), high=32)
    data = {
        "d": features.shape[1],
        "projection": _listed(features @ np.linalg.pinv(features), 8),
        "policies": old.tolist(),
        "moves": [Rooms().moves.tolist(), Rooms(doors=(4, 0, 0, 3)).moves.tolist()],
        "first": [int(cell // SIDE < 3 and cell % SIDE > 6) for cell in range(CELLS)],
    }
    return _page("rooms", "Paint a reward", data)


def heatmaps(table: pd.DataFrame, frames: ArrayLike) -> Html:
    """Heatmaps of state correlation through training, with the two frames behind each cell.

    Args:
        table: A row per entry: `algorithm`, `step`, `row`, `column` and `state_correlation`. Every
            algorithm needs the same steps.
        frames: The MinAtar observations that `row` and `column` count. They are shown in order of
            the player's position.
    """
    names = ["algorithm", "step", "row", "column"]
    _check(table, [*names, "state_correlation"])
    observations, count = validate.array("frames", frames), table["row"].max() + 1
    if observations.ndim != 4 or len(observations) < count:
        raise ValueError(f"Expected {count} MinAtar frames, not shape {observations.shape}.")
    observations = observations[:count]
    pictures = np.array([plots.frame_pixels(frame) for frame in observations])
    order = observations[..., 0].reshape(len(pictures), -1).argmax(axis=1).argsort(kind="stable")
    algorithms, steps = table["algorithm"].unique(), sorted(table["step"].unique().tolist())
    every = pd.MultiIndex.from_product([algorithms, steps, order, order])
    if len(table) != len(every) or table.duplicated(names).any():
        raise ValueError(
            f"Expected one {len(order)}×{len(order)} matrix per algorithm and step, which makes "
            f"{len(every):,} rows, not {len(table):,}. Choose one task and one seed."
        )
    values = table.set_index(names)["state_correlation"].reindex(every).to_numpy()
    matrices = _listed(100 * values.reshape(len(algorithms), len(steps), len(order), -1), 0)
    palette, indices = np.unique(pictures[order].reshape(-1, 3), axis=0, return_inverse=True)
    data: dict[str, Any] = {"steps": steps}
    data["matrices"] = dict(zip(map(printed, algorithms), matrices, strict=True))
    data |= {"palette": palette.tolist(), "frames": indices.reshape(pictures.shape[:3]).tolist()}
    return _page("heatmaps", "State correlations through training", data)


def curves(
    table: pd.DataFrame,
    menus: Sequence[str] = ("task",),
    *,
    slider: str = "relative_step",
    hue: str = "algorithm",
    each: str = "seed",
) -> Html:
    """Learning curves, with menus and a slider that choose among them.

    Args:
        table: A row per point, with `step`, `episode_return` and the columns named below. If
            it has each run's `outcome` too, the figure says where runs diverged.
        menus: A column for each menu. The first one's choice fixes the axes.
        slider: The numeric column that the slider moves through.
        hue: The column that names the groups drawn together. Runs that differ in a study's other
            columns, such as `method`, are groups of their own.
        each: The column that tells a group's lines apart. A line's rows at one step are averaged.
    """
    menus = validate.several("menus", menus)
    _check(table, [*menus, slider, hue, each, "step", "episode_return"])
    if table[slider].isna().any():
        raise ValueError(f"{slider} is blank in some rows, so it can be a menu but not the slider.")
    lines, colours, spare = [], {}, cycle(plots.PALETTE)
    table = grouping.blanks_named(table, [*menus, hue])
    for (*keys, size, group), rows in table.groupby([*menus, slider, hue], sort=False):
        for kind, part in grouping.variants(rows, "step", "episode_return", each):
            name = printed(group) + kind
            if name not in colours:
                colours[name] = plots.COLOURS.get(f"{group}{kind}") or next(spare)
            grid = part.groupby([each, "step"], dropna=False)["episode_return"].mean().unstack()
            line = {"keys": list(map(printed, keys)), "size": validate.real(slider, size)}
            line |= {"group": name, "x": grid.columns.tolist()}
            line["diverged"] = "outcome" in part and bool((part["outcome"] == "diverged").any())
            lines += [line | {"y": y} for y in _listed(grid.to_numpy(), 2)]
    labels = [name.replace("_", " ").capitalize() for name in (*menus, slider)]
    data = {"lines": lines, "colours": colours, "menus": labels[:-1], "slider": labels[-1]}
    return _page("curves", "Measured learning curves", data)


@computing()
def play(agent: Player, task: tasks.TaskLike, *, seed: int = 0, steps: int = 300) -> Gif:
    """An animation of one greedy episode, or of its first `steps` steps.

    It takes an agent, or one of a transfer's `policies`. In a script, add `.save("play.gif")`.
    """
    task, steps = tasks.task(task), validate.whole("steps", steps)
    is_game, seed = task.family.draws_channels, validate.whole("seed", seed, low=0)
    require_player(agent, task)
    rng = np.random.default_rng(seed)  # for ties
    with task.make(seed) if is_game else _drawing(task, seed) as env:

        def frame(state: Any) -> np.ndarray:
            picture = Image.fromarray(plots.frame_pixels(state) if is_game else _drawn(env, task))
            size = (200, 200) if is_game else (300, 300 * picture.height // picture.width or 1)
            return np.array(picture.resize(size, Image.Resampling.NEAREST))

        (state, _), score = env.reset(seed=seed), 0.0
        frames, batch = [frame(state)], Codec(env.observation_space).batch
        for _ in range(steps):
            if (action := int(chosen_actions(agent, batch([state]), rng.random(1))[0])) < 0:
                raise ValueError("This agent's Q-values are NaN or infinite: it has diverged.")
            state, reward, terminated, truncated, _ = env.step(action)
            frames.append(frame(state))
            score += float(reward)
            if terminated or truncated:
                break
    shown = f"{score:.0f}" if abs(score) >= 100 else f"{score:.3g}"
    alt = f"{printed(agent.algorithm)} plays {task}, and scores {shown} in {len(frames) - 1} steps."
    every = 1 if is_game or len(frames) < 60 else 3
    return plots.animation([*frames[:-1:every], frames[-1]], alt, fps=10 if every == 1 else 16)


def _drawing(task: tasks.Task, seed: int) -> gym.Env:
    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):  # so that drawing needs no screen
        os.environ.setdefault(driver, "dummy")
    try:
        with warnings.catch_warnings(action="ignore"):  # of a mode that is not in its metadata
            return tasks.task(task, render_mode="rgb_array").make(seed)
    except ValueError:  # it takes no render_mode, but may draw all the same
        return task.make(seed)


def _drawn(env: gym.Env, task: tasks.Task) -> np.ndarray:
    if "rgb_array" in env.metadata.get("render_modes", ()):  # your function may not have asked
        env.unwrapped.render_mode = "rgb_array"
    try:
        picture = np.asarray(env.render())
    except NotImplementedError:
        picture = np.empty(0)
    is_picture = picture.ndim >= 2 and picture.shape[2:] in ((), (3,), (4,))
    if not is_picture or picture.dtype.kind not in "iu":
        raise ValueError(
            f"{task.name} does not draw itself. Give it a render method that returns an array of "
            "bytes, of shape (height, width, 3)."
        )
    return picture.astype(np.uint8)


def _check(table: pd.DataFrame, columns: list[str]) -> None:
    validate.table("table", table, columns)
    if not 0 < len(table) <= MOST_ENTRIES:
        raise ValueError(f"The table must have 1 to {MOST_ENTRIES:,} rows, not {len(table):,}.")


def _listed(values: np.ndarray, digits: int) -> list[Any]:
    """Round, and turn what is not a number into None, which JSON has a word for."""
    rounded = np.nan_to_num(values).round(digits).astype(float if digits else int)
    return np.ma.masked_array(rounded, ~np.isfinite(values)).tolist()


def _page(name: str, title: str, data: dict[str, Any]) -> Html:
    """The figure's script is `name` in `data/explorables/`."""
    scale = matplotlib.colormaps["RdBu_r"](np.linspace(0, 1, 41), bytes=True)[:, :3].tolist()
    # With no "<" in it, no text of the caller's can close the script.
    payload = json.dumps(data | {"scale": scale}, separators=(",", ":")).replace("<", "\\u003c")
    style, *scripts = (
        (DATA / "explorables" / file).read_text(encoding="utf-8")
        for file in ("common.css", "common.js", f"{name}.js")
    )
    page = (
        f'<!doctype html><html lang="en"><title>{title}</title><style>{style}</style><body>'
        f"<script>const DATA = {payload};</script><script>{''.join(scripts)}</script></html>"
    )
    return Html(
        f'<iframe class="explorable" title="{title}" srcdoc="{html.escape(page)}" '
        'style="width: 100%; max-width: 760px; height: 640px; border: 1px solid #999"></iframe>'
    )
