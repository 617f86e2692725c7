import numpy as np
import pytest
import xarray as xr

import lexiscope as lx


@pytest.mark.parametrize("person", [0, 1])
def test_planted_places_and_times_are_recovered(person):
    data = lx.simulate.nouns(rate=40, person=person)
    result = lx.decode(data, lx.simulate.noun_features(), regions="helmet", **lx.preset("sudre"))
    best = lx.best_features(result)
    for feature, plan in lx.simulate.planted().iterrows():
        assert best.region[feature] == plan.region and plan.start < best.time[feature] < plan.stop
        assert best.r2[feature] > 0.5
    assert float(result.score.sel(time=slice(None, 0.05)).mean()) == pytest.approx(0.5, abs=0.04)
    assert result.attrs["source"] == "simulated"


def test_noise_is_correlated_in_space_and_time_and_has_the_units_of_meg():
    data = lx.simulate.nouns(repeats=2, snr=0)
    magnetometers = data.values[:, data.ch_type == "mag"]
    assert data.shape == (120, 306, 85) and 3e-14 < magnetometers.std() < 1e-12
    assert np.corrcoef(magnetometers[..., 1:].ravel(), magnetometers[..., :-1].ravel())[0, 1] > 0.5
    assert np.corrcoef(magnetometers[:, 0].ravel(), magnetometers[:, 1].ravel())[0, 1] > 0.4
    result = lx.decode(data, lx.simulate.noun_features(), windows=lx.Windows(0.03))
    assert float(result.score.mean()) == pytest.approx(0.5, abs=0.04)


def test_people_differ_and_a_seed_repeats():
    people = lx.simulate.group(2, repeats=1, rate=20)
    xr.testing.assert_identical(people["p2"], lx.simulate.nouns(person=1, repeats=1, rate=20))
    assert not np.array_equal(people["p1"].word, people["p2"].word)
