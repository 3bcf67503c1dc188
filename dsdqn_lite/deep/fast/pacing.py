"""Run a function on one thread or on several, whichever is quicker just now.

Several are quicker on large layers, and far slower once another program takes a core. So while a
second core is free, the two are timed in turn. A run must not depend on who won, so several threads
are used only if, in a trial, they gave every bit as one thread did.
"""

import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import torch
from torch import Tensor

from ...support.threads import torch_threads
from ...support.usage import Load
from .trials import undone

STINT = 0.02  # seconds of calls that make one measurement
EARLIEST = 3  # call at which a race can change: by then Adam's averages are no longer 0
GAIN = 0.95  # several threads must take at most this share of the time, since they cost others
PATIENCE = 50  # after a try has lost time, the next waits this many times as long
LONGEST_WAIT = 60.0  # seconds
BUSY_WAIT = 0.2  # seconds before looking again for a free core


class Paced:
    """`function` takes tensors, and returns one or changes those in `state`.

    The trial waits until several threads are wanted. But a user's code `may_count` its calls,
    and must then have it at the same call in every run.
    """

    def __init__(
        self, function: Callable[..., Any], most: int, state: Sequence[Tensor], may_count: bool
    ) -> None:
        self.function, self.most, self.state, self.may_count = function, most, state, may_count
        self.race, self.calls, self.is_tried = Race(most), 0, False

    def __call__(self, *inputs: Tensor) -> Any:
        self.calls += 1
        is_due = self.race.threads > 1 or (self.may_count and self.calls == EARLIEST)
        if is_due and not self.is_tried:
            self.race.limit(self._most_that_agree(inputs))
            self.is_tried = True
        start = perf_counter()
        with torch_threads(self.race.threads):
            result = self.function(*inputs)
        self.race.record(perf_counter() - start)
        return result

    def _most_that_agree(self, inputs: Sequence[Tensor]) -> int:
        # All the threads, half of them, and so on down to two.
        counts = [self.most >> halvings for halvings in range(self.most.bit_length() - 1)]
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
        self.load = Load()

    def limit(self, most: int) -> None:
        self.threads, self.rival = min(self.threads, most), min(self.rival, most)

    def record(self, seconds: float) -> None:
        self.seconds, self.calls = self.seconds + seconds, self.calls + 1
        if self.seconds < STINT:
            return
        self.costs = [*self.costs[-1:], self.seconds / self.calls]
        self.wait -= self.seconds
        # One slow stint may be a hiccup, so the better of two counts.
        cost = min(self.costs) / (GAIN if self.threads > 1 else 1)
        if len(self.costs) == 2 and (cost > self.rival_cost or self.wait < 0):
            self._change(cost)
        self.seconds, self.calls = 0.0, 0

    def _change(self, cost: float) -> None:
        if self.rival > 1 and self.load.free_cores() < 2:
            self.wait, self.rival_cost = BUSY_WAIT, math.inf
            return
        lost = 2 * self.calls * (cost - self.rival_cost)  # below 0 if it was ahead
        self.wait = min(PATIENCE * max(lost, STINT), LONGEST_WAIT)
        self.threads, self.rival = self.rival, self.threads
        self.costs, self.rival_cost = [], cost
