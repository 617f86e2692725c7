"""The design, as the scorers read it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lexiscope.crossval.design.folds import Fold
from lexiscope.crossval.design.permutations import Shuffles
from lexiscope.crossval.design.rows import Rows


@dataclass(frozen=True)
class Side:
    """Rows of brain data, and for each the number of its target."""

    rows: Rows
    units: np.ndarray


@dataclass(frozen=True)
class Design:
    """A permutation reorders ``y``: a side's targets are ``y[order[side.units]]``."""

    train: Side
    test: Side
    y: np.ndarray
    """(unit, column): z-scored features, a centred continuous label, or classes as +1 and -1."""
    names: np.ndarray
    """The name of each column."""
    metric: str
    shuffles: Shuffles
    folds: list[Fold]
    blocks: np.ndarray
    """Test rows are compared only inside their block."""
    notes: dict[str, Any] = field(default_factory=dict)
    """What the result should say about the design."""
    pairs: np.ndarray | None = None
    """(2, pair) test rows, for leave-two-out over data that are scaled once. Replaces ``folds``."""
    vectors: np.ndarray | None = None
    """For features: units with the same number have the same vector."""
    classes: np.ndarray | None = None
    mean: np.ndarray | float = 0.0
    scale: np.ndarray | float = 1.0
    """``mean + scale * y`` is the target in its own units."""

    @property
    def chance(self) -> float:
        if self.metric == "accuracy" and self.classes is not None:
            return 1 / len(self.classes)
        return 0.0 if self.metric in ("r", "r2") else 0.5

    @property
    def blocked(self) -> bool:
        return bool((self.blocks != self.blocks[0]).any())

    def distinct(self, orders: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """Which pairs of test rows have different vectors, as (pair, order)."""
        assert self.vectors is not None
        first, second = self.vectors[orders.T][self.test.units[pairs]]
        return first != second
