"""Haufe patterns: how each channel moves with a decoder's output."""

from dataclasses import replace

import numpy as np
import xarray as xr

from lexiscope.crossval.design.folds import Fold
from lexiscope.crossval.scorers.fitting import Fitter
from lexiscope.crossval.scorers.problem import Problem
from lexiscope.engine.scaling import zscore


def patterns(problem: Problem, dimension: str, time: str) -> xr.DataArray:
    """cov(x, ŷ) / sd(ŷ) for each output ŷ of a model fitted to all rows (Haufe et al. 2014).

    Dims are (``dimension``, channel, sample), in each channel's own units. Where cells overlap,
    their patterns are averaged; outside every cell the pattern is NaN. If each sample is a window,
    the last dimension is the result's own ``time``.
    """
    cells, rows = problem.cells, problem.design.train.rows
    design = replace(problem.design, test=problem.design.train, pairs=None, metric="auc")
    fitted = replace(problem, design=design, settings=replace(problem.settings, pseudo_trials=1))
    samples = np.ascontiguousarray(rows.values.mT, dtype=float)
    everything = Fold(np.ones(len(rows), dtype=bool), np.arange(len(rows)))

    def pattern(cell: tuple[int, int]) -> np.ndarray:
        x = cells.stack(samples, cell[0], slice(cell[1], cell[1] + 1))
        held = Fitter(fitted, x).bind(everything, x[None], 1)(np.arange(len(design.y))[None])
        covariance = zscore(held.predicted[0, 0, 0]).T @ (x[0] - x[0].mean(axis=0)) / len(rows)
        return covariance.reshape(len(covariance), cells.width, -1).mT

    grid = list(np.ndindex(len(cells.channels), len(cells.starts)))
    total, count = (
        np.zeros((len(design.names), *rows.values.shape[1:])),
        np.zeros(rows.values.shape[1:]),
    )
    for (region, window), values in zip(
        grid, problem.settings.compute.map(pattern, grid), strict=True
    ):
        span = slice(cells.starts[window], cells.starts[window] + cells.width)
        total[:, cells.channels[region], span] += values
        count[cells.channels[region], span] += 1
    mean = total / np.where(count > 0, count, np.nan)
    coords = {dimension: design.names} | {
        str(name): coord.variable
        for name, coord in rows.data.coords.items()
        if coord.dims == ("channel",)
    }
    if cells.time is None:
        return xr.DataArray(mean[..., 0], coords, (dimension, "channel"))
    own = cells.windowed and cells.width == 1
    last, kept = (
        (time, cells.starts)
        if own
        else ("sample", range(cells.starts[0], cells.starts[-1] + cells.width))
    )
    coords[last] = (
        cells.time_coords(time)[time]
        if own
        else xr.Variable(last, cells.time.values[kept], cells.time.attrs)
    )
    return xr.DataArray(mean[..., kept], coords, (dimension, "channel", last))
