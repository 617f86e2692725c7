"""Group cluster tests against MNE's."""

from functools import partial

import mne
import numpy as np
import xarray as xr
from scipy import ndimage, stats

import lexiscope as lx
from benchmarks.harness import CORES, Row, job, timed, warm_up


@job
def clusters():
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(20, 200, 200)), (0, 3, 3))
    values = noise / noise.std() + 0.8 * np.exp(
        -(np.subtract.outer(range(200), range(200)) ** 2) / 200
    )
    scores = xr.Dataset(
        {"score": (("person", "train_time", "test_time"), values)},
        attrs={"metric": "r", "chance": 0.0, "tail": "both"},
    )
    for name, threshold in (
        ("cluster", stats.t.isf(0.025, 19)),
        ("tfce", {"start": 0, "step": 0.2}),
    ):
        ours = timed(partial(lx.stats.sign_flip, scores, name, permutations=1000))
        warm_up()
        test = partial(
            mne.stats.permutation_cluster_1samp_test, n_jobs=CORES, rng=0, verbose="error"
        )
        peer = timed(partial(test, values, threshold, 1000, buffer_size=None))
        statistic, cells, p, _ = peer.value
        if name == "tfce":
            difference = np.abs(ours.value.tfce - np.abs(statistic)).max()
            apart = np.abs(ours.value.p_value.values.ravel() - p).max()
        else:
            difference = max(
                abs(ours.value.cluster_mass.values[own][0] - abs(statistic[own].sum()))
                for own in cells
            )
            apart = max(
                abs(ours.value.p_value.values[own][0] - each)
                for own, each in zip(cells, p, strict=True)
            )
        same = f"statistic within {float(difference):.0e}; p within {apart:.2f} (other flips)"
        yield Row(
            f"Group {name} test, 20 people x 200 x 200, 1,000 flips", ours, "MNE", peer, 2, same
        )
