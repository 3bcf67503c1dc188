"""The user's code runs on one thread unless they choose, and their settings are restored."""

import json
import os
import subprocess
import sys

import pytest
import torch

import dsdqn_lite as ds
from dsdqn_lite.deep.fast import pacing
from dsdqn_lite.support import threads as module

from .helpers import Bootstrapped, assert_same_agents

PROGRAM = """
import json, sys, threadpoolctl, torch
import dsdqn_lite as ds
from tests.environments import Counter, Watched

def threads():
    pools = threadpoolctl.threadpool_info()
    return torch.get_num_threads(), max(p["num_threads"] for p in pools if p["user_api"] == "blas")

exec(sys.argv[1])
before, during = threads(), set()
task = lambda: Watched(Counter(), lambda: during.add(threads()))
(agent,) = ds.train(task, "qr-dqn", seeds=[0], steps=3, device="cpu")
ds.train(Counter, "dqn", seeds=[0], steps=64, device="cpu", warmup_steps=0, hidden=(256, 256))
ds.evaluate(agent, task, episodes=1)
ds.transfer(agent, task, step_size=0, max_episodes=1, runs=1)
try:
    ds.train(task, "no such algorithm", seeds=[0], steps=3)
except ValueError:
    assert (torch.full((10**6,), 1e-30) * 1e-10).all(), "a thread still rounds these to 0"
    print(json.dumps([before, *during, threads()]))
"""


def threads(code="", **variables):
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", PROGRAM, code]
    before, during, after = json.loads(subprocess.check_output(command, env=env | variables))
    assert after == before
    return before, during


@pytest.mark.slow
def test_by_default_there_is_one_thread():
    assert threads()[1] == [1, 1]


@pytest.mark.slow
def test_the_users_own_choice_holds():
    before, during = threads(OMP_NUM_THREADS="2")
    assert during == before
    before, during = threads("torch.set_num_threads(torch.get_num_threads() + 1)")
    assert during == [before[0], 1]


def test_cores_are_spare_only_if_nobody_has_chosen(nothing_set, monkeypatch):
    def is_spare():
        with module.one_thread_unless_set(), module.one_thread_unless_set():
            return module.has_spare_cores()

    assert is_spare() and not module.has_spare_cores()
    with module.one_thread():
        assert not is_spare()
    with module.torch_threads(1):
        assert not is_spare()
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert not is_spare()


@pytest.mark.slow
@pytest.mark.parametrize(
    "task, algorithm, seeds, steps",
    [
        ("MinAtar/Breakout-v1", "ds-dqn", [0], 640),
        ("MinAtar/Asterix-v1", "qr-dqn-decor", [0, 1, 2], 320),
        ("MinAtar/Breakout-v1", ds.Algorithm("mine", auxiliary=Bootstrapped), [0, 1], 320),
        ("ALE/Pong-v5", "dqn", [0], 64),
    ],
)
def test_a_run_is_the_same_whichever_threads_win(
    task, algorithm, seeds, steps, nothing_set, monkeypatch
):
    def take_turns(race, seconds):
        race.threads, race.rival = race.rival, race.threads
        raced.append(torch.get_num_threads())

    raced, options = [], {"seeds": seeds, "steps": steps, "device": "cpu", "max_grad_norm": 0.1}
    monkeypatch.setattr(pacing.Race, "record", take_turns)
    paced = ds.train(task, algorithm, **options)
    assert set(raced) == {1}  # between calls, it is back on one thread
    with module.one_thread():
        assert_same_agents(paced, ds.train(task, algorithm, **options))
