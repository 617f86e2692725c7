"""What a scorer is given, and what scorers share."""

from dataclasses import dataclass

import numpy as np

from lexiscope.crossval.cells import Cells
from lexiscope.crossval.design import Design
from lexiscope.crossval.driver import Scores
from lexiscope.crossval.settings import Settings
from lexiscope.engine.metrics import Tally


@dataclass(frozen=True)
class Problem:
    """A model is trained in each of ``cells``. It is tested there, or in all of ``test_cells``."""

    design: Design
    settings: Settings
    cells: Cells
    train: np.ndarray
    test: np.ndarray
    """The two sides' rows, as (row, time, channel)."""
    test_cells: Cells | None = None

    @property
    def tests(self) -> int:
        """How many cells each model is tested in."""
        return len(self.test_cells.starts) if self.test_cells else 1

    @property
    def values_per_cell(self) -> int:
        return self.tests * (1 + self.settings.by_feature * self.design.y.shape[1])


class Totals:
    """Adds up a task's tallies, as (order, cell, test[, feature])."""

    def __init__(self, problem: Problem, orders: int, cells: int) -> None:
        shape = (2, orders, cells, problem.tests)
        self.metrics = {"score": problem.design.metric, "feature_score": "r2"}
        self.sums = {"score": np.zeros(shape)}
        if problem.settings.by_feature:
            self.sums["feature_score"] = np.zeros((*shape, problem.design.y.shape[1]))

    def add(self, name: str, orders: slice, cells: slice, tally: Tally) -> None:
        """Add a tally whose parts broadcast to (cell, test, order[, feature])."""
        for total, part in zip(self.sums[name], tally, strict=True):
            view = np.moveaxis(total[orders, cells], 0, 2)
            view += part

    def scores(self) -> Scores:
        """The ratios; NaN where there was nothing to score."""
        scores = {}
        for name, (top, bottom) in self.sums.items():
            ratio = top / np.where(bottom > 1e-12 * np.abs(top), bottom, np.nan)
            scores[name] = 1 - ratio if self.metrics[name] == "r2" else ratio
        return scores
