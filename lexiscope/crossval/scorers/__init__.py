"""Ways to cross-validate a cell. ``scorer_for`` picks the fastest that fits the design."""

from lexiscope.crossval.driver import Scorer
from lexiscope.crossval.scorers.folds import FoldScorer
from lexiscope.crossval.scorers.pairs import PairScorer
from lexiscope.crossval.scorers.problem import Problem
from lexiscope.models.ridge import Ridge


def scorer_for(problem: Problem) -> Scorer:
    """Leave-two-out ridge has a closed form; everything else fits each fold."""
    closed = problem.design.pairs is not None and type(problem.settings.model) is Ridge
    return PairScorer(problem) if closed else FoldScorer(problem)
