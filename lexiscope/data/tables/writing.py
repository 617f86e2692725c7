"""Tables that are safe to open in a spreadsheet."""

import re

import pandas as pd

from lexiscope.data.files import PathLike, atomic

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that ``write_table`` may have put before it."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write the columns as CSV. Text that could be taken for a formula gets an apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(exclude="number"):
        safe[name] = table[name].map(_guarded)
    with atomic(path) as scratch:
        separator = "\t" if ".tsv" in scratch.suffixes else ","
        safe.rename(columns=_guarded).to_csv(
            scratch, sep=separator, index=False, encoding="utf-8-sig"
        )
