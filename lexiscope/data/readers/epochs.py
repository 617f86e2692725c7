"""MNE Epochs."""

import os
from typing import Any

import mne
import numpy as np
import pandas as pd
import xarray as xr

from lexiscope.data.files import PathLike, existing, reading
from lexiscope.data.readers.trials import trial_table, trial_values
from lexiscope.data.recording import recording
from lexiscope.data.sensors import describe, good_channels
from lexiscope.data.tables import word_column


def from_epochs(
    source: Any, word: str | None, trials: PathLike | pd.DataFrame | None
) -> xr.DataArray:
    """Epochs or their file, with the metadata, event names and onsets as trial columns."""
    if isinstance(source, str | os.PathLike):
        path = existing(source)
        with reading(path, "MNE epochs"):
            source = mne.read_epochs(path, verbose="error")
    if not isinstance(source, mne.BaseEpochs):
        raise ValueError(
            f"Cannot read a {type(source).__name__} as a recording. Give a path, MNE Epochs or a "
            "table, or label an array with lexiscope.recording."
        )
    with mne.use_log_level("error"):
        epochs = source if source.preload else source.copy().load_data()
    if not len(epochs):
        raise ValueError("All epochs were rejected; their drop_log says why.")
    picks = good_channels(epochs.info)
    table = _trials(epochs, None if trials is None else trial_table(trials, word))
    values = trial_values(table, word_column(table, word) if word else None)
    array = epochs.get_data(picks=picks)
    coords, attrs = describe(epochs.info, picks, array[0], epochs.baseline)
    return recording(array, times=epochs.times, **coords, **values).assign_attrs(attrs)


def _trials(epochs: mne.BaseEpochs, extra: pd.DataFrame | None) -> pd.DataFrame:
    names = {code: name for name, code in epochs.event_id.items()}
    columns: dict[object, Any] = {"event": [names[code] for code in epochs.events[:, 2]]}
    samples = np.sort(epochs.events[:, 0])
    # EpochsArray numbers its events 0, 1, 2, ...: those are not onsets.
    if len(samples) > 1 and np.diff(samples).min() > 1:
        columns["onset"] = epochs.events[:, 0] / float(np.ravel(epochs._raw_sfreq)[0])
    for table in (epochs.metadata, None if extra is None else _kept_rows(extra, epochs)):
        if table is not None:
            columns |= {name: table[name].to_numpy() for name in table.columns}
    return pd.DataFrame(columns)


def _kept_rows(table: pd.DataFrame, epochs: mne.BaseEpochs) -> pd.DataFrame:
    """The rows of the epochs that survived, by the epochs' own record of what was dropped."""
    events = np.arange(len(epochs.drop_log))
    wanted = events[[reasons != ("IGNORED",) for reasons in epochs.drop_log]]
    if len(table) == len(epochs):
        return table
    for rows in (events, wanted):
        if len(table) == len(rows):
            return table.iloc[np.searchsorted(rows, epochs.selection)]
    raise ValueError(
        f"The table of trials has {len(table)} rows, but there are {len(epochs)} epochs from "
        f"{len(events)} events. It needs a row for each epoch, or for each event."
    )
