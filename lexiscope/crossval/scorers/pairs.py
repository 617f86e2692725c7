"""Leave-two-out ridge, in closed form."""

from collections.abc import Iterator

import numpy as np

from lexiscope.crossval.driver import Scores, Task
from lexiscope.crossval.scorers.problem import Problem, Totals
from lexiscope.engine.arrays import batches
from lexiscope.engine.linear import project
from lexiscope.engine.metrics import Tally, tally_pairs
from lexiscope.engine.pairs.generalization import PairTests
from lexiscope.engine.pairs.ridge import PairRidge
from lexiscope.engine.scaling import moments

TUNED = 2**22
"""Entries of the Grams that share one round of tuning weights."""
SCORED = 2**17
"""Entries of the Grams that are scored at a time, so as to stay in the cache."""
PREDICTED = 2**20
"""Predictions for other cells that are made at a time."""


class PairScorer:
    """Scores all pairs of a cell from one eigendecomposition, for any number of orders."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.design, self.cells = problem, problem.design, problem.cells
        self.values_per_cell = problem.values_per_cell
        self.penalties = problem.settings.model.grid()
        assert self.design.pairs is not None
        self.tested = self.design.pairs
        self.pairs = self.design.test.units[self.tested]
        self.words = len(y := self.design.y)
        self.gram = y @ y.T
        # Distances and angles are the same in the targets' principal axes, which may be few.
        left, sizes, _ = np.linalg.svd(y, full_matrices=False)
        self.reduced = (left * sizes)[:, sizes > 1e-10 * sizes[0]]

    def cells_per_task(self, region: int) -> int:
        per_cell = max(self.cells.columns(region), self.words * max(self.problem.tests, 64))
        return max(2**22 // (self.words * per_cell), 1)

    def __call__(self, task: Task) -> Scores:
        totals = Totals(self.problem, len(task.orders), task.cells)
        models = self._models(task)
        single = all(ridge.well_conditioned for ridge, _ in models)
        share = 1 / (len(task.orders) * task.cells * len(totals.sums))
        for name in totals.sums:
            by_feature = name == "feature_score"
            width = self.design.y.shape[1] if by_feature else 1
            for part, dtype in self._parts(task, single, width):
                orders = task.orders[part]
                targets = self._columns(orders, dtype) if by_feature else self._grams(orders, dtype)
                for cell, (ridge, tests) in enumerate(models):
                    score = self._features if by_feature else self._score
                    tally = score(ridge, tests, targets, orders)
                    totals.add(name, part, slice(cell, cell + 1), tally)
                    task.advance(len(orders) * share)
        return totals.scores()

    def _models(self, task: Task) -> list[tuple[PairRidge, PairTests | None]]:
        x = self.cells.stack(self.problem.train, task.region, task.windows)
        mean, gain = moments(x)
        z = (x - mean) * gain
        ridges = [PairRidge(kernel, self.penalties, self.pairs) for kernel in z @ z.mT]
        if self.problem.test_cells is None:
            return [(ridge, None) for ridge in ridges]
        weights, tests = (
            (z * gain).mT,
            self.problem.test_cells.stack(self.problem.test, task.region),
        )
        kernels = project(tests[None], weights).mT - (mean @ weights)[:, None]
        return [(r, PairTests(r, k, self.tested)) for r, k in zip(ridges, kernels, strict=True)]

    def _parts(self, task: Task, single: bool, width: int) -> Iterator[tuple[slice, type]]:
        """The true order in double precision, then batches of permutations."""
        first = int(task.observed)
        if first:
            yield slice(0, 1), np.float64
        for part in batches(len(task.orders) - first, TUNED / self.words**2 / width):
            yield slice(part.start + first, part.stop + first), np.float32 if single else np.float64

    def _grams(self, orders: np.ndarray, dtype: type) -> np.ndarray:
        places = np.ascontiguousarray(orders.T, dtype=np.intp)
        return self.gram.astype(dtype).take(places[:, None] * self.words + places[None])

    def _columns(self, orders: np.ndarray, dtype: type) -> np.ndarray:
        return self.design.y.astype(dtype)[orders.T].reshape(self.words, -1)

    def _score(
        self, ridge: PairRidge, tests: PairTests | None, grams: np.ndarray, orders: np.ndarray
    ) -> Tally:
        """The design's metric, as (test, order)."""
        metric, relative = self.design.metric, self.design.blocked
        choice, distinct = ridge.choose(grams), self.design.distinct(orders, self.tested)
        total = np.zeros((2, self.problem.tests, len(orders)))
        for part in batches(len(orders), SCORED / self.words**2):
            chosen, valid = np.ascontiguousarray(choice[:, part]), distinct[:, part]
            if tests is None:
                products = ridge.products(np.ascontiguousarray(grams[..., part]), chosen)
                total[:, 0, part] = tally_pairs(metric, products, valid, relative)
            elif metric == "2v2":
                residuals = tests.residuals(np.ascontiguousarray(grams[..., part].T))
                for folds in self._folds(chosen.shape[1]):
                    right, count = tests.squared_match(
                        residuals, chosen[folds], folds, valid[folds]
                    )
                    total[0, :, part] += right
                    total[1, :, part] += count
            else:
                y = self.reduced.astype(grams.dtype)[orders[part]]
                total[..., part] = self._elsewhere(metric, tests, y, chosen, valid)
        return total[0], total[1]

    def _folds(self, outputs: int) -> list[slice]:
        size = PREDICTED / (outputs * max(self.problem.tests, self.words))
        return batches(self.pairs.shape[1], min(size, 2**14))

    def _elsewhere(
        self, metric: str, tests: PairTests, y: np.ndarray, choice: np.ndarray, valid: np.ndarray
    ) -> np.ndarray:
        """The tally (2, test, problem) of any metric, from predictions in the test cells."""
        total, residuals = np.zeros((2, self.problem.tests, len(y))), tests.residuals(y)
        for folds in self._folds(2 * y.shape[0] * y.shape[2]):
            products = tests.products(y, residuals, choice[folds], folds)
            top, bottom = tally_pairs(metric, products, valid[folds], self.design.blocked)
            total[0] += top
            total[1] += bottom
        return total

    def _features(
        self, ridge: PairRidge, tests: PairTests | None, columns: np.ndarray, orders: np.ndarray
    ) -> Tally:
        """Each feature's error and spread, as (test, order, feature)."""
        choice = ridge.choose(columns)
        total = np.zeros((2, self.problem.tests, columns.shape[1]))
        for part in batches(columns.shape[1], SCORED / self.words**2):
            y, chosen = columns[:, part], np.ascontiguousarray(choice[:, part])
            if tests is None:
                for side, held in enumerate((ridge.errors(y, chosen), y[self.pairs])):
                    held = held[:1] - held[1:] if self.design.blocked else held
                    total[side, 0, part] = (held * held).sum(axis=(0, 1), dtype=float)
            else:
                total[..., part] = self._elsewhere("r2", tests, y.T[..., None], chosen, chosen >= 0)
        top, bottom = total.reshape(2, self.problem.tests, len(orders), -1)
        return top, bottom
