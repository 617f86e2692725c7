"""Shrunk covariances: a multiple of the sample covariance plus a diagonal."""

from lexiscope.engine.arrays import Array, add_to_diagonal, divide, like, namespace
from lexiscope.engine.linalg import PositiveSystem, eigh
from lexiscope.engine.scaling import inverse_scale

LEAST_SHRINKAGE = 1e-6
"""Keeps the covariance invertible where the estimate is 0, as it is for two rows."""


def _smaller_gram(x: Array) -> Array:
    return x @ x.mT if x.shape[-2] < x.shape[-1] else x.mT @ x


def ledoit_wolf(residuals: Array) -> tuple[Array, Array]:
    """``keep`` and ``diagonal`` of the estimate keep * RᵀR / n + diag(diagonal).

    The correlations of the centred ``residuals`` (cell, row, column) are shrunk towards the
    identity by the amount of Ledoit and Wolf (2004), so the columns' units do not matter.
    """
    xp = namespace(residuals)
    rows, columns = residuals.shape[-2:]
    variance = xp.mean(residuals * residuals, axis=-2, keepdims=True)
    gain = inverse_scale(variance, xp.ones_like(variance))
    z = residuals * gain
    lengths = xp.vecdot(z, z)[..., None]
    level = xp.mean(lengths, axis=-2, keepdims=True) / columns
    norm = xp.sum(_smaller_gram(z) ** 2, axis=(-2, -1), keepdims=True) / rows**2
    noise = (xp.mean(lengths**2, axis=-2, keepdims=True) - norm) / rows
    shrinkage = xp.clip(divide(noise, norm - columns * level**2), LEAST_SHRINKAGE, 1.0)
    scale = xp.where(gain > 0, variance, 1.0)
    return 1 - shrinkage, shrinkage * xp.clip(level, min=LEAST_SHRINKAGE) * scale


def fixed_shrinkage(residuals: Array, shrinkage: float) -> tuple[Array, Array]:
    """As ``ledoit_wolf``, by a given amount and towards the mean variance."""
    xp = namespace(residuals)
    level = xp.mean(residuals * residuals, axis=(-2, -1), keepdims=True)
    shrinkage = max(shrinkage, LEAST_SHRINKAGE)
    return like(1 - shrinkage, level), shrinkage * xp.clip(level, min=LEAST_SHRINKAGE)


def solve_low_rank(factor: Array, diagonal: Array, right: Array) -> Array:
    """(AᵀA + diag(d))⁻¹ B for A (cell, row, column), through the smaller of the two forms."""
    gain = diagonal**-0.5
    a, b = factor * gain, right * gain.mT
    solve = PositiveSystem(add_to_diagonal(_smaller_gram(a), 1.0)).solve
    solution = b - a.mT @ solve(a @ b) if a.shape[-2] < a.shape[-1] else solve(b)
    return solution * gain.mT


def whitener(residuals: Array) -> Array:
    """The symmetric inverse square root of the shrunk covariance of standardized residuals."""
    xp = namespace(residuals)
    keep, diagonal = ledoit_wolf(residuals)
    covariance = keep * (residuals.mT @ residuals) / residuals.shape[-2]
    values, vectors = eigh(add_to_diagonal(covariance, diagonal[..., 0, :]))
    return (vectors / xp.sqrt(values)[..., None, :]) @ vectors.mT
