"""``read``: any supported file or object, as a recording. One module per family of formats."""

import os
from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from lexiscope.data.files import PathLike, existing
from lexiscope.data.readers.table import from_table
from lexiscope.data.recording import DIMS, column
from lexiscope.data.tables import read_table


def read(
    source: Any,
    word: str | None = None,
    *,
    trials: PathLike | pd.DataFrame | None = None,
    columns: Sequence[str] = (),
) -> xr.DataArray:
    """Read a recording. Bad channels and those that hold no brain data are left out.

    Parameters
    ----------
    source
        MNE Epochs or an ``-epo.fif`` file; or a table (a file or a DataFrame) with a row per
        trial, a column of words and a column per channel. A recording is passed through.
    word
        The column that holds the words, if it is not called "word". For epochs, ``"event"`` takes
        the names of the events.
    trials
        For epochs: a table with a row per epoch, or per event before rejection, that adds to the
        metadata.
    columns
        For a table: columns of numbers that describe the trial and are not channels. Columns of
        text and usual names such as ``run`` and ``onset`` need no mention.
    """
    if isinstance(source, str | os.PathLike):
        path = existing(source)
        if not path.name.lower().endswith((".fif", ".fif.gz")):
            source = read_table(path)
    if isinstance(source, pd.DataFrame | xr.DataArray) and trials is not None:
        raise ValueError("trials= is for epochs; a table or a recording holds its own columns.")
    if isinstance(source, pd.DataFrame):
        return from_table(source, word, columns)
    if isinstance(source, xr.DataArray):
        return _checked(source, word)
    from lexiscope.data.readers.epochs import from_epochs  # MNE takes a while to import

    return from_epochs(source, word, trials)


def _checked(data: xr.DataArray, word: str | None) -> xr.DataArray:
    if not {"trial", "channel"} <= set(data.dims) <= set(DIMS):
        raise ValueError(f"A recording has dims trial, channel and maybe time, not {data.dims}.")
    data = data.transpose(*DIMS, missing_dims="ignore")
    return data.assign_coords(word=("trial", column(data, word))) if word else data
