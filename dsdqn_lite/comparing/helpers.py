"""Share a long comparison's networks with processes on the spare cores.

This process works too, and never waits for a helper to start. A job gives the same result wherever
it runs, so whatever a helper fails at is simply done here, where an error has its traceback.
"""

import multiprocessing
import pickle
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from ..support import processes
from ..support.threads import has_spare_cores, one_thread

STEPS_EACH = 200_000  # fewer would not repay the seconds that a helper takes to start
MOST = 7  # each takes half a gigabyte
Call = Callable[[], Any]


class Job(NamedTuple):
    call: Call
    travels: bool  # a user's own code stays here, since it may keep records or use a GPU


class Helpers(ExitStack):
    """Leaving the `with` block stops them."""

    def __init__(self) -> None:
        super().__init__()
        self.probes: dict[ProcessPoolExecutor, Future] = {}
        self.answer = None

    def start(self, count: int, probe: Call) -> None:
        """A helper is used only once it has given this process's answer to a short `probe`.

        It imports everything afresh, so it would not see a library that the user has patched.
        """
        self.feeders = ThreadPoolExecutor(count)
        self.callback(self.feeders.shutdown)
        with suppress(OSError):  # some systems allow no more processes
            for _ in range(count):
                process = self.enter_context(processes.new_process())
                self.callback(processes.kill, process)
                self.probes[process] = processes.submit(process, _called, pickle.dumps(probe))
        self.answer = probe()

    def run(self, jobs: Sequence[Job], report: Call) -> list[Any]:
        """Return the jobs' results, in order."""
        claims = {i: Future[Any]() for i, job in enumerate(jobs) if job.travels}
        waiting = list(claims.items())
        for process in self.probes:
            self.feeders.submit(self._feed, process, jobs, waiting)
        results = {}
        for i in sorted(range(len(jobs)), key=lambda i: jobs[i].travels):
            is_mine = i not in claims or claims[i].cancel() or claims[i].exception()
            results[i] = jobs[i].call() if is_mine else claims[i].result()
            report()
        return [results[i] for i in range(len(jobs))]

    def _feed(self, process: ProcessPoolExecutor, jobs: Sequence[Job], waiting: list) -> None:
        """Take jobs from the end of the list. An error here ends only this helper's work."""
        while self.probes[process].result() == self.answer:
            i, claim = waiting.pop()
            if not claim.set_running_or_notify_cancel():
                return
            try:
                claim.set_result(process.submit(_called, pickle.dumps(jobs[i].call)).result())
            except Exception as error:
                claim.set_exception(error)
                return


def worth_starting(steps: int, networks: int) -> int:
    """Return how many helpers this much work can keep busy."""
    if not has_spare_cores() or multiprocessing.parent_process():  # a pool has the other cores
        return 0
    return max(min(processes.available_cores() - 1, networks - 1, steps // STEPS_EACH, MOST), 0)


def _called(pickled: bytes) -> Any:
    """Calls travel as bytes, since `multiprocessing` would move an agent's tensors elsewhere."""
    with one_thread(), warnings.catch_warnings(action="ignore"):  # the caller has had its warnings
        return pickle.loads(pickled)()
