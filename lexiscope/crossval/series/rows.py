"""The rows of a story: its scans, or its words."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from lexiscope.data.messages import listing
from lexiscope.engine.scaling import moments

RESPONSE = 32.0
"""Seconds that a haemodynamic response lasts."""


class Series(Protocol):
    """Rows in the order of time, each with its run and its time on the stimulus clock."""

    runs: np.ndarray
    times: np.ndarray
    lags: np.ndarray | None
    spreads: list[sparse.csr_array]
    """For each delay, (row, word): how much each word adds to each row."""

    def responses(self, data: xr.DataArray, channels: slice, dtype: type) -> np.ndarray:
        """(row, channel * lag), z-scored in each run."""


class Clock:
    """The runs of a continuous recording, with their times on the stimulus clock."""

    def __init__(self, data: xr.DataArray, offset: float) -> None:
        self.times = data["time"].values + offset
        labels = data["run"].values if "run" in data.coords else np.zeros(len(self.times), int)
        self.runs, self.labels = pd.factorize(labels)
        if (np.diff(self.runs) < 0).any():
            raise ValueError("The samples of each run must follow each other in the recording.")
        steps = np.diff(self.times)[np.diff(self.runs) == 0]
        if not len(steps) or steps.min() <= 0 or np.ptp(steps) > steps.mean() / 4:
            raise ValueError(
                "Times must rise evenly inside each run. If they start anew or jump, give run=."
            )
        self.period = float(steps.mean())
        self.edges = np.searchsorted(self.runs, np.arange(len(self.labels) + 1))
        self.starts, self.stops = (
            self.times[self.edges[:-1]],
            self.times[self.edges[1:] - 1] + self.period,
        )

    def runs_of(self, words: pd.DataFrame) -> np.ndarray:
        """Each word's run, or -1: by its column ``run``, else by its onset."""
        onsets = words["onset"].to_numpy(float)
        if "run" in words and len(self.labels) > 1:
            runs = pd.Index(self.labels.astype(str)).get_indexer(words["run"].astype(str))
            if silent := [label for k, label in enumerate(self.labels) if k not in runs]:
                raise ValueError(
                    f"No word has the run {listing(silent)}; theirs are {listing(words['run'].unique())}."
                )
        elif (self.starts[1:] < self.stops[:-1] - self.period / 2).any():
            raise ValueError("The runs' times start anew, so the words need a column run.")
        else:
            runs = np.searchsorted(self.stops[:-1], onsets, side="right")
        inside = (runs >= 0) & (onsets >= self.starts[runs]) & (onsets < self.stops[runs])
        spanned = np.ptp(onsets[inside]) if inside.any() else 0.0
        if (
            inside.sum() < 10
            or inside.mean() < 0.02
            or spanned < 0.02 * (self.stops - self.starts).min()
        ):
            raise ValueError(
                f"The words run from {onsets.min():g} to {onsets.max():g} s, and the recording from "
                f"{self.times.min():g} to {self.times.max():g} s. Check their units, and offset=."
            )
        return runs


def _zscored(values: np.ndarray, runs: np.ndarray) -> np.ndarray:
    for run in np.split(values, np.flatnonzero(np.diff(runs)) + 1):
        mean, gain = moments(run)
        run -= mean
        run *= gain
    return values


class Scans:
    """A row per scan. Words are summed in each scan, ``delays`` later; else Glover's response."""

    lags: np.ndarray | None = None

    def __init__(self, clock: Clock, words: pd.DataFrame, delays: Sequence[float] | None) -> None:
        self.runs, self.times = clock.runs, clock.times
        own, onsets = clock.runs_of(words), words["onset"].to_numpy(float)
        first, last = clock.edges[own], clock.edges[own + 1]

        def spread(shift: float, count: int) -> tuple[np.ndarray, np.ndarray]:
            """Each word with ``count`` scans of its run, from the one that it falls in."""
            scans = (first + np.floor((onsets + shift - clock.starts[own]) / clock.period + 1e-6))[
                :, None
            ] + np.arange(count)
            word, step = np.nonzero(
                (scans >= first[:, None]) & (scans < last[:, None]) & (own >= 0)[:, None]
            )
            return scans[word, step].astype(int), word

        shape = len(self.times), len(onsets)
        if delays is None:
            from nilearn.glm.first_level import glover_hrf

            scan, word = spread(0, int(RESPONSE / clock.period) + 2)
            curve = glover_hrf(1.0, 100, RESPONSE)
            weights = np.interp(
                self.times[scan] - onsets[word],
                np.linspace(0, RESPONSE, len(curve)),
                curve / curve.max(),
                0,
                0,
            )
            self.spreads = [sparse.csr_array((weights, (scan, word)), shape)]
        else:
            self.spreads = [
                sparse.csr_array((np.ones(len(cells[0])), cells), shape)
                for cells in (spread(d, 1) for d in delays)
            ]

    def responses(self, data: xr.DataArray, channels: slice, dtype: type) -> np.ndarray:
        values = data.values[:, channels]
        return _zscored(np.subtract(values, values[:1], dtype=float, order="C"), self.runs).astype(
            dtype, copy=False
        )


class Words:
    """A row per word. Its responses are means over a window of ``width`` seconds at each lag."""

    def __init__(
        self,
        clocks: Sequence[Clock],
        words: pd.DataFrame,
        lags: np.ndarray,
        width: float,
        offset: float,
    ) -> None:
        self.lags: np.ndarray | None = lags
        self.width, self.offset = width, offset
        onsets, whole = words["onset"].to_numpy(float), np.ones(len(words), dtype=bool)
        for clock in reversed(clocks):
            runs, reach = clock.runs_of(words), width / 2 + clock.period
            whole &= (
                (runs >= 0)
                & (onsets + lags[0] - reach >= clock.starts[runs])
                & (onsets + lags[-1] + reach < clock.stops[runs])
            )
        if whole.sum() < 10:
            raise ValueError(
                f"Only {whole.sum()} words have all their lags inside the recording. Lags are in seconds."
            )
        kept = np.lexsort([onsets, runs])
        kept = kept[whole[kept]]
        self.words, self.runs, self.times = words.iloc[kept], runs[kept], onsets[kept]
        self.spreads = [sparse.eye_array(len(words), format="csr")[kept]]

    def responses(self, data: xr.DataArray, channels: slice, dtype: type) -> np.ndarray:
        assert self.lags is not None
        clock = Clock(data, self.offset)
        runs, count = clock.runs_of(self.words), max(round(self.width / clock.period), 1)
        centres = (
            clock.edges[runs, None]
            + ((self.times - clock.starts[runs])[:, None] + self.lags) / clock.period
        )
        starts = np.floor(centres - (count - 1) / 2 + 0.5 + 1e-6).astype(int)
        courses = data.values[:, channels].T
        values = np.empty((len(runs), len(courses), len(self.lags)), dtype)
        for number, course in enumerate(courses):
            sums = np.concatenate([[0], np.cumsum(course - float(course[0]), dtype=float)])
            values[:, number] = _zscored(sums[starts + count] - sums[starts], self.runs)
        return values.reshape(len(runs), -1)
