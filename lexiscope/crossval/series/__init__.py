"""Cross-validation of a long series: a story, against very many channels and lags.

All targets share one design, so here the loop runs over fits, and each fit takes every target and
permutation at once. ``rows`` lays out time, ``folds`` cuts it, ``bands`` weighs groups of features,
and ``ridge`` tunes and tests.
"""
