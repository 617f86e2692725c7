"""From the driver's arrays to a labelled result."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

import lexiscope
from lexiscope.crossval.driver import Scores
from lexiscope.crossval.patterns import patterns
from lexiscope.crossval.scorers.problem import Problem
from lexiscope.data.recording import trial_columns
from lexiscope.stats.null import NullReducer, tail_name

_CARRIED = ("layout", "source", "on_screen")
"""Attributes of a recording that its results keep."""


def assemble(problem: Problem, batches: Iterator[Scores], analysis: str) -> xr.Dataset:
    """Label the true scores, and reduce the null as its batches arrive."""
    design, settings, layout = problem.design, problem.settings, _Layout(problem)
    both = problem.test_cells is not None and design.metric != "r2"
    tail = tail_name(("both" if both else "greater") if settings.tail is None else settings.tail)
    observed, nulls = _reduced(problem, batches, tail)
    result = xr.Dataset(coords=layout.coords, attrs=_attrs(problem, analysis, tail))
    result["score"] = layout.variable(observed["score"])
    if "feature_score" in observed:
        result.coords["feature"] = design.names
        result["feature_score"] = layout.variable(observed["feature_score"], "feature")
    for name, null in nulls.items():
        prefix, last = ("feature_", ["feature"]) if name == "feature_score" else ("", [])
        result[f"{prefix}p_value"] = layout.variable(null.corrected(), *last)
        result[f"{prefix}p_uncorrected"] = layout.variable(null.uncorrected(), *last)
        result[f"{prefix}null_max"] = ("permutation", null.maxima)
        if null.null is not None:
            cell = result[name].variable
            values = null.null.reshape(-1, *cell.shape)
            result[f"{prefix}null"] = (("permutation", *cell.dims), values)
    columns = "feature" if design.classes is None else "label"
    if "confusion" in observed:
        result.coords.update({"true": design.classes, "predicted": design.classes})
        result["confusion"] = layout.variable(
            observed["confusion"].astype(int), "true", "predicted"
        )
    if "prediction" in observed:
        result["prediction"] = _predictions(problem, layout, observed["prediction"], columns)
    if settings.patterns:
        result["pattern"] = _single(patterns(problem, columns, layout.time), problem, columns)
    return result


class _Layout:
    """The dimensions (region, window, test window), less those that were not asked for."""

    def __init__(self, problem: Problem) -> None:
        self.time = "time" if problem.test_cells is None else "train_time"
        self.coords = problem.cells.region_coords() | problem.cells.time_coords(self.time)
        if problem.test_cells is not None:
            self.coords |= problem.test_cells.time_coords("test_time")

    def variable(self, values: np.ndarray, *last: str) -> xr.Variable:
        shape = [coord.size for coord in self.coords.values()]
        return xr.Variable([*self.coords, *last], values.reshape([*shape, *values.shape[3:]]))


def _reduced(
    problem: Problem, batches: Iterator[Scores], tail: str
) -> tuple[Scores, dict[str, NullReducer]]:
    observed: Scores = {}
    nulls: dict[str, NullReducer] = {}
    count = problem.settings.permutations
    tests = {"score": (problem.design.chance, tail), "feature_score": (0.0, "greater")}
    for batch in batches:
        first = int(not observed)
        if first:
            observed = {name: values[0].copy() for name, values in batch.items()}
            tested = [name for name in tests if name in batch and count]
            nulls = {name: NullReducer(observed[name], *tests[name], count) for name in tested}
        for name, null in nulls.items():
            null.add(batch[name][first:])
    return observed, nulls


def _single(values: xr.DataArray, problem: Problem, columns: str) -> xr.DataArray:
    """A label with one output, such as two classes, needs no dimension for it."""
    lone = problem.design.vectors is None and len(problem.design.names) == 1
    return values.squeeze(columns, drop=True) if lone else values


def _predictions(
    problem: Problem, layout: _Layout, values: np.ndarray, columns: str
) -> xr.DataArray:
    """Held-out predictions in the order of the trials, each with its fold."""
    rows, folds = problem.design.test.rows, problem.design.folds
    trials = rows.first[np.concatenate([fold.test for fold in folds])]
    numbers = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    coords: dict[str, Any] = {
        "trial": trials,
        "fold": ("trial", numbers),
        columns: problem.design.names,
    }
    for name in {"word", problem.design.notes.get("target")} & set(trial_columns(rows.data)):
        coords["word" if name == "word" else "truth"] = ("trial", rows.data[name].values[trials])
    labelled = xr.DataArray(layout.variable(values, "trial", columns), coords)
    return _single(labelled.isel(trial=np.argsort(trials, kind="stable")), problem, columns)


def _attrs(problem: Problem, analysis: str, tail: str) -> dict[str, Any]:
    design, settings = problem.design, problem.settings
    recorded = design.train.rows.data.attrs | design.test.rows.data.attrs
    return {
        "analysis": analysis,
        "metric": design.metric,
        "chance": design.chance,
        "model": " ".join(repr(settings.model).split()),
        "seed": settings.seed,
        "permutations": settings.permutations,
        "tail": tail,
        "on": settings.on or "word",
        "pseudo_trials": settings.pseudo_trials,
        "whiten": int(settings.whiten),
        **design.notes,
        **{name: recorded[name] for name in _CARRIED if name in recorded},
        "versions": _versions(),
    }


@cache
def _versions() -> str:
    used = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "mne")}
    return json.dumps({"lexiscope": lexiscope.__version__, **used})
