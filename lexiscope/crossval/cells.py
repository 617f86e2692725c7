"""Cells: the channels and samples that one model sees."""

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from lexiscope.data.windows import Windows


class Cells:
    """Every region in every window of a recording. A region is the sorted positions of channels."""

    def __init__(
        self, data: xr.DataArray, regions: dict[str, np.ndarray] | None, windows: Windows | None
    ) -> None:
        self.regions = regions
        everything = [np.arange(data.sizes["channel"])]
        self.channels = list(self.regions.values()) if self.regions else everything
        self.windowed = windows is not None
        self.time = data["time"] if "time" in data.dims else None
        if windows is None:
            self.starts, self.width = range(1), data.sizes.get("time", 1)
        elif self.time is None:
            raise ValueError("Windows need a recording with a time dimension; this one has none.")
        else:
            self.starts, self.width = windows.samples(self.time.values)

    def columns(self, region: int) -> int:
        """The number of inputs in each cell of a region."""
        return len(self.channels[region]) * self.width

    def stack(
        self,
        samples: np.ndarray,
        region: int,
        windows: slice = slice(None),
        rows: np.ndarray | slice = slice(None),
    ) -> np.ndarray:
        """Cells of (row, time, channel) as (window, row, sample * channel).

        Overlapping windows are views of the same samples.
        """
        starts, channels = self.starts[windows], self.channels[region]
        span = samples[rows, starts[0] : starts[-1] + self.width]
        span = span if len(channels) == span.shape[2] else span.take(channels, axis=2)
        every = sliding_window_view(span.reshape(len(span), -1), self.columns(region), axis=1)
        return every[:, :: starts.step * len(channels)].swapaxes(0, 1)

    def region_coords(self) -> dict[str, xr.Variable]:
        """The region dimension, if regions were asked for."""
        return {"region": xr.Variable("region", list(self.regions))} if self.regions else {}

    def time_coords(self, name: str) -> dict[str, xr.Variable]:
        """The middle of each window, if windows were asked for."""
        if not self.windowed or self.time is None:
            return {}
        starts, times = np.array(self.starts), self.time.values
        middle = (times[starts] + times[starts + self.width - 1]) / 2
        attrs = {"units": self.time.attrs.get("units", "s"), "samples_per_window": self.width}
        return {name: xr.Variable(name, middle, attrs)}
