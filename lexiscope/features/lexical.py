"""What a word is like apart from its meaning."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from lexiscope.features.corpus.counts import frequencies
from lexiscope.features.corpus.text import Corpus
from lexiscope.features.table import word_list


def length_and_frequency(
    words: Iterable[str],
    corpus: Corpus | None = None,
    *,
    language: str = "en",
    ngrams: bool = False,
    n_jobs: int = -1,
) -> pd.DataFrame:
    """Each word's ``length`` in characters, and its ``frequency`` as log10 of uses per billion.

    Frequencies are counted in ``corpus``, with one added to every count. Without a corpus they
    come from the wordfreq package for ``language``, where an unknown word has 0.
    """
    rows = word_list(words)
    if corpus is None:
        from wordfreq import zipf_frequency

        try:
            zipf = np.array([zipf_frequency(word, language) for word in rows])
        except LookupError as error:
            raise ValueError(
                f"There are no word frequencies for the language {language!r}."
            ) from error
    else:
        counts, total = frequencies(corpus, list(rows), ngrams, n_jobs)
        if not total:
            raise ValueError("The corpus holds no words.")
        zipf = np.log10(1e9 * (counts + 1) / total)
    return pd.DataFrame({"length": rows.str.len().astype(float), "frequency": zipf}, rows)
