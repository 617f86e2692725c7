"""
A first decoding
================

Can the meaning of a noun be read from its brain image? One person saw 60 nouns in the scanner
(Mitchell et al. 2008). People rated each noun on 218 questions, such as "Is it alive?" (Sudre et
al. 2012).
"""

# %%
import lexiscope as lx

folder = lx.datasets.fetch("nouns")
data = lx.read(folder / "P1.txt")
questions = lx.features.read(folder / "questions.npz").iloc[:, :218]
print(data.sizes)

# %% [markdown]
# The decoder learns from 58 nouns, and must tell which of the two others is which. That is done
# for all 1,770 pairs, and again for each of 1,000 shuffles of the words.

# %%
result = lx.decode(data, questions, permutations=1000)
print(lx.summary(result))

# %% [markdown]
# Which questions does the image answer best?

# %%
by_question = lx.decode(data, questions, by_feature=True)
lx.plot(by_question, "feature_score")

# %% [markdown]
# **This shows** that the images hold something that goes with the ratings, and that it extends to
# nouns that the decoder never saw.
#
# **It does not show** that the brain uses these features. The nouns came with pictures, and shape
# goes with meaning. The best of 218 scores is also too high, unless you test it with permutations.
