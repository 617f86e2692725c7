"""Ways to cross-validate a cell. ``scorer_for`` picks the fastest that fits the problem."""

from sklearn.linear_model import LinearRegression

from lexiscope.crossval.driver import Scorer
from lexiscope.crossval.fitters.decoding import DecodingFitter
from lexiscope.crossval.fitters.encoding import EncodingFitter
from lexiscope.crossval.fitters.tokens import TokenFitter
from lexiscope.crossval.problem import Problem
from lexiscope.crossval.scorers.encoding_pairs import EncodingPairScorer
from lexiscope.crossval.scorers.folds import FoldScorer
from lexiscope.crossval.scorers.pairs import PairScorer
from lexiscope.crossval.scorers.similarity import SimilarityScorer
from lexiscope.models.ridge import Ridge
from lexiscope.models.tokens.decoder import TokenDecoder


def scorer_for(problem: Problem) -> Scorer:
    """Leave-two-out has a closed form for ridge and least squares; all else fits each fold."""
    model = problem.settings.model
    in_pairs = problem.design.pairs is not None and problem.design.rivals is None
    if problem.analysis == "rsa":
        return SimilarityScorer(problem)
    if problem.analysis == "encode":
        plain = type(model) is Ridge or (type(model) is LinearRegression and not model.positive)
        return (
            EncodingPairScorer(problem)
            if in_pairs and plain
            else FoldScorer(problem, EncodingFitter)
        )
    if isinstance(model, TokenDecoder):
        return FoldScorer(problem, TokenFitter)
    closed = in_pairs and type(model) is Ridge
    return PairScorer(problem) if closed else FoldScorer(problem, DecodingFitter)
