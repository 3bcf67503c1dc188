"""Several threads are used while they are quicker, and never change a result."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from dsdqn_lite.deep.fast import pacing
from dsdqn_lite.deep.fast.pacing import Paced, Race
from dsdqn_lite.support.threads import torch_threads


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    """Have four free cores, and a clock by which every call takes a thirty-second of a second."""
    machine = SimpleNamespace(free=4)
    monkeypatch.setattr(pacing.Load, "free_cores", lambda load: machine.free)
    monkeypatch.setattr(pacing, "perf_counter", itertools.count(step=1 / 32).__next__)
    return machine


def simulated(costs, calls, seed=0):
    """Return the time that a race takes, over the least possible. `costs(call)` is by threads."""
    race, rng, taken, least = Race(4), np.random.default_rng(seed), 0, 0
    for call in range(calls):
        noise = rng.uniform(0.8, 1.2) * (30 if rng.random() < 0.001 else 1)
        race.record(seconds := noise * costs(call)[race.threads])
        taken, least = taken + seconds, least + noise * min(costs(call).values())
    return taken / least


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("seconds", [0.001, 0.06])
@pytest.mark.parametrize("ratio", [0.3, 0.7, 1.0, 1.2, 3, 20])
def test_the_race_keeps_close_to_the_quicker_choice(ratio, seconds, seed):
    assert simulated(lambda call: {1: seconds, 4: seconds * ratio}, 30_000, seed) < 1.05


def test_the_race_follows_a_machine_that_is_busy_half_of_the_time():
    # Staying on one thread would give 1.25, and staying on four 2.25.
    assert simulated(lambda call: {1: 0.002, 4: [0.0012, 0.006][call // 10_000 % 2]}, 60_000) < 1.05


def called(paced, calls):
    with torch_threads(1):
        results = [paced(torch.ones(1)) for _ in range(calls)]
        assert torch.get_num_threads() == 1
    return results


def noting_threads(may_count):
    def function(x):
        seen.append(torch.get_num_threads())
        return x

    seen = []
    return Paced(function, 4, [], may_count), seen


def test_there_is_no_trial_and_no_try_until_a_second_core_is_free(machine):
    paced, seen = noting_threads(may_count=False)
    machine.free = 1
    called(paced, 100)
    assert seen == [1] * 100
    machine.free = 2
    called(paced, 100)
    assert 4 in seen[100:110]  # it looks every 0.2 seconds, which is seven calls
    assert len(seen) == 200 + 2  # the trial is one call each way


@pytest.mark.parametrize("free", [1, 4])
def test_a_users_code_has_its_trial_at_the_same_call_however_busy_the_machine(free, machine):
    paced, seen = noting_threads(may_count=True)
    machine.free = free
    called(paced, 3)
    assert seen == [1, 1, 1, 4, free]
    machine.free = 4
    called(paced, 97)
    assert len(seen) == 100 + 2


def threads_chosen(function, most, state=()):
    paced = Paced(function, most, state, may_count=False)
    results = called(paced, 5)
    return max(paced.race.threads, paced.race.rival), results


@pytest.mark.parametrize("exact_up_to, chosen", [(8, 8), (5, 4), (2, 2), (1, 1)])
def test_threads_that_round_differently_are_not_used(exact_up_to, chosen):
    def returning(x):
        return x + 2**-23 * (torch.get_num_threads() > exact_up_to)

    def changing(x):
        state.copy_(returning(x))

    state = torch.zeros(1)
    assert threads_chosen(returning, 8)[0] == threads_chosen(changing, 8, [state])[0] == chosen


def test_the_trial_leaves_no_trace_in_weights_or_random_numbers():
    total = torch.zeros(1)
    torch.manual_seed(0)
    count, results = threads_chosen(lambda x: total.add_(x.add_(torch.rand(1))) + 0, 2, [total])
    torch.manual_seed(0)
    expected = torch.cat([1 + torch.rand(1) for _ in range(5)]).cumsum(0)
    assert count == 2
    torch.testing.assert_close(torch.cat(results), expected)
