"""Noise estimates, denoised twins and held-out samples."""

import numpy as np
import pytest
from scipy import ndimage

from hiddenflow.data import read
from hiddenflow.instruments.denoising import denoised_twins
from hiddenflow.instruments.noise import noise_spectrum
from hiddenflow.instruments.samples import hold_out


def noise_like(frames, correlation, rng):
    noise = ndimage.gaussian_filter(rng.standard_normal(frames.shape), (0, correlation, correlation), mode="wrap")
    return (0.2 * noise / noise.std()).astype(np.float32)


@pytest.mark.parametrize(("correlation", "frames", "missing"), [(0, 40, 0), (1, 40, 0), (0, 1, 0), (0, 40, 0.03)])
def test_the_noise_level_is_found(plume, correlation, frames, missing):
    rng, clean = np.random.default_rng(0), plume["T"][:frames] - 293
    noisy = np.where(rng.random(clean.shape) < missing, np.nan, clean + noise_like(clean, correlation, rng))
    assert np.sqrt(np.mean(noise_spectrum(noisy) ** 2)) == pytest.approx(0.2, rel=0.2)
    assert noise_spectrum(clean).max() < 0.03


@pytest.mark.parametrize("correlation", [0, 1])
def test_twins_are_quieter_and_their_errors_are_independent(correlation):
    rng = np.random.default_rng(0)
    noise = noise_like(np.zeros((32, 96, 96)), correlation, rng)
    first, second = denoised_twins(noise, noise_spectrum(noise), rng)
    assert first.std() < 0.4 * noise.std()
    assert abs(np.corrcoef(np.diff(first).ravel(), np.diff(second).ravel())[0, 1]) < 0.15


def test_samples_are_held_out_in_blocks_and_whole_frames(plume):
    data = read(plume, ["T"])
    held = hold_out(data, np.arange(plume["T"].size), False, np.random.default_rng(0))[0].reshape(data.shape)
    assert held.all(axis=(1, 2)).sum() == 1
    assert 0.03 < held.mean() < 0.1
    assert (held[:, :, 1:] & held[:, :, :-1]).sum() > 0.6 * held.sum()
