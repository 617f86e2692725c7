"""WeightedRidge, on simulated images."""

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold

import lexiscope as lx
from tests import reference
from tests.reference import GRID, standard
from tests.simulated import study


def refit(x, y, test, images):
    """The formulas of docs/methods.md, for z-scored inputs and targets."""
    if images:
        x, test = (standard(each.T).T for each in (x, test))
        x, test = standard(x), standard(x, test)
    centred = x - x.mean(axis=0)
    kernel = centred @ centred.T
    whiten = fractional_matrix_power(np.eye(len(x)) + kernel / np.mean(np.diag(kernel)), -0.5).real
    z, t = whiten @ centred, whiten @ (y - y.mean(axis=0))
    gram = t @ t.T - np.diag((t * t).sum(axis=1))
    scores = np.array([v @ gram @ v / (v @ v) for v in z.T])
    weights = np.maximum((scores - np.sort(scores)[len(scores) // 2]) / scores.std(), 0) ** 2 + 0.4
    gain = np.sqrt(weights / weights.mean())
    return RidgeCV(GRID).fit(x * gain, y).predict(test * gain)


@pytest.mark.parametrize("images", [False, True])
@pytest.mark.parametrize("voxels", [7, 50])
def test_it_equals_a_refit(images, voxels):
    data, features = study(20, voxels, 3, signal=0.4)
    x, y, model, folds = data.values, features.values, lx.WeightedRidge(zscore_images=images), []
    for train, test in KFold(4).split(x):
        predicted = refit(
            standard(x[train]), standard(y[train]), standard(x[train], x[test]), images
        )
        folds.append((predicted, standard(y[train], y[test]), 0))
        np.testing.assert_allclose(
            standard(y[train], model.fit(x[train], y[train]).predict(x[test])), predicted, atol=1e-8
        )
    result = lx.decode(data, features, model=model, folds=KFold(4), metric="r")
    assert float(result.score) == pytest.approx(reference.score("r", folds))


def test_voxels_are_weighed_inside_the_fold():
    """Chosen by their fit on all words, a few of 20,000 voxels of noise would score near 1."""
    scores = [
        lx.decode(*study(60, 20_000, seed=seed), model=lx.WeightedRidge(), folds=5).score
        for seed in range(5)
    ]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.06)


def test_it_finds_a_code_in_few_voxels_better_than_ridge():
    data, features = study(60, 2000)
    data[:, :30] = study(60, 30, signal=0.6)[0].values
    weighted, plain = (
        lx.decode(data, features, model=m, folds=5).score for m in (lx.WeightedRidge(), lx.Ridge())
    )
    assert weighted > plain + 0.05


def test_a_feature_coded_by_the_mean_response_is_kept():
    data, features = study(40, 200, 1)
    data = data + 0.3 * features.values
    assert lx.decode(data, features, model=lx.WeightedRidge()).score > 0.85
