"""The short cuts give way when the plain code is edited, or PyTorch's kernels have changed."""

import math
from unittest import mock

import numpy as np
import pytest
import torch

from dsdqn_lite import losses
from dsdqn_lite.deep.fast import encoding
from dsdqn_lite.deep.fast.patches import Patches
from dsdqn_lite.deep.update import Update
from dsdqn_lite.support.threads import torch_threads

from .helpers import ACTIONS, NETWORKS, make_update, quick, random_batch

FUSED, HUBER = torch._fused_adam_, losses.quantile_huber


def weights_after_updates(**options):
    update, generator = make_update((5,), **options), torch.Generator().manual_seed(0)
    update.schedule([0.5, 2], 1)
    for _ in range(4):
        batch = random_batch(2, 8, 5, ACTIONS, generator)
        update(*batch._replace(reward=30 * batch.reward))
    return update.network.weights


@pytest.mark.parametrize(
    "name, edited, options",
    [
        ("td_loss", torch.nn.functional.smooth_l1_loss, {}),
        ("td_loss", lambda q, y: (y - q).clamp(-20, 20).square().mean(dim=-1), {}),
        ("td_target", lambda r, t, next_q, gamma: r - 50 * next_q.amax(dim=1), {}),
        ("state_correlation", lambda f: 1e4 * f.corrcoef().square().mean(), {}),
        ("unit_covariance", lambda f: 1e4 * f.mean(), {"algorithm": "dqn-decor"}),
        ("quantile_huber", lambda z, y, k: -HUBER(z, y, k), {"quantiles": 3}),
    ],
)
def test_an_edit_to_a_loss_changes_training(name, edited, options):
    before = weights_after_updates(**options)
    with mock.patch.object(losses, name, edited):
        found, plain = (
            weights_after_updates(**options),
            weights_after_updates(kind=Update, **options),
        )
        assert not make_update((5,), **options).is_written_out
    torch.testing.assert_close(found, plain, atol=1e-5, rtol=0)
    assert (found[0] - before[0]).abs().max() > 1e-4


@pytest.mark.parametrize(
    "place, changed",
    [
        ("torch._fused_adam_", mock.Mock(side_effect=TypeError("takes other arguments"))),
        ("torch._fused_adam_", lambda *lists, lr, **rest: FUSED(*lists, lr=2 * lr, **rest)),
        ("torch._fused_adam_", None),
        ("torch.ops.aten.threshold_backward", mock.Mock()),
    ],
)
def test_training_is_the_same_when_a_kernel_is_missing_or_has_changed(place, changed, monkeypatch):
    (usual,) = quick(epsilon_end=1)
    monkeypatch.delattr(place) if changed is None else monkeypatch.setattr(place, changed)
    (agent,) = quick(epsilon_end=1)
    np.testing.assert_allclose(agent.last.head, usual.last.head, atol=1e-5)


def test_an_edit_to_the_layers_reaches_training_and_an_agents_features():
    with mock.patch.object(torch.Tensor, "relu_", torch.Tensor.tanh_):
        update = make_update((5,), seeds=1)
        features = encoding.first_seed(update.network)(np.ones((1, 5), np.float32))
        assert encoding.q_function(update.network, update.codec, 1) is None
    assert not update.backpropagates and features.min() < 0


@pytest.mark.parametrize("kind", NETWORKS)
@pytest.mark.parametrize("algorithm", [{}, {"algorithm": "qr-dqn", "quantiles": 3}])
def test_numpy_gives_pytorchs_q_values_as_the_weights_change(kind, algorithm):
    (shape, conv), generator = NETWORKS[kind], torch.Generator().manual_seed(0)
    update = make_update(shape, conv=conv, **algorithm)
    q_values = encoding.q_function(update.network, update.codec, envs=20)
    states = torch.randn(2, 20, math.prod(shape), generator=generator)
    for _ in range(3):
        for weight in update.network.weights:
            weight.normal_(std=0.3, generator=generator)
        found = q_values(states.view(40, *shape).numpy())
        np.testing.assert_allclose(found, update.network(states), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("rows", [1, 3, 6])
def test_a_large_layer_gives_the_same_features_row_by_row(rows):
    network = make_update((600,), seeds=1, hidden=(128,)).network
    x = torch.randn(1, rows, 600, generator=torch.Generator().manual_seed(rows))
    found = encoding.first_seed(network)(x[0].numpy())
    np.testing.assert_allclose(found, network.features(x)[0], atol=1e-5)


@pytest.mark.parametrize(
    "envs, threads, by_numpy", [(1, 1, True), (5, 1, True), (6, 1, False), (1, 2, False)]
)
def test_numpy_acts_for_a_large_network_on_few_states_and_one_thread(envs, threads, by_numpy):
    update = make_update((600,), hidden=(512,))
    with torch_threads(threads):
        q_values = encoding.q_function(update.network, update.codec, envs)
    assert (q_values is not None) == by_numpy
    if by_numpy:
        states = torch.randn(2, envs, 600, generator=torch.Generator().manual_seed(envs))
        found = q_values(states.flatten(0, 1).numpy())
        np.testing.assert_allclose(found, update.network(states), atol=1e-5)


def test_patches_are_copied_pixel_by_pixel():
    layer = make_update((2, 3, 2), conv=((1, 2, 1),)).network.encoder.layers[0]
    assert isinstance(layer.patches.__self__, Patches)
    found = layer.patches(torch.arange(12.0).view(1, 1, 12))
    assert found.tolist() == [[0, 1, 2, 3, 6, 7, 8, 9, 2, 3, 4, 5, 8, 9, 10, 11]]
