"""Run jobs in processes on this machine."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Protocol

from ..support import processes
from .parcels import Parcel


class Pool(Protocol):
    """Where jobs run: here, or on a `cluster`."""

    places: float  # how many jobs it takes at once

    def start(self, parcel: Parcel) -> Future: ...

    def failure(self, future: Future) -> BaseException | None:
        """Return what ended a job, if it failed. Raise if no other job can go on either."""


class Processes:
    def __init__(self, places: float, stack: ExitStack) -> None:
        self.places, self.stack = places, stack
        self.started: list[ProcessPoolExecutor] = []
        self.latest: dict[ProcessPoolExecutor, Future] = {}

    def __str__(self) -> str:
        return f"{self.places} worker(s)"

    def start(self, parcel: Parcel) -> Future:
        idle = [one for one, future in self.latest.items() if future.done() and not _died(future)]
        if not idle:
            self.started.append(self.stack.enter_context(processes.new_process()))
        executor = idle[0] if idle else self.started[-1]
        self.latest[executor] = processes.submit(executor, parcel.run)
        return self.latest[executor]

    def failure(self, future: Future) -> BaseException | None:
        if _died(future):
            return OSError("Its process died, perhaps for lack of memory.")
        return future.exception()


@contextmanager
def local(places: int) -> Iterator[Pool]:
    with ExitStack() as stack:
        pool = Processes(places, stack)
        try:
            yield pool
        except BaseException:
            for executor in pool.started:
                processes.kill(executor)  # what it saved is whole, and the rest will be redone
            raise


def _died(future: Future) -> bool:
    return isinstance(future.exception(), BrokenExecutor)
