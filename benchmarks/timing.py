"""Timing on a machine whose speed drifts: rivals take turns, and ratios are taken turn by turn."""

import ast
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any
from unittest import mock

import pandas as pd
import torch


def seconds(function: Callable[..., Any], *args: Any, **kwargs: Any) -> float:
    start = time.perf_counter()
    function(*args, **kwargs)
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def take_turns(rivals: dict[str, Callable[[], float]], turns: int) -> pd.DataFrame:
    """Return a column of measurements per rival. The order reverses on every other turn."""
    rows = []
    for turn in range(turns):
        order = list(rivals)[:: -1 if turn % 2 else 1]
        rows.append({name: rivals[name]() for name in order})
    return pd.DataFrame(rows, columns=list(rivals))


def spread(values: pd.Series, style: str) -> str:
    """Return the median, with the quartiles in brackets."""
    median, low, high = values.quantile([0.5, 0.25, 0.75])
    return f"{median:{style}} ({low:{style}} to {high:{style}})"


def nothing_set() -> AbstractContextManager[Any]:
    """Leave the number of threads unset, for the programs that start meanwhile."""
    kept = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    return mock.patch.dict(os.environ, kept, clear=True)


def as_a_reader(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function in a new Python, with nothing set."""
    program = "import pickle, sys; call = pickle.load(sys.stdin.buffer); print(repr(call()))"
    call = pickle.dumps(partial(function, *args))
    with nothing_set():
        printed = subprocess.check_output([sys.executable, "-c", program], input=call)
    return ast.literal_eval(printed.decode().splitlines()[-1])
