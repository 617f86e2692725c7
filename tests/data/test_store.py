from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import lexiscope as lx
from tests.simulated import labelled, study

SAVED = Path(__file__).with_name("format-1.nc")


def full_result():
    data, table = study(10, 4, signal=1, times=4)
    table = table.rename(columns={"f0": "=größe/<b>"})
    return lx.decode(
        data,
        table,
        windows=lx.Windows(0.02),
        regions={"ä": [0, 1], "b": [2, 3]},
        permutations=3,
        by_feature=True,
        patterns=True,
    )


def with_true_and_false():
    data = labelled()
    return lx.generalize(
        data.assign_coords(label=data.label == "a"), "label", confusion=True, predictions=True
    )


@pytest.mark.parametrize("make", [full_result, with_true_and_false, lambda: lx.decode(*study())])
def test_a_result_comes_back_whole(make, tmp_path):
    result = make()
    lx.save(result, tmp_path / "r.nc")
    xr.testing.assert_identical(lx.load(tmp_path / "r.nc"), result)


def test_a_file_of_format_1_still_opens():
    """The file holds ``full_result()``, of simulated data, as the first release saved it."""
    saved = lx.load(SAVED)
    xr.testing.assert_allclose(saved.score, full_result().score)
    assert {"null", "p_value", "feature_score", "pattern"} <= set(saved) and saved.attrs[
        "metric"
    ] == "2v2"
    assert lx.plot(saved).axes


def test_a_failed_save_leaves_the_old_file(tmp_path):
    result = lx.decode(*study())
    lx.save(result, tmp_path / "r.nc")
    with pytest.raises((TypeError, ValueError)):
        lx.save(result.assign(broken=("x", np.array([{}, 1]))), tmp_path / "r.nc")
    assert [p.name for p in tmp_path.iterdir()] == ["r.nc"]
    xr.testing.assert_identical(lx.load(tmp_path / "r.nc"), result)


def test_foreign_newer_and_damaged_files_are_refused(tmp_path):
    path = tmp_path / "r.nc"
    for attrs, message in (({}, "did not write"), ({"lexiscope_format": 99}, "Upgrade")):
        xr.Dataset(attrs=attrs).to_netcdf(path, engine="h5netcdf")
        with pytest.raises(ValueError, match=message):
            lx.load(path)
    path.write_bytes(SAVED.read_bytes()[:3000])
    with pytest.raises(ValueError, match="Cannot read r.nc"):
        lx.load(path)
