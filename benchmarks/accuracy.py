"""Scores on public data. Each is the mean over people, with its standard error."""

import warnings

import numpy as np
import pandas as pd

import lexiscope as lx
from benchmarks.harness import QUIET, job

HEADER = "| Data | Analysis | 2v2 | Words shuffled, or own decoder |\n|---|---|---|---|"
ANALYSES = {
    "`decode`, `Ridge()`": (lx.decode, {}),
    "`decode`, `WeightedRidge()`": (lx.decode, {"model": lx.WeightedRidge()}),
    "`decode`, `WeightedRidge(zscore_images=True)`": (
        lx.decode,
        {"model": lx.WeightedRidge(zscore_images=True)},
    ),
    "`encode`": (lx.encode, {}),
    "`encode`, `whiten=True`": (lx.encode, {"whiten": True}),
}


def with_error(scores):
    return f"{np.mean(scores):.3f} ± {np.std(scores, ddof=1) / np.sqrt(len(scores)):.3f}"


def _rows(title, people, features, spaces):
    for name, (analysis, options) in ANALYSES.items():
        results = [
            analysis(data, features, permutations=2, seed=seed, compute=QUIET, **options)
            for seed, data in enumerate(people.values())
        ]
        true, shuffled = np.transpose([(each.score, each.null.mean()) for each in results])
        yield f"| {title} | {name} | {with_error(true)} | shuffled: {with_error(shuffled)} |"
    for space in spaces:
        result = lx.transfer(people, features, space=space, compute=QUIET)
        others, own = with_error(result.score.values), with_error(result.own_score.values)
        yield f"| {title} | `transfer`, {space} | {others} | own: {own} |"


@job
def nouns():
    folder = lx.datasets.fetch("nouns")
    people = {k: lx.read(folder / f"P{k}.txt") for k in range(1, 10)}
    questions = lx.features.read(folder / "questions.npz").iloc[:, :218]
    yield from _rows("fMRI", people, questions, ["procrustes", "ridge", "shared-response"])


@job
def german():
    """These word means are not among the downloads; docs/data.md describes the file."""
    folder = lx.datasets.folder() / "german"
    if not folder.is_dir():
        yield "| EEG | not run: the data folder has no `german` | | |"
        return
    warnings.filterwarnings("ignore", "Some words have the same vector")
    arrays = np.load(folder / "word_means.npz")
    words = pd.read_csv(folder / "words.csv", index_col="word")
    people = {
        k: lx.recording(scalp, word=words.index, channels=arrays["channels"])
        for k, scalp in enumerate(arrays["scalp"])
    }
    yield from _rows(
        "EEG", people, pd.get_dummies(words["category"]).astype(float), ["shared", "procrustes"]
    )
