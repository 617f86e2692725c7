"""The rows that a model sees: single trials, or the means of an item's repeats."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from lexiscope.data.recording import column, is_missing, mean_by, trial_columns
from lexiscope.engine.arrays import lazy


def codes(*columns: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of the columns' values, in sorted order."""
    numbers = np.zeros(len(columns[0]), dtype=int)
    for values in columns:
        own = np.unique(values, return_inverse=True)[1]
        numbers = np.unique(numbers * len(values) + own, return_inverse=True)[1]
    return numbers


def firsts(numbers: np.ndarray) -> np.ndarray:
    """Where each number first occurs."""
    return np.unique(numbers, return_index=True)[1]


def determines(cause: np.ndarray, effect: np.ndarray) -> bool:
    """Whether each value of ``cause`` comes with one value of ``effect``."""
    return bool(codes(cause, effect).max() == codes(cause).max())


@dataclass
class Rows:
    """``of_trial`` numbers the row that each trial of ``data`` belongs to."""

    data: xr.DataArray
    of_trial: np.ndarray

    @classmethod
    def grouped(cls, data: xr.DataArray, keys: np.ndarray, equalize: bool, seed: int) -> Self:
        """A row per key, in sorted order. ``equalize`` keeps equally many repeats of each."""
        of_trial = codes(keys)
        if equalize:
            shuffled = np.random.default_rng(seed).permutation(len(keys))
            turn = pd.Series(shuffled).groupby(of_trial).rank().to_numpy()
            kept = turn <= np.bincount(of_trial).min()
            data, of_trial = data[kept], of_trial[kept]
        return cls(data, of_trial)

    @lazy
    def first(self) -> np.ndarray:
        """The first trial of each row."""
        return firsts(self.of_trial)

    def __len__(self) -> int:
        return len(self.first)

    @lazy
    def values(self) -> np.ndarray:
        """(row, channel, time)."""
        trials = self.data.to_numpy().reshape(*self.data.shape[:2], -1)
        if np.array_equal(self.of_trial, np.arange(len(trials))):
            return trials
        return mean_by(trials, self.of_trial)

    def presentations(self) -> np.ndarray:
        """The first repeats, as many as all rows have: (presentation * row, channel, time)."""
        least = np.bincount(self.of_trial).min()
        if least < 2:
            raise ValueError("Stability needs at least two presentations of every word.")
        turn = pd.Series(self.of_trial).groupby(self.of_trial).cumcount().to_numpy()
        chosen = np.lexsort([self.of_trial, turn])[: least * len(self)]
        return self.data.to_numpy()[chosen].reshape(len(chosen), self.data.sizes["channel"], -1)

    def per_row(self, name: str, values: np.ndarray | None = None) -> np.ndarray:
        """A trial column (or ``values`` that stand for it) on which each row's trials agree."""
        values = column(self.data, name) if values is None else values
        if len(odd := np.flatnonzero(values != values[self.first][self.of_trial])):
            trial = odd[0]
            raise ValueError(
                f"Trials {self.first[self.of_trial[trial]]} and {trial} are repeats of one item, "
                f"but differ in {name!r}. Name a finer column with item=."
            )
        return values[self.first]

    def labels(self) -> dict[str, np.ndarray]:
        """Every complete trial column that has one value per row."""
        columns = {name: self.data[name].to_numpy() for name in trial_columns(self.data)}
        return {
            name: values[self.first]
            for name, values in columns.items()
            if not is_missing(values).any() and determines(self.of_trial, values)
        }

    def repeats(self, names: np.ndarray) -> str:
        """The number of trials in each row, as JSON."""
        counts = np.bincount(self.of_trial).tolist()
        return json.dumps(dict(zip(map(str, names), counts, strict=True)), ensure_ascii=False)
