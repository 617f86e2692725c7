"""The way back from recordings and results to the objects of other libraries."""

import mne
import numpy as np
import pandas as pd
import xarray as xr

from lexiscope.data.recording import trial_columns
from lexiscope.data.sensors import rebuild_info


def _info(values: xr.DataArray | xr.Dataset, names: np.ndarray, times: np.ndarray) -> mne.Info:
    rate = (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else 1000.0
    info = rebuild_info(values.attrs, list(names), round(rate, 6))
    info["description"] = values.attrs.get("source")
    return info


def to_epochs(data: xr.DataArray) -> mne.EpochsArray:
    """A recording with a time dimension as MNE Epochs, with its trial columns as metadata."""
    if "time" not in data.dims:
        raise ValueError("Epochs need a recording with a time dimension.")
    info = _info(data, data.channel.values, data.time.values)
    metadata = pd.DataFrame({name: data[name].values for name in trial_columns(data)})
    return mne.EpochsArray(
        data.transpose("trial", "channel", "time").values,
        info,
        tmin=float(data.time[0]),
        metadata=None if metadata.empty else metadata,
        verbose="error",
    )


def to_evoked(result: xr.Dataset, name: str = "pattern", **chosen: object) -> mne.EvokedArray:
    """A result's values per channel as MNE Evoked. Channels outside every cell are left out.

    Other dimensions are chosen by keyword, as in ``to_evoked(result, feature="size")``.
    """
    if name not in result or "channel" not in result[name].dims:
        raise ValueError(
            f"The result has no {name!r} per channel. For patterns, pass patterns=True."
        )
    values = result[name].sel(chosen).dropna("channel", how="all").transpose("channel", ...)
    if others := [dim for dim in values.dims[1:] if "units" not in values[dim].attrs]:
        raise ValueError(
            f"Choose one of each of {others}, as in {others[0]}={values[others[0]].values[0]!r}."
        )
    times = values[values.dims[1]].values if values.ndim > 1 else np.zeros(1)
    info = _info(result, values.channel.values, times)
    return mne.EvokedArray(
        values.values.reshape(len(values), -1), info, tmin=times[0], comment=name
    )
