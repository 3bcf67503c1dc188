"""Several threads are used while they are quicker, and never change a result."""

import numpy as np
import pytest
import torch

from dsdqn_lite.deep.fast.pacing import Paced, Race
from dsdqn_lite.support.threads import torch_threads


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


def threads_chosen(function, most, state=()):
    paced = Paced(function, most, state)
    with torch_threads(1):
        results = [paced(torch.ones(1)) for _ in range(5)]
        assert torch.get_num_threads() == 1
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
