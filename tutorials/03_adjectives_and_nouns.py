"""
Does a word keep its code in a phrase?
======================================

A simulated person reads phrases such as "tasty carrot": the adjective from 0 to 0.5 s, and the
noun from 0.8 to 1.3 s. The design follows Fyshe et al. 2019.
"""

# %%
import lexiscope as lx

phrases, vectors = lx.simulate.phrases(rate=50), lx.simulate.phrase_vectors()

# %% [markdown]
# A decoder is trained at each time, and tested at every time. Only phrases that share the other
# word are compared, so a noun cannot pass for the adjective that it usually comes with.

# %%
result = lx.decode_phrases(
    phrases, vectors, windows=lx.Windows(0.1), permutations=200, correction="cluster"
)
lx.plot(result)

# %% [markdown]
# The adjective has one code while it is shown, and another during the noun. The first returns
# after the phrase: those are the blocks far from the diagonal.
#
# **This shows** when two moments share a linear code. Both tails are tested, since a reversed code
# scores below chance.
#
# **It does not show** that the code reaches new words: the phrases are held out, but their words
# were seen. A cluster has one p-value, and its edges are not tested.
