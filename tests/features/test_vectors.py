"""Files of word vectors, against gensim's readers."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath

import lexiscope as lx


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("word2vec_pre_kv_c", {}),
        ("lee_fasttext.vec", {}),
        ("test_glove.txt", {"no_header": True}),
        ("euclidean_vectors.bin", {"binary": True}),
    ],
)
def test_each_layout_reads_as_in_gensim(name, options, tmp_path):
    expected = KeyedVectors.load_word2vec_format(datapath(name), **options)
    words = expected.index_to_key[::-7]
    (tmp_path / "packed.gz").write_bytes(gzip.compress(Path(datapath(name)).read_bytes()))
    for path in (datapath(name), tmp_path / "packed.gz"):
        np.testing.assert_allclose(
            lx.features.load_vectors(path, words), expected[words], atol=1e-6
        )
    assert len(lx.features.load_vectors(datapath(name))) == len(expected)


def test_a_fasttext_model_serves_words_that_it_never_saw():
    path, words = datapath("lee_fasttext_new.bin"), ["the", "policemanship"]
    np.testing.assert_allclose(
        lx.features.load_vectors(path, words), load_facebook_vectors(path)[words]
    )


def test_missing_words_and_a_cut_file_are_told_of(real, tmp_path):
    path = real("vectors/english300.bin")
    with pytest.warns(UserWarning, match="'xyzzy'"):
        table = lx.features.load_vectors(path, ["Hammer", "xyzzy"])
    np.testing.assert_allclose(
        table.loc["Hammer"], KeyedVectors.load_word2vec_format(path, binary=True)["hammer"]
    )
    (tmp_path / "cut.bin").write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(ValueError, match="ends after"):
        lx.features.load_vectors(tmp_path / "cut.bin")


def test_a_written_table_keeps_its_words_as_text(tmp_path):
    table = pd.DataFrame(
        {"=a": [1.5, 2, 3, 4], "b": [-1.0, 0, 1e-9, 5]},
        pd.Index(["=1+1", "null", "größe", "-x"], name="word"),
    )
    lx.features.write(table, tmp_path / "t.csv")
    assert "\n'=1+1," in (tmp_path / "t.csv").read_text(encoding="utf-8")
    pd.testing.assert_frame_equal(lx.features.read(tmp_path / "t.csv"), table)
