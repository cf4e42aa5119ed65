"""A strong baseline in JAX: one jitted step, forward-mode derivatives, Fourier features, sine layers and SOAP."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np


@dataclass
class Tuning:
    """`weights` are for the data, continuity, momentum and heat."""

    weights: tuple[float, ...]
    frequency: float
    rate: float = 1e-2
    width: int = 64
    layers: int = 4
    batch: int = 512
    refresh: int = 5


FOR_VELOCITY = Tuning(weights=(30, 2, 1, 0), frequency=5, batch=256)
FOR_TEMPERATURE = Tuning(weights=(1e5, 2, 1, 3000), frequency=2)


def initial_layers(task, tuning, rng):
    """Each layer is a matrix whose last row is the bias. The first makes trainable Fourier features."""
    sizes = [*[tuning.width] * tuning.layers, len(task.fields)]
    phases = rng.uniform(-np.pi, np.pi, (1, tuning.width)) / tuning.frequency
    layers = [np.vstack([rng.standard_normal((len(task.axes), tuning.width)), phases])]
    layers += [np.vstack([rng.standard_normal((a, b)) / a**0.5, np.zeros((1, b))]) for a, b in pairwise(sizes)]
    layers[-1] *= 0.1
    return [jnp.asarray(layer, jnp.float32) for layer in layers]


def values(layers, frequency, x):
    z = frequency * (x @ layers[0][:-1] + layers[0][-1])
    for layer in layers[1:]:
        z = jnp.sin(z) @ layer[:-1] + layer[-1]
    return z


def derivatives(layers, frequency, x):
    """The values, their gradient and their spatial Laplacian, carried forward together."""
    z, slopes = frequency * (x @ layers[0][:-1] + layers[0][-1]), frequency * layers[0][:-1, None]
    curvature = 0.0
    for layer in layers[1:]:
        sin, cos = jnp.sin(z), jnp.cos(z)
        curvature = (cos * curvature - sin * sum(slope**2 for slope in slopes[1:])) @ layer[:-1]
        z, slopes = sin @ layer[:-1] + layer[-1], (cos * slopes) @ layer[:-1]
    return z, slopes, curvature


def loss(layers, task, tuning, points, targets, collocation):
    dim, (data, continuity, momentum, heat) = task.dim, tuning.weights
    f, slopes, laplacian = derivatives(layers, tuning.frequency, collocation)
    advected = slopes[0] + sum(f[:, i : i + 1] * slopes[1 + i] for i in range(dim))
    force = slopes[1:, :, dim].T - (f[:, -1:] * jnp.array(task.lift) if task.lift else 0)
    misfit = values(layers, tuning.frequency, points)[:, jnp.array(task.observed)] - targets
    return (
        data * jnp.mean(misfit**2)
        + continuity * jnp.mean(sum(slopes[1 + i, :, i] for i in range(dim)) ** 2)
        + momentum * dim * jnp.mean((advected[:, :dim] + force - task.nu * laplacian[:, :dim]) ** 2)
        + heat * jnp.mean((advected[:, -1] - task.alpha * laplacian[:, -1]) ** 2)
    )


def soap(gradient, state, count, refresh):
    """Adam in the eigenbases of the gradient's two covariances (Vyas et al., 2024)."""
    mean, square, left, right, q_left, q_right = state
    mean = 0.95 * mean + 0.05 * gradient
    left, right = 0.99 * left + 0.01 * gradient @ gradient.T, 0.99 * right + 0.01 * gradient.T @ gradient
    if refresh:
        q_left, q_right = jnp.linalg.qr(left @ q_left)[0], jnp.linalg.qr(right @ q_right)[0]
    square = 0.99 * square + 0.01 * (q_left.T @ gradient @ q_right) ** 2
    scaled = (q_left.T @ mean @ q_right) / (1 - 0.95**count) / (jnp.sqrt(square / (1 - 0.99**count)) + 1e-8)
    return q_left @ scaled @ q_right.T, (mean, square, left, right, q_left, q_right)


def train_in_jax(task, clock, error, tuning=None):
    tuning = tuning or (FOR_TEMPERATURE if task.lift else FOR_VELOCITY)
    rng = np.random.default_rng(0)
    layers = initial_layers(task, tuning, rng)
    states = [(0 * w, 0 * w, *(1e-12 * jnp.eye(n) for n in w.shape), *(jnp.eye(n) for n in w.shape)) for w in layers]
    pool = np.arange(len(task.points))
    collocation = rng.uniform(task.lower, task.upper, (2**19, len(task.axes))).astype(np.float32)
    if task.lift:  # half of the points go to warm fluid
        warm = np.flatnonzero(task.targets[:, 0] > 0.02)
        pool = np.concatenate([pool, rng.choice(warm, len(pool))])
        near = task.points[rng.choice(warm, 2**18)] + 0.02 * rng.standard_normal((2**18, len(task.axes)))
        collocation[: 2**18] = near.clip(task.lower, task.upper)

    @partial(jax.jit, static_argnames="refresh")
    def step(layers, states, batch, rate, count, refresh):
        gradients = jax.grad(loss)(layers, task, tuning, *batch)
        clip = jnp.minimum(1, 1 / jnp.sqrt(sum(jnp.sum(g**2) for g in gradients)))
        updates = [soap(clip * g, state, count, refresh) for g, state in zip(gradients, states, strict=True)]
        return [w - rate * u for w, (u, _) in zip(layers, updates, strict=True)], [state for _, state in updates]

    count = 0
    while clock.elapsed < clock.seconds:
        count += 1
        rows = pool[rng.integers(len(pool), size=tuning.batch)]
        batch = task.points[rows], task.targets[rows], collocation[rng.integers(len(collocation), size=tuning.batch)]
        rate = tuning.rate * min(1, count / 100) * max(0.0, 1 - clock.elapsed / clock.seconds)
        layers, states = step(layers, states, batch, rate, float(count), count % tuning.refresh == 1)
        jax.block_until_ready(layers)
    clock.tick(partial(error, partial(values, layers, tuning.frequency)))
