"""
Does it carry across people?
============================

Nine people saw the same 60 nouns (Mitchell et al. 2008). Their voxels do not correspond, so they
are aligned by their responses to some calibration words.
"""

# %%
import lexiscope as lx

folder = lx.datasets.fetch("nouns")
people = {f"P{k}": lx.read(folder / f"P{k}.txt") for k in range(1, 10)}
questions = lx.features.read(folder / "questions.npz").iloc[:, :218]

# %% [markdown]
# These voxels are merely numbered alike, so we name an alignment. The tested words are held out
# for everyone. Each person's own decoder stands beside the other people's.

# %%
result = lx.transfer(people, questions, space="procrustes", matrix=True)
print(lx.summary(lx.stats.sign_flip(result)))
lx.plot(result, "matrix_score")

# %% [markdown]
# How many calibration words does a new person need?

# %%
lx.plot(lx.transfer(people, questions, space="procrustes", calibration=[5, 10, 20, 30]))

# %% [markdown]
# **This shows** that people share part of their code: a decoder that never saw this person's
# images with their features reads that person's new words.
#
# **It does not show** that the code lies in the same places, since the alignment may rotate
# anything into anything. And on average the person's own decoder is the better one.
