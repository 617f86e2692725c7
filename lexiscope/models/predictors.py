"""Any model as cross-validation uses it: a function from training targets to test predictions."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import clone, is_classifier

from lexiscope.engine.class_metrics import winners
from lexiscope.engine.linear import LinearPredictor
from lexiscope.engine.training import Training
from lexiscope.models.base import LinearModel

Predictor = Callable[[np.ndarray], np.ndarray]
"""Targets (row, problem, column) to predictions (cell, test, problem, test row, column)."""


def predictor(
    model: Any, trainings: Iterable[Training], tests: np.ndarray, outputs: int, ranked: bool
) -> Predictor:
    """Bind a model to training and test inputs; the arguments are those of ``LinearPredictor``.

    ``ranked`` asks a classifier for values that order the rows within a class, as the AUC needs.
    """
    if not isinstance(model, LinearModel):
        return partial(_refit, model, list(trainings), tests, ranked=ranked)
    predict = LinearPredictor(map(model.solver, trainings), tests, outputs)
    if ranked and is_classifier(model):
        return lambda y: log_softmax(predict(y), axis=-1) if y.shape[-1] > 1 else predict(y)
    return predict


def _refit(
    model: Any, trainings: Sequence[Training], tests: np.ndarray, y: np.ndarray, ranked: bool
) -> np.ndarray:
    """The plain loop, for estimators that are not ours. They too get z-scored inputs."""
    cells = [each for t in trainings for each in zip(t.z, t.mean, t.gain, strict=True)]
    predictions = np.empty((len(cells), tests.shape[1], y.shape[1], tests.shape[2], y.shape[2]))
    for cell, (z, mean, gain) in enumerate(cells):
        held = ((tests[cell % len(tests)] - mean) * gain).reshape(-1, z.shape[1])
        for problem, target in enumerate(y.swapaxes(0, 1)):
            if is_classifier(model):
                fitted = clone(model).fit(z, winners(target))
                values = _decisions(fitted, held, y.shape[2], ranked)
            else:
                values = (
                    clone(model).fit(z, target if y.shape[2] > 1 else target[:, 0]).predict(held)
                )
            predictions[cell, :, problem] = values.reshape(*tests.shape[1:3], -1)
    return predictions


def _decisions(fitted: Any, x: np.ndarray, columns: int, ranked: bool) -> np.ndarray:
    """A column per class, or for two classes one column that is positive for the second."""
    known = np.asarray(fitted.classes_)
    has_margin = hasattr(fitted, "decision_function")
    if ranked and hasattr(fitted, "predict_proba") and not (has_margin and columns == 1):
        values = fitted.predict_proba(x)
    elif ranked and has_margin:
        values = fitted.decision_function(x)
        values = np.column_stack([-values, values]) / 2 if values.ndim == 1 else values
    else:
        values = (fitted.predict(x)[:, None] == known).astype(float)
    every = np.full((len(x), max(columns, 2)), values.min() - 1)
    every[:, known] = values
    return every[:, 1] - every[:, 0] if columns == 1 else every
