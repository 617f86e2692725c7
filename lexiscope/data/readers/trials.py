"""A table of trials, as the columns of a recording."""

from typing import Any

import pandas as pd

from lexiscope.data.files import PathLike
from lexiscope.data.tables import find_column, read_table, typed
from lexiscope.data.words import fold

_TAKEN = {"trial", "channel", "channels", "time", "times"}


def trial_table(source: PathLike | pd.DataFrame, word: str | None) -> pd.DataFrame:
    """A frame as it is, or a file with its words kept as text."""
    if isinstance(source, pd.DataFrame):
        return source
    table = read_table(source)
    words = find_column(table.columns, word or "word")
    return typed(table, keep=[] if words is None else [words])


def trial_values(table: pd.DataFrame, words: object | None) -> dict[str, Any]:
    """Arguments for ``recording``. Names that it keeps for itself get the prefix ``trial_``."""
    values = {}
    for label in table.columns:
        name = fold(label) if fold(label) in ("word", "run", "onset") else str(label)
        if name:
            taken = name in _TAKEN or name.startswith("ch_")
            values[f"trial_{name}" if taken else name] = table[label].to_numpy()
    return values if words is None else values | {"word": table[words].to_numpy()}
