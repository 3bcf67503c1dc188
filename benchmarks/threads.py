"""What a reader's number of threads costs, on an idle machine and beside a busy program."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import pandas as pd

from .timing import spread, take_turns

CASES = {"CartPole-v1": ("qr-dqn", 4000), "MinAtar/Breakout-v1": ("dqn", 10_000)}
CASES["ALE/Pong-v5"] = ("dqn", 400)
PROGRAM = """
import sys, time
import dsdqn_lite as ds

task, algorithm, steps = sys.argv[1:]
for length in (64, steps):  # the first pays for imports
    start = time.perf_counter()
    ds.train(task, algorithm, seeds=[0], steps=length, device="cpu", progress=False)
print(time.perf_counter() - start)
"""


def train_seconds(task: str, variables: dict[str, str]) -> float:
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", PROGRAM, task, *map(str, CASES[task])]
    return float(subprocess.check_output(command, env=env | variables))


@contextmanager
def one_core_busy() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def threads(turns: int = 3) -> pd.DataFrame:
    """Time to train one seed with nothing set and with two threads, over the time with one."""
    choices = {"One": {"OMP_NUM_THREADS": "1"}, "Nothing set": {}}
    choices["Two threads"] = {"OMP_NUM_THREADS": "2"}
    columns: dict[str, dict[str, str]] = {task: {} for task in CASES}
    for task, column in columns.items():
        rivals = {name: partial(train_seconds, task, chosen) for name, chosen in choices.items()}
        for state, machine in (("idle", nullcontext), ("one core busy", one_core_busy)):
            with machine():
                seconds = take_turns({**rivals}, turns)
            for name in list(choices)[1:]:
                column[f"{name}, {state}"] = spread(seconds[name] / seconds["One"], ".2f")
    return pd.DataFrame(columns)
