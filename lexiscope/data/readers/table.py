"""A table with a row per trial and a column per channel."""

from collections.abc import Sequence

import pandas as pd
import xarray as xr

from lexiscope.data.readers.trials import trial_values
from lexiscope.data.recording import recording
from lexiscope.data.tables import find_column, numbers, text_columns, typed, word_column
from lexiscope.data.words import fold

TRIAL_COLUMNS = {
    *("", "index", "id", "unnamed: 0", "trial", "item", "repeat", "repetition", "presentation"),
    *("run", "block", "session", "subject", "person", "onset", "offset", "duration", "rt"),
    *("category", "class", "condition", "label", "length", "frequency"),
}
"""Names that are never a channel. Read as one, such a column would give the answer away."""


def from_table(table: pd.DataFrame, word: str | None, columns: Sequence[str]) -> xr.DataArray:
    """The words are a column or the index. Columns of text describe the trial."""
    if table.index.dtype.kind not in "iu" or table.index.name is not None:
        unnamed = table.index.names == [None] and find_column(table.columns, "word") is None
        table = table.rename_axis("word") if unnamed else table
        table = table.reset_index(drop=table.index.names[0] in table.columns)
    words = word_column(table, word)
    named = {words, *text_columns(table), *(word_column(table, name) for name in columns)}
    about = [name for name in table.columns if name in named or fold(name) in TRIAL_COLUMNS]
    channels = numbers(table.drop(columns=about))
    if channels.empty:
        raise ValueError("The table has no column of numbers to read as a channel.")
    values = trial_values(typed(table[about], keep=[words]), words)
    return recording(channels.to_numpy(), channels=list(channels.columns), **values)
