import gc
import weakref
from functools import partial

import numpy as np
import pytest
import torch

import dsdqn_lite as ds
from dsdqn_lite.deep.actor import Episode
from dsdqn_lite.deep.journal import Journal
from dsdqn_lite.deep.pairs import Clusters
from dsdqn_lite.deep.replay import Replay, Transitions
from dsdqn_lite.tasks.observations import Codec

from .environments import Counter, Fork, Watched
from .helpers import LEARN, assert_same_agents, finished_run, quick


@pytest.mark.parametrize(
    "algorithm, pairs", [("dqn", "random"), ("ds-dqn", "random"), ("ds-dqn", "kmeans")]
)
def test_agents_learn_known_q_values(algorithm, pairs):
    for agent in quick(Fork, algorithm, [0, 1], 1500, pairs=pairs, **LEARN):
        np.testing.assert_allclose(agent.last.q_values([0, 1]), [[0.5, 0.9], [1, -1]], atol=0.03)
        assert ds.evaluate(agent.last, Fork, episodes=3).tolist() == [1, 1, 1]


def test_a_time_limit_keeps_its_value_and_a_termination_does_not():
    class Endless(Counter):
        def step(self, action):
            return np.zeros(1, np.float32), *super().step(action)[1:]

    for terminate, value in ((False, 10), (True, 1)):
        (agent,) = quick(partial(Endless, 1, terminate), "dqn", steps=3000, **LEARN)
        np.testing.assert_allclose(agent.last.q_values([[0]]).max(), value, rtol=0.03)


@pytest.mark.parametrize("terminate", [True, False])
@pytest.mark.parametrize("envs", [1, 3])
def test_replay_never_joins_two_episodes(terminate, envs):
    run = finished_run(partial(Counter, 3, terminate), seeds=[0, 1], envs=envs)
    rows = Transitions(
        *(column[: len(run.replay)].flatten().tolist() for column in run.replay.rows)
    )
    stored = set(zip(rows.state, rows.next_state, rows.terminated, strict=True))
    assert stored == {(0, 1, False), (1, 2, False), (2, 3, terminate)}


def test_replay_keeps_the_latest_and_each_seed_draws_its_own():
    replay = Replay(5, 2, Codec(Counter().observation_space), torch.device("cpu"))
    for start in (0, 4):
        number = torch.arange(start, start + 4)[:, None] + torch.tensor([0, 100])
        state = number[..., None].float()
        replay.add(Transitions(state, number, number.float(), state, number < 0))
    drawn = replay.sample([np.random.default_rng(seed) for seed in (0, 1)], 3, 50)
    assert set(drawn.action[:, 0].flatten().tolist()) == {3, 4, 5, 6, 7}
    assert set(drawn.action[:, 1].flatten().tolist()) == {103, 104, 105, 106, 107}
    assert (drawn.state[..., 0] == drawn.action).all()


def test_kmeans_draws_one_state_from_each_cluster():
    run = finished_run(partial(Counter, 4))
    rngs = [np.random.default_rng(0)]
    drawn = Clusters(run.replay, run.codec, 4, rngs).sample(rngs, 10)
    assert drawn[:, 0, :, 0].sort().values.tolist() == [[0, 1, 2, 3]] * 10


def test_the_number_of_updates_follows_the_settings():
    run = finished_run("CartPole-v1", steps=500, warmup_steps=100, steps_per_update=2.5)
    assert (run.step, run.update.adam.steps) == (500, 160)


@pytest.mark.parametrize("task", ["CartPole-v1", "LunarLander-v3", "MinAtar/Breakout-v1"])
def test_a_seed_repeats_and_another_differs(task):
    first, other = quick(task, seeds=[0, 1], steps=300)
    assert_same_agents([first, other], quick(task, seeds=[0, 1], steps=300))
    assert not np.array_equal(first.head, other.head)


def test_seeds_share_nothing():
    options = {"pairs": "kmeans", "clusters": 4, "max_grad_norm": 0.1, "lambda_step": 1e-3}
    assert_same_agents(quick(seeds=[0, 1], **options)[:1], quick(seeds=[0, 7], **options)[:1])


def test_dqn_is_ds_dqn_without_the_penalty():
    assert_same_agents(quick(algorithm="dqn", lambda_max=5), quick(lambda_max=0))


