"""What all linear models share: from coefficients to held-out predictions."""

from collections.abc import Sequence
from typing import Protocol

from array_api_compat import array_namespace

from lexiscope.engine.arrays import Array, lazy
from lexiscope.engine.training import Training


class Solver(Protocol):
    """A linear model that has seen the training inputs and can be fitted to many targets."""

    training: Training
    dual: bool
    """Whether coefficients weigh training rows rather than columns."""

    def fit(self, y: Array) -> tuple[Array, Array]:
        """Fit each problem in ``y``, (row, problem, target), on its own.

        Returns coefficients (cell, row or column, problem * target) for standardized inputs,
        and intercepts that broadcast to (cell, 1, problem * target).
        """


def raw_weights(solver: Solver, coefficients: Array) -> Array:
    """Weights (cell, column, output) for inputs in their own units."""
    weights = solver.training.z.mT @ coefficients if solver.dual else coefficients
    return weights * solver.training.gain.mT


def project(tests: Array, weights: Array) -> Array:
    """(cell or 1, test, row, k) times (cell, k, output), as (cell, test, output, row).

    Tests that all cells share are read once, in one product.
    """
    xp = array_namespace(tests)
    cells, width, outputs = weights.shape
    if tests.shape[0] == cells:
        return weights.mT[:, None] @ tests.mT
    product = xp.reshape(weights.mT, (cells * outputs, width)) @ tests[0].mT
    return xp.permute_dims(xp.reshape(product, (-1, cells, outputs, tests.shape[2])), (1, 0, 2, 3))


class LinearPredictor:
    """Maps training targets to predictions for fixed test rows.

    ``solvers`` cover consecutive stacks of cells, and ``tests`` is (cell or 1, test, row, column).
    ``outputs`` is how many target columns will be fitted over all calls: past the number of
    training rows, a dual model is cheaper through its kernel than through its weights.
    """

    def __init__(self, solvers: Sequence[Solver], tests: Array, outputs: int) -> None:
        self.xp = array_namespace(tests)
        self.solvers, self.tests = solvers, tests
        self.mean = self.xp.concat([solver.training.mean for solver in solvers])
        self.by_kernel = solvers[0].dual and outputs > solvers[0].training.count

    def _apply(self, weights: Array, intercept: Array | float) -> Array:
        product = project(self.tests, weights)
        product += (intercept - self.mean @ weights)[..., None]
        return product

    @lazy
    def kernels(self) -> Array:
        """(cell, test, training row, test row)."""
        rows = [solver.training.z * solver.training.gain for solver in self.solvers]
        return self._apply(self.xp.concat(rows).mT, 0.0)

    def __call__(self, y: Array) -> Array:
        """(row, problem, target) to (cell, test, problem, test row, target)."""
        xp = self.xp
        coefficients, intercepts = zip(*(solver.fit(y) for solver in self.solvers), strict=True)
        pairs = list(zip(self.solvers, coefficients, strict=True))
        intercept = xp.concat(
            [
                xp.broadcast_to(i, c[:, :1].shape)
                for i, c in zip(intercepts, coefficients, strict=True)
            ]
        )
        if self.by_kernel:
            product = project(self.kernels.mT, xp.concat(coefficients)) + intercept[..., None]
        else:
            product = self._apply(xp.concat([raw_weights(*pair) for pair in pairs]), intercept)
        return xp.reshape(product, (*product.shape[:2], *y.shape[1:], -1)).mT
