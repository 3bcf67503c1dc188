"""How long a reader who sets nothing waits for a comparison, and for each chapter."""

import tempfile
from contextlib import nullcontext
from pathlib import Path

import pandas as pd

import dsdqn_lite as ds
from dsdqn_lite.support.threads import one_thread
from tools.chapters import CHAPTERS, execute

from .cases import BREAKOUT, shipped_arms
from .timing import as_a_reader, nothing_set, seconds, spread


def comparison_seconds(alone: bool) -> float:
    task, arms = ds.task(BREAKOUT, actions=(0, 2, 1)), shipped_arms(networks=5)
    with one_thread() if alone else nullcontext():
        return seconds(ds.compare, arms, task, steps=30_000, progress=False)


def comparison(turns: int = 3) -> pd.DataFrame:
    """Seconds for `ds.compare` with two arms of five Breakout networks, and 30,000 steps."""
    times = pd.Series([as_a_reader(comparison_seconds, False) for _ in range(turns)])
    rows = {"Nothing set": spread(times, ".0f")}
    rows["One thread, measured once"] = f"{as_a_reader(comparison_seconds, True):.0f}"
    return pd.DataFrame({"Seconds": rows})


def chapters() -> pd.DataFrame:
    """Seconds to run all of each chapter in a new kernel."""
    rows = {}
    for chapter in CHAPTERS:
        with tempfile.TemporaryDirectory() as folder, nothing_set():
            rows[chapter.stem] = f"{seconds(execute, chapter, Path(folder)):.0f}"
    return pd.DataFrame({"Seconds": rows})
