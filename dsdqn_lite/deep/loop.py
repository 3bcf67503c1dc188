"""The training loop of every algorithm, for many seeds at once.

With the penalty between states, it is Algorithm 1 of Sathish, Goyal and Diddigi (2025).
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from .. import losses, measures
from ..support import validate
from ..support.devices import require_memory, seed_torch, tuned_for_speed
from ..support.hyperparameters import ramp
from ..tasks import Task
from ..tasks.observations import Codec
from .actor import Actor
from .algorithms import Algorithm
from .fast import blocks, encoding
from .fast.update import FastUpdate
from .frames import FrameReplay
from .journal import Journal
from .networks import Network, new_network
from .pairs import Clusters
from .rehearsal import rehearse
from .replay import Replay
from .settings import Settings

MEASURED_STATES = 256  # the logged measures of φ are over this many states from the replay
WEIGHTS, PLAY, LEARN, MEASURE, TORCH = range(5)  # each seed has a random stream for each purpose


class Run:
    """Everything that changes while a group of seeds trains."""

    def __init__(
        self,
        task: Task,
        algorithm: Algorithm,
        seeds: list[int],
        steps: int,
        settings: Settings,
        codec: Codec,
        start: Network | None = None,
    ) -> None:
        """`start` is a network to go on training, with one seed for each of `seeds`."""
        self.seeds, self.steps, self.settings, self.codec = seeds, steps, settings, codec
        device = torch.device(codec.device)
        self.step, self.algorithm = 0, algorithm
        validate.whole("seeds × envs", len(seeds) * settings.envs, high=10 * validate.MOST)
        require_memory(len(seeds) * _minibatch_bytes(settings, codec), "A round's batches", device)
        self.replay = (FrameReplay if settings.stacked_frames else Replay)(
            settings.replay_capacity, len(seeds), codec, device, settings.envs
        )
        self.actor = Actor(task, seeds, settings.envs, settings.hold, codec)
        rngs = self.streams(WEIGHTS)
        self.network = start or new_network(algorithm, codec, self.actor.actions, settings, rngs)
        self.journal = Journal(self.network, settings.best_window, settings.ramp_fraction * steps)
        self.update = FastUpdate(self.network, codec, settings, algorithm, rngs)
        self.take_step = self.update.quickened(self.update)
        self.take_steps_in_blocks = blocks.if_quicker(self.update)
        self.q_by_torch = self.update.quickened(self.network)
        self.q_by_numpy = encoding.q_function(self.network, codec, settings.envs)
        if algorithm.own_parts:
            with self.computing():
                rehearse(self.update)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Set PyTorch up for `rounds`, and afterwards leave it as it was."""
        device = self.network.device
        with (
            tuned_for_speed(device),
            torch.random.fork_rng(devices=[device] if device.type == "cuda" else []),
            # A CUDA graph recorded in inference mode would break the caller's own graphs later.
            torch.inference_mode(device.type == "cpu" and self.update.is_written_out),
        ):
            yield

    def streams(self, purpose: int) -> list[np.random.Generator]:
        """Return a generator per seed that depends only on the seed, the purpose and the step."""
        return [np.random.default_rng([seed, purpose, self.step]) for seed in self.seeds]

    def rounds(self) -> Iterator[int]:
        """Play and learn until the next checkpoint or the end, yielding the step after each round.

        Episodes, random streams and clusters start afresh here, so a checkpoint need not hold them.
        """
        s = self.settings
        stop = min((self.step // s.checkpoint_every + 1) * s.checkpoint_every, self.steps)
        play_rngs, learn_rngs = self.streams(PLAY), self.streams(LEARN)
        self.actor.restart(play_rngs)
        self.replay.forget_episodes()
        if not self.update.is_written_out:  # a user's part may draw from PyTorch, as dropout does
            seed_torch(self.streams(TORCH)[0], self.network.device)
        clusters, measured = None, None

        while self.step < stop:
            start, weights = self.step, self.penalty_weights()
            epsilon = ramp(start, s.epsilon_fraction * self.steps, s.epsilon_start, s.epsilon_end)
            transitions, episodes = self.actor.play(
                self.greedy,
                s.warmup_epsilon if start < s.warmup_steps else epsilon,
                play_rngs,
                first_step=start,
                steps=min(s.steps_per_round, stop - start),
            )
            if s.clip_rewards:  # only for learning: the episodes' returns are the true ones
                transitions.reward.sign_()
            self.replay.add(transitions)
            self.step += len(transitions.action)

            if measured is None or self.passed(max(self.steps / 100, 500), start):
                measured = self.measure_features()
            for episode in episodes:
                i = episode.seed_index
                self.journal.record(episode, weights[i], *measured[i])

            if updates := self.updates_due(self.step) - self.updates_due(start):
                batches = list(self.replay.sample(learn_rngs, updates, s.batch_size))
                if s.lambda_max and s.pairs == "kmeans":
                    if clusters is None or self.passed(s.refit_every, start):
                        clusters = Clusters(self.replay, self.codec, s.clusters, learn_rngs)
                    batches.append(clusters.sample(learn_rngs, updates))
                self.update.schedule(weights, ramp(start, self.steps, 1, s.final_rate_fraction))
                self.learn(batches)
            if self.passed(s.target_every, start):
                self.update.copy_to_target()
            yield self.step

    def passed(self, period: float, start: int) -> bool:
        """Say whether a multiple of `period` fell in the round that began at `start`."""
        return self.step // period > start // period

    def updates_due(self, step: int) -> int:
        return int(max(step - self.settings.warmup_steps, 0) / self.settings.steps_per_update)

    def penalty_weights(self) -> list[float]:
        s, seeds = self.settings, range(len(self.seeds))
        if not self.algorithm.kind.ramps:
            return [s.lambda_max for _ in seeds]
        if s.lambda_step is None:
            return [ramp(self.step, s.ramp_fraction * self.steps, 0, s.lambda_max) for _ in seeds]
        return [min(s.lambda_step * self.journal.episodes(i), s.lambda_max) for i in seeds]

    def learn(self, batches: list[torch.Tensor]) -> None:
        if self.take_steps_in_blocks:  # a short cut for many seeds on a CPU
            return self.take_steps_in_blocks(*batches)
        for batch in zip(*batches, strict=True):
            self.take_step(*batch)

    def greedy(self, states: np.ndarray) -> np.ndarray:
        if self.q_by_numpy:  # a short cut for a few states at a time
            return self.q_by_numpy(states).argmax(axis=-1).ravel()
        inputs = self.codec.inputs(states).view(len(self.seeds), self.settings.envs, -1)
        return self.q_by_torch(inputs).cpu().numpy().argmax(axis=-1).ravel()

    def sample_states(self, count: int) -> torch.Tensor:
        return self.replay.states(self.streams(MEASURE), count)

    def measure_features(self) -> list[tuple[float, float]]:
        """Return each seed's state correlation and unit covariance."""
        inputs = self.codec.packed_inputs(self.sample_states(MEASURED_STATES))
        return [
            (measures.state_correlation(phi.numpy()), losses.unit_covariance(phi).item())
            for phi in self.network.features(inputs).cpu()
        ]


def _minibatch_bytes(s: Settings, codec: Codec) -> int:
    """Return the least that one seed's round takes: its minibatches, and one update's layers."""
    updates = math.ceil(max(s.steps_per_round, s.envs) / s.steps_per_update)
    stored = 2 * codec.pack(np.zeros(codec.shape, codec.dtype)).nbytes
    return s.batch_size * (updates * stored + 8 * (codec.size + sum(s.hidden) + s.quantiles**2))
