"""Does a decoder carry over to a new person?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from tqdm.auto import tqdm

from lexiscope.crossval.driver import PATIENCE
from lexiscope.crossval.settings import Settings, takes_settings
from lexiscope.data.channels import find_channels
from lexiscope.data.messages import check_option
from lexiscope.data.readers import as_trials
from lexiscope.decoders.transfer.aligned import Aligned
from lexiscope.decoders.transfer.shared import Shared
from lexiscope.engine.alignment import ALIGNMENTS
from lexiscope.features.table import read
from lexiscope.stats.stacking import stack

ALIKE = 0.75
"""By default, people share a space if this share of their channels match."""


@takes_settings
def transfer(
    people: Mapping[str, Any],
    target: Any,
    *,
    space: str | None = None,
    calibration: int | Sequence[int] | None = None,
    matrix: bool = False,
    head_position: bool = True,
    **settings: Any,
) -> xr.Dataset:
    """Train on all people but one, and test on that one, by region and time.

    ``score`` has a ``person`` dimension. Beside it, ``own_score`` is each person's own decoder on
    the same test words. The tested words are kept out of everyone's training data, unless
    ``item="trial"`` asks for seen words; the attribute ``tested_on`` says which.

    Parameters
    ----------
    people : mapping of name to recording
        Or to anything that ``read`` takes.
    target : DataFrame or str
        As for ``decode``.
    space : "shared", "ridge", "procrustes" or "shared-response"
        "shared" matches channels by name, or voxels by position. The others align any channels by
        their responses to calibration words. By default "shared" if the channels match, and
        otherwise "procrustes".
    calibration : int, or several
        How many of each fold's training words are for the alignment; the rest train the decoder.
        By default half. Several numbers add a ``calibration`` dimension.
    matrix : bool
        Add ``matrix_score``, for each ``source`` person alone. Its diagonal is ``own_score``.
    head_position : bool
        Map shared MEG sensors to the mean head position, where positions are known.
    """
    chosen = Settings.of(settings)
    chosen.refuse("transfer", "patterns", "predictions", "candidates", "stable", "by_channel")
    if not isinstance(people, Mapping) or len(people) < 2:
        raise ValueError("people must map the names of at least two people to their recordings.")
    recordings = {str(name): as_trials(data) for name, data in people.items()}
    is_label = isinstance(target, str) and any(
        target in data.coords for data in recordings.values()
    )
    target = target if is_label or (isinstance(target, str) and "." not in target) else read(target)
    space = space or (
        "shared" if calibration is None and _alike(list(recordings.values())) else "procrustes"
    )
    check_option("space", space, ("shared", *ALIGNMENTS))
    quiet = replace(chosen, compute=replace(chosen.compute, progress=False))
    if space == "shared" and calibration is not None:
        raise ValueError("Shared channels need no calibration. Choose an alignment with space=.")
    group: Shared | Aligned = (
        Shared(recordings, target, quiet, head_position)
        if space == "shared"
        else Aligned(recordings, target, quiet, space, calibration)
    )
    results = {}
    for name in tqdm(recordings, "people", delay=PATIENCE, disable=not chosen.compute.progress):
        others = [other for other in recordings if other != name]
        result, own = group.test(name, others, chosen.permutations), group.own(name).score
        result["own_score"] = own.variable
        if matrix:
            each = [
                own if source == name else group.test(name, [source], 0).score
                for source in recordings
            ]
            result["matrix_score"] = xr.concat(
                each, "source", coords="minimal", join="override"
            ).assign_coords(source=list(recordings))
        results[name] = result
    stacked = stack(results)
    seen = any(each.attrs["tested_on"] != "unseen words" for each in results.values())
    words = next(iter(results.values())).attrs["tested_on"] if seen else "unseen words"
    about = {
        "space": space,
        "tested_on": f"new person, {words}",
        "new": "person" if seen else "person and words",
    }
    return stacked.assign_attrs(about, analysis="transfer")


def _alike(recordings: list[xr.DataArray]) -> bool:
    first = recordings[0]
    return all(
        np.sum(find_channels(first, other) >= 0)
        >= ALIKE * max(first.sizes["channel"], other.sizes["channel"])
        for other in recordings[1:]
    )
