"""The penalty of every leave-two-out fold, chosen by leave-one-out inside it, with no refit.

Without words i and j, word k's error is (Rₖ − cᵢ Rᵢ − cⱼ Rⱼ) / dₖ, where R = M Y, and c and d
depend on the brain data alone. Its square, summed over k and the targets, is linear in Q = R Rᵀ:

    loss(i, j) = Σₖ w[i, j, k] Qₖₖ − 2 Σₖ u[i, j, k] Qᵢₖ − 2 Σₖ u[j, i, k] Qⱼₖ

So w and u are made once per penalty, and any number of problems ride on the last axis.
"""

from collections.abc import Callable

from lexiscope.engine.arrays import Array, add_to_diagonal, batches, like, namespace, positions

CHUNK = 2**18
"""Weights made at a time: enough for 60 words, and a bound on memory for more."""

Contraction = Callable[[Array, slice], Array]
Targets = Callable[[Array], tuple[Array, Contraction]]
"""Given M: Q's diagonal (word, problem), and the map from u and its rows i to Σₖ u Qᵢₖ."""


def gram_targets(grams: Array) -> Targets:
    """Problems with any number of targets, each given as G = Y Yᵀ: (word, word, problem)."""
    xp = namespace(grams)
    words, _, problems = grams.shape

    def residuals(maker: Array) -> tuple[Array, Contraction]:
        maker = like(maker, grams)
        left = xp.reshape(maker @ xp.reshape(grams, (words, -1)), grams.shape)

        def contract(u: Array, rows: slice) -> Array:
            if problems > words:
                return (u @ maker) @ left[rows]
            return u @ (maker @ left[rows])

        return (maker[:, None, :] @ left)[:, 0], contract

    return residuals


def column_targets(columns: Array) -> Targets:
    """Problems with one target each: (word, problem). Q has rank one and is never formed."""
    xp = namespace(columns)

    def residuals(maker: Array) -> tuple[Array, Contraction]:
        residual = like(maker, columns) @ columns

        def contract(u: Array, rows: slice) -> Array:
            product = xp.reshape(xp.reshape(u, (-1, u.shape[-1])) @ residual, (*u.shape[:2], -1))
            product *= residual[rows, None, :]
            return product

        return residual**2, contract

    return residuals


def _weights(maker: Array, rows: slice, dtype: object) -> tuple[Array, Array]:
    """w and u for the words i in ``rows``, each (i, j, k)."""
    xp = namespace(maker)
    index = positions(maker.shape[0], maker)
    diagonal = xp.linalg.diagonal(maker)
    regression = maker / diagonal[:, None]
    # pivot[j, k] is Mₖₖ once j has left; infinity at k = j gives that word no weight.
    pivot = add_to_diagonal(diagonal - maker * regression, xp.inf)
    own = pivot.mT[rows]
    gone = xp.isinf(own)
    maker, regression, pivot, inverse, own = (
        xp.astype(each, dtype, copy=False)
        for each in (maker, regression, pivot, 1 / own, xp.where(gone, 0.0, own))
    )
    c = regression.mT[rows, :, None] * -maker
    c += maker[rows, None, :]
    w = c * c
    w *= -inverse[..., None]
    w += pivot
    c *= inverse[..., None]
    local = index[: c.shape[0]]
    w[local, :, index[rows]] = xp.inf
    w *= w
    w **= -1
    u = w * c
    square = xp.vecdot(u, c)
    mixed = xp.vecdot(u, regression) - regression.mT[rows] * square
    u[local, :, index[rows]] = -square / 2
    u[:, index, index] = -mixed / 2
    return w, u


def _loss(maker: Array, targets: Targets, first: Array, second: Array) -> Array:
    """Half the inner loss, (pair, problem), for pairs sorted by ``first``."""
    xp = namespace(maker)
    words = maker.shape[0]
    diagonal, contract = targets(maker)
    plain, crossed = [], []
    for rows in batches(words, CHUNK / words**2):
        w, u = _weights(maker, rows, diagonal.dtype)
        inside = (first >= rows.start) & (first < rows.stop)
        plain.append(w[first[inside] - rows.start, second[inside]] @ (diagonal / 2))
        crossed.append(contract(u, rows))
    loss, half = (each[0] if len(each) == 1 else xp.concat(each) for each in (plain, crossed))
    loss -= half[first, second]
    loss -= half[second, first]
    return loss


def choose(makers: Array, targets: Targets, first: Array, second: Array) -> Array:
    """The index of the best of ``makers`` (penalty, word, word), as (pair, problem)."""
    xp = namespace(makers)
    order = xp.argsort(first)
    pairs = first[order], second[order]
    best = _loss(makers[0], targets, *pairs)
    choice = xp.zeros_like(best, dtype=xp.int16)
    for index in range(1, makers.shape[0]):
        loss = _loss(makers[index], targets, *pairs)
        choice = xp.maximum(choice, xp.astype(loss < best, xp.int16) * index)
        best = xp.minimum(best, loss)
    return xp.astype(choice[xp.argsort(order)], xp.int64)
