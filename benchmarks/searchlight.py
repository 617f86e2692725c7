"""Searchlights against nilearn's."""

import warnings
from functools import partial

import nibabel
import numpy as np
import pandas as pd
from nilearn.decoding import SearchLight
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lexiscope as lx
from benchmarks.harness import CORES, QUIET, Row, job, largest_difference, timed, warm_up
from benchmarks.inputs import label_study, word_study

AFFINE = np.diag([3.0, 3, 3, 1])


def _in_a_ball(values):
    """(trial, voxel) as an image, and its mask."""
    distances = np.linalg.norm(np.indices((36, 36, 36)).T - [17.6, 17.5, 17.3], axis=-1)
    inside = distances.argsort(axis=None).argsort().reshape(distances.shape) < values.shape[1]
    volumes = np.zeros((*inside.shape, len(values)))
    volumes[inside] = 1e13 * values.T
    return nibabel.Nifti1Image(volumes, AFFINE), nibabel.Nifti1Image(
        inside.astype(np.uint8), AFFINE
    )


@job
def labels():
    data = label_study(120, 5000, 3)[..., 1]
    (image, mask), y = _in_a_ball(data.values), data.label.values

    def decode():
        read = lx.read(image, mask=mask, trials=pd.DataFrame({"label": y}))
        return lx.to_nifti(
            lx.decode(
                read,
                "label",
                regions=lx.Spheres(6.1),
                model=lx.Ridge(100),
                folds=KFold(5),
                metric="auc",
                compute=QUIET,
            )
        )

    ours, inside = timed(decode), mask.get_fdata() > 0
    warm_up()
    model = make_pipeline(StandardScaler(), RidgeClassifier(100))
    searchlight = SearchLight(
        mask, radius=6.1, estimator=model, cv=KFold(5), scoring="roc_auc", n_jobs=CORES
    )
    warnings.filterwarnings("ignore", "Use a custom estimator")
    peer = timed(partial(searchlight.fit, image, y))
    same = largest_difference(ours.value.get_fdata()[inside], peer.value.scores_[inside])
    yield Row(
        "Ridge searchlight, 120 trials x 5,000 voxels, 33 per sphere, 5 folds",
        ours,
        "nilearn",
        peer,
        50,
        same,
    )


@job
def zero_shot():
    data, table = word_study(60, 20_000, 3, 218)
    image, mask = _in_a_ball(data.values[..., 1])
    read = lx.read(image, mask=mask, trials=pd.DataFrame({"word": table.index}))
    ours = timed(partial(lx.decode, read, table, regions=lx.Spheres(6.1), compute=QUIET))
    yield Row("Leave-two-out searchlight, 60 words x 20,000 voxels, 218 features, tuned", ours)
