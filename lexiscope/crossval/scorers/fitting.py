"""One fold, from inputs to held-out predictions. Whatever is fitted sees training rows only."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lexiscope.crossval.design.folds import Fold
from lexiscope.crossval.scorers.problem import Problem
from lexiscope.engine.arrays import batches, divide, like
from lexiscope.engine.class_metrics import membership, winners
from lexiscope.engine.covariance import whitener
from lexiscope.engine.scaling import inverse_scale, moments
from lexiscope.engine.training import Sample, Training
from lexiscope.models.predictors import Predictor, predictor

STACKED = 2**21
"""Inputs that are factored in one stack."""


@dataclass(frozen=True)
class HeldOut:
    """Predictions (cell, test, order, row, target) of the test rows' targets ``y``.

    The model was fitted to ``(y - mean) * gain``, and predicts in those units.
    """

    predicted: np.ndarray
    y: np.ndarray
    mean: np.ndarray | float = 0.0
    gain: np.ndarray | float = 1.0
    by_feature: Callable[[], np.ndarray] = lambda: np.empty(0)
    """Predicts again with each target as a problem of its own."""

    @property
    def truth(self) -> np.ndarray:
        return (self.y - self.mean) * self.gain

    def restored(self, predicted: np.ndarray) -> np.ndarray:
        """Predictions in the units of ``y``."""
        return self.mean + divide(predicted, np.asarray(self.gain))


class Fitter:
    """Fits the problem's model to the cells ``x``, (cell, row, column)."""

    def __init__(self, problem: Problem, x: np.ndarray) -> None:
        self.design, self.settings, self.x = problem.design, problem.settings, x
        self.y = self.design.y.astype(x.dtype, copy=False)
        self.samples_per_window = problem.cells.width
        self.needs_labels = self.settings.whiten or self.settings.pseudo_trials > 1
        self.samples = [Sample(x[part]) for part in batches(len(x), STACKED / x[0].size)]
        self._predictor = partial(
            predictor, self.settings.model, ranked=self.design.metric == "auc"
        )

    def bind(self, fold: Fold, tests: np.ndarray, orders: int) -> Callable[[np.ndarray], HeldOut]:
        """A function from a batch of orders to its predictions for ``tests``.

        ``tests`` is (cell or 1, test, row, column); ``orders`` is how many will come in all.
        """
        if self.needs_labels:
            return partial(self._prepared, fold, tests)
        once = self.design.pairs is not None
        trainings = (Training(sample, fold.train, scale_once=once) for sample in self.samples)
        predict = self._predictor(
            trainings, tests, orders * self.y.shape[1] * (1 + self.settings.by_feature)
        )
        return partial(self._plain, fold, predict)

    def _targets(self, fold: Fold, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Training targets (row, order, target) and test targets (order, row, target)."""
        train, test = self.design.train.units[fold.train], self.design.test.units[fold.test]
        return self.y[orders[:, train].T], self.y[orders[:, test]]

    def _plain(self, fold: Fold, predict: Predictor, orders: np.ndarray) -> HeldOut:
        y, held = self._targets(fold, orders)
        if self.design.classes is not None:
            return HeldOut(predict(y), held)
        mean, gain = moments(y, axis=0)
        if self.design.pairs is not None or self.design.vectors is None:
            gain = np.ones_like(gain)
        y -= mean
        y *= gain

        def by_feature() -> np.ndarray:
            each = predict(y.reshape(len(y), -1, 1))
            return each.reshape(*each.shape[:2], *y.shape[1:], -1).mT

        return HeldOut(predict(y), held, mean.swapaxes(0, 1), gain.swapaxes(0, 1), by_feature)

    def _prepared(self, fold: Fold, tests: np.ndarray, orders: np.ndarray) -> HeldOut:
        """Pseudo-trials and whitening look at the labels, so each order has inputs of its own."""
        y, held = (each.reshape(-1, each.shape[-1]) for each in self._targets(fold, orders))
        x = trials = self.x[:, fold.train]
        labels, size = y, self.settings.pseudo_trials
        if size > 1:
            rng = np.random.default_rng(self.settings.seed)
            (pool, y), (test_pool, held) = (_pseudo_trials(each, size, rng) for each in (y, held))
            x, tests = like(pool, x) @ x, like(test_pool, x) @ tests
        cells = [slice(k, k + 1) for k in range(len(x))] if self.settings.whiten else [slice(None)]
        predicted = []
        for cell in cells:
            inputs, outputs = x[cell], tests[cell] if len(tests) == len(x) else tests
            if self.settings.whiten:
                mix = _noise_whitener(trials[cell][0], labels, self.samples_per_window)
                inputs, outputs = (
                    (a.reshape(-1, len(mix)) @ mix).reshape(a.shape) for a in (inputs, outputs)
                )
            predict = self._predictor([Training(Sample(inputs))], outputs, y.shape[1])
            predicted.append(predict(y[:, None]))
        return HeldOut(np.concatenate(predicted), held[None])


def _pseudo_trials(
    coded: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A matrix that averages random sets of ``size`` trials of a class, and the sets' targets.

    Trials that are left over join other sets.
    """
    labels, sets = winners(coded), []
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(labels == label))
        sets += np.array_split(members, max(len(members) // size, 1))
    pool = np.zeros((len(sets), len(labels)))
    for row, members in enumerate(sets):
        pool[row, members] = 1 / len(members)
    return pool, coded[[members[0] for members in sets]]


def _noise_whitener(x: np.ndarray, coded: np.ndarray, samples: int) -> np.ndarray:
    """(channel, channel), from trials less their class means, pooled over the window's samples."""
    members = membership(coded)
    residuals = x - members @ (divide(members, members.sum(axis=0)).T @ x)
    residuals = residuals.reshape(len(x) * samples, -1)
    level = np.abs(x).reshape(residuals.shape).mean(axis=0)
    gain = inverse_scale((residuals**2).mean(axis=0), level)
    return gain[:, None] * whitener(residuals * gain)
