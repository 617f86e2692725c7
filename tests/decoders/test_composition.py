"""Phrases, on simulated data."""

import numpy as np
import pandas as pd
import pytest

import lexiscope as lx


def test_the_published_structure_is_recovered():
    result = lx.decode_phrases(
        lx.simulate.phrases(rate=60, repeats=20),
        lx.simulate.phrase_vectors(),
        windows=lx.Windows(0.1),
        permutations=99,
    )

    def at(name, role, train, test):
        return result[name].sel(role=role).sel(train_time=train, test_time=test, method="nearest")

    shown, noun, after = 0.35, 1.15, 1.95
    for cell in ((shown, shown), (noun, noun), (shown, after), (after, shown)):
        assert at("p_value", "adjective", *cell) <= 0.05
    for cell in ((shown, noun), (noun, shown), (noun, after)):
        assert at("p_value", "adjective", *cell) > 0.05
    assert at("p_value", "noun", noun, noun) <= 0.05 and at("p_value", "noun", shown, shown) > 0.05
    assert result.attrs["tested_on"] == "seen words, new phrases"


@pytest.mark.parametrize(
    ("rule", "name"),
    [("additive", "additive"), ("multiplicative", "multiplicative"), (0.75, "weighted 0.75")],
)
def test_the_rule_that_the_brain_uses_scores_best(rule, name):
    rng = np.random.default_rng(0)
    words = [f"a{k}" for k in range(7)], [f"n{k}" for k in range(7)]
    vectors = pd.DataFrame(rng.normal(size=(14, 4)), words[0] + words[1])
    first, second = np.repeat(words[0], 7), np.tile(words[1], 7)
    a, n = vectors.loc[first].values, vectors.loc[second].values
    meaning = {"additive": a + n, "multiplicative": a * n, 0.75: 3 * a + n}[rule]
    np.testing.assert_allclose(
        np.corrcoef(
            lx.features.compose(vectors, first, second, rule).values.ravel(), meaning.ravel()
        )[0, 1],
        1,
    )
    data = lx.recording(
        meaning @ rng.normal(size=(4, 30)) + rng.normal(size=(49, 30)), adjective=first, noun=second
    )
    result = lx.compare_compositions(data, vectors, metric="r", permutations=19)
    assert result.score.idxmax().item() == name and result.p_value.sel(rule=name) == 0.05
    noise = lx.compare_compositions(
        data.copy(data=rng.normal(size=(49, 30))), vectors, permutations=19
    )
    assert (noise.p_value > 0.05).all()
