"""
Is it real, and is it just word length?
=======================================

We test the fMRI of nine people (Mitchell et al. 2008): the design first, then each person, then
the group.
"""

# %%
import matplotlib.pyplot as plt

import lexiscope as lx

folder = lx.datasets.fetch("nouns")
people = {f"P{k}": lx.read(folder / f"P{k}.txt") for k in range(1, 10)}
questions = lx.features.read(folder / "questions.npz").iloc[:, :218]
print(lx.check(people["P1"], questions)[["verdict", "value"]])

# %% [markdown]
# A confound is regressed out of the brain data and the features, inside every fold.

# %%
plain, cleared = (
    lx.stats.stack(
        {
            name: lx.decode(data, questions, confounds=confounds, permutations=200)
            for name, data in people.items()
        }
    )
    for confounds in (None, ["length", "frequency"])
)
_, axes = plt.subplots(1, 2, sharex=True, figsize=(9, 4), layout="constrained")
for ax, result, title in zip(
    axes, (plain, cleared), ("As recorded", "Without length and frequency"), strict=True
):
    lx.plot(result, ax=ax)
    ax.set_title(f"{title} (*: p ≤ 0.05)")

# %% [markdown]
# Three questions about the group have three tests. Is there an effect? In how many people? And did
# the confounds matter?

# %%
for tested in (
    lx.stats.sign_flip(cleared),
    lx.stats.prevalence(cleared),
    lx.stats.paired(plain, cleared),
):
    print(lx.summary(tested), end="\n\n")

# %% [markdown]
# **This shows** an effect that length and frequency do not explain linearly.
#
# **It does not show** that everyone has it: a significant mean needs only some people, and the
# interval of the prevalence is wide. Nor does it rule out a confound that was not named, such as
# the pictures' shapes.
