"""Run a study's longest linear jobs faster: `python -m tools.compiled exits`.

`dsdqn_lite/linear.py` is written to be read, and spends most of its time calling NumPy on small
arrays. This is the same rule, with the same random numbers and the real environments, compiled by
Numba. A test holds the two to the same episodes. It does the jobs that it can in `runs/STUDY`;
`dsdqn-lite study STUDY` then does the rest, and writes the tables.
"""

import argparse
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from dsdqn_lite.agent import Agent
from dsdqn_lite.linear import BLOCK, DIVERGED, Limits, LinearRun, random_actions
from dsdqn_lite.locks import owning
from dsdqn_lite.settings import LinearSettings
from dsdqn_lite.studies import declaration, workers
from dsdqn_lite.studies.folder import Folder
from dsdqn_lite.studies.jobs import Job
from dsdqn_lite.studies.runner import raise_any, run_all
from dsdqn_lite.studies.transfer_job import CONTROLS, TransferJob
from dsdqn_lite.transferring import Transfer, goal_seed, tabulate

compiled = njit(fastmath={"contract", "reassoc"})


def suits(job: Job) -> bool:
    """Say whether the job is one-step Q-learning from w = 0, on a shipped network."""
    return (
        isinstance(job, TransferJob)
        and not job.needs
        and job.encoder not in CONTROLS
        and job.method.transform in ("none", "centred")
        and not (job.method.old_head or job.method.fine_tune or job.options["trace"])
        and job.options["bias"]
    )


class CompiledJob(TransferJob):
    def transfer(
        self, source: Agent, relative_steps: list[float], **options: Any
    ) -> tuple[Transfer, dict[float, float]]:
        _, sizes = super().transfer(source, relative_steps, max_steps=1)
        options = self.options | options
        seed, count, episodes, steps, target = map(
            options.pop, ("seed", "runs", "max_episodes", "max_steps", "target_return")
        )
        settings = LinearSettings(**options)
        target = np.inf if target is None else target
        limits = Limits(episodes, steps or np.inf, target, settings.window)
        mean = source.features(source.observations).astype(float).mean(axis=0)
        update = updater(source, mean * (self.method.transform == "centred"), settings)

        runs = []
        for size in sizes:
            for number in range(count):
                goal, rng = goal_seed(seed, number), np.random.default_rng([seed, number])
                with closing(self.task.make(goal)) as env:
                    runs.append(LinearRun(size, number, goal, env, rng))
                    learn(update, source._network.weights[2].shape[1:], runs[-1], limits, settings)
        return tabulate(runs, episodes), sizes


def learn(
    update: Callable,
    shape: tuple[int, ...],
    run: LinearRun,
    limits: Limits,
    settings: LinearSettings,
) -> None:
    """Play one run to its outcome. `shape` gives the widths of the network's two layers.

    An update with a step size of 0 only looks at an episode's first state.
    """
    env, alpha, last = run.env, run.step_size, limits.steps
    actions = int(env.action_space.n)  # type: ignore[attr-defined]
    w, phi, score, step = np.zeros((actions, shape[1] + 1)), np.ones(shape[1] + 1), 0.0, 0
    memory = np.zeros(sum(shape), np.float32)
    state, _ = env.reset(seed=int(run.rng.integers(2**31)))
    _, greedy = update(w, phi, memory, 0, 0.0, state, False, 0.0)

    while not run.outcome and step < last:
        if step % BLOCK == 0:
            random = random_actions([run], actions, step, settings)[:, 0].tolist()
        drawn = random[step % BLOCK]
        action = greedy if drawn < 0 else drawn
        state, reward, terminated, truncated, _ = env.step(action)
        step, reward = step + 1, float(reward)
        delta, greedy = update(w, phi, memory, action, reward, state, terminated, alpha)
        score += reward
        if not abs(delta) < DIVERGED:
            run.outcome = "diverged"
        elif terminated or truncated:
            run.returns.append(score)
            run.ends.append(step)
            score, run.outcome = 0.0, limits.after_episode(run.returns)
            _, greedy = update(w, phi, memory, 0, 0.0, env.reset()[0], False, 0.0)
    run.outcome, run.steps, run.weights = run.outcome or "capped", step, w


