"""The training rows of a stack of cells, standardized without a look at the other rows."""

import math

from array_api_compat import array_namespace

from lexiscope.engine.arrays import Array, lazy
from lexiscope.engine.scaling import ROUNDING, inverse_scale


class Sample:
    """All rows of a stack of cells, (cell, row, column), with the sums that folds share."""

    def __init__(self, x: Array) -> None:
        self.xp = array_namespace(x)
        self.origin = self.xp.mean(x, axis=1, keepdims=True)
        self.x = x - self.origin

    @lazy
    def squares(self) -> Array:
        return self.xp.sum(self.x * self.x, axis=1, keepdims=True)

    @lazy
    def scatter(self) -> Array:
        return self.x.mT @ self.x


class Training:
    """The rows of a sample that one fold trains on; all of them if ``rows`` is None.

    ``rows`` is a boolean mask. Sums over them are the sample's sums less those of the rows left
    out. ``z = (x - mean) * gain`` has mean 0 and variance 1; with ``scale_once`` the variance is
    that of the whole sample.
    """

    def __init__(self, sample: Sample, rows: Array = None, scale_once: bool = False) -> None:
        xp = self.xp = sample.xp
        self.sample, self.rows = sample, slice(None) if rows is None else rows
        self.cells, total, self.width = sample.x.shape
        self._out = sample.x[:, :0] if rows is None else sample.x[:, ~rows]
        self.count = total - self._out.shape[1]
        self._shift = -xp.sum(self._out, axis=1, keepdims=True) / self.count
        self.mean = sample.origin + self._shift
        variance = sample.squares / total
        if not scale_once:
            squares = sample.squares - xp.sum(self._out**2, axis=1, keepdims=True)
            inside = squares / self.count - self._shift**2
            variance = inside * (inside > ROUNDING * variance)
        self.gain = inverse_scale(variance, self.mean)

    @property
    def wide(self) -> bool:
        """Whether the dual form, row by row, is the smaller one."""
        return self.width >= self.count - 1

    @lazy
    def z(self) -> Array:
        z = self.sample.x[:, self.rows] - self._shift
        z *= self.gain
        return z

    def gram(self) -> Array:
        """``z zᵀ`` if wide, else ``zᵀ z``, as a new array."""
        if self.wide:
            return self.z @ self.z.mT
        out = self.xp.concat([self._out, math.sqrt(self.count) * self._shift], axis=1) * self.gain
        gram = self.sample.scatter * self.gain
        gram *= self.gain.mT
        gram -= out.mT @ out
        return gram

    def cross(self, y: Array) -> Array:
        """``zᵀ y`` for centred ``y`` of shape (row, column), without forming ``z``."""
        padded = self.xp.zeros((self.sample.x.shape[1], y.shape[1]), dtype=y.dtype, device=y.device)
        padded[self.rows] = y
        return (self.sample.x.mT @ padded) * self.gain.mT
