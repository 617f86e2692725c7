"""Any model under any folds: fit on each fold's training rows, and score its test rows."""

from collections.abc import Iterator

import numpy as np

from lexiscope.crossval.design.folds import Fold, pairs_within
from lexiscope.crossval.driver import Scores, Task
from lexiscope.crossval.scorers.fitting import Fitter, HeldOut
from lexiscope.crossval.scorers.problem import Problem, Totals
from lexiscope.engine import class_metrics
from lexiscope.engine.arrays import batches
from lexiscope.engine.metrics import (
    PAIR_RULES,
    Tally,
    centre_within,
    correlation,
    fold_products,
    tally_pairs,
)

HELD = 2**22
"""Numbers that a task holds at a time: its cells' inputs, or a batch's predictions."""
_CLASS_METRICS = {"auc": class_metrics.auc, "accuracy": class_metrics.balanced_accuracy}


class FoldScorer:
    """Factors each cell once per fold, and fits all orders against that."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.design, self.cells = problem, problem.design, problem.cells
        self.settings, self.values_per_cell = problem.settings, problem.values_per_cell
        pairs = self.design.pairs
        self.count = len(self.design.folds) if pairs is None else pairs.shape[1]
        held = max((len(fold.test) for fold in self.design.folds), default=2)
        columns = self.design.y.shape[1]
        compared = max(columns, 4 * held) if self.design.metric in PAIR_RULES else columns
        self.per_order = max(problem.tests * held * compared, len(self.design.train.rows) * columns)

    def cells_per_task(self, region: int) -> int:
        inputs = len(self.design.train.rows) * self.cells.columns(region)
        return max(2 * HELD // max(inputs, 2 * self.per_order), 1)

    def fold(self, number: int) -> Fold:
        if self.design.pairs is None:
            return self.design.folds[number]
        test = self.design.pairs[:, number]
        return Fold(~np.isin(self.design.train.units, self.design.test.units[test]), test)

    def __call__(self, task: Task) -> Scores:
        totals = Totals(self.problem, len(task.orders), task.cells)
        kept: dict[str, list[np.ndarray]] = {"prediction": [], "confusion": []}
        for fold, part, held in self._held_out(task):
            orders = task.orders[part]
            totals.add("score", part, slice(None), self._tally(held, fold, orders))
            if self.settings.by_feature:
                tally = self._errors(held.by_feature(), held, fold)
                totals.add("feature_score", part, slice(None), tally)
            if task.observed and part.start == 0:
                self._keep(held, kept)
            task.advance(len(orders) / len(task.orders) / self.count)
        scores = totals.scores()
        if kept["prediction"]:
            scores["prediction"] = np.concatenate(kept["prediction"], axis=2)[None]
        if kept["confusion"]:
            scores["confusion"] = np.sum(kept["confusion"], axis=0)[None]
        return scores

    def _held_out(self, task: Task) -> Iterator[tuple[Fold, slice, HeldOut]]:
        x = self.cells.stack(self.problem.train, task.region, task.windows)
        fitter = Fitter(self.problem, x)
        size = 1 if fitter.needs_labels else HELD / 2 / (task.cells * self.per_order)
        for number in range(self.count):
            fold = self.fold(number)
            if (elsewhere := self.problem.test_cells) is None:
                tests = x[:, None, fold.test]
            else:
                tests = elsewhere.stack(self.problem.test, task.region, rows=fold.test)[None]
            fit = fitter.bind(fold, tests, len(task.orders))
            for part in batches(len(task.orders), size):
                yield fold, part, fit(task.orders[part])

    def _tally(self, held: HeldOut, fold: Fold, orders: np.ndarray) -> Tally:
        """The design's metric, as (cell, test, order)."""
        metric, blocks = self.design.metric, self.design.blocks[fold.test]
        if metric in _CLASS_METRICS:
            return _CLASS_METRICS[metric](held.predicted, held.truth)
        if metric == "r":
            return correlation(*(centre_within(a, blocks) for a in (held.predicted, held.truth)))
        if metric == "r2":
            error, spread = self._errors(held.predicted, held, fold)
            return error.sum(axis=-1), spread.sum(axis=-1)
        pairs = pairs_within(blocks)
        lean = 0.0 if self.design.pairs is None else 1 / len(self.design.y)
        products = fold_products(held.predicted, held.truth, pairs, lean)
        return tally_pairs(metric, products, self.design.distinct(orders, fold.test[pairs]))

    def _errors(self, predicted: np.ndarray, held: HeldOut, fold: Fold) -> Tally:
        """Each target's squared error and spread, in units that all folds share."""
        both = held.restored(predicted) - held.y, held.y
        if self.design.blocked:
            both = tuple(centre_within(a, self.design.blocks[fold.test]) for a in both)
        return (both[0] ** 2).sum(axis=-2), (both[1] ** 2).sum(axis=-2)

    def _keep(self, held: HeldOut, kept: dict[str, list[np.ndarray]]) -> None:
        if self.settings.predictions:
            values = held.restored(held.predicted)[:, :, 0]
            kept["prediction"].append(self.design.mean + self.design.scale * values)
        if self.settings.confusion:
            decided = held.predicted[:, :, 0]
            kept["confusion"].append(class_metrics.confusion(decided, held.truth[0]))
