"""A core is free if no other program uses it."""

from types import SimpleNamespace

import pytest

from dsdqn_lite.support import usage


@pytest.fixture
def spend(monkeypatch):
    """Be a machine with four cores, on which seconds pass only when they are spent."""

    def spend(seconds, ours=0.0, user=0.0, system=0.0):
        """The rest are the numbers of cores that this program and the others use meanwhile."""
        clocks.now += seconds
        clocks.ours += seconds * ours
        clocks.user += seconds * (ours + user)
        clocks.system += seconds * system

    clocks = SimpleNamespace(now=50.0, ours=7.0, user=900.0, system=30.0)
    time = SimpleNamespace(
        perf_counter=lambda: clocks.now,
        process_time=lambda: clocks.ours,
        sleep=lambda seconds: spend(seconds, user=3),
    )
    monkeypatch.setattr(usage, "time", time)
    monkeypatch.setattr(usage.psutil, "cpu_times", lambda: clocks)
    monkeypatch.setattr(usage.psutil, "cpu_count", lambda: 4)
    return spend


def test_each_count_covers_other_programs_since_the_last(spend):
    watch = usage.Load()
    for use, expected in [
        ({"ours": 4}, 4),
        ({"ours": 1, "user": 1}, 3),
        ({"user": 0.1, "system": 0.05}, 4),
        ({"ours": 0.5, "user": 1.5, "system": 1.4}, 1),
        ({}, 4),
    ]:
        spend(0.5, **use)
        assert watch.free_cores() == expected


def test_a_single_count_watches_for_a_moment(spend):
    assert usage.free_cores() == 1
