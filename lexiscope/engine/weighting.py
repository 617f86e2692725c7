"""Weights for columns, by how well each agrees with the targets."""

from lexiscope.engine.arrays import Array, divide, namespace
from lexiscope.engine.linalg import eigh
from lexiscope.engine.training import Training

FLOOR = 0.4
"""The weight of a column with no evidence. One that is a standard deviation up gets 1 more."""


class Weighting:
    """Scores column z by zᵀ G₀ z / zᵀ z, with G₀ the targets' Y Yᵀ less its diagonal.

    Noise that many columns share would lift all their scores at once. So rows are first whitened,
    by (K + λ I)^-½ with K = Z Zᵀ and λ its mean eigenvalue.
    """

    def __init__(self, training: Training) -> None:
        xp = self.xp = training.xp
        self.training = training
        values, vectors = eigh(training.gram())
        level = xp.sum(values, axis=-1, keepdims=True) / training.count
        kept = xp.sqrt(1 + divide(xp.clip(values, min=0.0), level)) ** -1
        # Whitening takes the share 1 - kept out of each principal axis of the rows.
        self.axes = vectors if training.wide else training.z @ vectors
        self.shares = ((1 - kept) if training.wide else divide(1 - kept, values))[..., None]
        if training.wide:
            self.z = ((vectors * kept[:, None, :]) @ vectors.mT) @ training.z
        else:
            self.z = (self.axes * kept[:, None, :]) @ vectors.mT
        self.lengths = xp.sum(self.z * self.z, axis=1, keepdims=True)

    def __call__(self, y: Array) -> Array:
        """The weight of each column in the kernel, (cell, 1, column), for targets (row, target)."""
        xp, z = self.xp, self.z
        y = y - xp.mean(y, axis=0)
        y = y - self.axes @ (self.shares * (self.axes.mT @ y))
        own = xp.vecdot(y, y)[:, None, :] @ (z * z)
        if y.shape[2] < y.shape[1]:
            both = xp.sum((y.mT @ z) ** 2, axis=1, keepdims=True)
        else:
            both = xp.sum(((y @ y.mT) @ z) * z, axis=1, keepdims=True)
        return _weights(divide(both - own, self.lengths))


def _weights(scores: Array) -> Array:
    """max(s, 0)² + FLOOR of the scores s, standardized about their median, with a mean of 1."""
    xp = namespace(scores)
    median = xp.sort(scores, axis=-1, stable=False)[..., scores.shape[-1] // 2, None]
    standard = divide(scores - median, xp.std(scores, axis=-1, keepdims=True))
    weights = xp.clip(standard, min=0.0) ** 2 + FLOOR
    return weights / xp.mean(weights, axis=-1, keepdims=True)
