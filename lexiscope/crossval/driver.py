"""The loop over cells and permutations."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from tqdm.auto import tqdm

from lexiscope.crossval.cells import Cells
from lexiscope.crossval.compute import Compute
from lexiscope.engine.arrays import batches

BATCH_BYTES = 2**28
"""The most null that is held at a time."""
PATIENCE = 2
"""Seconds before a progress bar appears."""

Scores = dict[str, np.ndarray]


@dataclass(frozen=True)
class Task:
    """Some windows of one region, under some orders of the targets.

    ``observed`` says that the first order is the true one. ``advance`` reports that a share of
    the task is done.
    """

    region: int
    windows: slice
    orders: np.ndarray
    observed: bool
    advance: Callable[[float], None]

    @property
    def cells(self) -> int:
        return self.windows.stop - self.windows.start


class Scorer(Protocol):
    """Cross-validates cells."""

    cells: Cells
    values_per_cell: int
    """How many numbers one cell gives under one order."""

    def cells_per_task(self, region: int) -> int:
        """How many windows are best scored together."""

    def __call__(self, task: Task) -> Scores:
        """Named arrays (order, window, test window, ...). Some may cover only the true order."""


def run(scorer: Scorer, orders: np.ndarray, compute: Compute) -> Iterator[Scores]:
    """Score every cell under every order; the first order is the true one.

    Yields batches of whole maps, as named arrays (order, region, window, test window, ...).
    """
    grid = len(scorer.cells.channels), len(scorer.cells.starts)
    count = grid[0] * grid[1]
    with _Progress(count * len(orders), compute.progress) as progress:
        for batch in batches(len(orders), BATCH_BYTES / (8 * count * scorer.values_per_cell)):
            chunk, scores = orders[batch], {}
            places = _places(scorer, len(chunk), compute.cores)
            tasks = [
                Task(
                    region,
                    windows,
                    chunk[part],
                    batch.start + part.start == 0,
                    progress.share((part.stop - part.start) * (windows.stop - windows.start)),
                )
                for part, region, windows in places
            ]
            for place, task, done in zip(places, tasks, compute.map(scorer, tasks), strict=True):
                for name, values in done.items():
                    if name not in scores:
                        rows = len(chunk) if len(values) == len(task.orders) else 1
                        scores[name] = np.empty((rows, *grid, *values.shape[2:]))
                    scores[name][place] = values
            yield scores


def _places(scorer: Scorer, orders: int, cores: int) -> list[tuple[slice, int, slice]]:
    """Orders, region and windows of each task. Orders are split only to give idle cores work."""
    regions, windows = len(scorer.cells.channels), len(scorer.cells.starts)
    groups = []
    for region in range(regions):
        count = -(-windows // scorer.cells_per_task(region))
        count += -count % cores if regions < 2 * cores else 0
        groups += [(region, group) for group in batches(windows, -(-windows // count))]
    parts = batches(orders, max(-(-orders // -(-cores // len(groups))), 8))
    return [(part, region, group) for part in parts for region, group in groups]


class _Progress:
    """A progress bar that threads share, and through which an interrupt reaches them."""

    def __init__(self, total: int, show: bool) -> None:
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
        self.bar = tqdm(
            total=1.0, delay=PATIENCE, mininterval=1, bar_format=layout, disable=not show
        )
        self.total, self.lock, self.closed = total, threading.Lock(), False

    def share(self, size: int) -> Callable[[float], None]:
        def advance(share: float) -> None:
            if self.closed:
                raise CancelledError
            with self.lock:
                self.bar.update(min(share * size / self.total, 1.0 - self.bar.n))

        return advance

    def __enter__(self) -> "_Progress":
        return self

    def __exit__(self, *error: object) -> None:
        self.closed = True
        self.bar.close()
