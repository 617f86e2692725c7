"""Scores of predicted classes in one fold.

Targets are coded +1 for a row's class and -1 for the others, as (problem, row, class); two classes
need only the second one's column. Decision values have the same columns, with any leading axes.
"""

from array_api_compat import array_namespace

from lexiscope.engine.arrays import Array, divide, like, positions
from lexiscope.engine.metrics import Tally


def membership(coded: Array) -> Array:
    """Coded targets as one 0/1 column per class."""
    xp = array_namespace(coded)
    return like((xp.concat([-coded, coded], axis=-1) if coded.shape[-1] == 1 else coded) > 0, coded)


def winners(decision: Array) -> Array:
    """The number of each row's predicted class."""
    xp = array_namespace(decision)
    if decision.shape[-1] == 1:
        return xp.astype(decision[..., 0] > 0, xp.int64)
    return xp.argmax(decision, axis=-1)


def confusion(decision: Array, truth: Array) -> Array:
    """Counts, (..., true class, predicted class)."""
    members = membership(truth)
    guesses = winners(decision)[..., None] == positions(members.shape[-1], members)
    return members.mT @ like(guesses, members)


def _mean_over_classes(values: Array, present: Array) -> Tally:
    xp = array_namespace(values)
    count = xp.sum(like(present, values), axis=-1)
    return divide(xp.sum(values * present, axis=-1), count), like(count > 0, count)


def balanced_accuracy(decision: Array, truth: Array) -> Tally:
    """The mean recall of the classes that the fold holds."""
    xp = array_namespace(decision)
    members = membership(truth)
    right = like(winners(decision) == winners(truth), members)
    sizes = xp.sum(members, axis=-2)
    return _mean_over_classes(divide((right[..., None, :] @ members)[..., 0, :], sizes), sizes > 0)


def _rank_sums(values: Array, positive: Array) -> Array:
    """The sum of the positive rows' ranks from 0 along the last axis; ties share their mean rank."""
    xp = array_namespace(values)
    ranks = like(positions(values.shape[-1], values), values)
    positive = xp.broadcast_to(positive, values.shape)
    order = xp.argsort(values, axis=-1, stable=False)
    sums = like(xp.take_along_axis(positive, order, axis=-1), values) @ ranks
    ordered = xp.sort(values, axis=-1, stable=False)
    tied = xp.any(ordered[..., 1:] == ordered[..., :-1], axis=-1)
    if xp.any(tied):
        rows = values[tied]
        up, down = (xp.argsort(xp.argsort(v, stable=True)) for v in (rows, -rows))
        # Stable sorts give a tie's k-th row the ranks below + k and above + k.
        shared = (like(up - down, values) + ranks[-1]) / 2
        sums[tied] = xp.sum(shared * positive[tied], axis=-1)
    return sums


def auc(decision: Array, truth: Array) -> Tally:
    """The area under the ROC curve, by rank sums; for more than two classes, one against the rest."""
    xp = array_namespace(decision)
    positive = truth.mT > 0
    hits = xp.sum(like(positive, truth), axis=-1)
    pairs = hits * (truth.shape[-2] - hits)
    area = divide(_rank_sums(decision.mT, positive) - hits * (hits - 1) / 2, pairs)
    return _mean_over_classes(area, pairs > 0)
