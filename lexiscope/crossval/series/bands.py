"""Groups of features, and the weights among which banded ridge chooses."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from scipy import sparse

from lexiscope.engine.blocks import principal_axes
from lexiscope.engine.training import Sample, Training

Weights = tuple[float, ...]
"""For each group, the factor on its kernel. 0 leaves the group out."""
RATIOS = (1.0, 3.0, 10.0, 100.0)
"""How much more of the variance than another group a favoured group may have."""
DRAWS = 3
"""Random weights for each group, when there are more than two."""


class Bands:
    """``groups`` are (word, feature). ``components`` reduces each group, inside every fit."""

    def __init__(
        self,
        groups: Mapping[str, np.ndarray],
        spreads: Sequence[sparse.csr_array],
        components: int | None,
        dtype: type,
    ) -> None:
        self.names, self.components, self.delays = list(groups), components, len(spreads)
        self.columns = [
            np.hstack([spread @ values for spread in spreads]) for values in groups.values()
        ]
        for name, own in zip(self.names, self.columns, strict=True):
            if not np.ptp(own, axis=0).any():
                raise ValueError(
                    f"The features {name!r} never change, so they can predict nothing."
                )
            own -= own.mean(axis=0)
            own /= np.abs(own).max(axis=0).clip(1e-300)
        self.columns = [own.astype(dtype, copy=False) for own in self.columns]
        self.sizes = np.array(
            [self.delays * min(v.shape[1], components or v.shape[1]) for v in groups.values()]
        )
        self.reduces = any(
            size < own.shape[1] for size, own in zip(self.sizes, self.columns, strict=True)
        )
        self._sample = cache(lambda used: Sample(np.hstack([self.columns[k] for k in used])[None]))

    def training(self, weights: Weights, train: np.ndarray) -> tuple[np.ndarray, Training]:
        """The columns of the groups that have weight, and their training rows."""
        used = tuple(np.flatnonzero(weights).tolist())
        sample = (
            Sample(np.hstack([self._reduced(k, train) for k in used])[None])
            if self.reduces
            else self._sample(used)
        )
        training = Training(sample, train)
        gains = np.repeat(np.sqrt(weights), self.sizes * (np.array(weights) > 0)).astype(
            sample.x.dtype
        )
        return sample.raw[0], training.with_gain(training.gain * gains)

    def _reduced(self, group: int, train: np.ndarray) -> np.ndarray:
        """Components are found at the first delay, and taken at all."""
        if self.sizes[group] == self.columns[group].shape[1]:
            return self.columns[group]
        delayed, count = (
            np.split(self.columns[group], self.delays, axis=1),
            self.sizes[group] // self.delays,
        )
        axes = principal_axes(Training(Sample(delayed[0][None, train])), count)
        return np.hstack(
            [own @ np.pad(axes, [(0, 0), (0, count - axes.shape[1])]) for own in delayed]
        )

    def candidates(self, names: Sequence[str], banded: bool) -> list[Weights]:
        """The weights to try for a model of these groups."""
        used = np.isin(self.names, names)
        count = int(used.sum())
        if not banded or count == 1:
            return [tuple(used.astype(float).tolist())]
        shares = [
            1 + (ratio - 1) * np.eye(count) for ratio in (RATIOS if count == 2 else RATIOS[::2])
        ]
        shares += [np.random.default_rng(0).dirichlet([0.5] * count, DRAWS * count)] * (count > 2)
        weights = np.zeros((sum(map(len, shares)), len(used)))
        weights[:, used] = np.vstack(shares) / np.vstack(shares).sum(axis=1, keepdims=True)
        weights *= self.sizes[used].sum() / self.sizes
        alone = [self.candidates([name], False)[0] for name in names]
        return list(dict.fromkeys([*map(tuple, weights.tolist()), *alone]))
