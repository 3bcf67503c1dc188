"""Real Atari games, and the replay that stores each frame once."""

import sys
from contextlib import closing
from dataclasses import replace
from unittest import mock

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator

import dsdqn_lite as ds
from dsdqn_lite.cli import main
from dsdqn_lite.deep.algorithms import BUILT_IN
from dsdqn_lite.deep.frames import FrameReplay
from dsdqn_lite.deep.networks import new_network
from dsdqn_lite.deep.settings import training_settings
from dsdqn_lite.studies import declaration
from dsdqn_lite.support.files import DATA
from dsdqn_lite.tasks import atari
from dsdqn_lite.tasks.observations import Codec
from dsdqn_lite.tasks.together import OneByOne

from .environments import Film
from .helpers import assert_same_agents, finished_run, fused, quick

PONG = "ALE/Pong-v5"


def transitions(columns, seed):
    """Return one seed's distinct transitions. After a termination, the next state is not used."""
    rows = zip(*(column[..., seed, :].tolist() for column in columns), strict=True)
    return {(*s, *a, *r, *done, *([] if done[0] else s2)) for s, a, r, s2, done in rows}


@pytest.mark.parametrize("envs", [1, 3])
@pytest.mark.parametrize("capacity", [61, 1000])
def test_it_draws_what_a_plain_replay_holds(envs, capacity):
    settings = {"envs": envs, "replay_capacity": capacity, "warmup_steps": 999}
    plain, framed = (
        finished_run(Film, [0, 1], 288, stacked_frames=flag, checkpoint_every=96, **settings).replay
        for flag in (False, True)
    )
    drawn = framed.sample([np.random.default_rng(seed) for seed in (0, 1)], 4000, 1)
    for seed in (0, 1):
        held = transitions([c[: len(plain)].reshape(len(plain), 2, -1) for c in plain.rows], seed)
        seen = transitions([column.reshape(4000, 2, -1) for column in drawn], seed)
        assert seen <= held
        assert len(seen) > 0.65 * len(held)  # all but the cut, the newest and the oldest


def test_a_million_atari_transitions_take_under_8_gb():
    codec = Codec(gym.spaces.Box(0, 255, (84, 84, 4), np.uint8))
    replay = FrameReplay(1000, 1, codec, torch.device("cpu"))
    assert 7.056e9 < 1000 * sum(column.nbytes for column in replay.rows) < 7.1e9


def test_a_run_on_stacked_frames_resumes_exactly(tmp_path):
    options = {"stacked_frames": True, "envs": 2, "checkpoint_every": 100, "pairs": "kmeans"}
    with pytest.raises(KeyboardInterrupt):
        quick(fused(Film, 250), out=tmp_path, **options)
    assert_same_agents(quick(fused(Film), out=tmp_path, **options), quick(Film, **options))


def test_what_is_not_a_stack_of_frames_is_refused():
    with pytest.raises(ValueError, match="byte images"):
        quick(fused("CartPole-v1"), stacked_frames=True)

    def backwards():
        return gym.wrappers.TransformObservation(Film(), lambda x: x[..., ::-1], None)

    with pytest.raises(ValueError, match="add one frame at the end"):
        quick(backwards, stacked_frames=True)


def test_clipped_rewards_are_learned_from_and_true_ones_reported():
    run = finished_run(Film, clip_rewards=True, steps=200)
    assert set(run.replay.rows[2][:200].flatten().tolist()) == {-1, 0, 1}
    assert set(run.journal.history(0)["episode_return"]) == {-5, 0, 5}


def test_a_game_is_preprocessed_as_in_the_paper(capfd):
    with ds.task(PONG).make() as env:
        first, info = env.reset(seed=0)
        assert first.shape == (84, 84, 4) and first.dtype == np.uint8
        assert (first == first[..., :1]).all() and 1 <= info["episode_frame_number"] <= 30
        second, *_, later = env.step(2)
        assert later["episode_frame_number"] == info["episode_frame_number"] + 4
        np.testing.assert_array_equal(second[..., :3], first[..., 1:])
        assert env.unwrapped.ale.getFloat("repeat_action_probability") == 0
    assert capfd.readouterr().err == ""


def started_after(env, idle):
    """Start an episode of one of our games with this many idle frames, and return its state."""
    env.set_wrapper_attr("noop_max", idle)
    env.unwrapped.np_random = mock.Mock(integers=lambda low, high: idle)
    return env.reset()[0]


@pytest.mark.parametrize("game", ["Pong", "SpaceInvaders", "Seaquest"])
def test_the_vector_environment_gives_our_frames_rewards_and_ends(game):
    task, rng = ds.task(f"ALE/{game}-v5"), np.random.default_rng(0)
    with closing(task.make_together([0, 1], None)) as together, task.make() as env:
        assert isinstance(together, atari.Emulators) and together.actions == env.action_space.n
        idle, reset = [], together.games.reset

        def spy(**given):
            frames, info = reset(**given)
            idle.append(int(info["episode_frame_number"][1]))
            return frames, info

        together.games.reset = spy
        together.reset(0, seed=4)
        state = together.reset(1, seed=5)
        env.reset(seed=0)
        np.testing.assert_array_equal(state, started_after(env, idle[-1]))
        rewards = []
        while True:
            actions = rng.integers(together.actions, size=2)
            states, *outcome = together.step(actions)
            state, *expected, _ = env.step(actions[1])
            assert [column[1] for column in outcome] == expected
            rewards.append(expected[0])
            if expected[1]:
                break
            np.testing.assert_array_equal(states[1], state)
        assert any(rewards)