@pytest.mark.parametrize("pairs", ["random", "kmeans"])
def test_the_penalty_lowers_the_logged_state_correlation(pairs):
    options = {"seeds": [0, 1], "steps": 2000, "learning_rate": 3e-3, "pairs": pairs}
    plain, penalised = quick(algorithm="dqn", **options), quick(lambda_max=10, **options)
    for a, b in zip(plain, penalised, strict=True):
        logged = [agent.history["state_correlation"].iloc[-1] for agent in (a, b)]
        assert logged[1] < logged[0] - 0.3
        measured = ds.measures.state_correlation(a.last.features(a.observations))
        assert logged[0] == pytest.approx(measured, abs=0.1)


def test_lambda_rises_with_steps_or_with_episodes():
    options = {"steps": 300, "lambda_max": 0.5, "steps_per_round": 1}
    history = quick(Counter, **options)[0].history
    assert history["step"].tolist() == list(range(3, 301, 3))
    assert set(history["episode_return"]) == {3}
    expected = 0.5 * np.minimum(1, (history["step"] - 1) / 90)
    np.testing.assert_allclose(history["penalty_weight"], expected)
    history = quick(Counter, lambda_step=0.1, **options)[0].history
    np.testing.assert_allclose(history["penalty_weight"][:7], [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.5])


def test_the_best_network_comes_after_the_ramp_and_is_the_latest_on_a_tie():
    network = finished_run(Counter).network
    journal = Journal(network, window=2, first_eligible_step=4)
    for step, score in enumerate([9, 9, 0, 1, 5, 1, 5, 0, 0], 1):
        network.weights[0].fill_(step)
        journal.record(Episode(0, step, score), 0, 0, 0)
    assert journal.best_step[0] == 7
    assert (journal.best.weights[0] == 7).all()


def test_encoder_and_head_have_their_own_rates():
    (start,) = quick(steps=0)
    states = np.eye(4)
    frozen = quick(learning_rate=0, head_learning_rate=0.01)[0].last
    np.testing.assert_array_equal(frozen.features(states), start.features(states))
    assert not np.array_equal(frozen.head, start.head)
    np.testing.assert_array_equal(quick(head_learning_rate=0)[0].last.head, start.head)


def test_q_is_features_times_head():
    (agent,) = quick()
    phi = agent.features(agent.observations)
    expected = phi @ agent.head[:, :-1].T + agent.head[:, -1]
    np.testing.assert_allclose(agent.q_values(agent.observations), expected, atol=1e-5)


def test_a_diverged_network_is_reported():
    with pytest.warns(UserWarning, match="Seed 0 diverged"):
        quick(learning_rate=1e30)


def test_training_leaves_global_state_alone_and_closes_its_environments():
    made, closed = [], []

    def task():
        env = Watched(Counter(), lambda: None)
        env.close = lambda: closed.append(env)
        made.append(env)
        return env

    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    quick(task, seeds=[0, 1], steps=50, pairs="kmeans")
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()
    assert torch.tensor(1e-30) * 1e-10 > 0  # denormals are back
    assert len(closed) == len(made)


def test_watching_shows_the_run_as_it_goes_and_does_not_change_it():
    seen = []
    watched = quick(seeds=[0, 1], steps=6400, steps_per_update=32, watch=seen.append)
    assert_same_agents(watched, quick(seeds=[0, 1], steps=6400, steps_per_update=32))
    assert [agents[1].steps for agents in seen] == list(range(0, 6401, 64))
    np.testing.assert_array_equal(seen[0][1].head, quick(seeds=[1], steps=0)[0].head)
    np.testing.assert_array_equal(seen[-1][1].head, watched[1].last.head)


@pytest.mark.parametrize("envs", [1, 2])
def test_a_random_action_is_held_across_rounds(envs):
    run = finished_run(Counter, steps=200 * envs, envs=envs, hold=5, steps_per_round=4)
    actions = run.replay.rows[1][: 200 * envs].reshape(40, 5, envs)
    assert (actions == actions[:, :1]).all()
    assert 0.25 < (actions[1:, 0] != actions[:-1, 0]).float().mean() < 0.75


@pytest.mark.parametrize("task", ["CartPole-v1", "MinAtar/Breakout-v1"])
def test_a_finished_run_frees_its_replay_at_once(task):
    gc.disable()
    try:
        replay = weakref.ref(finished_run(task, steps=8, envs=8).replay)
        assert replay() is None
    finally:
        gc.enable()
