"""Keep to one thread only those layers that several would round differently.

A library may split a long sum between threads, and which sums it splits depends on the processor.
On Pong it is one or two, and they should not cost the other layers their threads.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ...support.threads import torch_threads


class Steady:
    """`function` returns tensors or fills its arguments, and may safely be called twice."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.agrees: dict[tuple, bool] = {}  # by the number of threads and the arguments' shapes

    def __call__(self, *arguments: Any) -> Any:
        if (several := torch.get_num_threads()) == 1:
            return self.function(*arguments)
        case = (several, *(x.shape if isinstance(x, Tensor) else x for x in arguments))
        if case not in self.agrees:
            outcomes = (self._outcome(threads, arguments) for threads in (1, several))
            self.agrees[case] = all(map(torch.equal, *outcomes))
        if self.agrees[case]:
            return self.function(*arguments)
        with torch_threads(1):
            return self.function(*arguments)

    def _outcome(self, threads: int, arguments: tuple) -> list[Tensor]:
        with torch_threads(threads):
            result = self.function(*arguments)
        results = result if isinstance(result, tuple) else (result,)
        return [x.clone() for x in (*results, *arguments) if isinstance(x, Tensor)]
