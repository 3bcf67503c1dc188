"""Turn what formats 1 and 2 saved into what this release would have. Nothing else knows them."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from . import files

# The defaults that have changed since each format. A study's group that began with them keeps them.
KEPT: dict[int, dict[str, dict[str, Any]]] = {
    1: {
        "train": {"settings": {"hold": 1, "channels_first": False, "by_parts": False}},
        "transfer": {"baselines_once": True},
    },
    2: {
        "train": {
            "settings": {"frames_first": False, "brightest": 0},
            "recipes": {"ds-dqn on MountainCar-v0": {"lambda_max": 0.3}},
        },
        "transfer": {"settings": {"epsilon_steps": 5000}},
    },
}
NEW_HISTORY = ("unit_covariance", "td_loss", "penalty", "auxiliary_loss", "mean_q")


def upgraded(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> tuple[dict, dict]:
    """A setting that a file lacks needs nothing here: its default is the old behaviour."""
    match header["kind"]:
        case "agent":
            unknown = np.full(len(arrays["history/step"]), np.nan)
            arrays = {f"history/{name}": unknown for name in NEW_HISTORY} | arrays
        case "run":
            header |= {"code": {}, "call": {"start": ""} | header["call"]}
        case "checkpoint":
            header, arrays = {"origin": {}} | header, _checkpoint(arrays)
        case "result":
            header["tables"] = {k: {"columns": x, "types": {}} for k, x in header["tables"].items()}
    return header, arrays


def _checkpoint(old: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Every weight had a seed axis, and the replay's columns were numbered."""
    new = {name: old[name] for name in ("best_mean", "best_step")}
    for seed in range(len(old["best_step"])):
        rows = old[f"episodes/{seed}"].reshape(-1, 5)
        new[f"episodes/{seed}"] = np.pad(rows, ((0, 0), (0, 4)), constant_values=np.nan).ravel()
        for group in ("online", "target", "best", "auxiliary"):
            new |= {
                f"{group}/{seed}/{i}": x[seed] for i, x in files.under(f"{group}/", old).items()
            }
        for i in files.under("adam_means/", old):
            new[f"adam/{seed}/{i}/exp_avg"] = old[f"adam_means/{i}"][seed]
            new[f"adam/{seed}/{i}/exp_avg_sq"] = old[f"adam_squares/{i}"][seed]
            new[f"adam/{seed}/{i}/step"] = old["adam_steps/0"]
    has_frames = old["replay/3"].ndim == 2
    last = ("terminated", "age") if has_frames else ("next_state", "terminated")
    for place, name in enumerate(("state", "action", "reward", *last)):
        new[f"replay/{name}"] = old[f"replay/{place}"]
    return {"replay/age": np.zeros(old["replay/1"].shape, np.int32)} | new


def upgrade_study(folder: Path, saved: dict[str, Any]) -> dict[str, Any]:
    """Give each result that still holds its `origin.json`, and return the new manifest.

    No result is rewritten, and an interruption does no harm.
    """
    if saved["format"] == files.FORMAT:
        return saved
    for old in [path for path in folder.glob("*/*/*") if path.name != _safe(path.name)]:
        old.rename(old.with_name(_safe(old.name)))  # a task's folder, which Windows would refuse
    specs, kept = {}, dict[str, Any]()
    for key, spec in saved["jobs"].items():
        spec |= {"networks": _safe(spec["networks"])} if spec.get("networks") else {}
        spec |= {"tuners": [*map(_safe, spec["tuners"])]} if "tuners" in spec else {}
        section, name, _ = key.split("/", 2)
        specs[_safe(key)] = {"learner": "online"} | spec if section == "transfer" else spec
        is_first = saved["format"] == 1 or f"{section}/{name}" in saved.get("old_groups", ())
        first, second = KEPT[1].get(section, {}) if is_first else {}, KEPT[2].get(section, {})
        settings = first.get("settings", {}) | second.get("settings", {})
        kept[f"{section}/{name}"] = second | first | {"settings": settings} if settings else {}

    for key, spec in specs.items():
        tied = [key, *filter(None, [spec.get("networks")]), *spec.get("tuners", [])]
        patterns = ("result.json", "rounded-*.npz", "seed-*.npz")
        paths = [path for each in tied for name in patterns for path in (folder / each).glob(name)]
        digests = {path.relative_to(folder).as_posix(): files.digest(path) for path in paths}
        if _still_holds(folder, key, spec, saved, digests):
            origin = {"job": key, "spec": spec, "files": digests, "code": {}, "scoring": 1}
            files.write_json(folder / key / "origin.json", "origin", origin)
    return {"jobs": specs, "kept": kept}


def _still_holds(folder: Path, key: str, spec: dict, saved: dict, digests: dict[str, str]) -> bool:
    """Judge a result as its own release would have."""
    try:
        origin = json.loads((folder / key / "result.json").read_bytes()).get("origin")
    except (OSError, ValueError):
        return False
    if origin is None:  # format 1 had no record, and format 2 kept one in the manifest
        then = {_safe(name): digest for name, digest in saved.get("old_files", {}).items()}
        return all(then.get(name, digest) == digest for name, digest in digests.items())
    is_shipped = spec.get("networks") and not (folder / spec["networks"]).exists()
    known = {
        *digests.values(),
        *map(files.digest, files.DATA.glob("agents/*") if is_shipped else ()),
    }
    return _safe(origin["job"]) == key and known.issuperset(origin["files"])


def _safe(name: str) -> str:
    return re.sub(r'[<>:"|?*\\]', "-", name)
