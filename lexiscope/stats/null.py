"""Permutation p-values, from a null that arrives in batches."""

import numpy as np

from lexiscope.data.messages import check_option

TAILS = {"greater": "greater", "less": "less", "both": "both", 1: "greater", -1: "less", 0: "both"}
TIE = 1e-7
"""Scores this close are equal: a null may be computed in single precision."""
LARGEST_NULL = 10**9
"""Bytes. A larger null is not kept whole."""


def tail_name(tail: str | int) -> str:
    """``"greater"``, ``"less"`` or ``"both"``, also from MNE's 1, -1 and 0."""
    check_option("tail", tail, TAILS)
    return TAILS[tail]


def extremity(scores: np.ndarray, chance: float, tail: str) -> np.ndarray:
    """How far scores lie from chance in the direction that is tested."""
    distance = scores - chance
    return np.abs(distance) if tail == "both" else distance if tail == "greater" else -distance


def p_value(observed: np.ndarray, reached: np.ndarray, permutations: int) -> np.ndarray:
    """(b + 1) / (B + 1), where b of B permutations reached the observed value."""
    return np.where(np.isnan(observed), np.nan, (reached + 1) / (permutations + 1))


def corrected_p(observed: np.ndarray, maxima: np.ndarray) -> np.ndarray:
    """Against each permutation's largest value, which holds the family-wise error rate."""
    below = np.searchsorted(np.sort(maxima), observed - TIE)
    return p_value(observed, len(maxima) - below, len(maxima))


class NullReducer:
    """Takes batches (permutation, ...) of the null of ``score``, and keeps what p-values need."""

    def __init__(self, score: np.ndarray, chance: float, tail: str, permutations: int) -> None:
        self.chance, self.tail, self.seen = chance, tail, 0
        self.observed = extremity(score, chance, tail)
        self.maxima = np.empty(permutations)
        self.reached = np.zeros(score.shape, dtype=int)
        fits = score.nbytes * permutations <= LARGEST_NULL
        self.null = np.empty((permutations, *score.shape)) if fits else None

    def add(self, batch: np.ndarray) -> None:
        """Take the next permutations."""
        for scores in batch:
            distance = extremity(scores, self.chance, self.tail)
            self.maxima[self.seen] = np.fmax.reduce(np.ravel(distance))
            self.reached += ~(distance < self.observed - TIE)
            if self.null is not None:
                self.null[self.seen] = scores
            self.seen += 1

    def uncorrected(self) -> np.ndarray:
        """From the permutations that reach a cell's score in that cell."""
        return p_value(self.observed, self.reached, self.seen)

    def corrected(self) -> np.ndarray:
        """From those that reach it in any cell."""
        return corrected_p(self.observed, self.maxima)
