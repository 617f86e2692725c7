"""Timed words, as real files hold them and as people type them."""

import numpy as np
import pandas as pd
import pytest

import lexiscope as lx

WORDS = ["null", "NA", "true", "1", "größe"]
ONSETS = [0.5, 1.25, 2.0, 61.5, 62.75]
ROWS = list(zip(WORDS, ONSETS, strict=True))


def lines(header, row, rows=ROWS):
    return "\n".join([header, *(row(word, onset) for word, onset in rows)])


@pytest.mark.parametrize(
    "content",
    [
        lines("word,onset,offset", lambda w, t: f"{w},{t},{t + 0.25}"),
        lines("\ufeffonset\tduration\tWord", lambda w, t: f"{t}\t0.25\t {w} ", ROWS[::-1]),
        lines(
            "Story 1\n\nStart;End;Text", lambda w, t: f"{t};{t + 0.25};{w}\n;;".replace(".", ",")
        ),
        lines("word onset_ms duration_ms", lambda w, t: f"{w}  {t * 1000:.0f} 250"),
        lines(
            "word,Start time,End time",
            lambda w, t: (
                f"{w},{t // 60:02.0f}:{t % 60:05.2f},{t // 60:02.0f}:{t % 60 + 0.25:05.2f}"
            ),
        ),
        lines(
            "word,start,end",
            lambda w, t: f"{w},{t},{t + 0.25}\nsp,{t + 0.25},{t + 0.3}\n,{t + 0.3},{t + 0.4}",
        ),
        lines("onset\tduration\ttrial_type", lambda w, t: f"{t}\t0.25\tword/{w}\n{t}\t0\tresponse"),
        lines(
            "onset\tduration\ttrial_type\tword",
            lambda w, t: f"{t}\t0.1\tphoneme\t{w}\n{t}\t0.25\tword\t{w}\n{t}\tn/a\tbutton\tn/a",
        ),
    ],
)
def test_every_spelling_of_a_transcript_reads_the_same(content, tmp_path):
    (tmp_path / "words.txt").write_text(content, encoding="utf-8")
    words = lx.read_words(tmp_path / "words.txt")
    assert words["word"].tolist() == WORDS
    np.testing.assert_allclose(words[["onset", "offset"]], np.add.outer(ONSETS, [0, 0.25]))


def test_a_textgrid_equals_its_transcript(real):
    grid, table = (lx.read_words(real(f"alice/{name}")) for name in ("story.TextGrid", "words.csv"))
    pd.testing.assert_frame_equal(grid, table)
    assert len(grid) == 2127 and "sp" not in set(grid["word"]) and grid["word"][0] == "Alice"


def test_a_textgrid_with_several_tiers(tmp_path):
    from praatio import textgrid

    grid = textgrid.Textgrid()
    for name in ("phones", "A words", "B words"):
        grid.addTier(textgrid.IntervalTier(name, [(1, 2, name[0])], 0, 3))
    grid.save(str(tmp_path / "t.TextGrid"), "short_textgrid", True)
    assert lx.read_words(tmp_path / "t.TextGrid", "B words", shift=-1).values.tolist() == [
        ["B", 0, 1]
    ]
    with pytest.raises(ValueError, match="tiers 'phones', 'A words', 'B words'"):
        lx.read_words(tmp_path / "t.TextGrid")


def test_words_among_phonemes_and_sounds(real):
    events = pd.read_csv(path := real("formats/megmasc_events.tsv"), sep="\t").query(
        "trial_type == 'word'"
    )
    words = lx.read_words(path)
    assert words["word"].tolist() == events["word"].tolist() and len(words) == 668
    np.testing.assert_allclose(words["offset"], events["onset"] + events["duration"])
    assert words["sequence_id"].dtype.kind == "i"


def test_words_in_a_second_table(real):
    events, behaviour = real("formats/words_events.tsv"), real("formats/words_beh.tsv")
    where = {"trial_type": ["item", "item_post_probe"], "Event_Type": "Sound"}
    words = lx.read_words(events, "Code", trials=behaviour, where=where)
    sounds = pd.read_csv(behaviour, sep="\t", na_values="n/a", keep_default_na=False).query(
        "Event_Type == 'Sound'"
    )
    assert words["word"].tolist() == sounds["Code"].tolist() and words["onset"][0] == 26.322
    # The two clocks agree on the gaps between words, so the rows do belong together.
    assert np.corrcoef(np.diff(words["onset"]), np.diff(sounds["Time"]))[0, 1] > 0.99
    with pytest.raises(ValueError, match="1097 events, but .* 1194 rows"):
        lx.read_words(events, "Code", trials=behaviour)


@pytest.mark.parametrize("name", ["gpt2xl_tokens.tsv", "syntax.tsv"])
def test_tokens_become_words_in_the_order_of_their_onsets(real, name):
    expected = (
        pd.read_csv(real(f"podcast/{name}"), sep="\t")
        .drop_duplicates("word_idx")
        .sort_values("start", kind="stable")
    )
    words = lx.read_words(real(f"podcast/{name}"))
    assert len(words) == 5136 and words["word"].tolist() == expected["word"].tolist()
    np.testing.assert_allclose(words["onset"], expected["start"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"word": ["a"], "when": [1]}, "onset or start"),
        ({"word": ["a", "b"], "onset": [1, None]}, "no onset: 'b'"),
        ({"word": ["sp"], "onset": [1]}, "no words"),
    ],
)
def test_bad_events_are_named(table, message):
    with pytest.raises(ValueError, match=message):
        lx.read_words(pd.DataFrame(table))
