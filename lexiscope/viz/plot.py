"""``plot``: the figure that fits a result's dimensions."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from lexiscope.data.files import PathLike, atomic
from lexiscope.data.geometry import positions_of
from lexiscope.data.messages import check_option
from lexiscope.viz import brain, panels
from lexiscope.viz.panels import Scale
from lexiscope.viz.summary import best_features, headline

METRIC_NAMES = {
    "auc": "AUC",
    "accuracy": "balanced accuracy",
    "r": "correlation (r)",
    "r2": "variance explained (R²)",
    "spearman": "similarity (Spearman's ρ)",
    "seconds": "seconds",
}
DRAWN = (
    "score",
    "feature_score",
    "channel_score",
    "matrix_score",
    "prevalence",
    "confusion",
    "gain",
    "baseline_score",
    "unique_score",
    "region_score",
    "curve_score",
    "passage_score",
)
OWN_METRICS = {
    "channel_score": ("r", 0.0),
    "prevalence": ("prevalence", 0.0),
    "passage_score": ("2v2", 0.5),
    "gain": ("gain in r", 0.0),
    "unique_score": ("unique r²", 0.0),
}
MOST_BARS = 60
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
        ``"score"``, or another of the result's variables: ``"feature_score"``, ``"channel_score"``,
        ``"matrix_score"``, ``"prevalence"`` or ``"confusion"``.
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
    check_option("what", what, [name for name in DRAWN if name in result])
    spans = json.loads(result.attrs.get("on_screen", "{}")) if on_screen is None else on_screen
    draw = {"feature_score": _features, "confusion": _confusion}.get(what, partial(_scores, what))
    with plt.rc_context(panels.PLAIN_TEXT):
        figure = draw(result, ax, alpha, spans)
        if ax is None:
            tested = what.replace("score", "p_value") in set(result) - {what}
            marked = f"; marked: corrected p ≤ {alpha:g}" * (
                tested and "channel" not in result[what].dims
            )
            figure.suptitle(headline(result) + marked, fontsize="medium")
    return figure


def save_figure(
    result: xr.Dataset | Figure, path: PathLike, what: str = "score", **options: Any
) -> None:
    """Write a figure, or ``plot(result, what)``, in the format that the file's ending names."""
    figure = result if isinstance(result, Figure) else plot(result, what, **options)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=150)
    plt.close(figure)


def _axes(ax: Any, count: int, size: tuple[float, float], columns: int = 4) -> list[Any]:
    if count > MOST_PANELS:
        raise ValueError(
            f"That is {count} panels. Choose up to {MOST_PANELS} with result.sel(...)."
        )
    if ax is not None:
        if np.size(ax) != count:
            raise ValueError(f"This result needs {count} axes, but got {np.size(ax)}.")
        return list(np.ravel(ax))
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = plt.figure(figsize=(size[0] * columns + 1, size[1] * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def _marked(result: xr.Dataset, name: str, alpha: float) -> xr.DataArray:
    p = name.replace("score", "p_value")
    return (
        result[p] <= alpha if p != name and p in result else xr.zeros_like(result[name], dtype=bool)
    )


def _shown(result: xr.Dataset, name: str, alpha: float) -> tuple[xr.Dataset, Scale]:
    """The variable as ``score`` beside its ``marked`` cells; a transfer beside the own decoder."""
    metric, chance = result.attrs["metric"], result.attrs["chance"]
    metric, chance = OWN_METRICS.get(name, (metric, chance))
    label = METRIC_NAMES.get(metric, metric + " accuracy" * metric.startswith(("2v2", "rank")))
    both = xr.Dataset({"score": result[name], "marked": _marked(result, name, alpha)})
    if name == "score" and "own_score" in result:
        own = both.assign(
            score=result["own_score"].broadcast_like(both.score), marked=both.marked & False
        )
        both = xr.concat([both, own], "decoder").assign_coords(decoder=["other people's", "own"])
        if "person" in both.dims and both.score.ndim > 2:
            both, label = (
                both.mean("person").assign(marked=both.marked.all("person")),
                f"mean {label}",
            )
            both = both.transpose(..., "decoder") if "region" not in both.dims else both
    if "groups" in result.attrs and "person" in both.dims:
        both, label = both.mean("person").assign(marked=both.marked.all("person")), f"mean {label}"
    if name == "curve_score":
        mean = both.score.mean([dim for dim in both.dims if dim != "share"])
        both = xr.Dataset({"score": mean, "marked": mean > np.inf})
    return both, Scale.around(chance, both.score, label)


def _is_map(values: xr.DataArray) -> bool:
    """Channels are drawn in place, unless they are few and have no place, or have lags."""
    if "channel" not in values.dims or "lag" in values.dims:
        return False
    return values.sizes["channel"] > MOST_BARS or bool(np.isfinite(positions_of(values)).all())


def _maps(both: xr.Dataset, scale: Scale, ax: Any) -> Figure:
    """A row of views for each level of what is neither channel nor time, at its best time."""
    outer = [dim for dim in both.score.dims if dim != "channel" and "units" not in both[dim].attrs]
    places, count = (
        list(np.ndindex(*(both.sizes[dim] for dim in outer))),
        brain.views_of(both.score),
    )
    axes = _axes(ax, len(places) * count, (3.6, 3.6), 3)
    for row, place in enumerate(places):
        values = both.score.isel(dict(zip(outer, place, strict=True)))
        if times := [dim for dim in values.dims if dim != "channel"]:
            values = values.isel(values.max("channel").argmax(times))
        image = brain.draw_map(axes[row * count : (row + 1) * count], values, scale)
        titles = [str(values[d].item()) for d in outer] + [
            f"best {d}: {float(values[d]):g}" for d in times
        ]
        axes[row * count + count // 2].set_title(", ".join(titles))
    panels.colour_bar(axes, image, scale)
    return axes[0].get_figure(root=True)


def _scores(name: str, result: xr.Dataset, ax: Any, alpha: float, spans: Any) -> Figure:
    both, scale = _shown(result, name, alpha)
    if _is_map(both.score.assign_attrs(result.attrs)):
        return _maps(both.assign(score=both.score.assign_attrs(result.attrs)), scale, ax)
    if name == "matrix_score":
        mean = both.score.mean([dim for dim in both.dims if dim not in ("source", "person")])
        both = xr.Dataset({"score": mean, "marked": mean > np.inf}).transpose("source", "person")
    times = [dim for dim in both.score.dims if "units" in both[dim].attrs or name == "matrix_score"]
    spans = spans if all(str(dim).endswith("time") for dim in times) else {}
    others = [dim for dim in both.score.dims if dim not in times]
    inner = others[len(others) - (len(times) < 2) :] if others else []
    outer = [dim for dim in others if dim not in inner]
    both = both.transpose(*outer, *inner, *times)
    places = list(np.ndindex(*(both.sizes[dim] for dim in outer)))
    height = np.clip(0.18 * both.sizes[inner[0]], 4, 14) if inner else 4.0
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
