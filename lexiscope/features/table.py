"""Feature tables: reading them, and finding a recording's words in them."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from lexiscope.data.files import PathLike, existing, reading
from lexiscope.data.messages import listing, with_near_match
from lexiscope.data.tables import find_column, numbers, read_table, word_column
from lexiscope.data.words import Vocabulary, tidy


def read(
    source: PathLike | pd.DataFrame | pd.Series,
    word: str | None = None,
    columns: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read a table with a row per word and a column per feature.

    Parameters
    ----------
    source
        A text or Excel table, a DataFrame, or an ``.npz`` file with the arrays ``vectors``,
        ``stimuli`` and ``features``, as the 218 questions were published.
    word
        The column of words. By default the one called "word", else the first that holds text.
    columns
        The features to keep. By default all, and then all must be numbers (or yes and no).
    """
    if isinstance(source, pd.DataFrame | pd.Series):
        table = pd.DataFrame(source)
        named = word is not None or find_column(table.columns, "word") is not None
        indexed = not named or table.index.name == (word or "word")
    elif indexed := (path := existing(source)).suffix.lower() == ".npz":
        with reading(path, "published questions"), np.load(path) as arrays:
            table = pd.DataFrame(arrays["vectors"], arrays["stimuli"], arrays["features"])
    else:
        table = read_table(path)
    if not indexed:
        table = table.set_index(word_column(table, word)).drop(columns="", errors="ignore")
    if columns is not None:
        table = table[[word_column(table, name) for name in columns]]
    if table.empty:
        raise ValueError("The feature table is empty: it needs words and at least one feature.")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()]
        raise ValueError(f"The feature table has more than one column {listing(twice)}.")
    table = table.set_axis(pd.Index([tidy(each) for each in table.index], name="word"))
    return numbers(table, "Fix that cell, or choose the features with columns=.")


def look_up(table: pd.DataFrame, words: Iterable[object]) -> np.ndarray:
    """The row of each word. Letter case counts only where the table has both spellings."""
    codes, distinct = pd.factorize(np.array([tidy(word) for word in words]))
    vocabulary, values = Vocabulary(table.index), table.to_numpy()
    found = {word: vocabulary.find(word) for word in distinct}
    if missing := sorted(word for word, rows in found.items() if not rows):
        # Near matches cost a pass over the table each.
        shown = [with_near_match(w, table.index if k < 20 else ()) for k, w in enumerate(missing)]
        raise ValueError(
            f"{len(missing)} of the recording's {len(found)} words are missing from the feature "
            f"table: {', '.join(shown)}. Add them, or drop their trials."
        )
    rows = np.array([rows[0] for rows in found.values()])
    if (gaps := ~np.isfinite(values[rows])).any():
        raise ValueError(
            f"The feature table has NaN or empty cells for words {listing(distinct[gaps.any(1)])}, "
            f"in features {listing(table.columns[gaps.any(0)])}. Fill them in, or drop them."
        )
    if unclear := [w for w, rows in found.items() if (values[rows] != values[rows[0]]).any()]:
        raise ValueError(
            f"The feature table has duplicate rows with different values for {listing(unclear)}. "
            "Keep one row for each."
        )
    return rows[codes]
