"""Real Atari games, and the replay that stores each frame once."""

import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium import spaces

import dsdqn_lite as ds
from dsdqn_lite.agent import history_table
from dsdqn_lite.algorithms import BUILT_IN
from dsdqn_lite.cli import main
from dsdqn_lite.recipes import for_training
from dsdqn_lite.saving.files import DATA
from dsdqn_lite.studies import declaration
from dsdqn_lite.training.frames import FrameReplay
from tests.environments import Cue, Film
from tests.helpers import assert_same_agents, finished_run, fused, quick

PONG = "ALE/Pong-v5"


def transitions(replay, seed):
    """Return one seed's distinct transitions. After a termination, the next state is not used."""
    rngs = [np.random.default_rng(each) for each in (0, 1)]
    (batch,) = replay.batches(replay.draw(rngs, 1, 4000), 1, 1)
    rows = zip(*(column[seed].tolist() for column in batch[:5]), strict=True)
    return {(*s, a, r, done, *([] if done else s2)) for s, a, r, s2, done in rows}


@pytest.mark.parametrize("envs", [1, 3])
@pytest.mark.parametrize("capacity", [61, 1000])
def test_it_draws_what_a_plain_replay_holds(envs, capacity):
    settings = {"envs": envs, "replay_capacity": capacity, "warmup_steps": 999}
    plain, framed = (
        finished_run(Film, [0, 1], 288, stacked_frames=flag, checkpoint_every=96, **settings).replay
        for flag in (False, True)
    )
    for seed in (0, 1):
        held, seen = transitions(plain, seed), transitions(framed, seed)
        assert seen <= held
        assert len(seen) > 0.65 * len(held)  # all but the cut, the newest and the oldest


def test_a_million_atari_transitions_take_under_8_gb():
    replay = FrameReplay(1000, 1, 1, torch.zeros(84 * 84 * 4, dtype=torch.uint8), 4)
    assert 7.056e9 < 1000 * sum(getattr(x, "nbytes", 0) for x in vars(replay).values()) < 7.1e9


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
    assert set(run.replay.reward[:200].flatten().tolist()) == {-1, 0, 1}
    assert set(history_table(run.journal.rows[0])["episode_return"]) == {-5, 0, 5}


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


def test_a_changed_game_is_played_with_its_changes():
    with ds.task(PONG, max_episode_steps=2).make() as env:
        env.reset(seed=0)
        assert [env.step(0)[3] for _ in range(2)] == [False, True]
    with pytest.raises(ValueError, match=r"mode=9.*Invalid game mode"):
        ds.task(PONG, mode=9).make()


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
    s = for_training(ds.task(PONG), BUILT_IN["qr-dqn-decor"], 5_000_000, {})
    assert (s.conv, s.hidden) == (((32, 8, 4), (64, 4, 2), (64, 3, 1)), (512,))
    frames = 4 * np.array([s.target_every, s.warmup_steps, s.epsilon_fraction * 5_000_000])
    assert frames.tolist() == [10_000, 200_000, 1_000_000]
    assert (s.replay_capacity, s.batch_size, s.learning_rate) == (1_000_000, 32, 1e-4)
    assert (s.gamma, s.epsilon_end, s.kappa, s.lambda_max) == (0.99, 0.02, 1, 25)


def test_the_laptop_recipe_goes_over_the_papers_and_under_the_callers_settings(tmp_path):
    (agent,) = ds.train(PONG, "dqn", seeds=[0], steps=0, recipe="Laptop", n_step=3)
    # 84 pixels make 16 patches of 5, and those make 3.
    layers = [(5 * 5 * 4, 32), (5 * 5 * 32, 64), (3 * 3 * 64, 256)]
    assert [w.shape for w in agent.weights[:-1:2]] == layers
    agent.save(tmp_path / "agent.npz")
    s = (agent := ds.load(tmp_path / "agent.npz")).settings
    assert (s.recipe, s.n_step, s.envs, s.clip_rewards) == ("laptop", 3, 8, True)
    with ds.task(PONG).make() as env:
        env.reset(seed=0)
        screens = [env.step(0)[0] for _ in range(20)][-1]
    is_zero = np.abs(agent._codec.inputs(screens)) < 1e-6
    assert is_zero.mean() > 0.8, "the court covers most of the screen"


@pytest.mark.parametrize(
    "task, recipe, cause",
    [("CartPole-v1", "laptop", "CartPole-v1 has no laptop recipe"), (PONG, "labtop", "'laptop'")],
)
def test_a_recipe_that_the_task_lacks_is_refused(task, recipe, cause):
    with pytest.raises(ValueError, match=cause):
        ds.train(task, "dqn", seeds=[0], steps=0, recipe=recipe)


def test_a_run_does_not_resume_under_the_other_recipe(tmp_path):
    options = {"seeds": [0], "steps": 0, "out": tmp_path}
    ds.train(PONG, "dqn", recipe="laptop", **options)
    with pytest.raises(ValueError, match="recipe was 'laptop' and is now 'usual'"):
        ds.train(PONG, "dqn", **options)


@pytest.mark.parametrize("side, encoder_gain", [(84, 6**0.5), (10, 1)])
def test_only_an_encoder_of_large_images_starts_at_hes_scale(side, encoder_gain):
    task = ds.task(Cue, space=spaces.Box(0, 255, (side, side, 4), np.uint8))
    *weights, head = map(torch.tensor, ds.train(task, "dqn", seeds=[0], steps=0)[0].weights)
    for w in weights[::2]:
        assert w.abs().max() == pytest.approx(encoder_gain / len(w) ** 0.5, rel=0.02)
    assert head.abs().max() == pytest.approx((head.shape[1] - 1) ** -0.5, rel=0.02)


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
