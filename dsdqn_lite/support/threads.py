"""How many threads compute.

The threads of one operation wait for each other, so if another program has one of their cores,
each of our many small operations stalls, and a run can take many times as long. So one thread is
the rule, and the other cores are *spare*: code that can tell when they help may ask for them.
"""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import torch
from threadpoolctl import threadpool_limits

AT_IMPORT = torch.get_num_threads()
_has_spare: ContextVar[bool | None] = ContextVar("has_spare", default=None)


@contextmanager
def one_thread() -> Iterator[None]:
    """Compute on one thread, whatever has been set. Rounding depends on the number."""
    with torch_threads(1), threadpool_limits(1), _spare(False):
        yield


@contextmanager
def one_thread_unless_set() -> Iterator[None]:
    """The same, but for each library whose number of threads the user has chosen."""
    with ExitStack() as stack:
        if not _is_set("OMP", "MKL") and torch.get_num_threads() == AT_IMPORT:
            stack.enter_context(torch_threads(1))
            stack.enter_context(_spare(_has_spare.get() is not False and not _is_set("OPENBLAS")))
        if not _is_set("OMP", "MKL", "OPENBLAS"):
            stack.enter_context(threadpool_limits(1, user_api="blas"))
        yield


def has_spare_cores() -> bool:
    """Say whether the user has left them to us. In a pool of processes, the others have them."""
    return bool(_has_spare.get()) and multiprocessing.parent_process() is None


def has_spare_threads() -> bool:
    """PyTorch starts one for each whole core, so two halves of a core give it none to spare."""
    return has_spare_cores() and AT_IMPORT > 1


def most_threads() -> int:
    return AT_IMPORT if has_spare_cores() else torch.get_num_threads()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    if (before := torch.get_num_threads()) == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _spare(has_spare: bool) -> Iterator[None]:
    token = _has_spare.set(has_spare)
    try:
        yield
    finally:
        _has_spare.reset(token)


def _is_set(*libraries: str) -> bool:
    return any(os.environ.get(f"{library}_NUM_THREADS") for library in libraries)
