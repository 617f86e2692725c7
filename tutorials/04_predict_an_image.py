"""
What image will an unseen noun evoke?
=====================================

Mitchell et al. 2008 described a noun by how often it occurs near 25 verbs, and predicted its fMRI
image from those counts. Here you count in a corpus of your own.
"""

# %%
from pathlib import Path

import matplotlib.pyplot as plt

import lexiscope as lx

folder = lx.datasets.fetch("nouns")
data = lx.read(folder / "P1.txt")
tables = {"published counts": lx.features.read(folder / "verbs25.txt")}

# %% [markdown]
# Point ``corpus`` at any files or folder of English text. This one is the dictionary in Debian's
# package ``dict-gcide``. If the path is not there, only the published counts are used.

# %%
corpus = Path("/usr/share/dictd/gcide.dict.dz")
if corpus.exists():
    tables["your corpus"] = lx.features.cooccurrence(corpus, data.word.values)

for name, table in tables.items():
    result = lx.encode(data, table, permutations=200)
    print(f"{name}: {result.score:.3f}, p = {result.p_value:.3f}")

# %% [markdown]
# Now fit a model without "celery", and predict that image.

# %%
model = lx.Encoder.fit(data[data.word != "celery"], tables["published counts"])
predicted, observed = model.predict("celery"), data[data.word == "celery"][0]
usual = data[data.word != "celery"].mean("trial")

_, ax = plt.subplots(layout="constrained")
ax.scatter(predicted - usual, observed - usual, 6)
ax.set(
    xlabel="predicted, less the mean image",
    ylabel="observed, less the mean image",
    title="celery: a dot per voxel",
)

# %% [markdown]
# One word's prediction is faint, and it takes all pairs to see the effect. These 1,000 voxels come
# without positions. With your own images, ``lx.plot_prediction`` draws both on the brain, and
# ``lx.save_map`` writes a NIfTI file.
#
# **This shows** that word statistics predict part of the response to a new noun.
#
# **It does not show** that these verbs are special: ``controls=100`` tries random features. A small
# corpus gives noisy counts, so a low score may say more of it than of the brain.
