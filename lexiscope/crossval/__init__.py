"""The one driver. Every analysis is cells x folds x permutations of a model, scored by a metric.

``design`` says what is held out and shuffled, ``cells`` what a model sees, and a scorer how a cell
is scored. ``driver`` runs them, ``result`` labels what comes back, and ``analysis`` joins it all.
"""
