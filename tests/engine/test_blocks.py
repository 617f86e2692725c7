"""Every penalty's held-out error from one product, against a refit per penalty."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from lexiscope.engine.arrays import on_host
from lexiscope.engine.blocks import BlockRidge
from lexiscope.engine.training import Sample, Training
from tests.reference import GRID, standard

TESTS = [np.arange(10), np.arange(50, 60)]
TRAIN = (np.arange(60) > 11) & (np.arange(60) < 48)


def inputs(kind, columns, rng):
    x = rng.normal(size=(60, columns))
    if kind == "steep":
        x = x @ (np.geomspace(1, 1e-3, columns)[:, None] * rng.normal(size=(columns, columns)))
    if kind == "tied":  # one-hot columns, twice over: repeated and zero eigenvalues
        x = np.tile(np.eye(columns)[np.arange(60) % columns], 2)
    return x


@given(
    seed=st.integers(0, 999),
    columns=st.sampled_from([2, 6, 12, 30, 90]),
    kind=st.sampled_from(["flat", "steep", "tied"]),
)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-5), (np.float32, 5e-3)])
def test_losses_and_predictions_equal_a_refit(put, seed, columns, kind, dtype, tolerance):
    rng = np.random.default_rng(seed)
    x = inputs(kind, columns, rng)
    x, y = (
        x - x.mean(axis=0),
        standard(standard(x) @ rng.normal(size=(x.shape[1], 3)) + 2 * rng.normal(size=(60, 3))),
    )
    z = standard(x[TRAIN], x) * (x[TRAIN].std(axis=0) > 1e-9)
    fits = np.array([Ridge(penalty).fit(z[TRAIN], y[TRAIN]).predict(z) for penalty in GRID])
    a, b = put(x.astype(dtype)), put(y.astype(dtype))
    ridge = BlockRidge(a, Training(Sample(a[None]), TRAIN), TRAIN, TESTS, put(GRID))
    for cross in (None, a.T @ b):
        for rows, losses in zip(TESTS, ridge.losses(b, cross), strict=True):
            expected = ((fits - y)[:, rows] ** 2).sum(axis=1) - (
                (y[rows] - y[TRAIN].mean(axis=0)) ** 2
            ).sum(axis=0)
            np.testing.assert_allclose(on_host(losses), expected, atol=10 * tolerance)
        np.testing.assert_allclose(
            on_host(ridge.predict(b, cross, np.array([0, 4, 9]))),
            fits[[0, 4, 9], :10, [0, 1, 2]].T,
            atol=tolerance,
        )


@pytest.mark.parametrize("columns", [5, 80])
def test_generalized_cross_validation_equals_its_formula(put, columns):
    rng = np.random.default_rng(0)
    x, y = standard(rng.normal(size=(60, columns))), standard(rng.normal(size=(60, 3)))
    z, t = standard(x[TRAIN]), y[TRAIN] - y[TRAIN].mean(axis=0)
    hats = [z @ np.linalg.solve(z.T @ z + penalty * np.eye(columns), z.T) for penalty in GRID]
    expected = [
        ((t - hat @ t) ** 2).sum(axis=0) / (1 - np.trace(hat) / 35) ** 2 - (t**2).sum(axis=0)
        for hat in hats
    ]
    x, y = put(x), put(y)
    ridge = BlockRidge(x, Training(Sample(x[None]), TRAIN), TRAIN, TESTS[:1], put(GRID))
    np.testing.assert_allclose(on_host(ridge.generalized_losses(y, x.T @ y)), expected, atol=1e-7)
