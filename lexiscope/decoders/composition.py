"""How do two words combine?"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from lexiscope.data.readers import as_trials
from lexiscope.data.recording import column
from lexiscope.decoders.decode import decode
from lexiscope.decoders.generalize import generalize
from lexiscope.features.composition import compose
from lexiscope.stats.corrections import one_family
from lexiscope.stats.stacking import stack

ROLES = ("adjective", "noun")
OnScreen = Mapping[str, tuple[float, float]] | None


def with_phrases(data: Any, roles: Sequence[str], on_screen: OnScreen) -> xr.DataArray:
    """The recording, with a ``phrase`` column made of its two words."""
    if isinstance(roles, str) or len(set(roles)) != 2 or len(roles) != 2:
        raise ValueError(f"roles names the two columns that hold a phrase's words, not {roles!r}.")
    data = as_trials(data)
    if on_screen is not None:
        data = data.assign_attrs(on_screen=json.dumps(dict(on_screen)))
    words = zip(*(column(data, role) for role in roles), strict=True)
    return data.assign_coords(phrase=("trial", np.array([f"{a} {n}" for a, n in words])))


def decode_phrases(
    data: Any,
    vectors: Any,
    *,
    roles: Sequence[str] = ROLES,
    across_time: bool = True,
    on_screen: OnScreen = None,
    **settings: Any,
) -> xr.Dataset:
    """Decode each word of a two-word phrase, comparing only phrases that share the other word.

    Phrases are held out and permuted. The result has a ``role`` dimension, and its p-values are
    corrected over both roles.

    Parameters
    ----------
    data, vectors
        A recording of phrases, and a feature table that holds the words of both roles.
    roles
        The two trial columns that hold the words.
    across_time
        Whether to ``generalize`` across time, or only ``decode``.
    on_screen
        When each word is shown, in seconds, for figures: ``{"adjective": (0, 0.5), ...}``.
    **settings
        As for ``decode``.
    """
    data, analysis = with_phrases(data, roles, on_screen), generalize if across_time else decode
    results = {
        role: analysis(data, vectors, **{"within": other, **settings}, on=role, item="phrase")
        for role, other in zip(roles, reversed(roles), strict=True)
    }
    return one_family(stack(results, "role"), "role")


def compare_compositions(
    data: Any,
    vectors: Any,
    *,
    roles: Sequence[str] = ROLES,
    rules: Sequence[str | float] = ("additive", "multiplicative", 0.25, 0.75),
    on_screen: OnScreen = None,
    **settings: Any,
) -> xr.Dataset:
    """Decode whole-phrase vectors made by each rule, under the same folds and permutations.

    The result has a ``rule`` dimension, and its p-values are corrected over the rules.

    Parameters
    ----------
    data, vectors, roles, on_screen, **settings
        As for ``decode_phrases``.
    rules
        ``"additive"``, ``"multiplicative"``, or the first word's weight in a weighted mean.
    """
    data = with_phrases(data, roles, on_screen)
    first, second = (list(column(data, role)) for role in roles)
    tables = {
        rule if isinstance(rule, str) else f"weighted {rule:g}": compose(
            vectors, first, second, rule
        )
        for rule in rules
    }
    results = {
        name: decode(data, table, on="phrase", item="phrase", **settings)
        for name, table in tables.items()
    }
    joined = one_family(stack(results, "rule"), "rule")
    return joined.assign_attrs(tested_on="seen words, new phrases")
