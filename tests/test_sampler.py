import numpy as np
import pytest
import torch
from flows import VISCOUS, vortices
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import exp1

from hiddenflow.configure import configure
from hiddenflow.fitting.terms.sampler import CELLS, EVEN_SHARE, Sampler
from hiddenflow.problem import pose


def spot(rows):
    return 1e-3 + torch.exp(-((rows - 0.3) ** 2).sum(dim=1) / 0.03**2)


def taught(rows, batch, cells):
    sampler = Sampler(rows.numpy(), batch, cells)
    for _ in range(3):
        for _ in range(100):
            drawn = sampler.draw(rows)
            sampler.note(drawn, spot(drawn.rows))
        sampler.renew()
    return sampler


def test_a_small_spot_of_loss_keeps_its_mean_and_scatters_less():
    torch.manual_seed(0)
    rows, means = torch.rand(2**16, 2), {}
    for cells in (1, CELLS):
        sampler = taught(rows, 256, cells)
        batches = [sampler.draw(rows) for _ in range(2000)]
        means[cells] = torch.stack([(batch.weights * spot(batch.rows)).mean() for batch in batches])
        assert float(means[cells].mean()) == pytest.approx(float(spot(rows).mean()), rel=0.03)
    assert means[CELLS].std() < means[1].std() / 3


@given(st.integers(1, 40), st.integers(1, 4), st.sampled_from([1, 7, CELLS]), st.booleans())
def test_every_row_counts_alike_however_few_they_are_and_wherever_they_lie(count, dim, cells, is_flat):
    torch.manual_seed(0)
    rows = torch.rand(count, dim) * torch.tensor([not is_flat, 1, 1e3, 1e-3])[:dim]
    sampler = Sampler(rows.numpy(), 2**15, cells)
    batch = sampler.draw(numbers := torch.arange(count))
    sampler.note(batch, (batch.rows == 0).float())
    sampler.renew()
    batch = sampler.draw(numbers)
    np.testing.assert_allclose(torch.bincount(batch.rows, batch.weights) * count / 2**15, 1, atol=0.15)
    assert batch.weights.max() <= 1 / EVEN_SHARE


def test_the_objective_has_the_same_mean_after_its_draws_have_followed_the_losses():
    settings = ["case=piv", *VISCOUS, "data.window=0.3", "train.batch=128", "train.max_steps=300", "train.device=cpu"]
    problem = pose(configure(settings), vortices())
    solver = problem.recipe.solver(problem.experiment)
    even = [{name: values.clone() for name, values in each.state().items()} for each in solver.objective.samplers]
    list(solver.train())
    assert all(each.chances.max() > 1.5 for each in solver.objective.samplers)
    with torch.no_grad():
        followed = sum(solver.objective() for _ in range(300))
        for sampler, state in zip(solver.objective.samplers, even, strict=True):
            sampler.restore(state)
        np.testing.assert_allclose(followed, sum(solver.objective() for _ in range(300)), rtol=0.06)


def test_a_vortex_as_small_as_the_spacing_keeps_its_pressure(fit):
    times, axis = np.arange(8) * 0.005, np.linspace(-0.05, 0.05, 64)
    now, y, x = np.meshgrid(times, axis, axis, indexing="ij")
    core, strength, x = (axis[1] - axis[0]) ** 2 + 4e-6 * now, 2.5e-4, x - 0.1 * now
    s = (x**2 + y**2) / core
    spin = strength * -np.expm1(-s) / (s * core)
    pressure = -1000 * strength**2 / core * (np.expm1(-s) ** 2 / (2 * s) + exp1(s) - exp1(2 * s))
    data = {"t": times, "y": axis, "x": axis, "u": 0.1 - spin * y, "v": spin * x}
    run = fit(data, "case=piv", "fluid.nu=1e-6", "fluid.rho=1000", "train.max_steps=450")
    found = run.predict(t=times[4], y=axis[:, None], x=axis)["p"]
    assert run.metrics["data"]["rejected"] == 0
    assert found.min() - found.mean() == pytest.approx(pressure[4].min() - pressure[4].mean(), rel=0.15)
