"""Plain refits with scikit-learn. They share no code with lexiscope."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import StandardScaler

GRID = np.logspace(0, 6, 13)


def standard(fitted, applied=None):
    return StandardScaler().fit(fitted).transform(fitted if applied is None else applied)


def ridge(grid=GRID, per_target=False):
    return RidgeCV(grid, alpha_per_target=per_target) if len(grid) > 1 else Ridge(grid[0])


def pair_folds(x, y, grid=GRID, per_target=False, test=None, pairs=None):
    """(predictions, targets, training mean) of every pair, with both sides z-scored once."""
    test, x, y = standard(x, test), standard(x), standard(y)
    for pair in map(list, combinations(range(len(x)), 2) if pairs is None else pairs):
        train = np.delete(np.arange(len(x)), pair)
        model = ridge(grid, per_target).fit(x[train], y[train])
        yield model.predict(test[pair]).reshape(2, -1), y[pair], y[train].mean(axis=0)


def k_folds(x, y, splitter, grid=GRID, test=None):
    """The same for a splitter, with both sides z-scored in the fold."""
    for train, held in splitter.split(x):
        model = ridge(grid).fit(standard(x[train]), standard(y[train]))
        predicted = model.predict(standard(x[train], (x if test is None else test)[held]))
        yield predicted, standard(y[train], y[held]), 0.0


def score(metric, folds):
    folds = list(folds)
    if metric == "r2":
        return 1 - sum(((p - y) ** 2).sum() for p, y, _ in folds) / sum(
            (y**2).sum() for _, y, _ in folds
        )
    if metric == "r":
        centred = [(p - p.mean(axis=0), y - y.mean(axis=0)) for p, y, _ in folds]
        weights = [np.linalg.norm(y) if len(y) == 2 else 1 for _, y in centred]
        return np.average(
            [np.corrcoef(p.ravel(), y.ravel())[0, 1] for p, y in centred], weights=weights
        )
    right = []
    for p, y, mean in folds:
        name = {"2v2": "sqeuclidean", "2v2-euclidean": "euclidean"}.get(metric, "cosine")
        d = cdist(p - mean, y - mean, name) if metric == "rank" else cdist(p, y, name)
        for i, j in combinations(range(len(y)), 2):
            if metric == "rank":
                right += [d[i, i] < d[i, j], d[j, j] < d[j, i]]
            else:
                right.append(d[i, i] + d[j, j] < d[i, j] + d[j, i])
    return np.mean(right)


def feature_r2(folds):
    predicted, truth, _ = zip(*folds, strict=True)
    errors = ((np.array(predicted) - truth) ** 2).sum(axis=(0, 1))
    return 1 - errors / (np.array(truth) ** 2).sum(axis=(0, 1))
