"""Derivatives carried forward, against autograd and `PhysicsInformer`."""

import pytest
import torch
from flows import BUOYANT_FLUID
from hypothesis import given
from hypothesis import strategies as st
from physicsnemo.sym import PhysicsInformer

from hiddenflow.equations.pdes import Boussinesq, HeatTransport
from hiddenflow.fields.activations import ACTIVATIONS
from hiddenflow.fields.network import FieldNetwork
from hiddenflow.fitting.acceleration import cpu_kernels
from hiddenflow.fitting.residuals import Residuals
from hiddenflow.physics.channels import Channels
from hiddenflow.physics.scales import Scales
from hiddenflow.physics.system import System


def random_network(inputs, outputs, activation, layers=3, width=16):
    torch.manual_seed(0)
    network = FieldNetwork(inputs, outputs, layers, width, activation, 1.5).double()
    for layer in network.layers:
        torch.nn.init.normal_(layer, std=0.4)
    return network


def gradient(loss, network):
    return torch.cat([g.flatten() for g in torch.autograd.grad(loss, list(network.parameters()))])


@pytest.mark.parametrize("activation", ["sin", "tanh"])
@pytest.mark.parametrize(("dim", "time"), [(2, True), (2, False), (3, True)])
def test_residuals_and_gradients_match_physics_informer(activation, dim, time):
    classes = {"flow": "hiddenflow.equations.pdes.Boussinesq", "heat": "hiddenflow.equations.pdes.HeatTransport"}
    system = System.from_classes(classes, dim, time)
    coefficients = (
        BUOYANT_FLUID | {"ambient": 0.4} | dict(zip(("g_x", "g_y", "g_z"), (1.0, -9.0, 2.0)[:dim], strict=False))
    )
    names = [*system.axes, *system.fields]
    scales, channels = Scales(1, 1, dict.fromkeys(names, 0.0), dict.fromkeys(names, 1.0)), Channels.for_system(system)
    network = random_network(len(system.axes), len(system.fields), activation)
    points = torch.rand(40, len(system.axes), dtype=torch.float64)
    ours = Residuals(system, scales, coefficients, channels)(points, network.jets(points, channels))

    pde = Boussinesq(dim, time)
    pde.equations |= HeatTransport(dim, time).equations
    t, space = (part.clone().requires_grad_() for part in (points[:, :-dim], points[:, -dim:]))
    fields = dict(zip(system.fields, network(torch.cat([t, space], dim=1)).split(1, dim=1), strict=True))
    rates = {f"{name}__t": torch.autograd.grad(f.sum(), t, create_graph=True)[0] for name, f in fields.items()}
    inputs = {"coordinates": space} | fields | rates | coefficients
    found = PhysicsInformer(list(pde.equations), pde, "autodiff").forward(inputs)
    theirs = torch.stack([found[name][:, 0] for name in system.equations])

    torch.testing.assert_close(ours, theirs, rtol=1e-10, atol=1e-11)
    by_ours, by_theirs = (gradient(residuals.square().mean(), network) for residuals in (ours, theirs))
    torch.testing.assert_close(by_ours, by_theirs, rtol=1e-9, atol=1e-10)


PAIRS = st.tuples(st.integers(0, 2), st.integers(0, 2))


@given(
    st.lists(st.lists(PAIRS, min_size=1, max_size=3).map(tuple), max_size=3),
    st.sampled_from(["sin", "tanh"]),
    st.integers(1, 3),
)
def test_any_sums_of_second_derivatives_match_autograd(second, activation, layers):
    network, points = random_network(3, 2, activation, layers), torch.rand(5, 3, dtype=torch.float64)
    slopes = torch.vmap(torch.func.jacrev(network))(points)
    curvatures = torch.vmap(torch.func.jacrev(torch.func.jacrev(network)))(points)
    sums = [sum(curvatures[..., i, j] for i, j in pairs) for pairs in second]
    expected = torch.stack([network(points), *slopes.unbind(-1), *sums])
    jets = network.jets(points, Channels((0, 1, 2), tuple(second)))
    torch.testing.assert_close(jets, expected)
    torch.testing.assert_close(gradient(jets.square().sum(), network), gradient(expected.square().sum(), network))


@pytest.mark.parametrize(("activation", "count"), [("sin", 64), ("tanh", 37), ("relu", 70), ("leaky_relu", 3)])
@pytest.mark.parametrize("second", [(), (((1, 1), (2, 2)),), (((0, 1),), ((2, 2), (1, 2)))])
def test_fused_single_precision_agrees_with_double(activation, count, second):
    network, channels = random_network(3, 4, activation), Channels((0, 1, 2), second)
    points = torch.rand(count, 3, dtype=torch.float64)
    exact = network.jets(points, channels)
    by_exact = gradient(exact.square().mean(), network)
    network.float().kernels = cpu_kernels()
    fast = network.jets(points.float(), channels)
    assert (fast - exact).norm() < 1e-5 * exact.norm()
    assert (gradient(fast.square().mean(), network) - by_exact).norm() < 1e-5 * by_exact.norm()


@given(st.integers(1, 300), st.integers(1, 70), st.integers(1, 3), st.integers(1, 40), st.booleans())
def test_fused_passes_take_any_shape(count, width, layers, outputs, has_derivatives):
    network = random_network(4, outputs, "tanh", layers, width).float()
    channels = Channels((0, 1, 2, 3), (((1, 1), (2, 2), (3, 3)),)) if has_derivatives else Channels()
    points, pull = torch.rand(count, 4), torch.randn(count, outputs)
    plain = network.jets(points, channels)
    by_plain = gradient((plain * pull).sum(), network)
    network.kernels = cpu_kernels()
    fused = network.jets(points, channels)
    assert (fused - plain).norm() <= 1e-4 * plain.norm()
    assert (gradient((fused * pull).sum(), network) - by_plain).norm() <= 1e-4 * by_plain.norm()
    assert torch.equal(network.infer(points, channels), fused)


@pytest.mark.parametrize("activation", ["sin", "tanh"])
def test_the_polynomial_activations_have_single_precision(activation):
    z = torch.cat([torch.linspace(-1000, 1000, 400_001), torch.linspace(-12, 12, 100_001)])
    jets, identity = torch.stack([z, torch.ones_like(z)])[:, :, None], torch.tensor([[1.0, 0.0]])
    found = cpu_kernels().infer(jets, activation, Channels((0,)), [identity, identity])
    assert (found[:, :, 0] - torch.stack(ACTIVATIONS[activation](z.double())[:2])).abs().max() < 5e-7
