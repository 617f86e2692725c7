"""``plot``: the figure that fits a result's dimensions."""

import json
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from lexiscope.data.files import PathLike, atomic
from lexiscope.data.messages import check_option
from lexiscope.viz import panels
from lexiscope.viz.panels import Scale
from lexiscope.viz.summary import best_features, headline

METRIC_NAMES = {
    "auc": "AUC",
    "accuracy": "balanced accuracy",
    "r": "correlation (r)",
    "r2": "variance explained (R²)",
}
MOST_PANELS, MOST_LINES, MOST_FEATURES = 24, 5, 25


def plot(
    result: xr.Dataset,
    what: str = "score",
    *,
    ax: Any = None,
    alpha: float = 0.05,
    on_screen: Mapping[str, tuple[float, float]] | None = None,
) -> Figure:
    """Draw a result, and return the figure.

    Parameters
    ----------
    what
        ``"score"``, ``"feature_score"`` or ``"confusion"``.
    ax
        Matplotlib axes to draw in; one for each panel.
    alpha
        Cells with a corrected p-value up to this are marked.
    on_screen
        Spans of time to mark, by name. By default, those that the result records.
    """
    if not isinstance(result, xr.Dataset):
        raise ValueError(
            f"plot takes a whole result (an xarray.Dataset), not a {type(result).__name__}."
        )
    check_option("what", what, [n for n in ("score", "feature_score", "confusion") if n in result])
    spans = json.loads(result.attrs.get("on_screen", "{}")) if on_screen is None else on_screen
    draw = {"score": _scores, "feature_score": _features, "confusion": _confusion}[what]
    with plt.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = draw(result, ax, alpha, spans)
        if ax is None:
            marked = f"; marked: corrected p ≤ {alpha:g}" * (
                "p_value" in result and what != "confusion"
            )
            figure.suptitle(headline(result) + marked, fontsize="medium")
    return figure


def save_figure(result: xr.Dataset, path: PathLike, what: str = "score", **options: Any) -> None:
    """Write ``plot(result, what)`` in the format that the file's ending names."""
    figure = plot(result, what, **options)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=150)
    plt.close(figure)


def _axes(ax: Any, count: int, size: tuple[float, float]) -> list[Any]:
    if count > MOST_PANELS:
        raise ValueError(
            f"That is {count} panels. Choose up to {MOST_PANELS} with result.sel(...)."
        )
    if ax is not None:
        if np.size(ax) != count:
            raise ValueError(f"This result needs {count} axes, but got {np.size(ax)}.")
        return list(np.ravel(ax))
    columns = min(count, 4)
    rows = -(-count // columns)
    figure = plt.figure(figsize=(size[0] * columns + 1, size[1] * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def _marked(result: xr.Dataset, name: str, alpha: float) -> xr.DataArray:
    p = name.replace("score", "p_value")
    return result[p] <= alpha if p in result else xr.zeros_like(result[name], dtype=bool)


def _scores(result: xr.Dataset, ax: Any, alpha: float, spans: Any) -> Figure:
    metric = result.attrs["metric"]
    scale = Scale.around(
        result.attrs["chance"], result.score, METRIC_NAMES.get(metric, f"{metric} accuracy")
    )
    both = xr.Dataset({"score": result.score, "marked": _marked(result, "score", alpha)})
    times = [dim for dim in both.score.dims if str(dim).endswith("time")]
    others = [dim for dim in both.score.dims if dim not in times]
    inner = others[len(others) - (len(times) < 2) :] if others else []
    outer = [dim for dim in others if dim not in inner]
    both = both.transpose(*outer, *inner, *times)
    places = list(np.ndindex(*(both.sizes[dim] for dim in outer)))
    height = max(4.0, 0.18 * both.sizes[inner[0]]) if inner else 4.0
    axes, image = _axes(ax, len(places), (4.2 if len(times) == 2 else 6.5, height)), None
    for axis, place in zip(axes, places, strict=True):
        panel = both.isel(dict(zip(outer, place, strict=True)))
        if not times:
            panels.bars(axis, panel.score, panel.marked, scale)
        elif len(times) == 1 and (not inner or panel.sizes[inner[0]] <= MOST_LINES):
            panels.courses(axis, panel.score, panel.marked, scale, spans)
        else:
            image = panels.heat_map(axis, panel.score, panel.marked, scale, spans)
        axis.set_title(
            ", ".join(str(panel[dim].item()) for dim in outer), pad=16 if spans else None
        )
    if image is not None:
        panels.colour_bar(axes, image, scale)
    return axes[0].get_figure(root=True)


def _features(result: xr.Dataset, ax: Any, alpha: float, spans: Any) -> Figure:
    """The best features: over time, each in its best region; or, without time, as bars."""
    order = list(best_features(result).index[:MOST_FEATURES])
    score, marked = result.feature_score, _marked(result, "feature_score", alpha)
    both = xr.Dataset({"score": score, "marked": marked}).sel(feature=order)
    cells = [dim for dim in score.dims if dim != "feature"]
    if rest := [dim for dim in cells if dim != "time"]:
        best = both.score.argmax(cells)
        both = both.isel({dim: best[dim] for dim in rest})
        if "region" in rest:
            names = [f"{a} ({b})" for a, b in zip(order, both.region.values, strict=True)]
            both = both.assign_coords(feature=names)
    both = both.transpose("feature", ...)
    scale = Scale.around(0.0, both.score.clip(min=0), METRIC_NAMES["r2"])
    (axis,) = _axes(ax, 1, (8.0, max(3.5, 0.25 * len(order) + 1)))
    if "time" in cells:
        panels.colour_bar(
            [axis], panels.heat_map(axis, both.score, both.marked, scale, spans), scale
        )
    else:
        panels.bars(axis, both.score, both.marked, scale)
    return axis.get_figure(root=True)


def _confusion(result: xr.Dataset, ax: Any, alpha: float, spans: Any) -> Figure:
    """The share of each class's trials that went to each class, over all cells of the result."""
    counts = result.confusion.sum(
        [d for d in result.confusion.dims if d not in ("true", "predicted")]
    )
    shares = counts / counts.sum("predicted")
    scale = Scale.around(1 / len(shares), shares, "share of the true class")
    (axis,) = _axes(ax, 1, (5.0, 4.5))
    panels.colour_bar([axis], panels.heat_map(axis, shares, shares < 0, scale, {}), scale)
    return axis.get_figure(root=True)