def test_a_game_in_the_vector_environment_depends_on_no_other():
    def play(seeds):
        with closing(ds.task(PONG).make_together(seeds, None)) as games:
            for i, seed in enumerate(seeds):
                games.reset(i, seed)
            for step in range(60):
                if len(seeds) > 1 and step == 30:
                    games.reset(0)
                states, *_ = games.step(np.full(len(seeds), step % 6))
            return states[-1]

    np.testing.assert_array_equal(play([1, 2]), play([2]))
    assert (play([1]) != play([2])).any()


def test_a_changed_game_is_played_with_its_changes():
    with closing(ds.task(PONG, max_episode_steps=2).make_together([0], lambda env: env)) as games:
        games.reset(0, seed=0)
        assert [list(games.step(np.array([0])))[3][0] for _ in range(2)] == [False, True]


def test_a_game_registered_otherwise_or_an_old_emulator_is_stepped_one_at_a_time(monkeypatch):
    task, spec = ds.task(PONG), gym.spec(PONG)
    assert atari.together(replace(spec, kwargs=spec.kwargs | {"difficulty": 1}), 1) is None
    own = replace(spec, entry_point=lambda **options: load_env_creator(spec.entry_point)(**options))
    monkeypatch.setitem(gym.registry, PONG, own)
    with closing(task.make_together([0], lambda env: env)) as games:
        assert isinstance(games, OneByOne)
    monkeypatch.setattr(atari, "version", lambda name: "0.11.2")
    assert atari.together(spec, 1) is None


@pytest.mark.slow
def test_a_real_game_resumes_exactly(tmp_path):
    options = {"seeds": [0, 1], "steps": 96, "checkpoint_every": 48, "steps_per_update": 16}
    options |= {"batch_size": 4, "device": "cpu"}

    def stop(agents):
        if agents[0].steps > 48:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ds.train(PONG, "dqn", out=tmp_path, watch=stop, **options)
    assert (tmp_path / "checkpoint.npz").exists()
    resumed = ds.train(PONG, "dqn", out=tmp_path, **options)
    assert_same_agents(resumed, ds.train(PONG, "dqn", **options))


def test_the_recipe_is_the_papers_in_steps_of_four_frames():
    s = training_settings(PONG, BUILT_IN["qr-dqn-decor"], 5_000_000, (84, 84, 4), {})
    assert (s.conv, s.hidden) == (((32, 8, 4), (64, 4, 2), (64, 3, 1)), (512,))
    frames = 4 * np.array([s.target_every, s.warmup_steps, s.epsilon_fraction * 5_000_000])
    assert frames.tolist() == [10_000, 200_000, 1_000_000]
    assert (s.replay_capacity, s.batch_size, s.learning_rate) == (1_000_000, 32, 1e-4)
    assert (s.gamma, s.epsilon_end, s.kappa, s.lambda_max) == (0.99, 0.02, 1, 25)


@pytest.mark.parametrize("side, encoder_gain", [(84, 6**0.5), (10, 1)])
def test_only_an_encoder_of_large_images_starts_at_hes_scale(side, encoder_gain):
    shape, rngs = (side, side, 4), [np.random.default_rng(0)]
    settings = training_settings("any", BUILT_IN["dqn"], 100_000, shape, {})
    codec = Codec(spaces.Box(0, 255, shape, np.uint8))
    weights = new_network(BUILT_IN["dqn"], codec, 6, settings, rngs).weights
    *encoder, (head, _) = zip(weights[::2], weights[1::2], strict=True)
    for w, _ in encoder:
        assert w.abs().max() == pytest.approx(encoder_gain / w.shape[1] ** 0.5, rel=0.02)
    assert head.abs().max() == pytest.approx(head.shape[2] ** -0.5, rel=0.02)


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    with pytest.raises(ValueError, match="pip install ale-py"):
        ds.task(PONG)


@pytest.mark.slow
def test_the_study_declares_the_papers_grid():
    jobs = declaration.read(declaration.find("atari"))
    games = {f"ALE/{game}-v5" for game in ds.results("published-decor-scores")["game"]}
    runs = {(str(job.task), job.algorithm, seed) for job in jobs for seed in job.seeds}
    assert {run[0] for run in runs} == games and len(runs) == 49 * 4 * 3
    assert {4 * job.steps for job in jobs} == {20_000_000}


@pytest.mark.slow
def test_that_study_runs_at_a_tiny_budget(tmp_path, capsys):
    text = (DATA / "studies" / "atari.toml").read_text(encoding="utf-8")
    games = text[text.index("task = [") : text.index("]", text.index("task = [")) + 1]
    text = text.replace(games, 'task = ["ALE/Pong-v5", "ALE/Seaquest-v5"]')
    text = text.replace("5_000_000", "64").replace("[0, 1, 2]", "[0]")
    text = text.replace("evaluation_episodes = 30", "evaluation_episodes = 2")
    tiny = (
        "changes = { max_episode_steps = 20 }\nsettings = { steps_per_update = 64, batch_size = 4 }"
    )
    (tmp_path / "tiny.toml").write_text(f"{text}\n{tiny}", encoding="utf-8")
    assert main(["study", str(tmp_path / "tiny.toml"), "--out", str(tmp_path / "out")]) == 0
    assert "Estimated cost" in capsys.readouterr().out
    networks = pd.read_csv(tmp_path / "out" / "tables" / "networks.csv")
    assert networks.groupby(["task", "algorithm"]).size().tolist() == [1] * 8
    assert networks["unit_covariance"].notna().all()
