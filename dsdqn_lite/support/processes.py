"""Start processes that end with this one."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from types import ModuleType
from typing import Any

import psutil
from tqdm import tqdm


def available_cores() -> int:
    process = psutil.Process()  # macOS has no affinity
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def new_process() -> ProcessPoolExecutor:
    """Each process has an executor of its own, since one that dies breaks its whole executor."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_follow_parent)


def submit(process: ProcessPoolExecutor, function: Callable[..., Any], *args: Any) -> Future:
    """Hand a process its first or next call, without its running the caller's script again."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        return process.submit(function, *args)
    finally:
        sys.modules["__main__"] = main


def kill(process: ProcessPoolExecutor) -> None:
    for worker in list((process._processes or {}).values()):  # public only from Python 3.14
        worker.kill()


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and stop if the parent is killed."""

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    tqdm.set_lock(threading.RLock())  # its own is shared, and would outlive a killed process
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
