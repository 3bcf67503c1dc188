import os
import subprocess
import sys
from unittest import mock

import pandas as pd
import pytest

import dsdqn_lite as ds
from dsdqn_lite.cli import main
from tests.helpers import assert_same_agents, quick

TRAIN = "train CartPole-v1 DS_DQN --seeds 0 1 --steps 4e2 --hidden 16,16 --batch-size 16"
TRAIN += " --device cpu"


def test_train_and_transfer_do_what_the_functions_do(tmp_path, capsys):
    assert main([*TRAIN.split(), "--out", str(tmp_path)]) == 0
    agents = [ds.load(tmp_path / f"seed-{seed}.npz") for seed in (0, 1)]
    assert_same_agents(agents, quick(seeds=[0, 1]))

    options = "CartPole-v1 --step-size 1e-2 --max-episodes 5 --runs 2 --change actions=1,0"
    command = ["transfer", str(tmp_path / "seed-1.npz"), *options.split(), "--out", str(tmp_path)]
    assert main(command) == 0
    swapped = ds.task("CartPole-v1", actions=(1, 0))
    expected = ds.transfer(agents[1], swapped, step_size=0.01, max_episodes=5, runs=2)
    saved = pd.read_csv(tmp_path / "episodes.csv")
    pd.testing.assert_frame_equal(saved, expected.episodes, check_dtype=False)
    assert main(command) == 1
    assert "already holds results" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command, message",
    [
        (f"{TRAIN} --out run --gama 0.9", "Did you mean '--gamma'"),
        (f"{TRAIN} --out run --gamma -1", "between 0 and 1"),
        (f"{TRAIN} --out run --gamma 0,9", "must be a number"),
        (f"{TRAIN} --out run --change gravity", "NAME=VALUE"),
        ("transfer lost.npz CartPole-v1 --step-size 1 --max-episodes 1", "lost.npz"),
        ("transfer dqn CartPole-v1 --step-size 1 --max-episodes 1", "No dqn agent"),
        ("transfer raw CartPole-v1 --step-size 1 --max-episodes 1 --old-head", "need a network"),
        ("compare CartPole-v1 raw --out run", "--steps"),
        ("compare CartPole-v1 raw lost --steps 9 --out run", "'lost'"),
        ("compare CartPole-v1 raw raw --steps 9", "none twice"),
        ("compare --study transfer --steps 9", "no arms or settings"),
        ("study recipe", "Did you mean 'recipes'"),
        ("study lost.toml", "lost.toml"),
    ],
)
def test_mistakes_get_one_line_and_leave_nothing(command, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 1
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_another_folder_no_display_and_a_windows_encoding_change_nothing(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    env |= {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C", "PYTHONUTF8": "0"}
    env |= {"PYTHONCOERCECLOCALE": "0"}
    for arguments in (["train", "--help"], [*TRAIN.split(), "--out", "my run"]):
        command = [sys.executable, "-m", "dsdqn_lite", *arguments]
        subprocess.run(command, cwd=tmp_path, env=env, check=True)
    assert_same_agents([ds.load(tmp_path / "my run" / "seed-0.npz")], quick(seeds=[0, 1])[:1])


def test_transfer_can_centre_the_features_or_keep_the_old_head(tmp_path, capsys):
    task, agent = "LunarLander-v3", ds.pretrained("LunarLander-v3", "dqn")
    command = ["transfer", "dqn", task, "--step-size", "1e-6", "--runs", "1", "--max-episodes", "3"]
    greedy = {"step_size": 1e-6, "runs": 1, "max_episodes": 3, "epsilon_steps": 0}
    with mock.patch("dsdqn_lite.comparing.scoring.transfer", wraps=ds.transfer) as spy:
        assert main([*command, "--transform", "Centred"]) == 0
    assert abs(spy.call_args.args[0](agent.observations).mean()) < 1e-6
    assert main([*command, "--old-head", "--epsilon-steps", "0", "--out", str(tmp_path)]) == 0
    direct = ds.transfer(agent, task, start=agent.head, **greedy)
    assert (
        pd.read_csv(tmp_path / "episodes.csv")["step"].tolist() == direct.episodes["step"].tolist()
    )
    assert main([*command, "--old-head", "--fine-tune"]) == 1
    assert "only one of" in capsys.readouterr().err


def test_transfer_takes_the_raw_state_and_relative_steps_and_prints_returns(tmp_path, capsys):
    command = "transfer raw GridWorld-v0 --relative-step 0.2 1 --max-episodes 12 --runs 1 --out"
    assert main([*command.split(), str(tmp_path)]) == 0
    runs, episodes = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("runs", "episodes"))
    assert runs["step_size"].tolist() == [0.1, 0.5]  # one-hot features and the bias have ‖φ‖² = 2
    header, _, second, last = capsys.readouterr().out.splitlines()
    row, returns = (
        dict(zip(header.split(), second.split(), strict=True)),
        episodes["episode_return"],
    )
    assert float(row["mean_return"]) == pytest.approx(returns[-12:].mean(), abs=0.01)
    assert float(row["last_10"]) == pytest.approx(returns[-10:].mean(), abs=0.01)
    assert last.startswith("Random play scores -")
