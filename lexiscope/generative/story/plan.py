"""Everything that is settled before a story's models are fitted."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from lexiscope.crossval.series.bands import Bands, Weights
from lexiscope.crossval.series.folds import Blocks, memory
from lexiscope.crossval.series.passages import Passages
from lexiscope.crossval.series.ridge import SeriesRidge
from lexiscope.crossval.series.rows import Clock, Scans, Series, Words
from lexiscope.data.messages import check_option
from lexiscope.data.regions import resolve
from lexiscope.generative.story.settings import StorySettings
from lexiscope.models.ridge import Ridge

SCAN_FROM = 0.25
"""Seconds. Slower sampling is taken for fMRI."""
LAGS = np.arange(-20, 21) / 20
SINGLE_FROM = 10**9
"""Rows x features x targets. Larger jobs run in single precision."""
MOST_INPUTS = 10**9


class Plan:
    """The rows, folds and models of one story, for people who heard it on the same clock."""

    def __init__(
        self,
        people: dict[str, xr.DataArray],
        words: pd.DataFrame,
        groups: dict[str, np.ndarray],
        settings: StorySettings,
    ) -> None:
        self.people, self.settings = people, settings
        self.series = series = _series(list(people.values()), words, settings)
        self.width = 1 if series.lags is None else len(series.lags)
        self.regions = (
            {n: resolve(settings.regions, data) for n, data in people.items()}
            if settings.regions is not None
            else {}
        )
        inputs = (
            len(series.runs) * len(series.spreads) * sum(each.shape[1] for each in groups.values())
        )
        if inputs > MOST_INPUTS:
            raise ValueError(
                f"The features come to {inputs:,} values over all rows and delays; the limit is {MOST_INPUTS:,}."
            )
        targets = (
            self.width
            * (1 + settings.permutations)
            * sum(data.sizes["channel"] for data in people.values())
        )
        large = (
            inputs * targets >= SINGLE_FROM
            and isinstance(settings.model, Ridge)
            and settings.penalties[0] >= 0.01
        )
        self.dtype: type = np.float32 if large else np.float64
        bands = Bands(groups, series.spreads, settings.components, self.dtype)
        reach = memory(bands.columns, self._some_responses()) if settings.gap is None else 0
        self.blocks = Blocks(series.runs, series.times, self._folds(), settings.gap, reach)
        self.passages = (
            None
            if settings.passages is None
            else Passages(self.blocks.blocks, series.runs, settings.passages)
        )
        self.banded = len(groups) > 1 and (
            settings.tuning == "blocks" and isinstance(settings.model, Ridge)
            if settings.banded is None
            else settings.banded
        )
        if self.banded and settings.tuning == "gcv":
            raise ValueError("Banded ridge is tuned on inner blocks, not by gcv.")
        self.ridge = SeriesRidge(
            bands, self._models(bands), *self._splits(1.0), settings.penalties, settings.compute
        )
        self.whole = replace(self.ridge, models={"all": self.ridge.models["all"]})
        self.curve = [
            replace(self.whole, **dict(zip(("outer", "inner"), self._splits(share), strict=True)))
            for share in settings.shares
        ]

    def _some_responses(self) -> np.ndarray:
        count = max(300 // (len(self.people) * self.width), 6)
        steps = [(data, data.sizes["channel"] // count + 1) for data in self.people.values()]
        return np.hstack(
            [
                self.series.responses(data, slice(0, None, step), float)[:, :: self.width // 40 + 1]
                for data, step in steps
            ]
        )

    def _folds(self) -> Any:
        if self.settings.folds != "story":
            return self.settings.folds
        data = next(iter(self.people.values()))
        if "story" not in data.coords or "run" not in data.coords:
            raise ValueError('folds="story" needs the columns run and story in the recording.')
        return data["story"].values[Clock(data, 0).edges[:-1]][self.series.runs]

    def _splits(self, share: float) -> Any:
        outer, inner = self.blocks.splits(share)
        return outer, inner * (self.settings.tuning == "blocks")

    def _models(self, bands: Bands) -> dict[str, list[Weights]]:
        """The model of all groups may choose any weights that a smaller model may."""
        names, given = bands.names, self.settings.baseline
        baseline = (
            [given] if isinstance(given, str) else given or [n for n in names if n == "low-level"]
        )
        for name in baseline:
            check_option("baseline", name, names)
        subsets = {
            f"without {name}": [n for n in names if n != name] for name in names if self.banded
        }
        subsets |= {"baseline": list(baseline)} if 0 < len(baseline) < len(names) else {}
        models = {name: bands.candidates(own, self.banded) for name, own in subsets.items()}
        smaller = [weights for own in models.values() for weights in own] * self.banded
        return {
            "all": list(dict.fromkeys(bands.candidates(names, self.banded) + smaller)),
            **models,
        }


def _series(people: list[xr.DataArray], words: pd.DataFrame, settings: StorySettings) -> Series:
    clocks = [Clock(data, settings.offset) for data in people]
    if settings.lags is not None or (settings.delays is None and clocks[0].period < SCAN_FROM):
        lags = LAGS if settings.lags is None else np.unique(settings.lags).astype(float)
        return Words(clocks, words, lags, settings.lag_width, settings.offset)
    for clock in clocks:
        if not np.array_equal(clock.runs, clocks[0].runs) or not np.allclose(
            clock.times, clocks[0].times, atol=1e-3
        ):
            raise ValueError(
                "People's scans differ in their runs or times. Crop them alike, or analyse each alone."
            )
    return Scans(clocks[0], words, settings.delays)
