"""Updating a few seeds at a time gives what updating them all at once does."""

import gc
import math
import threading
from unittest import mock

import pytest
import torch

from dsdqn_lite import losses
from dsdqn_lite.deep.fast import blocks
from dsdqn_lite.deep.update import Update
from dsdqn_lite.support.threads import one_thread, torch_threads

from .helpers import (
    ACTIONS,
    NETWORKS,
    assert_same_agents,
    fused,
    make_update,
    quick,
    random_batch,
)

BREAKOUT = "MinAtar/Breakout-v1"


@pytest.fixture(autouse=True)
def threads_take_turns(monkeypatch):
    """Change between one thread and all after every round, whatever the clock says."""

    def swap(race, seconds):
        race.threads, race.rival = race.rival, race.threads

    monkeypatch.setattr(blocks.Race, "record", swap)


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(blocks, "CORES", 2)


@pytest.fixture
def rounds_in_blocks(two_cores, monkeypatch):
    """Give even small networks blocks, and return the threads on which those have run."""

    def watched(block, batches):
        threads.append(threading.current_thread())
        call(block, batches)

    threads, call = [], blocks.Block.__call__
    monkeypatch.setattr(blocks, "WEIGHTS", 50_000)
    monkeypatch.setattr(blocks.Block, "__call__", watched)
    return threads


@pytest.mark.parametrize("kind", NETWORKS)
@pytest.mark.parametrize("algorithm", ["dqn", "ds-dqn", "k-means", "qr-dqn-decor"])
@pytest.mark.parametrize("threads", [1, 2])
def test_blocks_equal_the_plain_update(kind, algorithm, threads, monkeypatch):
    monkeypatch.setattr(blocks, "ROWS", 24)  # three steps' targets, and then two
    shape, conv = NETWORKS[kind]
    options = {"seeds": 5, "conv": conv, "batch_size": 8, "max_grad_norm": 0.6}
    options |= {"algorithm": algorithm.replace("k-means", "ds-dqn"), "head_learning_rate": 4e-3}
    options |= {"quantiles": 3 * ("qr" in algorithm), "lambda_max": float(algorithm != "dqn")}
    plain, whole = make_update(shape, kind=Update, **options), make_update(shape, **options)
    with torch_threads(threads):
        in_blocks = blocks.Blocks(whole, 3)
    generator, size = torch.Generator().manual_seed(0), math.prod(shape)

    for rate in (1, 0.5):
        batches = [random_batch(5, 8, size, ACTIONS, generator) for _ in range(5)]
        if algorithm == "k-means":
            batches = [(*batch, torch.randn(5, 4, size, generator=generator)) for batch in batches]
        for update in (plain, whole):
            update.copy_to_target()
            update.schedule([0.1, 0.5, 1, 2, 4], rate)
        for batch in batches:
            plain(*batch)
        in_blocks(*map(torch.stack, zip(*batches, strict=True)))

    assert whole.adam.steps == 10
    torch.testing.assert_close(whole.network.weights, plain.network.weights, atol=2e-5, rtol=0)
    torch.testing.assert_close(whole.adam.means, plain.adam.means, atol=2e-5, rtol=0)


@pytest.mark.parametrize(
    "cores, seeds, sizes",
    [(2, 3, []), (2, 5, [3, 2]), (2, 10, [3, 3, 2, 2]), (1, 10, [4, 3, 3]), (8, 10, [])],
)
def test_every_core_gets_as_many_blocks_and_none_has_a_lone_seed(cores, seeds, sizes, monkeypatch):
    monkeypatch.setattr(blocks, "CORES", cores)
    update = make_update((10, 10, 4), seeds, conv=((16, 3, 1),), hidden=(128,))
    before = [x.clone() for x in update.state()]
    found = blocks.if_quicker(update)
    assert [block.update.network.seeds for block in getattr(found, "blocks", [])] == sizes
    assert all(map(torch.equal, update.state(), before))  # the trial is undone


def test_blocks_give_way_to_an_edit_that_looks_across_the_minibatch(two_cores):
    def centred(reward, terminated, next_q, gamma):
        return reward - reward.mean(dim=-1, keepdim=True) + gamma * next_q.amax(dim=-1)

    assert blocks.if_quicker(make_update((5,), 4, hidden=(400, 400)))
    with mock.patch.object(losses, "td_target", centred):
        update = make_update((5,), 4, hidden=(400, 400))
        assert update.is_written_out and not blocks.if_quicker(update)


def test_a_run_is_the_same_on_any_number_of_threads_and_leaves_none(rounds_in_blocks, monkeypatch):
    with one_thread():
        alone = quick(BREAKOUT, seeds=range(5), steps=320)
        assert set(rounds_in_blocks) == {threading.current_thread()}
        monkeypatch.setattr(blocks, "most_threads", lambda: 2)
        assert_same_agents(alone, quick(BREAKOUT, seeds=range(5), steps=320))
    others = set(rounds_in_blocks) - {threading.current_thread()}
    gc.collect()
    for thread in others:
        thread.join(timeout=30)
    assert others and not any(thread.is_alive() for thread in others)


def test_a_resumed_run_equals_an_unbroken_one(rounds_in_blocks, tmp_path):
    options = {"seeds": range(4), "steps": 384, "checkpoint_every": 128}
    unbroken = quick(fused(BREAKOUT), **options)
    assert len(rounds_in_blocks) > 1  # the first is the trial
    with pytest.raises(KeyboardInterrupt):
        quick(fused(BREAKOUT, 4 * 300), out=tmp_path, **options)
    assert_same_agents(unbroken, quick(fused(BREAKOUT), out=tmp_path, **options))
