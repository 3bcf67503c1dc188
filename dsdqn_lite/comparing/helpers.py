"""Share a long comparison's networks with processes on the spare cores.

This process works too, and never waits for a helper to start. A job gives the same result wherever
it runs, so whatever a helper fails at is simply done here, where an error has its traceback.
"""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import psutil

from ..support import devices, processes, usage
from ..support.threads import AT_IMPORT, has_spare_cores, one_thread

STEPS_EACH = 200_000  # fewer would not repay the seconds that a helper takes to start
STEPS_EACH_IF_BUSY = 800_000  # with no core of its own, it starts in this process's time
MEMORY_EACH = 10**9  # bytes, which is twice what one usually takes
MOST = 7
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

        It imports everything afresh, so it would not see a library that the user has patched. The
        probe finds a patch that acts from the first steps, and no other.
        """
        self.feeders = self.enter_context(ThreadPoolExecutor(2 * count))
        with suppress(OSError, NotImplementedError):  # some systems allow no more processes
            for _ in range(count):
                process = self.enter_context(processes.new_process())
                self.callback(processes.kill, process)
                # Python 3.11.4 hangs if it kills a process that has a large call yet to read.
                started = processes.submit(process, int)
                self.probes[process] = self.feeders.submit(_ask, process, probe, started)
        self.answer = probe()

    def run(self, jobs: Sequence[Job], report: Call) -> list[Any]:
        """Return the jobs' results, in order."""
        offers = {i: Future[Any]() for i, job in enumerate(jobs) if job.travels}
        from_the_end = reversed([(jobs[i].call, offer) for i, offer in offers.items()])
        for process in self.probes:
            self.feeders.submit(self._feed, process, from_the_end)
        results = {}
        for i in sorted(range(len(jobs)), key=lambda i: jobs[i].travels):
            is_taken = i in offers and not offers[i].cancel()  # or else it no longer can be
            is_done = is_taken and offers[i].exception() is None  # this waits for the helper
            results[i] = offers[i].result() if is_done else jobs[i].call()
            report()
        return [results[i] for i in range(len(jobs))]

    def _feed(self, process: ProcessPoolExecutor, offers: Iterator[tuple[Call, Future]]) -> None:
        if self.probes[process].exception() or self.probes[process].result() != self.answer:
            return
        for call, offer in offers:
            if not offer.set_running_or_notify_cancel():
                return
            try:
                offer.set_result(_ask(process, call))
            except Exception as error:
                offer.set_exception(error)
                return


def worth_starting(steps: int, networks: int) -> int:
    """Return how many helpers this much work can keep busy."""
    if not has_spare_cores():
        return 0
    # PyTorch takes a thread for each whole core. If it has fewer, somebody has limited it.
    is_limited = (psutil.cpu_count(logical=False) or 1) > AT_IMPORT
    cores = AT_IMPORT if is_limited else processes.available_cores()
    fitting = devices.free_memory() // MEMORY_EACH
    most = max(min(cores - 1, networks - 1, steps // STEPS_EACH, fitting, MOST), 0)
    # A busy moment may soon pass, so it does not cost a long comparison its helpers.
    anyway = steps // STEPS_EACH_IF_BUSY
    return most if most <= anyway else min(most, max(anyway, usage.free_cores() - 1))


def _ask(process: ProcessPoolExecutor, call: Call, after: Future | None = None) -> Any:
    if after:
        after.result()
    return process.submit(_called, pickle.dumps(call)).result()


def _called(pickled: bytes) -> Any:
    """Calls travel as bytes, since `multiprocessing` would move an agent's tensors elsewhere."""
    with one_thread(), warnings.catch_warnings(action="ignore"):  # the caller has had its warnings
        return pickle.loads(pickled)()
