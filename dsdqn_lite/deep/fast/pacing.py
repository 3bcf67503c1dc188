"""Run a function on one thread or on several, whichever is quicker just now.

Several are quicker on large layers, and far slower once another program takes a core. No rule
foresees that, so the two are timed in turn. A run must not depend on who won, so several threads
are used only if, in a trial, they gave every bit as one thread did.
"""

import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import torch
from torch import Tensor

from ...support.threads import torch_threads
from .trials import undone

STINT = 0.02  # seconds of calls that make one measurement
TRIAL_AT = 3  # the call that is made twice: by then Adam's averages are no longer 0
GAIN = 0.95  # several threads must take at most this share of the time, since they cost others
PATIENCE = 50  # after a try has lost time, the next waits this many times as long
LONGEST_WAIT = 60.0  # seconds


class Paced:
    """`function` takes tensors, and returns one or changes those in `state`."""

    def __init__(self, function: Callable[..., Any], most: int, state: Sequence[Tensor]) -> None:
        self.function, self.most, self.state = function, most, state
        self.race, self.calls = Race(1), 0

    def __call__(self, *inputs: Tensor) -> Any:
        self.calls += 1
        if self.calls == TRIAL_AT:
            # All the threads, half of them, and so on down to two.
            counts = [self.most >> halvings for halvings in range(self.most.bit_length() - 1)]
            self.race = Race(self._first_that_agrees(counts, inputs))
        start = perf_counter()
        with torch_threads(self.race.threads):
            result = self.function(*inputs)
        self.race.record(perf_counter() - start)
        return result

    def _first_that_agrees(self, counts: list[int], inputs: Sequence[Tensor]) -> int:
        expected = self._rehearsed(1, inputs)
        agreeing = (
            n for n in counts if all(map(torch.equal, self._rehearsed(n, inputs), expected))
        )
        return next(agreeing, 1)

    def _rehearsed(self, threads: int, inputs: Sequence[Tensor]) -> list[Tensor]:
        with torch_threads(threads):
            return undone(lambda: self.function(*(x.clone() for x in inputs)), self.state)


class Race:
    """Chooses between one thread and `several`, from the times of the calls so far."""

    def __init__(self, several: int) -> None:
        self.threads, self.rival = 1, several
        self.costs: list[float] = []  # seconds per call, in the latest two stints
        self.rival_cost = math.inf  # the same, when the rival last ran
        self.wait = 0.0  # seconds until the rival gets another try
        self.seconds, self.calls = 0.0, 0  # of this stint

    def record(self, seconds: float) -> None:
        self.seconds, self.calls = self.seconds + seconds, self.calls + 1
        if self.seconds < STINT:
            return
        self.costs = [*self.costs[-1:], self.seconds / self.calls]
        self.wait -= self.seconds
        # One slow stint may be a hiccup, so the better of two counts.
        cost = min(self.costs) / (GAIN if self.threads > 1 else 1)
        if len(self.costs) == 2 and (cost > self.rival_cost or self.wait < 0):
            lost = 2 * self.calls * (cost - self.rival_cost)  # below 0 if it was ahead
            self.wait = min(PATIENCE * max(lost, STINT), LONGEST_WAIT)
            self.threads, self.rival = self.rival, self.threads
            self.costs, self.rival_cost = [], cost
        self.seconds, self.calls = 0.0, 0
