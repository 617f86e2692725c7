"""
One model for many recordings
=============================

Nine simulated people each have 32 magnetometers, in other places. The token transformer takes
every measurement with its place and time, so one model learns from all of them. This needs the
``torch`` extra.
"""

# %%
import lexiscope as lx

people = lx.simulate.group(9, sensors=32, repeats=2, rate=40)
features = lx.simulate.noun_features()

# %% [markdown]
# Three of them are new: none of those trains the model. It then learns only their embeddings, from
# a few words. Their own decoder is tuned ridge on those same words.

# %%
new = ["p1", "p2", "p3"]
result = lx.transfer(
    people,
    features,
    model=lx.TokenDecoder(),
    tested=new,
    belongs_to=dict.fromkeys(new, "new"),
    calibration=[5, 10, 20, 40],
    folds=3,
)
lx.plot(result)

# %% [markdown]
# To keep such a model, give ``lx.Sensor.fit`` the people and a ``TokenDecoder``.
#
# **This shows** that other people can stand in for trials, where they share a code that follows
# the sensors' places. The simulation was built so.
#
# **It does not show** that the same holds for real heads, or that a transformer beats ridge with
# enough trials. The page on the token transformer gives its scores on real data.
