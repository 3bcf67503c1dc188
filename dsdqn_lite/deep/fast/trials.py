"""The test that a short cut has to pass."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Results = Callable[[], Sequence[Tensor]]


def agree(short_cut: Results, plain: Results, tolerance: float) -> bool:
    """Say whether each row of each result is the plain one's, within a share of its own size."""
    try:
        pairs = list(zip(short_cut(), plain(), strict=True))
        return all(_close(found, expected, tolerance) for found, expected in pairs)
    except Exception:  # if the plain code is at fault, it will say so when it is used
        return False


def undone(call: Callable[[], Tensor | None], state: Sequence[Tensor]) -> list[Tensor]:
    """Return what a call gives and what it leaves in `state`, and then undo it."""
    before = [x.clone() for x in state]
    try:
        with torch.random.fork_rng(devices=[]):
            result = call()
        return [x.clone() for x in (state if result is None else [result, *state])]
    finally:
        for x, old in zip(state, before, strict=True):
            x.copy_(old)


def random(*shape: int, dtype: torch.dtype = torch.float64) -> Tensor:
    """Return normal numbers that depend only on their shape, and use up nobody's random stream."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)), dtype=dtype)


def _close(found: Tensor, expected: Tensor, tolerance: float) -> bool:
    error, size = (x.reshape(len(x), -1).abs().amax(dim=1) for x in (found - expected, expected))
    return found.shape == expected.shape and bool((error <= tolerance * size).all())
