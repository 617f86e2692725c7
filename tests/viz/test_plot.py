import matplotlib.pyplot as plt
import numpy as np
import pytest

import lexiscope as lx
from tests.simulated import labelled, study

DATA, TABLE = study(12, 8, signal=1, times=4)
NAMES = [r"$\bad{x$", "_hidden", *"cdefgh"]


@pytest.mark.parametrize("analysis", [lx.decode, lx.generalize])
@pytest.mark.parametrize("regions", [None, NAMES[:2] * 4, NAMES])
@pytest.mark.parametrize("windows", [None, lx.Windows(0.02), lx.Windows(0.04)])
def test_every_shape_of_result_draws_with_names_as_text(analysis, regions, windows):
    result = analysis(
        DATA,
        TABLE.rename(columns={"f0": NAMES[0]}),
        regions=regions,
        windows=windows,
        by_feature=True,
        permutations=19,
    )
    for what, wanted in (("score", NAMES[:2] if regions else []), ("feature_score", NAMES[:1])):
        figure = lx.plot(result, what)
        figure.canvas.draw()
        shown = " ".join(text.get_text() for text in figure.findobj(plt.Text))
        assert all(name in shown for name in wanted) and "unseen words" in shown


def test_a_matrix_is_centred_on_chance_and_marks_words_and_significant_cells():
    data = DATA.copy(deep=True)
    data[..., 3] *= -1
    result = lx.generalize(data, TABLE, permutations=99)
    ax = plt.subplot()
    assert lx.plot(result, ax=ax, on_screen={"adjective": (0, 0.02)}) is ax.figure
    mesh, outline = ax.collections
    np.testing.assert_array_equal(mesh.get_array(), result.score)
    red, _, blue, _ = mesh.to_rgba(float(result.score[2, 3]))
    assert mesh.norm(0.5) == 0.5 and blue > red
    assert len(outline.get_segments()) == 8
    assert [text.get_text() for text in ax.texts] == ["adjective"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("test time (s)", "train time (s)")


def test_confusion_is_drawn_as_shares():
    result = lx.decode(labelled(classes=3, signal=3), "label", confusion=True)
    np.testing.assert_allclose(
        lx.plot(result, "confusion").axes[0].collections[0].get_array(), np.eye(3)
    )
    with pytest.raises(ValueError, match="feature_score"):
        lx.plot(result, "feature_score")