def updater(agent: Agent, mean: np.ndarray, settings: LinearSettings) -> Callable:
    """Compile the step that moves w, makes φ the next state's, and returns δ and its action."""
    w1, b1, w2, b2 = (weight[0].numpy() for weight in agent._network.weights[:-2])
    codec, convolutions = agent._codec, agent._network.convolutions
    ones = np.ones(codec.size, np.float32)
    scale, offset = (ones, 0 * ones) if codec.affine is None else (codec.scale, codec.offset)
    # A dense first layer is a convolution with one patch. List where each input lies among them.
    index = convolutions[0].index.numpy() if convolutions else np.arange(codec.size)
    patch, row = np.divmod(np.argsort(index).astype(np.uint64), len(w1))
    starts = np.searchsorted(np.sort(index), np.arange(codec.size + 1)).astype(np.uint64)
    biases, filters = np.tile(b1[0], len(index) // len(w1)), w1.shape[1]
    gamma, normalise, d, dense = settings.gamma, settings.normalise, len(mean), not convolutions

    @compiled
    def encode(state: np.ndarray, memory: np.ndarray, afresh: bool) -> np.ndarray:
        """Return φ. Most inputs are 0 and most units as they just were, so skip those.

        `memory` holds the last state's first layer, then its second before the ReLU.
        """
        x, h = state.ravel().astype(np.float32) * scale + offset, biases.copy()
        patches = h.reshape(-1, filters)
        for i in range(len(x)):
            if x[i]:
                value = x[i]
                for place in range(starts[i], starts[i + 1]):
                    at, k = patch[place], row[place]
                    for j in range(filters):
                        patches[at, j] += value * w1[k, j]
        old, y = memory[: len(h)], memory[len(h) :]
        if afresh or dense:  # so that rounding errors do not pile up
            old[:], y[:] = 0, b2[0]
        for i in range(len(h)):
            new = max(h[i], np.float32(0))
            h[i], old[i] = new - old[i], new
        on, count = np.empty(len(h), np.uint64), 0
        for i in range(len(h)):  # without a branch, which the processor would often guess wrong
            on[count] = i
            count += h[i] != 0
        for first in range(0, count - 3, 4):  # four rows at a time, so that y is written less often
            p, q, r, s = on[first], on[first + 1], on[first + 2], on[first + 3]
            hp, hq, hr, hs = h[p], h[q], h[r], h[s]
            for j in range(d):
                y[j] += hp * w2[p, j] + hq * w2[q, j] + hr * w2[r, j] + hs * w2[s, j]
        for p in on[count - count % 4 : count]:
            for j in range(d):
                y[j] += h[p] * w2[p, j]
        phi = np.ones(d + 1)
        for j in range(d):
            phi[j] = max(y[j], 0) - mean[j]
        return phi

    @compiled
    def update(
        w: np.ndarray,
        phi: np.ndarray,
        memory: np.ndarray,
        action: int,
        reward: float,
        state: np.ndarray,
        terminated: bool,
        alpha: float,
    ) -> tuple[float, int]:
        next_phi, q = encode(state, memory, alpha == 0), np.empty(len(w))
        for a in range(len(w)):
            q[a] = dot(w[a], next_phi)
        delta = reward + (0.0 if terminated else gamma * q.max()) - dot(w[action], phi)
        change = alpha * delta / (dot(phi, phi) if normalise else 1.0)
        for j in range(d + 1):
            w[action, j] += change * phi[j]
            phi[j] = next_phi[j]
        q[action] = dot(w[action], phi)
        return delta, int(q.argmax())

    return update


@compiled
def dot(u: np.ndarray, v: np.ndarray) -> float:
    total = 0.0
    for j in range(len(u)):
        total += u[j] * v[j]
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", help="a study that comes with the module, or a .toml file")
    path = declaration.find(parser.parse_args().study)
    out = Path("runs", path.stem).absolute()
    with owning(out):
        folder = Folder(out)
        jobs = declaration.read(path, folder.old_groups)
        todo = [CompiledJob(**vars(job)) for job in folder.unfinished(jobs) if suits(job)]
        folder.claim(jobs)
        with workers.local(workers.available_cores()) as pool:
            raise_any(run_all(pool, [*todo], folder, "cpu"), "These jobs failed.")


if __name__ == "__main__":
    main()
