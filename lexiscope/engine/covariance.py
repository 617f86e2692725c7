"""Shrunk covariances: a multiple of the sample covariance plus a diagonal."""

from collections.abc import Callable

from lexiscope.engine.arrays import Array, add_to_diagonal, divide, like, namespace
from lexiscope.engine.linalg import PositiveSystem, eigh
from lexiscope.engine.scaling import inverse_scale

LEAST_SHRINKAGE = 1e-6
"""Keeps the covariance invertible where the estimate is 0, as it is for two rows."""


def _smaller_gram(x: Array) -> Array:
    return x @ x.mT if x.shape[-2] < x.shape[-1] else x.mT @ x


def _amount(lengths: Array, norm: Array, rows: int, columns: int) -> tuple[Array, Array]:
    """The shrinkage of Ledoit and Wolf (2004), and the mean variance that it shrinks towards.

    It needs only the centred rows' squared ``lengths`` and the squared ``norm`` of their Gram.
    """
    xp = namespace(lengths)
    level, norm = xp.sum(lengths, axis=-1) / (rows * columns), norm / rows**2
    noise = (xp.sum(lengths**2, axis=-1) / rows - norm) / rows
    shrinkage = xp.clip(divide(noise, norm - columns * level**2), LEAST_SHRINKAGE, 1.0)
    return shrinkage, xp.clip(level, min=LEAST_SHRINKAGE)


def loading(lengths: Array, norm: Array, rows: int, columns: int) -> Array:
    """λ such that the shrunk covariance is proportional to RᵀR + λ I."""
    shrinkage, level = _amount(lengths, norm, rows, columns)
    return rows * level * shrinkage / (1 + LEAST_SHRINKAGE - shrinkage)


def ledoit_wolf(residuals: Array) -> tuple[Array, Array]:
    """``keep`` and ``diagonal`` of the estimate keep * RᵀR / n + diag(diagonal).

    It is the correlations of the centred ``residuals`` (cell, row, column) that are shrunk, so the
    columns' units do not matter.
    """
    xp = namespace(residuals)
    variance = xp.mean(residuals * residuals, axis=-2, keepdims=True)
    gain = inverse_scale(variance, xp.ones_like(variance))
    z = residuals * gain
    norm = xp.sum(_smaller_gram(z) ** 2, axis=(-2, -1))
    shrinkage, level = (a[..., None, None] for a in _amount(xp.vecdot(z, z), norm, *z.shape[-2:]))
    return 1 - shrinkage, shrinkage * level * xp.where(gain > 0, variance, 1.0)


def variances_only(residuals: Array) -> tuple[Array, Array]:
    """As ``ledoit_wolf``, with every correlation set to 0."""
    xp = namespace(residuals)
    variance = xp.mean(residuals * residuals, axis=-2, keepdims=True)
    return xp.zeros_like(variance[..., :1]), variance + LEAST_SHRINKAGE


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


def whitening(rows: Array, columns: int) -> Callable[[Array], Array]:
    """Whitens (cell, ..., k) by the shrunk covariance of centred ``rows`` (cell, row, k).

    The rows may be given in fewer coordinates than the ``columns`` that they really have.
    """
    xp = namespace(rows)
    _, sizes, axes = xp.linalg.svd(rows, full_matrices=False)
    load = loading(xp.vecdot(rows, rows), xp.sum(sizes**4, axis=-1), rows.shape[1], columns)[
        :, None
    ]
    shares = (1 - xp.sqrt(load / (load + sizes**2)))[..., None] * axes

    def whiten(values: Array) -> Array:
        flat = xp.reshape(values, (values.shape[0], -1, values.shape[-1]))
        return xp.reshape(flat - (flat @ axes.mT) @ shares, values.shape)

    return whiten
