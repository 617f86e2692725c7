"""One panel of a figure. ``marked`` says which values are significant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")
"""From Okabe and Ito's set, which colour-blind readers can tell apart."""
PLAIN_TEXT: Any = {"text.parse_math": False, "text.usetex": False}
"""Users' words are drawn as they are, never as formulas."""
Spans = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Scale:
    """What the values mean, and the range about chance that all panels share."""

    chance: float
    reach: float
    label: str
    is_score: bool = True

    @classmethod
    def around(cls, chance: float, values: xr.DataArray, label: str) -> Self:
        return cls(chance, float(abs(values - chance).fillna(0).max()) or 0.01, label)


def axis_label(coord: xr.DataArray) -> str:
    """A coordinate's name, with its units."""
    name = str(coord.name).replace("_", " ")
    return f"{name} ({coord.attrs['units']})" if "units" in coord.attrs else name


def _edges(coord: xr.DataArray) -> np.ndarray:
    """The borders of a dimension's cells; labels are counted."""
    centres = coord.values if "units" in coord.attrs else np.arange(coord.size, dtype=float)
    half = np.diff(centres) / 2 if coord.size > 1 else np.array([0.5])
    return np.concatenate([centres[:1] - half[0], centres[:-1] + half, centres[-1:] + half[-1]])


def _mark_spans(ax: Axes, spans: Spans, vertical: bool = False) -> None:
    """Dotted lines where each word appears and goes, and its name beside the panel."""
    limits = ax.get_xlim(), ax.get_ylim()
    low, high = sorted(limits[vertical])
    for name, (start, stop) in spans.items():
        for edge in (start, stop):
            (ax.axhline if vertical else ax.axvline)(
                edge, color="0.25", linewidth=0.7, linestyle=":"
            )
        if not vertical and start < high and stop > low:
            ends, place = np.clip([start, stop], low, high), ax.get_xaxis_transform()
            ax.plot(
                ends,
                [1.01, 1.01],
                color="0.25",
                linewidth=3,
                transform=place,
                clip_on=False,
                solid_capstyle="butt",
            )
            ax.text(
                ends.mean(), 1.02, name, transform=place, ha="center", va="bottom", fontsize="small"
            )
    ax.set(xlim=limits[0], ylim=limits[1])


def bars(ax: Axes, values: xr.DataArray, marked: xr.DataArray, scale: Scale) -> None:
    """Values with at most one dimension, as bars from chance."""
    names = values[values.dims[0]].values if values.ndim else ["all"]
    lengths = np.ravel(values) - scale.chance
    drawn = ax.barh(range(len(names)), lengths, left=scale.chance, color=COLOURS[0])
    ax.bar_label(drawn, ["*" * int(mark) for mark in np.ravel(marked)], padding=3)
    ax.set_yticks(range(len(names)), [str(name) for name in names])
    ax.axvline(scale.chance, color="0.3", linestyle="--", linewidth=1)
    ax.set(
        xlabel=scale.label + "; chance is dashed" * scale.is_score, ylim=(len(names) - 0.4, -0.6)
    )
    ax.update_datalim([(scale.chance + 1.08 * scale.reach, 0)])
    ax.autoscale_view(scaley=False)


def courses(
    ax: Axes,
    values: xr.DataArray,
    marked: xr.DataArray,
    scale: Scale,
    spans: Spans,
    legend: bool = True,
) -> None:
    """Values ([line,] time), with a dot on each significant one."""
    time = values[values.dims[-1]]
    names = values[values.dims[0]].values if values.ndim > 1 else [""]
    lines = zip(names, np.atleast_2d(values), np.atleast_2d(marked), COLOURS, strict=False)
    handles = []
    for _, line, marks, colour in lines:
        handles += ax.plot(time, line, color=colour, marker="_" if time.size == 1 else None)
        ax.plot(time[marks], line[marks], "o", color=colour, markersize=4)
    handles.append(ax.axhline(scale.chance, color="0.3", linestyle="--", linewidth=1))
    if legend:
        labels, first = [*map(str, names), "chance"], int(values.ndim < 2)
        place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        ax.legend(handles[first:], labels[first:], frameon=False, **place)
    ax.set(xlabel=axis_label(time), ylabel=scale.label)
    _mark_spans(ax, spans)


def heat_map(
    ax: Axes, values: xr.DataArray, marked: xr.DataArray, scale: Scale, spans: Spans
) -> Any:
    """Values with two dimensions: red above chance, blue below, significant cells outlined."""
    rows, columns = (values[dim] for dim in values.dims)
    x, y = _edges(columns), _edges(rows)
    norm = CenteredNorm(scale.chance, scale.reach)
    image = ax.pcolormesh(x, y, values.values, cmap="RdBu_r", norm=norm, rasterized=True)
    inside = np.pad(marked.values, 1)
    outline = [
        [(x[j], y[i]), (x[j + 1], y[i])] for i, j in np.argwhere(np.diff(inside[:, 1:-1], axis=0))
    ]
    outline += [
        [(x[j], y[i]), (x[j], y[i + 1])] for i, j in np.argwhere(np.diff(inside[1:-1], axis=1))
    ]
    ax.add_collection(LineCollection(outline, colors="black", linewidths=0.9), autolim=False)
    ax.set(xlabel=axis_label(columns), ylabel=axis_label(rows))
    if "units" in columns.attrs:
        _mark_spans(ax, spans)
    else:
        ax.set_xticks(range(columns.size), [str(name) for name in columns.values], rotation=90)
    if "units" in rows.attrs:
        _mark_spans(ax, spans, vertical=True)
    else:
        every = rows.size // 80 + 1
        ax.set_yticks(range(0, rows.size, every), [str(name) for name in rows.values[::every]])
        ax.invert_yaxis()
    return image


def colour_bar(axes: Sequence[Axes], image: Any, scale: Scale) -> None:
    """One bar for all panels, with chance drawn on it."""
    label = scale.label + f"\nblue: below chance ({scale.chance:.3g})" * scale.is_score
    bar = axes[0].figure.colorbar(image, ax=list(axes), label=label)
    bar.ax.axhline(scale.chance, color="black", linewidth=1)
    if scale.chance > 0:  # an accuracy
        bar.ax.set_ylim(*np.clip(bar.ax.get_ylim(), 0, 1))
