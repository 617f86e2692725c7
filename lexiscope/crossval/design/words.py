"""Designs for a feature table: repeats are averaged, and tested items are left out of training."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import is_classifier

from lexiscope.crossval.design.folds import (
    Fold,
    deal_at_random,
    pairs_within,
    partition,
    split_with,
)
from lexiscope.crossval.design.permutations import Shuffles
from lexiscope.crossval.design.plan import Design, Side
from lexiscope.crossval.design.rows import Rows, codes, determines, firsts
from lexiscope.crossval.design.timing import safe_blocks
from lexiscope.crossval.settings import CLASS_METRICS, Settings
from lexiscope.data.messages import listing
from lexiscope.data.recording import column
from lexiscope.data.words import fold
from lexiscope.engine.scaling import zscore
from lexiscope.features.table import look_up

FEWEST_WORDS = 5
PAIRS_UP_TO, MOST_FOR_PAIRS = 100, 2000
DEFAULT_FOLDS = 10


@dataclass(frozen=True)
class _Items:
    """A recording's items: their rows, their keys, and the row of the feature table for each."""

    rows: Rows
    on: str
    item: str
    keys: np.ndarray
    entries: np.ndarray


def word_design(
    data: xr.DataArray,
    table: pd.DataFrame,
    test: xr.DataArray | None,
    settings: Settings,
    from_label: bool = False,
) -> Design:
    """The design that tests ``table``'s features on ``test``, or on ``data`` itself."""
    metric = _checked_metric(settings)
    trained, held = _sides(data, table, test, settings)
    link = held.keys if (trained.on, trained.item) == (held.on, held.item) else None
    keys = [trained.keys, table.index.to_numpy(str)[held.entries] if link is None else link]
    units = codes(np.concatenate(keys))
    entries = np.concatenate([trained.entries, held.entries])[firsts(units)]
    train, tested = (
        Side(trained.rows, units[: len(keys[0])]),
        Side(held.rows, units[len(keys[0]) :]),
    )
    features = table.to_numpy()[entries]
    y, vectors = zscore(features), np.unique(features + 0.0, axis=0, return_inverse=True)[1]
    if not y.any():
        raise ValueError("Every word has the same features, so there is nothing to decode.")
    if not from_label:
        _tell_of_twins(table.index.to_numpy()[entries], vectors)
    blocks, within = _blocks(held, y[tested.units], settings)
    strata = np.zeros(len(y), dtype=int)
    if link is not None:
        strata[tested.units] = blocks + 1
    seen = not determines(entries, np.arange(len(entries)))
    design = Design(
        train,
        tested,
        y,
        table.columns.to_numpy(str),
        metric,
        Shuffles(strata),
        [],
        blocks,
        {
            "tested_on": f"seen words, new {_plural(held.item)}" if seen else "unseen words",
            "within": within,
            "n_items": len(held.rows),
            "repeats": held.rows.repeats(held.keys),
        },
        vectors=vectors,
        mean=features.mean(axis=0),
        scale=features.std(axis=0),
    )
    return _with_folds(design, settings)


def _plural(item: str) -> str:
    return "phrases" if item == "word" else f"{item}s"


def _checked_metric(settings: Settings) -> str:
    if settings.metric in CLASS_METRICS or is_classifier(settings.model):
        raise ValueError(
            "A classifier, 'auc' and 'accuracy' need class labels and folds other than pairs. "
            "For features or pairs, use a regression model and a metric such as '2v2' or 'r'."
        )
    if settings.pseudo_trials > 1 or settings.whiten or settings.confusion:
        raise ValueError("pseudo_trials, whiten and confusion are for class labels, not features.")
    return settings.metric or "2v2"


def _sides(
    data: xr.DataArray, table: pd.DataFrame, test: xr.DataArray | None, settings: Settings
) -> tuple[_Items, _Items]:
    """The training and test items. Of two recordings, one may hold single words and one phrases."""
    on = settings.on or "word"
    item = settings.item or "word"
    if test is None:
        trained = held = _items(
            data, table, on, item if settings.item or item in data.coords else on, settings
        )
    else:
        column(data if on in data.coords else test, on)
        if item != "word":
            column(data if item in data.coords else test, item)
        own = [on if on in side.coords else "word" for side in (data, test)]
        whole = [
            item if item in side.coords else o for side, o in zip((data, test), own, strict=True)
        ]
        alike = own[0] == own[1] and whole[0] == whole[1]
        trained = _items(data, table, own[0], whole[0] if alike else own[0], settings)
        held = _items(test, table, own[1], whole[1], settings)
    if len(trained.rows) < FEWEST_WORDS:
        raise ValueError(
            f"Too few words: training has {len(trained.rows)} ({listing(trained.keys)}), "
            f"and needs at least {FEWEST_WORDS}."
        )
    return trained, held


def _items(
    data: xr.DataArray, table: pd.DataFrame, on: str, item: str, settings: Settings
) -> _Items:
    def keys_of(side: xr.DataArray) -> np.ndarray:
        if item == on:
            return table.index.to_numpy(str)[look_up(table, column(side, on))]
        values = column(side, item)
        return values if values.dtype.kind in "iu" else np.array([fold(v) for v in values])

    rows = Rows.grouped(data, keys := keys_of(data), settings.equalize, settings.seed)
    keys = keys if rows.data is data else keys_of(rows.data)
    entries = rows.per_row(on, look_up(table, column(rows.data, on)))
    return _Items(rows, on, item, keys[rows.first], entries)


