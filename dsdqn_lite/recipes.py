"""How a run comes by its settings: from the defaults, the task's recipe and then the caller."""

import tomllib
import warnings
from dataclasses import replace
from typing import Any

from . import own
from .algorithms import Algorithm
from .saving.files import DATA
from .settings import READING, RECIPE_NAMES, LinearSettings, Settings
from .support import validate
from .tasks import Task, images
from .tasks.observations import Codec

RECIPES = tomllib.loads((DATA / "recipes.toml").read_text(encoding="utf-8"))
SMALL_IMAGE_CONV = ((16, 3, 1),)  # Young and Tian (2019)
LARGE_IMAGE_CONV = ((32, 8, 4), (64, 4, 2), (64, 3, 1))  # Mnih et al. (2015)
SHORTENED = ("warmup_steps", "target_every", "replay_capacity")  # in a short run


def recipe(section: str, task: Task, name: str = "usual") -> dict[str, Any]:
    """Return the settings of a task's family, such as MinAtar, then its own, and then `name`'s."""
    tables, family = RECIPES.get(section, {}), task.name.partition("/")[0]
    layers = ("any", family, task.name, f"{task.name}:{name}")
    return {key: value for layer in layers for key, value in tables.get(layer, {}).items()}


def defaults(
    task: Task, algorithm: Algorithm, steps: int, codec: Codec, name: str = "usual"
) -> dict[str, Any]:
    values = dict(vars(Settings()))
    if codec.is_large_image:
        values |= {"conv": LARGE_IMAGE_CONV, "hidden": (512,), "batch_size": 32}
    elif codec.image:
        values |= {"conv": SMALL_IMAGE_CONV, "hidden": (128,), "batch_size": 32}
    values |= recipe("train", task, name) | recipe(algorithm.base, task, name)
    # A short run must still start learning early and see many targets.
    most = (steps // 10, max(steps // 100, 32), max(steps, 100_000))
    return values | {key: min(values[key], n) for key, n in zip(SHORTENED, most, strict=True)}


def for_training(task: Task, algorithm: Algorithm, steps: int, given: dict[str, Any]) -> Settings:
    which = validate.choice("recipe", given.get("recipe", "usual"), RECIPE_NAMES)
    if which != "usual" and f"{task.name}:{which}" not in RECIPES["train"]:
        raise ValueError(f"{task.name} has no {which} recipe. Leave recipe out.")
    asked = recipe("train", task, which) | given
    reading = {name: asked[name] for name in READING if name in asked}
    with task.make() as env:
        reading, space = images.usual_reading(env, reading), env.observation_space
    codec = Codec(space, **validate.model(Settings, reading).reading)
    values = defaults(task, algorithm, steps, codec, which)
    settings = validate.model(Settings, values | reading | given)
    if algorithm.kind.quantiles:
        validate.whole("quantiles", settings.quantiles)

    # What an algorithm does not use is reset, so that it cannot tell two runs apart.
    unused = [] if algorithm.kind.quantiles else ["quantiles", "kappa"]
    has_penalty = algorithm.penalty_function() is not None
    if not (has_penalty and algorithm.kind.ramps):
        unused += ["lambda_step", "pairs", "clusters", "refit_every"]
    reset = {name: getattr(Settings, name) for name in unused}
    if not has_penalty:
        reset["lambda_max"] = 0.0
    if algorithm.encoder:
        reset |= {"conv": (), "hidden": (own.encoders(algorithm, codec, [0])[0].width,)}
    return replace(settings, **reset)


def ignored(given: dict[str, Any], algorithm: Algorithm, chosen: Settings) -> set[str]:
    """Return the names in `given` that will have no effect."""
    asked = vars(replace(chosen, **given))
    idle = [] if chosen.pairs == "kmeans" else ["clusters", "refit_every"]
    idle += ["kappa"] if algorithm.loss else []
    return {k for k in given if asked[k] != getattr(Settings if k in idle else chosen, k)}


def for_transfer(task: Task, given: dict[str, Any]) -> LinearSettings:
    chosen = validate.model(LinearSettings, recipe("transfer", task) | given)
    idle = [] if chosen.learner == "least-squares" else ["damping"]
    idle += [] if chosen.learner in ("least-squares", "replay") else ["memory", "lookahead"]
    names = {name for name in idle if getattr(chosen, name) != getattr(LinearSettings, name)}
    warn_of_ignored(names, "this learner")
    return chosen


def warn_of_ignored(names: set[str], by: object) -> None:
    if names:
        warnings.warn(f"{' and '.join(sorted(names))} has no effect on {by}.", stacklevel=5)
