"""The deep rival of linear transfer: go on training the whole network, by DQN, on the new task."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .. import recipes
from ..agent import HISTORY, Agent, has_diverged
from ..algorithms import BUILT_IN
from ..deep.loop import PLAY, Run
from ..linear.loop import Limits, Record
from ..settings import LinearSettings, Settings
from ..tasks import Task
from ..training import assembly


def fine_tuned(
    agent: Agent,
    task: Task,
    rate: float,
    seeds: list[int],
    records: list[Record],
    limits: Limits,
    linear: LinearSettings,
    report: Callable[[int], Any],
) -> list[Agent]:
    """Fill in a record for each seed, and return the networks as they were when their runs ended.

    γ and ε are the linear learner's, there is no penalty, no auxiliary loss and no target or loss
    of the user's, and the rest is as the agent was trained.
    """
    if has_diverged(agent):
        for record in records:
            record.outcome = "diverged"
        return [agent] * len(seeds)
    steps, settings = int(limits.steps), _settings(agent, task, rate, int(limits.steps), linear)
    algorithm = BUILT_IN["qr-dqn" if settings.quantiles else "dqn"]
    tuned: dict[int, Agent] = {}
    with assembly.running(
        task, algorithm, seeds, steps, settings, start=[agent] * len(seeds)
    ) as run:
        for step in assembly.rounds(run):
            report(settings.steps_per_round)
            is_finite = run.network.head.w.isfinite().flatten(1).all(dim=1).tolist()
            for record, history, finite in zip(records, run.journal.rows, is_finite, strict=True):
                for first in range(len(record.ends) * len(HISTORY), len(history), len(HISTORY)):
                    if not record.outcome:
                        record.add(history[first + 1], int(history[first]), limits)
                if not (record.outcome or finite):
                    record.outcome, record.steps = "diverged", min(step, steps)
            over = {i for i, record in enumerate(records) if record.outcome or step >= steps}
            if over - set(tuned):
                tuned = {
                    i: x for i, x in enumerate(assembly.agents(run, task)) if i in over
                } | tuned
            if len(tuned) == len(seeds):
                break
        _play_out(run, records, limits)
    # A file of it is opened with the algorithm that has its encoder.
    return [replace(tuned[i].last, algorithm=agent.algorithm) for i in range(len(seeds))]


def _play_out(run: Run, records: list[Record], limits: Limits) -> None:
    """End one more episode in each run that is not over, with no learning, as a linear run does."""
    s, rngs, step = run.settings, run.streams(PLAY), run.step
    while not all(record.outcome for record in records):
        step += s.envs
        for env, _, score in run.actor.play(1, run.epsilon(), rngs)[1]:
            if not records[env // s.envs].outcome:
                records[env // s.envs].add(score, step, limits)


def _settings(
    agent: Agent, task: Task, rate: float, steps: int, linear: LinearSettings
) -> Settings:
    """Undo the cuts that were made to the agent's settings because its run was short."""
    then, now = (
        recipes.defaults(task, BUILT_IN["dqn"], length, agent._codec, agent.settings.recipe)
        for length in (agent.steps, max(steps, agent.steps))
    )
    cut = [name for name in recipes.SHORTENED if getattr(agent.settings, name) == then[name]]
    inherited = replace(agent.settings, **{name: now[name] for name in cut})
    return replace(
        inherited,
        learning_rate=rate,
        head_learning_rate=None,
        lambda_max=0.0,
        gamma=linear.gamma,
        epsilon_start=linear.epsilon_start,
        epsilon_end=linear.epsilon_end,
        epsilon_fraction=min(linear.epsilon_steps / steps, 1),
        warmup_steps=min(inherited.warmup_steps, steps // 10),
        checkpoint_every=steps,
    )
