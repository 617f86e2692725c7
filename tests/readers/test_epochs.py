import mne
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import lexiscope as lx
from tests.simulated import epochs, study


def test_bad_and_non_data_channels_are_left_out_and_sensor_types_mix(tmp_path):
    data, table = study(12, 7, signal=0.4, times=4)
    units = np.array([1e-13, 1e-11, 1e-5, 1e-5, 1, 1e-4, 1e-12])[:, None]
    made = epochs(data * units, ["mag", "grad", "eeg", "eeg", "stim", "eog", "ref_meg"])
    made.info["bads"] = ["c3"]
    made.save(tmp_path / "s-epo.fif", fmt="double")
    read = lx.read(tmp_path / "s-epo.fif")
    assert read.ch_unit.values.tolist() == ["T", "T/m", "V"] and "onset" not in read.coords
    xr.testing.assert_allclose(
        lx.decode(read, table, metric="r"), lx.decode(data[:, :3], table, metric="r")
    )
    assert lx.decode(read, table, regions={"a": ["c2", "c3"]}).score.shape == (1,)
    with pytest.raises(ValueError, match="'a' is empty"):
        lx.decode(read, table, regions={"a": ["c3"]})
    with pytest.raises(ValueError, match="positions moved"):
        lx.decode(read, table, regions={"a": [0, 1]})


def rejecting():
    """Ten events, each with its number as its signal; the artefacts at 3 and 6 are rejected."""
    signal = np.repeat(np.arange(10.0), 100)[None] * 1e-6
    signal[0, [320, 620]] = 1
    raw = mne.io.RawArray(signal, mne.create_info(["Cz"], 100.0, "eeg"))
    events = np.column_stack([np.arange(10) * 100 + 10, np.zeros(10, int), np.ones(10, int)])
    return mne.Epochs(
        raw, events, tmin=0, tmax=0.5, baseline=None, reject={"eeg": 1e-3}, decim=2, verbose="error"
    )


def test_a_table_of_events_follows_the_epochs_that_survive():
    source = rejecting()
    data = lx.read(source, "noun", trials=pd.DataFrame({"noun": [f"w{k}" for k in range(10)]}))
    kept = [0, 1, 2, 4, 5, 7, 8, 9]
    assert data.word.values.tolist() == [f"w{k}" for k in kept]
    np.testing.assert_allclose(data[:, 0, 0] * 1e6, kept)
    np.testing.assert_allclose(data.onset, np.array(kept) + 0.1)
    assert len(source.events) == 10


def test_a_table_of_another_length_is_refused_with_both_counts():
    with pytest.raises(ValueError, match="9 rows.*8 epochs.*10 events"):
        lx.read(rejecting(), trials=pd.DataFrame({"word": list("abcdefghi")}))


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "s-epo.fif").write_bytes(b"not a FIF file at all")
    with pytest.raises(ValueError, match="s-epo.fif"):
        lx.read(tmp_path / "s-epo.fif")


def test_a_recording_goes_to_epochs_and_back():
    data = lx.simulate.nouns(repeats=1, rate=20)
    back = lx.read(lx.to_epochs(data))
    xr.testing.assert_allclose(back.drop_vars("event"), data)
    assert back.attrs.items() >= data.attrs.items()
