"""An analysis from end to end: check the input, make the design, run the driver."""

import warnings
from typing import Any

import numpy as np
import xarray as xr

from lexiscope.crossval import driver
from lexiscope.crossval.cells import Cells
from lexiscope.crossval.design import make_design
from lexiscope.crossval.result import assemble
from lexiscope.crossval.samples import arrange
from lexiscope.crossval.scorers import scorer_for
from lexiscope.crossval.scorers.problem import Problem
from lexiscope.crossval.settings import Settings
from lexiscope.data.messages import listing
from lexiscope.data.readers import read
from lexiscope.data.recording import check_finite
from lexiscope.data.regions import resolve

MOST_SCORES = 5 * 10**8


def analyse(
    analysis: str, data: Any, target: Any, settings: Settings, test: Any = None
) -> xr.Dataset:
    """Run ``"decode"``, which tests each model in its own cell, or ``"generalize"``."""
    data, test = read(data), None if test is None else read(test)
    if test is not None:
        data, test = _on_shared_channels(data, test)
    regions = None if settings.regions is None else resolve(settings.regions, data)
    cells = Cells(data, regions, settings.windows)
    for side in [data] if test is None else [data, test]:
        check_finite(side, np.unique(np.concatenate(cells.channels)))
    test_cells = None
    if analysis == "generalize":
        test_cells = cells if test is None else Cells(test, regions, settings.windows)
        _check_same_windows(cells, test_cells)
    design = make_design(data, target, test, settings)
    problem = Problem(design, settings, cells, *arrange(design, cells, settings), test_cells)
    if (size := len(cells.channels) * len(cells.starts) * problem.values_per_cell) > MOST_SCORES:
        raise ValueError(
            f"This asks for {size:,} scores; the limit is {MOST_SCORES:,}. Use a larger step."
        )
    orders = problem.design.shuffles.orders(settings.permutations, settings.seed)
    return assemble(problem, driver.run(scorer_for(problem), orders, settings.compute), analysis)


def _on_shared_channels(
    data: xr.DataArray, test: xr.DataArray
) -> tuple[xr.DataArray, xr.DataArray]:
    """Both recordings with the same channels in the same order, matched by name."""
    names = data.channel.values
    if np.array_equal(names, test.channel.values):
        return data, test
    shared = names[np.isin(names, test.channel.values)]
    if not len(shared) or (names.dtype.kind in "iu" and len(names) != test.sizes["channel"]):
        raise ValueError("The two recordings' channels cannot be matched: they share no names.")
    lost = np.setxor1d(names, test.channel.values)
    if len(lost):
        warnings.warn(f"Left out, as only one recording has them: {listing(lost)}.", stacklevel=4)
    left_out = "\n".join([data.attrs.get("left_out", ""), *map(str, lost)])
    data, test = (side.sel(channel=shared).assign_attrs(left_out=left_out) for side in (data, test))
    return data, test


def _check_same_windows(cells: Cells, test: Cells) -> None:
    """A model fits another recording's windows only if they are sampled alike."""
    same = cells.width == test.width and (cells.time is None) == (test.time is None)
    if same and cells.width > 1 and cells.time is not None and test.time is not None:
        same = bool(
            np.isclose(
                *(np.ptp(t.values[: cells.width]) for t in (cells.time, test.time)),
                rtol=1e-3,
                atol=0,
            )
        )
    if not same:
        raise ValueError("The two recordings differ in sampling rate. Resample one of them.")
