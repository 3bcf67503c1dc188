"""What depends on the hardware: choosing it, its memory, and making it run fast."""

import gc
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor

from .threads import most_threads, torch_threads

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def choose_device(name: str | torch.device) -> torch.device:
    kind, _, index = str(name).strip().lower().partition(":")
    if kind not in ("auto", "cpu", "cuda") or (index and not index.isdigit()):
        raise ValueError(f'device must be "auto", "cpu", "cuda" or "cuda:N", not {name!r}.')
    if kind == "cpu" or (kind == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if int(index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"device is {name!r}, but PyTorch sees {torch.cuda.device_count()} CUDA GPUs. "
            'Use device="auto", or in Colab choose Runtime > Change runtime type > GPU.'
        )
    return torch.device("cuda", int(index or torch.cuda.current_device()))


def total_memory() -> int:
    """Return the CPU's, in bytes. A container may allow far less than its machine has."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # there is no container, or it has no limit
        total = min(total, int(CONTAINER_LIMIT.read_text(encoding="ascii")))
    return total


def free_memory() -> int:
    unused = total_memory() - psutil.Process().memory_info().rss
    return min(psutil.virtual_memory().available, unused)


def require_memory(size: int, what: str, device: torch.device) -> None:
    if device.type == "cuda":
        total = torch.cuda.get_device_properties(device).total_memory
    else:
        total = total_memory()
    if size > 0.8 * total:
        raise ValueError(
            f"{what} would take {size / 1e9:,.1f} GB, and {device} has {total / 1e9:.1f} GB in "
            "all. Ask for less, or for fewer seeds or runs at once."
        )


@contextmanager
def tuned_for_speed(device: torch.device) -> Iterator[None]:
    """Make `device` current, or on a CPU round numbers below 10⁻³⁸ to zero.

    Adam's averages for a dead unit decay into that range, where many CPUs are very slow.
    """
    if device.type == "cuda":
        with torch.cuda.device(device):
            yield
        return
    with torch_threads(most_threads()):
        # This starts them all. One that started later would go on rounding so for good.
        torch.ones(torch.get_num_threads() * 2**16)
    was_flushing = not torch.tensor(1e-30).mul(1e-10).is_nonzero()
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


def seed_torch(rng: np.random.Generator, device: torch.device) -> None:
    """Seed PyTorch's random numbers on the CPU and on `device`, and on no other."""
    seed = int(rng.integers(2**63))
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)


class CudaGraph:
    """Record the kernels of a function of tensors once, then launch them all with one call.

    The function must keep its shapes, never read a value back to the CPU, and take everything
    that changes from its arguments or from tensors that are changed in place.
    """

    EAGER_CALLS = 3  # ordinary calls come first, so that Adam and cuBLAS can set themselves up

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.calls = 0
        self.stream = torch.cuda.Stream()
        self.graph = torch.cuda.CUDAGraph()
        self.inputs: list[Tensor] = []
        self.output = None

    def __call__(self, *inputs: Tensor) -> Any:
        self.calls += 1
        if self.calls <= self.EAGER_CALLS:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                output = self.function(*inputs)
            torch.cuda.current_stream().wait_stream(self.stream)
            return output
        if self.calls == self.EAGER_CALLS + 1:
            self.record(inputs)
        if not self.inputs:
            return self.function(*inputs)
        for fixed, x in zip(self.inputs, inputs, strict=True):
            fixed.copy_(x)
        self.graph.replay()
        return self.output

    def record(self, inputs: tuple[Tensor, ...]) -> None:
        """Record the kernels, which runs none of them. If that fails, `self.inputs` stays empty."""
        fixed = [x.clone() for x in inputs]
        gc.collect()  # to free an earlier run's graph during the recording would be an error
        try:
            # A failed recording would leave its own stream current.
            with torch.cuda.stream(self.stream), torch.cuda.graph(self.graph, stream=self.stream):
                self.output = self.function(*fixed)
            self.inputs = fixed
        except RuntimeError as error:
            cause = str(error).splitlines()[0]
            message = f"Recording a CUDA graph failed, so training goes on, more slowly: {cause}"
            warnings.warn(message, stacklevel=2)
            # The failure leaves PyTorch's random numbers unusable, until a recording ends well.
            with torch.cuda.graph(torch.cuda.CUDAGraph(), stream=self.stream):
                fixed[0].clone()
