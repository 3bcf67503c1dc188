"""Chapter 10's experiments on the frozen Pong networks, for pong.toml."""

from typing import Any

import pandas as pd

import dsdqn_lite as ds
from dsdqn_lite.agent import Agent

PONG = "ALE/Pong-v5"


def old_heads(agents: list[Agent], difficulty: int) -> pd.DataFrame:
    """Score each network as it is, with the ε that a new head ends on."""
    task = ds.task(PONG, difficulty=difficulty)
    returns = [ds.evaluate(agent, task, episodes=10, epsilon=0.05).mean() for agent in agents]
    return pd.DataFrame({"seed": [agent.seed for agent in agents], "episode_return": returns})


def new_heads(
    agents: list[Agent],
    difficulty: int,
    steps: int,
    c: float | None = None,
    untrained: bool = False,
    first_seed: int = 0,
    **settings: Any,
) -> pd.DataFrame:
    """Return the curve of one linear run on each network. `c` is the relative step, if any."""
    task, curves = ds.task(PONG, difficulty=difficulty), []
    for agent in agents:
        encoder = agent
        if untrained:  # the weights that it began with
            (encoder,) = ds.train(
                PONG, "dqn", seeds=[agent.seed], steps=0, recipe="laptop", progress=False
            )
        unit = ds.measures.mean_square_length(encoder.features(agent.observations)) + 1
        settings |= {"step_size": c and c / unit, "seed": first_seed + agent.seed}
        result = ds.transfer(encoder, task, runs=1, max_steps=steps, progress=False, **settings)
        curve = result.curves(steps, diverged_return=-21, bins=20).drop(columns="run")
        curves.append(curve.assign(seed=agent.seed, outcome=result.runs["outcome"].item()))
    return pd.concat(curves)
