"""The loop over batches of channels and permutations."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from lexiscope.crossval.design.permutations import Shuffles
from lexiscope.crossval.driver import Progress, Scores
from lexiscope.crossval.series.ridge import correlations
from lexiscope.engine.arrays import batches
from lexiscope.generative.story.plan import HELD, Plan


class Scoring:
    """All people's channels lie side by side, as the targets of one model."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.rows = plan, len(plan.series.runs)
        self.edges = np.cumsum([0, *(data.sizes["channel"] for data in plan.people.values())])
        # Under a cap, a target's losses in every fold count too, and half is left for the null.
        tuning = (
            8
            * len(plan.ridge.outer)
            * (len(plan.settings.penalties) + len(plan.ridge.models["all"]))
        )
        held = min(HELD, plan.compute.cap / 16 * self.rows / (self.rows + tuning))
        self.held = held / (1 + (plan.passages is not None)) * 4 / np.dtype(plan.dtype).itemsize
        self.parts = batches(self.edges[-1], self.held / (self.rows * plan.width))
        blocks = []
        for name, data in plan.people.items():
            regions = list(plan.regions.get(name, {"": np.arange(data.sizes["channel"])}).values())
            starts = np.cumsum([0, *map(len, regions)])
            blocks.append(
                sparse.csr_array(
                    (np.ones(starts[-1]), np.concatenate(regions), starts),
                    (len(regions), data.sizes["channel"]),
                )
            )
        self.members = sparse.block_diag(blocks, format="csc")
        """(region of a person, channel)."""

    def responses(self, part: slice) -> np.ndarray:
        """(row, channel * lag) of some of the channels."""
        plan, pieces = self.plan, []
        for data, start, stop in zip(
            plan.people.values(), self.edges, self.edges[1:], strict=False
        ):
            first, count = max(part.start - start, 0), min(part.stop, stop) - max(part.start, start)
            pieces += [
                (
                    data,
                    slice(first + own.start, first + own.stop),
                    start + first + own.start - part.start,
                )
                for own in batches(max(count, 0), 2**18 / (self.rows * plan.width) + 4)
            ]
        y = np.empty((self.rows, (part.stop - part.start) * plan.width), plan.dtype)

        def fill(piece: tuple) -> None:
            values = plan.series.responses(piece[0], piece[1], plan.dtype)
            y[:, piece[2] * plan.width :][:, : values.shape[1]] = values

        list(plan.compute.map(fill, pieces))
        return y

    def run(self) -> Iterator[Scores]:
        """The true order, then batches of shifts: arrays (order, [fold or the like,] channel, lag).

        ``margins`` is (order, pair of passages, region of a person).
        """
        plan, settings = self.plan, self.plan.settings
        orders = Shuffles(plan.series.runs, circular=True).orders(
            settings.permutations, settings.seed
        )
        shifts = batches(
            settings.permutations, self.held / 4 / (self.rows * plan.width * self.edges[-1])
        )
        with Progress(len(orders) * len(self.parts), settings.compute.progress) as progress:
            for some in [None, *(orders[1:][batch] for batch in shifts)]:
                found: dict[str, list[np.ndarray]] = defaultdict(list)
                for part in self.parts:
                    for name, values in self._score(
                        part, some, progress.share(1 if some is None else len(some))
                    ).items():
                        found[name].append(values)
                yield {
                    n: sum(own[1:], own[0]) if n == "margins" else np.concatenate(own, axis=-2)
                    for n, own in found.items()
                }

    def _score(
        self, part: slice, orders: np.ndarray | None, advance: Callable[[float], None]
    ) -> Scores:
        plan, y = self.plan, self.responses(part)
        shape = (1 if orders is None else len(orders), part.stop - part.start, plan.width)
        usable = np.where(y.any(axis=0), 1.0, np.nan).reshape(shape[1:])
        y = y if orders is None else y[orders.T].reshape(self.rows, -1)
        predicted = None if plan.passages is None else np.zeros_like(y)
        tested = (plan.ridge if orders is None else plan.whole)(y, advance, predicted)

        def shaped(values: np.ndarray) -> np.ndarray:
            return np.moveaxis(values.reshape(*values.shape[:-1], *shape), -3, 0) * usable

        scores = {name: shaped(each.r.mean(axis=0, dtype=float)) for name, each in tested.items()}
        if plan.passages is not None and predicted is not None:
            margins = plan.passages.margins(predicted, y).reshape(-1, *shape).sum(axis=3)
            summed = margins.reshape(-1, shape[1]) @ self.members[:, part].T
            scores["margins"] = summed.reshape(*margins.shape[:2], -1).swapaxes(0, 1)
        if orders is None:
            scores |= dict(
                zip(
                    ("fold_score", "inner_score", "penalty"),
                    map(shaped, tested["all"]),
                    strict=True,
                )
            )
            if plan.curve:
                scores["curve"] = shaped(
                    np.array(
                        [ridge(y, lambda _: None)["all"].r.mean(axis=0) for ridge in plan.curve]
                    )
                )
        return scores

    def ceiling(self) -> np.ndarray:
        """(person * channel, lag): each one's r with the mean of the others, in the same folds."""
        plan, people = self.plan, list(self.plan.people.values())
        found = []
        for part in batches(
            people[0].sizes["channel"],
            min(2**24, self.held / 4) / (self.rows * plan.width * len(people)),
        ):
            y = np.array([plan.series.responses(data, part, float) for data in people])
            others = y.sum(axis=0) - y
            found.append(
                [
                    np.mean([correlations(a[rows], b[rows]) for rows in plan.blocks.blocks], axis=0)
                    for a, b in zip(y, others, strict=True)
                ]
            )
        return np.hstack(found).reshape(-1, plan.width)
