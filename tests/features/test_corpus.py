"""Features from text, against plain counts."""

import bz2
import gzip
import lzma
import re
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

import lexiscope as lx
from lexiscope.features.corpus import text
from tests.conftest import missing

GCIDE = Path("/usr/share/dictd/gcide.dict.dz")
NEWS = datapath("lee_background.cor")
FORMS = {
    "eat": ["eat", "eats", "ate"],
    "ride": ["ride", "rides", "rode"],
    "wear": ["wear", "wears", "wore"],
}


def plain_counts(content, words, forms, window=5):
    tokens, counts = re.findall(r"[^\W_]+", content.lower()), Counter()
    anchors = {form: name for name, own in forms.items() for form in own}
    for k, token in enumerate(tokens):
        if token in anchors:
            near = tokens[max(k - window, 0) : k] + tokens[k + 1 : k + 1 + window]
            counts.update((word, anchors[token]) for word in near)
    return [[counts[word, name] for name in forms] for word in words]


@given(
    tokens=st.lists(
        st.sampled_from(
            ["Eats", "ate", "rode", "cat", "Cat,", "cats", "größe", "caterpillars", "x", "\n", "—"]
        )
    ),
    block=st.integers(16, 64),
    window=st.integers(1, 6),
)
def test_counts_equal_a_plain_count_wherever_the_blocks_end(
    tmp_path_factory, tokens, block, window
):
    content = " ".join([*tokens, "cat eat größe eat caterpillars"])
    words = ["cat", "größe", "caterpillars"]
    path = tmp_path_factory.mktemp("text") / "text.txt"
    path.write_text(content, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK", block)
        table = lx.features.cooccurrence(path, words, list(FORMS), window=window, normalize=False)
    assert table.values.tolist() == plain_counts(content, words, FORMS, window)


def test_a_dictionary_gives_its_counts_and_their_sense():
    content = gzip.decompress(GCIDE.read_bytes() if GCIDE.exists() else missing("dict-gcide"))
    words = ["horse", "bread", "hat"]
    table = lx.features.cooccurrence(GCIDE, words, normalize=False)
    assert table[list(FORMS)].values.tolist() == plain_counts(
        content.decode(errors="replace"), words, FORMS
    )
    assert table.shape == (3, 25) and list(table[list(FORMS)].idxmax(axis=1)) == [
        "ride",
        "eat",
        "wear",
    ]


@pytest.mark.parametrize(("ending", "pack"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_and_folders_count_as_plain_ones(ending, pack, tmp_path):
    (tmp_path / f"news.{ending}").write_bytes(pack.compress(Path(NEWS).read_bytes()))
    table = lx.features.cooccurrence(tmp_path, ["police", "fire"])
    pd.testing.assert_frame_equal(
        table, lx.features.cooccurrence(NEWS, ["police", "fire"], n_jobs=1)
    )
    np.testing.assert_allclose(np.linalg.norm(table, axis=1), 1)


def test_any_anchor_is_counted_in_its_inflections(tmp_path):
    (tmp_path / "t.txt").write_text("dog swam. dog swims. dog swim. dog swimmer. dog mice")
    table = lx.features.cooccurrence(
        tmp_path / "t.txt", ["dog"], ["swim", "mouse"], window=1, normalize=False
    )
    assert table.values.tolist() == [[6, 1]]


@pytest.mark.parametrize(
    "lines",
    [
        "the cat ate\t7\ncat a b eats\t2\ndog ate\t5\ncat\t100\n",
        "the cat ate 7\r\ncat a b eats 2\r\n\r\ndog ate 5\r\n",
        "the cat ate\t1990\t4\t1\nthe cat ate\t1991\t3\t1\ncat_NOUN ate\t1990\t9\t1\ncat a b "
        "eats\t1990\t2\t1\ndog ate\t1990\t5\t1",
        "the cat ate\t1990,4,1\t1991,3,1\ncat a b eats\t1990,2,1\ndog ate\t1990,5,1\n",
    ],
)
def test_ngram_counts_weigh_their_pairs(lines, tmp_path):
    (tmp_path / "n.txt").write_text(lines, newline="")
    table = lx.features.cooccurrence(
        tmp_path / "n.txt", ["cat", "dog"], ["eat"], ngrams=True, normalize=False
    )
    assert table["eat"].tolist() == [9, 5]


def test_memory_stays_flat_on_ten_times_the_text(tmp_path):
    peaks = []
    for copies in (10, 100):
        (tmp_path / "t.txt").write_bytes(Path(NEWS).read_bytes() * copies)
        tracemalloc.start()
        lx.features.cooccurrence(tmp_path / "t.txt", ["police"], n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_dependency_contexts_equal_a_plain_ppmi(parser, tmp_path):
    content = " ".join(Path(NEWS).read_text().split()[:300])
    (tmp_path / "t.txt").write_text(content)
    links = [(t, t.head) for t in parser(content) if t != t.head and t.is_alpha and t.head.is_alpha]
    pairs = [(t.lower_, f"{h.lemma_.lower()}<{t.dep_}") for t, h in links]
    pairs += [(h.lower_, f"{t.dep_}>{t.lemma_.lower()}") for t, h in links]
    counts = pd.crosstab(*map(np.array, zip(*pairs, strict=True)))
    ratio = counts / np.outer(counts.sum(axis=1), counts.sum(axis=0)) * len(pairs)
    table = lx.features.dependency_vectors(
        tmp_path / "t.txt", dimensions=None, min_count=1, pipeline=parser
    )
    assert table.sparse.density < 0.05 and set(table.index) == set(counts.index)
    np.testing.assert_allclose(
        table.sparse.to_dense(), np.log(ratio.clip(lower=1)).loc[table.index, table.columns]
    )


def test_dependency_vectors_of_news_group_words_of_every_kind(parser, tmp_path):
    (tmp_path / "t.txt").write_text(Path(NEWS).read_text()[:110_000])
    kinds = [("said", "says"), ("two", "three"), ("palestinian", "israeli"), ("will", "would")]
    table = lx.features.dependency_vectors(tmp_path / "t.txt", np.ravel(kinds), dimensions=40)
    similar = np.corrcoef(table) - np.eye(8)
    assert table.shape == (8, 40) and similar.argmax(axis=1).tolist() == [1, 0, 3, 2, 5, 4, 7, 6]


def test_word2vec_learns_which_words_go_together():
    words = ["israeli", "palestinian", "cricket", "test"]
    table = lx.features.word2vec(NEWS, words, dimensions=20, epochs=20, n_jobs=1)
    assert (np.corrcoef(table) - np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]


def test_length_and_frequency():
    counts = Counter(re.findall(r"[a-z0-9]+", Path(NEWS).read_text().lower()))
    table = lx.features.length_and_frequency(["The", "police", "zebra"], NEWS)
    assert table["length"].tolist() == [3, 6, 5]
    expected = [
        np.log10(1e9 * (counts[word] + 1) / counts.total()) for word in ("the", "police", "zebra")
    ]
    np.testing.assert_allclose(table["frequency"], expected)
    assert lx.features.length_and_frequency(table.index)["frequency"].is_monotonic_decreasing


def test_bad_text_is_named(tmp_path):
    path = tmp_path / "t.txt"
    path.write_text("the cat ate", encoding="utf-16")
    with pytest.raises(ValueError, match="not UTF-8"):
        lx.features.cooccurrence(path, ["cat"])
    path.write_text("the cat ate")
    with pytest.raises(ValueError, match="not an n-gram"):
        lx.features.cooccurrence(path, ["cat"], ngrams=True)
    with pytest.warns(UserWarning, match="never occur near an anchor.*'dog'"):
        lx.features.cooccurrence(path, ["cat", "dog"])
    with pytest.raises(ValueError, match="spacy download"):
        lx.features.dependency_vectors(path, pipeline="no_such_pipeline")
