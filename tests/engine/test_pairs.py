from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import RidgeCV

from lexiscope.engine.arrays import on_host
from lexiscope.engine.pairs import tuning
from lexiscope.engine.pairs.ridge import PairRidge
from tests.reference import standard

GRID = np.logspace(-1, 3, 9)


def problem(words, columns, targets, seed):
    rng = np.random.default_rng(seed)
    x = standard(rng.normal(size=(words, columns)))
    y = standard(
        x @ rng.normal(size=(columns, targets)) / columns**0.5 + rng.normal(size=(words, targets))
    )
    return x, y, np.array(list(combinations(range(words), 2))).T


@given(st.integers(6, 11), st.integers(1, 25), st.integers(1, 4), st.integers(0, 1000))
def test_every_fold_has_the_penalty_and_predictions_of_a_refit(put, words, columns, targets, seed):
    x, y, pairs = problem(words, columns, targets, seed)
    pairs = pairs[:, np.random.default_rng(seed).permutation(pairs.shape[1])[:8]]
    ridge, gram = PairRidge(*map(put, (x @ x.T, GRID, pairs))), put((y @ y.T)[..., None])
    choice = ridge.choose(gram)
    products = ridge.products(gram, choice)
    for k, pair in enumerate(pairs.T):
        train = np.delete(np.arange(words), pair)
        model = RidgeCV(GRID).fit(x[train], y[train])
        p, truth = (a - y[train].mean(0) for a in (model.predict(x[pair]).reshape(2, -1), y[pair]))
        assert GRID[int(choice[k, 0])] == model.alpha_
        np.testing.assert_allclose(on_host(products.py)[:, :, k, 0], p @ truth.T, atol=1e-7)
        np.testing.assert_allclose(on_host(products.pp)[:, :, k, 0], p @ p.T, atol=1e-7)


def test_tuning_in_chunks_changes_nothing(put, monkeypatch):
    x, y, pairs = problem(15, 8, 20, 0)
    ridge, y = PairRidge(*map(put, (x @ x.T, GRID, pairs))), put(y)
    grams = y[:, None] * y[None]
    whole = on_host(ridge.choose(grams))
    assert len(np.unique(whole)) > 3
    monkeypatch.setattr(tuning, "CHUNK", 4 * 15**2)
    np.testing.assert_array_equal(on_host(ridge.choose(grams)), whole)
    np.testing.assert_array_equal(on_host(ridge.choose(y)), whole)


@pytest.mark.parametrize(("columns", "safe"), [(200, True), (28, False)])
def test_single_precision_is_refused_near_a_square_design(columns, safe):
    x, _, pairs = problem(30, columns, 1, 0)
    assert PairRidge(x @ x.T, np.array([1e-3, 1.0]), pairs).well_conditioned is safe
