"""Encoding models for natural reading and listening."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from lexiscope.data.messages import documented_by
from lexiscope.generative.story.inputs import groups_of, mean_of, people_of, words_of
from lexiscope.generative.story.plan import Plan
from lexiscope.generative.story.result import assemble
from lexiscope.generative.story.scoring import Scoring
from lexiscope.generative.story.settings import StorySettings


@documented_by(StorySettings)
def encode_story(
    data: Any, words: Any, groups: Any, *, average: bool = False, **settings: Any
) -> xr.Dataset:
    """Predict a continuous recording from the features of its words.

    Returns ``score``, the held-out correlation, with dims ``([person,] channel[, lag])``. A
    channel that never changes has NaN.

    Parameters
    ----------
    data : continuous recording, or a mapping of name to one
        Several people also give the ``ceiling``, from the mean of the others.
    words : table or file
        With ``word`` and ``onset`` in seconds, and ``run`` if the runs' clocks start anew.
    groups : mapping of name to features
        Each has a row for every row of ``words``, or is a feature table indexed by word.
    average : bool
        Predict the people's mean time course, which has less noise than any one of them.
    """
    chosen, (people, flat), words = StorySettings.of(settings), people_of(data), words_of(words)
    people = {"mean": mean_of(list(people.values()))} if average else people
    scoring = Scoring(Plan(people, words, groups_of(groups, words), chosen))
    result = assemble(scoring, scoring.run(), isinstance(data, Mapping) and not average)
    return result.assign_attrs(left_out=", ".join(flat)) if flat else result
