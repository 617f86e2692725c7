"""Slow drift makes trials that are close in time alike. That must not pass for their targets."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy import sparse
from sklearn.cluster import ward_tree
from sklearn.utils.extmath import randomized_svd

from lexiscope.crossval.design.permutations import Shuffles
from lexiscope.crossval.design.rows import Rows, codes
from lexiscope.data.recording import column
from lexiscope.engine.metrics import centre_within

CONFOUNDED, CLEARED = 4.0, 1.0
"""z-scores of ``likeness``: above the first, order predicts the targets; under the second, not."""
_SHUFFLES, _COMPONENTS = 200, 12


def runs(data: xr.DataArray) -> np.ndarray:
    """The number of each trial's run, in order of appearance; all 0 if runs are not known."""
    if "run" not in data.coords or data["run"].dims != ("trial",):
        return np.zeros(data.sizes["trial"], dtype=int)
    _, first, numbers = np.unique(column(data, "run"), return_index=True, return_inverse=True)
    return codes(first[numbers])


def has_onsets(data: xr.DataArray) -> bool:
    return "onset" in data.coords and data["onset"].dtype.kind in "iuf"


def presentation_order(data: xr.DataArray) -> np.ndarray:
    """Trials by run, then by onset if that is known, else as they stand."""
    onsets = column(data, "onset") if has_onsets(data) else np.arange(data.sizes["trial"])
    return np.lexsort([onsets, runs(data)])


def _pools(pool: np.ndarray, members: np.ndarray, rows: int) -> sparse.csr_array:
    """(pool, row), scaled so that a pool's squared sum does not grow with its size."""
    weights = np.bincount(pool)[pool] ** -0.5
    return sparse.csr_array((weights, (pool, members)), shape=(pool.max() + 1, rows))


def _neighbours(sequence: np.ndarray, rows: int) -> sparse.csr_array:
    """A pool for every two rows that follow each other in ``sequence``."""
    steps = np.arange(len(sequence) - 1)
    return _pools(np.tile(steps, 2), np.concatenate([sequence[:-1], sequence[1:]]), rows)


def likeness(pools: sparse.csr_array, y: np.ndarray, blocks: np.ndarray) -> float:
    """How alike the targets of pooled rows are: a z-score against shuffles inside the blocks."""
    y, own = centre_within(y, blocks), (pools**2).sum(axis=0)
    orders = Shuffles(blocks).orders(_SHUFFLES, seed=0).T
    values = np.zeros(_SHUFFLES + 1)
    for component in y.T:
        shuffled = component[orders]
        values += ((pools @ shuffled) ** 2).sum(axis=0) - own @ shuffled**2
    spread = values[1:].std()
    return float((values[0] - values[1:].mean()) / spread) if spread > 1e-9 * y.size else 0.0


def comes_in_blocks(sequence: np.ndarray) -> bool:
    """Whether a label follows itself far more often than in a random order (a runs test)."""
    shares = np.bincount(sequence) / len(sequence)
    same, thrice = (shares**2).sum(), (shares**3).sum()
    spread = np.sqrt(len(sequence) * max(same - 2 * thrice + same**2, 0))
    repeats = np.sum(sequence[1:] == sequence[:-1])
    return bool(repeats - (len(sequence) * same - 1) > 3 * spread + 0.5)


def safe_blocks(rows: Rows, y: np.ndarray, blocks: np.ndarray) -> tuple[np.ndarray, str]:
    """Refine ``blocks`` until, inside them, runs and onsets do not predict the features ``y``.

    Returns the blocks and the name of what split them, if anything did.
    """
    data, run = rows.data, runs(rows.data)
    clocks = {"run": _pools(run, rows.of_trial, len(rows))} if run.any() else {}
    if has_onsets(data):
        clocks["onset"] = _neighbours(rows.of_trial[presentation_order(data)], len(rows))
    if not clocks:
        return blocks, ""
    left, sizes, _ = randomized_svd(y, _COMPONENTS, random_state=0)
    main = left * sizes
    culprits = [name for name in clocks if likeness(clocks[name], main, blocks) > CONFOUNDED]
    if not culprits:
        return blocks, ""
    for name, split in _candidates(rows, main, clocks):
        finer = codes(blocks, split)
        varies = np.abs(centre_within(y, finer)).max() > 1e-9 and finer.max() < len(rows) * 0.6
        # Where the data chose the split, the doubt goes against it.
        limit = CLEARED if name == "stretches of time" else CONFOUNDED
        if varies and all(likeness(pools, main, finer) < limit for pools in clocks.values()):
            return finer, name
    raise ValueError(
        f"The features are confounded with the order of presentation: words that are close in "
        f"{' and '.join(culprits)} have similar features, so slow drift alone would decode them, "
        "and no blocks leave words to compare. If the order is not real, pass within=False."
    )


def _candidates(
    rows: Rows, y: np.ndarray, clocks: dict[str, sparse.csr_array]
) -> Iterator[tuple[str, np.ndarray]]:
    """Ways to split rows into blocks: by the runs they came in, by a column, or where y jumps."""
    if "run" in clocks:
        yield "run", np.unique(clocks["run"].toarray().T > 0, axis=0, return_inverse=True)[1]
    if "onset" not in clocks:
        return
    labels = {name: codes(values) for name, values in rows.labels().items()}
    sequence = rows.of_trial[presentation_order(rows.data)]
    for name in sorted(labels, key=lambda name: labels[name].max()):
        if labels[name].max() < len(rows) / 2 and comes_in_blocks(labels[name][sequence]):
            yield name, labels[name]
    merges = ward_tree(y, connectivity=clocks["onset"].T @ clocks["onset"])[0]
    cluster, cuts = np.arange(len(rows)), []
    wanted = set(np.geomspace(2, max(len(rows) / 3, 2), 40).astype(int))
    for step, merged in enumerate(merges):
        cluster = np.where(np.isin(cluster, merged), len(rows) + step, cluster)
        if len(rows) - step - 1 in wanted:
            cuts.append(cluster)
    for cut in reversed(cuts):
        yield "stretches of time", cut
