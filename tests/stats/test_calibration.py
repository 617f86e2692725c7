"""A quick, seeded version of the calibration table."""

import pandas as pd
import pytest
from scipy.stats import binom

from benchmarks import calibration


@pytest.mark.parametrize(
    ("study", "count"), [(calibration.one_person, 40), (calibration.group, 30)]
)
def test_noise_is_rejected_at_the_stated_rate_and_an_effect_is_found(study, count):
    rejected = pd.DataFrame([study(0, seed) for seed in range(count)]) <= 0.05
    assert rejected.sum().max() <= binom.isf(0.002, count, 0.05) and rejected.values.mean() < 0.09
    assert (pd.DataFrame([study(3, seed) for seed in range(5)]).median() <= 0.05).all()
