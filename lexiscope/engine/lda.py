"""Linear discriminant analysis with a shrunk covariance."""

from collections.abc import Callable

from lexiscope.engine.arrays import Array
from lexiscope.engine.class_metrics import membership
from lexiscope.engine.covariance import solve_low_rank
from lexiscope.engine.training import Training


class Discriminant:
    """w = Σ⁻¹ μ and b = log π − μ·w / 2 per class, with Σ the mean of the classes' covariances.

    ``shrink``, from ``covariance``, is applied to each class on its own, as in scikit-learn.
    """

    dual = False

    def __init__(self, training: Training, shrink: Callable[[Array], tuple[Array, Array]]) -> None:
        self.xp, self.training, self.shrink = training.xp, training, shrink

    def fit(self, y: Array) -> tuple[Array, Array]:
        fits = [self._fit_one(y[:, problem]) for problem in range(y.shape[1])]
        weights, intercepts = (self.xp.concat(each, axis=-1) for each in zip(*fits, strict=True))
        return weights, intercepts

    def _fit_one(self, coded: Array) -> tuple[Array, Array]:
        xp, z, rows = self.xp, self.training.z, self.training.count
        members = membership(coded)
        # A permutation can empty a class; it then gets next to no prior.
        sizes = xp.clip(xp.sum(members, axis=0), min=1e-9)
        means = (members / sizes).mT @ z
        factors, diagonal = [], 0.0
        for k in range(members.shape[1]):
            if sizes[k] >= 1:
                residuals = z[:, members[:, k] > 0] - means[:, k, None]
                keep, added = self.shrink(residuals)
                factors.append(residuals * xp.sqrt(keep / rows))
                diagonal = diagonal + added * (sizes[k] / rows)
        weights = solve_low_rank(xp.concat(factors, axis=1), diagonal, means.mT)
        intercepts = xp.log(sizes / rows) - xp.sum(means.mT * weights, axis=1, keepdims=True) / 2
        if coded.shape[1] == 1:
            return weights[..., 1:] - weights[..., :1], intercepts[..., 1:] - intercepts[..., :1]
        return weights, intercepts