def _tell_of_twins(words: np.ndarray, vectors: np.ndarray) -> None:
    groups = (
        pd.Series(words).groupby(vectors).unique() if len(set(vectors)) < len(set(words)) else []
    )
    if twins := [" = ".join(group) for group in groups if len(group) > 1]:
        warnings.warn(
            f"Some words have the same vector, so their pairs are left out: {listing(twins, 5)}.",
            stacklevel=6,
        )


def _blocks(items: _Items, y: np.ndarray, settings: Settings) -> tuple[np.ndarray, str]:
    """The block of each item, and what defines the blocks."""
    blocks = np.zeros(len(y), dtype=int)
    if settings.within is False:
        return blocks, ""
    within = settings.within or _other_word(items)
    if within:
        blocks = codes(items.rows.per_row(within))
    blocks, timing = safe_blocks(items.rows, y, blocks)
    return blocks, ", ".join(name for name in (within, timing) if name)


def _other_word(items: _Items) -> str:
    """The column that makes up each phrase together with the decoded word, if there is one."""
    each = np.arange(len(items.rows))
    if determines(items.entries, each) or items.item == "trial":
        return ""
    others = {
        name: values
        for name, values in items.rows.labels().items()
        if values.dtype.kind in "OU"
        and not determines(values, each)
        and determines(codes(items.entries, values), each)
    }
    name = next(iter(others), "")
    if not all(
        determines(v, others[name]) and determines(others[name], v) for v in others.values()
    ):
        raise ValueError(
            f"Any of {listing(others)} could be the other word of a phrase. Name it with within=, "
            "so that its own code cannot pass for that of the decoded word."
        )
    return name


def _with_folds(design: Design, settings: Settings) -> Design:
    folds, shared = settings.folds, np.isin(design.test.units, design.train.units)
    if folds is None and not shared.any():
        every = Fold(np.ones(len(design.train.rows), dtype=bool), np.arange(len(shared)))
        return _checked(replace(design, folds=[every]), "all of one recording against the other")
    if folds is None:
        small = len(design.y) <= PAIRS_UP_TO and shared.all()
        folds = "pairs" if small else min(DEFAULT_FOLDS, len(set(design.test.units)) // 2)
    if folds != "pairs":
        name = f"{folds} folds by item" if isinstance(folds, int | np.integer) else str(folds)
        return _checked(replace(design, folds=_k_folds(design, folds, settings.seed)), name)
    if len(design.y) > MOST_FOR_PAIRS or settings.predictions or not shared.all():
        raise ValueError(
            f"Leave-two-out takes up to {MOST_FOR_PAIRS:,} words, all of them in the training "
            "recording, and has no single prediction per word. Give a number, such as folds=10."
        )
    pairs = pairs_within(design.blocks)
    apart = np.not_equal(*design.test.units[pairs])
    return _checked(replace(design, pairs=pairs[:, apart]), "pairs")


def _k_folds(design: Design, folds: Any, seed: int) -> list[Fold]:
    """Folds over the units of the test side."""
    start = firsts(design.test.units)
    units, rows = design.test.units[start], design.test.rows
    if hasattr(folds, "split") and not isinstance(folds, str):
        groups = rows.labels().get("run", design.test.units)[start]
        splits = split_with(folds, np.argsort(rows.first[start]), design.y[units], groups)
        only_trained = ~np.isin(design.train.units, units)
        return [
            Fold(
                np.isin(design.train.units, units[train]) | only_trained,
                np.flatnonzero(np.isin(design.test.units, units[test])),
            )
            for train, test in splits
        ]
    numbers = np.full(len(design.y), -1)
    if folds == "run":
        numbers[units] = codes(rows.per_row("run"))[start]
    elif not 1 <= folds <= len(units) // 2:
        raise ValueError(f"Too few words: {folds} folds need two each, and there are {len(units)}.")
    else:
        numbers[units] = deal_at_random(design.shuffles.strata[units], folds, seed)
    return partition(numbers[design.train.units], numbers[design.test.units])


def _checked(design: Design, name: str) -> Design:
    if any(fold.train.sum() < FEWEST_WORDS - 2 for fold in design.folds):
        raise ValueError(
            f"Too few words: a fold of {name} trains on fewer than {FEWEST_WORDS - 2}."
        )
    true = np.arange(len(design.y))[None]
    by_fold = (fold.test[pairs_within(design.blocks[fold.test])] for fold in design.folds)
    sets = by_fold if design.pairs is None else [design.pairs]
    count = sum(int(design.distinct(true, pairs).sum()) for pairs in sets)
    if not count and (design.metric != "r2" or design.blocked):
        within = design.notes["within"]
        raise ValueError(
            "No fold holds two words with different features to compare"
            + (f" within {within}: the features are confounded with it." if within else ".")
        )
    return replace(design, notes=design.notes | {"folds": name, "n_pairs": count})
