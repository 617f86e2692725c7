"""
A virtual sensor for a new experiment
=====================================

A sensor is a decoder that is fitted once, saved, and pointed at other data. Here it learns eight
kinds of picture from six fMRI runs (Haxby et al. 2001), and six later runs stand for the new
experiment.
"""

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

import lexiscope as lx

folder = lx.datasets.fetch("haxby")
images, events = sorted(folder.glob("run*_slice.nii.gz")), sorted(folder.glob("run*_events.tsv"))
sensor = lx.Sensor.fit(lx.read(images[:6], events=events[:6]), "trial_type")
print(sensor)

# %% [markdown]
# The file holds the weights and what new data must match, and none of the trials.

# %%
with tempfile.TemporaryDirectory() as scratch:
    sensor.save(Path(scratch) / "pictures.nc")
    sensor = lx.Sensor.load(Path(scratch) / "pictures.nc")

readings = sensor.apply(lx.read(images[6:], events=events[6:]))
print(
    f"Right in the new runs: {(readings.predicted == readings.trial_type).mean():.0%}; chance is 1 "
    "in 8"
)

# %%
_, ax = plt.subplots(layout="constrained")
ax.scatter(readings.sel(label="house"), readings.trial_type)
ax.set(xlabel='evidence for "house"', ylabel="what was shown", title="Blocks of the new runs")

# %% [markdown]
# **This shows** that the patterns last from run to run in this person.
#
# **It does not show** that a high reading in another task means "the person thinks of a house".
# The sensor knows eight classes, and gives every image to one of them. Before you rely on it,
# test it on some labelled trials of the new task.
