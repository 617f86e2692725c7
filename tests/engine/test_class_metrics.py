import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from lexiscope.engine.class_metrics import auc, balanced_accuracy, confusion
from lexiscope.models.classifiers import code_classes


@given(st.integers(2, 5), st.integers(10, 40), st.sampled_from([0, 1, 12]), st.integers(0, 1000))
def test_metrics_equal_scikit_learn_with_and_without_ties(classes, rows, digits, seed):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(classes), rng.integers(classes, size=rows)])
    coded = code_classes(labels)[1]
    decision = rng.normal(size=coded.shape).round(digits)
    guess = decision[:, 0] > 0 if classes == 2 else decision.argmax(axis=1)
    assert auc(decision[None], coded[None])[0] == pytest.approx(
        metrics.roc_auc_score(coded > 0, decision)
    )
    assert balanced_accuracy(decision, coded)[0] == pytest.approx(
        metrics.balanced_accuracy_score(labels, guess)
    )
    np.testing.assert_array_equal(
        confusion(decision, coded), metrics.confusion_matrix(labels, guess)
    )
