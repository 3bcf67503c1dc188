"""A second thread may find a round's targets, and no bit of the run changes."""

import threading

import pytest

from dsdqn_lite.deep.fast import blocks
from dsdqn_lite.deep.fast.lookahead import Lookahead
from dsdqn_lite.deep.fast.pacing import Paced
from dsdqn_lite.deep.update import Update
from dsdqn_lite.support.threads import one_thread

from .helpers import assert_same_agents, fused, quick

BREAKOUT = "MinAtar/Breakout-v1"
TRIAL = 2  # the targets that are found ahead before it is known whether they may be


@pytest.fixture
def found_ahead(nothing_set, monkeypatch):
    """Count any network as large, have two threads round differently, and list who looks ahead."""

    def watched(lookahead, batch):
        threads.append(threading.current_thread())
        return targets(lookahead, batch)

    threads, targets = [], Lookahead.targets
    monkeypatch.setattr(Lookahead, "targets", watched)
    monkeypatch.setattr(blocks, "WEIGHTS", 1)
    monkeypatch.setattr(Paced, "_first_that_agrees", lambda *_: 1)
    return threads


def assert_as_on_one_thread(*args, **options):
    by_default = quick(*args, **options)
    with one_thread():
        assert_same_agents(by_default, quick(*args, **options))


@pytest.mark.parametrize(
    "task, algorithm, options",
    [
        ("CartPole-v1", "ds-dqn", {"seeds": [0, 1], "pairs": "kmeans", "target_every": 64}),
        (BREAKOUT, "qr-dqn-decor", {"max_grad_norm": 0.1, "target_every": 64}),
        pytest.param("ALE/Pong-v5", "dqn", {"steps": 96}, marks=pytest.mark.slow),
    ],
)
def test_a_run_equals_one_on_a_single_thread(task, algorithm, options, found_ahead):
    assert_as_on_one_thread(task, algorithm, **options)
    assert len(found_ahead) > TRIAL and threading.current_thread() not in found_ahead


def test_it_gives_way_to_an_edit_whose_targets_use_the_learning_network(found_ahead, monkeypatch):
    def without_target_network(update, batch):
        ahead = update.network.outputs(update.network.features(batch.next_state))
        return update.value_target(batch.reward, batch.terminated, ahead)

    monkeypatch.setattr(Update, "targets", without_target_network)
    assert_as_on_one_thread()
    assert len(found_ahead) == TRIAL


@pytest.mark.parametrize("reason", ["threads agree", "small network", "user's choice"])
def test_it_is_not_tried_without_need_or_leave(reason, found_ahead, monkeypatch):
    if reason == "threads agree":
        monkeypatch.setattr(Paced, "_first_that_agrees", lambda *_: 2)
    elif reason == "small network":
        monkeypatch.setattr(blocks, "WEIGHTS", 10_000)
    else:
        monkeypatch.setenv("OMP_NUM_THREADS", "2")
    quick()
    assert not found_ahead


def test_a_resumed_run_equals_an_unbroken_one(found_ahead, tmp_path):
    options = {"steps": 384, "checkpoint_every": 128}
    unbroken = quick(fused(BREAKOUT), **options)
    assert len(found_ahead) > TRIAL
    with pytest.raises(KeyboardInterrupt):
        quick(fused(BREAKOUT, 300), out=tmp_path, **options)
    assert_same_agents(unbroken, quick(fused(BREAKOUT), out=tmp_path, **options))
