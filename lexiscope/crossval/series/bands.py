"""Groups of features, and the weights among which banded ridge chooses."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from lexiscope.engine.arrays import like, namespace
from lexiscope.engine.blocks import principal_axes
from lexiscope.engine.training import Sample, Training

Weights = tuple[float, ...]
"""For each group, the factor on its kernel. 0 leaves the group out."""
RATIOS = (1.0, 3.0, 10.0, 100.0)
"""How much more of the variance than another group a favoured group may have."""
DRAWS = 3
"""Random weights for each group, when there are more than two."""


class Bands:
    """``groups`` are (row, delay, feature). ``components`` reduces each one, inside every fit."""

    def __init__(
        self,
        groups: Mapping[str, np.ndarray],
        components: int | None,
        dtype: type,
        put: Callable[[Any], Any],
    ) -> None:
        self.names, self.columns, sizes = list(groups), [], []
        for name, values in groups.items():
            rows, self.delays, features = values.shape
            if not np.ptp(values, axis=0).any():
                raise ValueError(f"The features {name!r} never change, so they predict nothing.")
            values = values - values.mean(axis=0)
            values /= np.abs(values).max(axis=(0, 1)).clip(1e-300)
            self.columns.append(values.reshape(rows, -1).astype(dtype, copy=False))
            sizes.append(self.delays * min(features, components or features))
        self.sizes, self.on_device = np.array(sizes), list(map(put, self.columns))
        self.xp = namespace(self.on_device[0])
        self.reduces = sum(sizes) < sum(own.shape[1] for own in self.columns)
        self._samples: dict[tuple[int, ...], Sample] = {}

    def training(self, weights: Weights, train: np.ndarray) -> tuple[np.ndarray, Training]:
        """The columns of the groups that have weight, and their training rows."""
        used = tuple(np.flatnonzero(weights).tolist())
        if (sample := self._samples.get(used)) is None:
            sample = Sample(
                self.xp.concat([self._reduced(group, train) for group in used], axis=1)[None]
            )
            self._samples = {} if self.reduces else {used: sample}
        training = Training(sample, train)
        gains = np.repeat(np.sqrt(weights), self.sizes * (np.array(weights) > 0))
        return sample.raw[0], training.with_gain(training.gain * like(gains, sample.x))

    def _reduced(self, group: int, train: np.ndarray) -> np.ndarray:
        """Components are found at the first delay, and taken at all."""
        columns, count = self.on_device[group], self.sizes[group] // self.delays
        if self.sizes[group] == columns.shape[1]:
            return columns
        delayed = columns.reshape(len(columns), self.delays, -1)
        axes = principal_axes(Training(Sample(delayed[train, 0][None])), count)
        axes = self.xp.concat(
            [axes, like(np.zeros((len(axes), count - axes.shape[1])), axes)], axis=1
        )
        return (delayed.reshape(-1, len(axes)) @ axes).reshape(len(columns), -1)

    def candidates(self, names: Sequence[str], banded: bool) -> list[Weights]:
        """The weights to try for a model of these groups."""
        used = np.isin(self.names, names)
        count = int(used.sum())
        if not banded or count == 1:
            return [tuple(used.astype(float).tolist())]
        ratios = RATIOS if count == 2 else RATIOS[::2]
        shares = np.vstack([1 + (ratio - 1) * np.eye(count) for ratio in ratios])
        if count > 2:
            drawn = np.random.default_rng(0).dirichlet([0.5] * count, DRAWS * count)
            shares = np.vstack([shares, drawn])
        weights = np.zeros((len(shares), len(used)))
        weights[:, used] = shares / shares.sum(axis=1, keepdims=True)
        weights *= self.sizes[used].sum() / self.sizes
        alone = [self.candidates([name], False)[0] for name in names]
        return list(dict.fromkeys([*map(tuple, weights.tolist()), *alone]))
