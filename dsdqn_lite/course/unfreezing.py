"""Chapter 14's procedures, as it prints them, and the experiments of unfreeze.toml."""

# mypy: disable-error-code="arg-type"

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import dsdqn_lite as ds
from dsdqn_lite.agent import Agent
from dsdqn_lite.tasks import Task

GENTLY = {"epsilon_start": 0.05, "warmup_epsilon": 0.05}
BINS = 20


def train(agents: list[Agent], task: Task, steps: int, **settings: Any) -> list[Agent]:
    """Go on training whole networks by DQN. By default, ε falls as the linear learner's does."""
    usual = {"algorithm": "dqn", "epsilon_fraction": min(5000 / steps, 1), "epsilon_end": 0.05}
    seeds = [agent.seed for agent in agents]
    return ds.train(
        task, start=agents, seeds=seeds, steps=steps, progress=False, **usual | settings
    )


def untrained(agent: Agent, draw: int = 1) -> Agent:
    seed = agent.seed + 1000 * draw
    return ds.train(agent.task, "dqn", seeds=[seed], steps=0, progress=False)[0]


def new_head(agent: Agent) -> Agent:
    return agent.with_weights([*agent.weights[:-1], untrained(agent).weights[-1]])


def shrunk(agent: Agent, keep: float = 0.3) -> Agent:
    pairs = zip(agent.weights, untrained(agent).weights, strict=True)
    return agent.with_weights([keep * old + (1 - keep) * new for old, new in pairs])


def revived(agent: Agent) -> Agent:
    for draw in range(1, 21):  # many a random unit is dormant too, so keep drawing
        activity = agent.features(agent.observations).mean(axis=0)
        asleep = np.flatnonzero(activity < 0.1 * activity.mean())
        *lower, w, b, head = agent.weights
        *_, new_w, new_b, _ = untrained(agent, draw).weights
        w[:, asleep], b[:, asleep], head[:, asleep] = new_w[:, asleep], new_b[:, asleep], 0
        agent = agent.with_weights([*lower, w, b, head])
    return agent


def solve(agent: Agent, task: Task, steps: int) -> tuple[Agent, pd.DataFrame]:
    """Fit a linear probe by least squares. Return the agent with that head, and its episodes."""
    options = {"learner": "least-squares", "runs": 1, "seed": agent.seed, "progress": False}
    result = ds.transfer(agent, task, max_steps=steps, **options)
    return agent.with_weights([*agent.weights[:-1], result.weights[0]]), result.episodes


def vital_signs(agent: Agent, first: Agent, states: np.ndarray) -> dict[str, float]:
    """Measure a network on some states. `first` is the same network before it was unfrozen."""
    phi, q = agent.features(states), np.sort(agent.q_values(states), axis=1)
    now, then = (x - x.mean(axis=0) for x in (phi, first.features(states)))
    cosine = (now * then).sum() / (np.linalg.norm(now) * np.linalg.norm(then))
    return {
        "dormant": np.mean(phi.mean(axis=0) < 0.1 * phi.mean()),
        "rank": ds.measures.effective_rank(phi),
        "turn": np.degrees(np.arccos(min(cosine, 1))),
        "length": np.linalg.norm(phi, axis=1).mean(),
        "value": q[:, -1].mean(),
        "gap": np.median(q[:, -1] - q[:, -2]),
    }


STARTS = {"from scratch": untrained, "new head": new_head, "shrunk": shrunk, "revived": revived}


def on_new_task(
    agents: list[Agent], changes: dict, steps: int, arm: str, rates: dict, n_step: int = 5
) -> pd.DataFrame:
    """Return each network's mean return in twentieths of the run, with what else was measured."""
    task = ds.task(agents[0].task, **changes)
    tables = _curves(agents, task, steps, arm, learning_rate=rates.get(arm), n_step=n_step)
    return pd.concat(t.assign(seed=agent.seed) for agent, t in zip(agents, tables, strict=True))


def trial(agents: list[Agent], changes: dict, steps: int, arm: str, rate: float) -> pd.DataFrame:
    """Return each network's area at that learning rate, from runs that are not reported."""
    others = [replace(agent, seed=agent.seed + 100) for agent in agents]
    curves = on_new_task(others, changes, steps, arm, {arm: rate})
    return curves.groupby("seed")["episode_return"].mean().reset_index(name="area")


def _curves(
    agents: list[Agent], task: Task, steps: int, arm: str, **settings: Any
) -> Iterator[pd.DataFrame]:
    def joined(stages: list[pd.DataFrame], tenths: list[int]) -> pd.DataFrame:
        parts = [
            ds.measures.binned_returns(stage, steps * n // 10, BINS * n // 10)["episode_return"]
            for stage, n in zip(stages, tenths, strict=True)
        ]
        ends = np.arange(1, BINS + 1) * steps // BINS
        return pd.DataFrame({"step": ends, "episode_return": np.concatenate(parts)})

    if arm == "frozen":
        yield from (joined([solve(agent, task, steps)[1]], [10]) for agent in agents)
    elif arm == "fitted head":
        fitted, firsts = zip(*(solve(agent, task, steps // 5) for agent in agents), strict=True)
        lasts = train(list(fitted), task, steps * 4 // 5, **GENTLY, **settings)
        yield from (joined([a, b.history], [2, 8]) for a, b in zip(firsts, lasts, strict=True))
    else:
        starts = agents if arm == "fine-tuned" else [STARTS[arm](agent) for agent in agents]
        seen: list[list[Agent]] = []
        lasts = train(starts, task, steps, watch=seen.append, **settings)
        ends = np.arange(BINS + 1) * steps // BINS
        chosen = [next(then for then in seen if then[0].steps >= end) for end in ends]
        for i, last in enumerate(lasts):
            signs = [vital_signs(then[i], starts[i], last.observations) for then in chosen]
            yield pd.DataFrame(signs).assign(step=ends).merge(joined([last.history], [10]), "left")
