"""Who sets nothing computes on one thread, and every setting is left as it was."""

import json
import os
import subprocess
import sys

import pytest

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
ds.evaluate(agent, task, episodes=1)
ds.transfer(agent, task, step_size=0, max_episodes=1, runs=1)
try:
    ds.train(task, "no such algorithm", seeds=[0], steps=3)
except ValueError:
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
