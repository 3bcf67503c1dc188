"""`ds.from_torch`: an agent from a network that was made elsewhere."""

import copy
import warnings
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from . import deep, own, recipes, tasks
from .agent import KEPT_STATES, Agent, history_table
from .algorithms import BUILT_IN
from .evaluation import visited
from .saving import files
from .settings import Settings
from .support.devices import CPU
from .support.threads import computing
from .tasks.adapters import ToObservations
from .tasks.observations import Codec, layout


@computing()
def from_torch(encoder: nn.Module, task: tasks.TaskLike, *, head: nn.Module | None = None) -> Agent:
    """Make an agent from a copy of a network, such as one that Stable-Baselines3 has trained.

    Its `observations` come from 1,000 steps of its own play, or with no head of random play.

    Args:
        encoder: Maps a float tensor of n observations, as the task gives them, to (n, d). For a
            Dict or Tuple space, it gets a dict or tuple of such tensors. In any later training,
            frozen layers stay frozen, and layers in eval mode stay in it.
        task: The task that it was made for.
        head: The layer from features to Q-values, which is kept as the linear map that it
            computes. Without one, the agent can be inspected, transferred and fine-tuned, but
            cannot play.
    """
    task = tasks.task(task)
    if not isinstance(encoder, nn.Module):
        raise ValueError(f"encoder must be an nn.Module that is already made, not {encoder!r}.")
    space, actions = task.observation_space(), task.actions()
    codec = Codec(space, **Settings().reading)
    with own.blaming(f"On observations of {layout(space)}, the encoder"):
        module = own.Encoder(
            _copied(encoder, torch.float32), ToObservations(codec), codec.input_size
        )
    d = module.width
    if head is None and d == actions:
        warnings.warn(
            f"The encoder gives {d} features, one for each action. If those are Q-values, give its "
            "last layer as `head`, and the rest as `encoder`.",
            stacklevel=3,
        )
    rows = torch.zeros(actions, d + 1) if head is None else _linear_map(head, d, actions)
    layer = deep.network.Head(rows[None, :, :-1].contiguous(), rows[None, :, -1:].contiguous())
    layer.requires_grad_(head is None or any(w.requires_grad for w in head.parameters()))
    network = deep.network.Network(deep.network.EachSeed([module]), layer, quantiles=0)

    usual = recipes.defaults(task, BUILT_IN["dqn"], 0, codec)
    usual |= Settings().reading | {"conv": (), "hidden": (d,), "lambda_max": 0}
    agent = Agent(
        task=str(task),
        algorithm="imported",
        seed=0,
        steps=0,
        best_step=0,
        settings=Settings(**usual),
        history=history_table([]),
        versions=files.library_versions(),
        _codec=codec,
        _network=network,
        _last=network,
        _states=np.zeros((0, *codec.shape), codec.dtype),
    )
    states = visited(None if head is None else agent, task, KEPT_STATES)
    return replace(agent, _states=codec.arrays(states).astype(codec.dtype))


@torch.no_grad()
def _linear_map(head: nn.Module, d: int, actions: int) -> Tensor:
    """Return its weights with the bias last, by what it does: a hook may stand in between."""
    refusal = f"head must be linear, like an nn.Linear({d}, {actions}), and {head!r} is not."
    x = 10 * torch.randn(8, d, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    try:
        layer = _copied(head, torch.float64).eval()
        bias, found = layer(x.new_zeros(1, d)), layer(x.clone())
        w = torch.cat([layer(rows) for rows in torch.eye(d, dtype=x.dtype).split(256)]) - bias
    except Exception as error:
        raise ValueError(refusal) from error
    if found.shape != (8, actions) or not torch.allclose(found, x @ w + bias, 1e-4, 1e-4):
        raise ValueError(refusal)
    return torch.cat([w, bias]).T.float()


def _copied(module: nn.Module, dtype: torch.dtype) -> nn.Module:
    return copy.deepcopy(own.Own(module)).to(CPU, dtype).online
