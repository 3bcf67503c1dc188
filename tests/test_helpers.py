"""A comparison that shares its networks with other processes gives the same tables."""

import multiprocessing
import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import gymnasium as gym
import pandas as pd
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

import dsdqn_lite as ds
from dsdqn_lite.comparing import helpers
from dsdqn_lite.comparing.helpers import Helpers, Job

from .helpers import quick


def with_a_helper(function):
    """Start a helper however small the work, and wait for it, so that it cannot miss its turn."""
    start = Helpers.start

    def waiting(self, *arguments):
        start(self, *arguments)
        for probe in self.probes.values():
            probe.result()

    with (
        mock.patch("dsdqn_lite.comparing.api.worth_starting", lambda _, count: min(count, 1)),
        mock.patch.object(Helpers, "start", waiting),
        mock.patch("dsdqn_lite.comparing.trial.transfer", wraps=ds.transfer) as here,
    ):
        result = function()
    assert not multiprocessing.active_children()
    return result, here.call_count


def assert_same(first, second):
    for kind in ("runs", "curves", "table"):
        pd.testing.assert_frame_equal(getattr(first, kind), getattr(second, kind), check_exact=True)


@pytest.fixture(scope="module")
def compare():
    agents = quick(seeds=range(6))
    arms = {"a": agents[:3], "b": agents[3:]}
    return partial(ds.compare, arms, "CartPole-v1", steps=1000, runs=2)


@pytest.mark.slow
@pytest.mark.parametrize("learner, jobs", [("least-squares", 6), ("online", 12)])
def test_a_helper_takes_networks_and_changes_no_number(compare, learner, jobs):
    shared, calls_here = with_a_helper(partial(compare, learner=learner))
    assert_same(shared, compare(learner=learner))
    assert calls_here < 1 + jobs  # the probe, and the jobs that were left


@pytest.mark.slow
@pytest.mark.parametrize("change", ["patched", "registered"])
def test_a_helper_that_has_another_version_of_the_task_is_not_used(compare, change, monkeypatch):
    if change == "patched":
        step = CartPoleEnv.step
        monkeypatch.setattr(CartPoleEnv, "step", lambda env, action: step(env, 1 - action))
    else:
        longer = replace(gym.spec("CartPole-v1"), max_episode_steps=600)
        monkeypatch.setitem(gym.registry, "CartPole-v1", longer)
    assert with_a_helper(compare)[1] == 1 + 6


def test_a_users_own_code_starts_no_helper(compare):
    (arms, task), options = compare.args, compare.keywords | {"steps": 200}
    functions = {"a": [lambda states: states] * 2}
    with mock.patch("dsdqn_lite.comparing.api.worth_starting", return_value=0) as asked:
        ds.compare(functions, task, **options)
        ds.compare(arms, partial(gym.make, task), **options)
        ds.compare(arms, task, **options)
    assert [call.args for call in asked.call_args_list] == [(0, 0), (0, 0), (6 * 200 * 2, 6)]


def wait_for(path):
    for _ in range(6000):
        if path.exists():
            return "waited"
        time.sleep(0.01)


def fail_elsewhere(home, path, how):
    if os.getpid() == home:
        return "redone"
    Path(path).touch()
    return os._exit(1) if how == "dies" else 1 / 0


@pytest.mark.slow
@pytest.mark.parametrize("how", ["dies", "raises"])
def test_what_a_helper_fails_at_is_done_here(how, tmp_path):
    sign, reports = tmp_path / "tried", []
    jobs = [Job(partial(fail_elsewhere, os.getpid(), sign, how), True)]
    jobs.append(Job(partial(wait_for, sign), False))
    with Helpers() as pool:
        pool.start(1, int)
        assert pool.run(jobs, lambda: reports.append(1)) == ["redone", "waited"]
    assert len(reports) == 2


def test_an_interrupt_stops_the_helpers():
    with pytest.raises(KeyboardInterrupt), Helpers() as pool:
        pool.start(2, partial(len, bytes(10**6)))
        assert len(multiprocessing.active_children()) == 2
        pool.run([Job(mock.Mock(side_effect=KeyboardInterrupt), False)], int)
    assert not multiprocessing.active_children()


def pretend(monkeypatch, cores, free, spare=True):
    """Be a machine with ample memory, whose cores are halves of whole ones."""
    monkeypatch.setattr(helpers.processes, "available_cores", lambda: cores)
    monkeypatch.setattr(helpers.usage, "free_cores", lambda: free)
    monkeypatch.setattr(helpers.devices, "free_memory", lambda: 10**11)
    monkeypatch.setattr(helpers.psutil, "cpu_count", lambda logical: cores // 2 or 1)
    monkeypatch.setattr(helpers, "AT_IMPORT", cores // 2 or 1)
    monkeypatch.setattr(helpers, "has_spare_cores", lambda: spare)


@pytest.mark.parametrize(
    "cores, steps, networks, spare, expected",
    [
        (2, 900_000, 10, True, 1),
        (2, 900_000, 10, False, 0),
        (2, 199_999, 10, True, 0),
        (1, 900_000, 10, True, 0),
        (64, 900_000, 10, True, 4),
        (64, 10**8, 3, True, 2),
        (64, 10**8, 100, True, 7),
    ],
)
def test_how_many_helpers_start(cores, steps, networks, spare, expected, monkeypatch):
    pretend(monkeypatch, cores, free=cores, spare=spare)
    assert helpers.worth_starting(steps, networks) == expected
    with mock.patch.object(helpers.devices, "free_memory", return_value=15 * 10**8):
        assert helpers.worth_starting(steps, networks) == min(expected, 1)
    if cores == 64:
        monkeypatch.setattr(helpers, "AT_IMPORT", 1)
        assert helpers.worth_starting(steps, networks) == 0


@pytest.mark.parametrize(
    "cores, free, steps, expected",
    [
        (2, 2, 200_000, 1),
        (2, 1, 799_999, 0),
        (2, 0, 200_000, 0),
        (2, 0, 800_000, 1),
        (4, 3, 600_000, 2),
        (4, 1, 1_600_000, 2),
    ],
)
def test_a_helper_without_a_free_core_needs_more_work(cores, free, steps, expected, monkeypatch):
    pretend(monkeypatch, cores, free)
    assert helpers.worth_starting(steps, networks=10) == expected
