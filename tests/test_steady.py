"""A layer that several threads would round differently keeps to one, and the others need not."""

import pytest
import torch

from dsdqn_lite.deep.fast import backprop, pacing
from dsdqn_lite.deep.fast.steady import Steady
from dsdqn_lite.deep.layers import Dense
from dsdqn_lite.support.threads import one_thread, torch_threads

from .helpers import assert_same_agents, quick

HIDDEN = (24, 40)


def error_in(w):
    """Be a library whose threads split only the second layer's sums."""
    return 1e-4 * (torch.get_num_threads() - 1) * (w.shape[1:] == HIDDEN)


@pytest.fixture
def last_threads(nothing_set, monkeypatch):
    """Have several threads win, and note on how many each layer last ran in the update."""

    def forward(layer, x, w, b):
        x, h = plain_forward(layer, x, w, b)
        return x, h + error_in(w)

    def backward(layer, x, w, g, out, wanted):
        seen[w.shape[2]] = torch.get_num_threads()
        at_input = plain_backward(layer, x, w, g, out, wanted)
        out += error_in(w)
        return at_input

    def record(race, seconds):
        race.threads = max(race.threads, race.rival)

    seen, plain_forward, plain_backward = {}, Dense.forward, backprop.RULES[Dense]
    monkeypatch.setattr(Dense, "forward", forward)
    monkeypatch.setitem(backprop.RULES, Dense, backward)
    monkeypatch.setattr(pacing.Race, "record", record)
    return seen


def test_only_the_layer_that_differs_keeps_to_one_thread(last_threads):
    by_default = quick(hidden=HIDDEN)
    assert last_threads == {24: 2, 40: 1}
    with one_thread():
        assert_same_agents(by_default, quick(hidden=HIDDEN))


def test_a_users_own_number_of_threads_holds_for_every_layer(last_threads, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(backprop, "is_right_for", lambda _: True)  # in spite of the errors
    quick(hidden=HIDDEN)
    assert last_threads == {24: 2, 40: 2}


def test_each_shape_and_number_of_threads_has_one_trial():
    def function(x):
        calls.append(torch.get_num_threads())
        return x + (len(x) == 5 and calls[-1] == 3)

    steady, made = Steady(function), []
    for threads, size in [(1, 5), (3, 4), (3, 4), (3, 5), (3, 5), (2, 5)]:
        calls = []
        with torch_threads(threads):
            assert not steady(torch.zeros(size)).any()
        made.append(calls)
    assert made == [[1], [1, 3, 3], [3], [1, 3, 1], [1], [1, 2, 2]]
