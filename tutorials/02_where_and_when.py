"""
Where and when is each feature?
===============================

These MEG data are simulated, so the right answer is known.
"""

# %%
import lexiscope as lx

data, features = lx.simulate.nouns(), lx.simulate.noun_features()
print(lx.simulate.planted())

# %% [markdown]
# Each of eight regions gets a decoder in each window of 50 ms. The p-values are corrected over
# all of them, by the maximum statistic.

# %%
result = lx.decode(
    data, features, windows=lx.Windows(0.05), regions="helmet", by_feature=True, permutations=100
)
lx.plot(result)

# %% [markdown]
# Each feature has a score of its own. Word length comes first, and meaning later.

# %%
lx.plot(result, "order")
print(lx.best_features(result).round(2))

# %% [markdown]
# The movie shows which features are readable where. ``lx.save_movie`` writes it as a GIF, and
# ``lx.report`` puts it under a slider.

# %%
movie = lx.movie(result)

# %% [markdown]
# A pattern says how a feature shows at the sensors, which a decoder's weights do not. Features
# that go together, such as size and shelter, show in each other's patterns.

# %%
magnetometers = data.sel(channel=data.ch_type == "mag")
lx.plot(lx.decode(magnetometers, features, folds=5, patterns=True), "pattern")

# %% [markdown]
# **This shows** at which sensors and times a feature can be read.
#
# **It does not show** where the feature lies in the cortex. Each was planted under one region, and
# its neighbours decode it too, since a field spreads. Source estimates leak in the same way. And
# the first significant window is no onset: with more trials it would come sooner.
