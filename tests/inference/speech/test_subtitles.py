"""Subtitles, as the public parsers `srt` and `webvtt-py` read them."""

import html
import itertools

import pytest
import srt
import webvtt

import tfkit
from tfkit.results import AsrResult, Segment, Word


def said(*utterances, start=0.0, pace=0.3):
    words, segments = [], []
    for utterance in utterances:
        times = [start + pace * i for i in range(len(utterance) + 1)]
        words += [
            Word(x, *y, 1.0) for x, y in zip(utterance, itertools.pairwise(times), strict=True)
        ]
        segments.append(Segment("", start, start := times[-1]))
    return AsrResult("", tuple(segments), tuple(words))


def cues(result):
    first, second = list(srt.parse(result.to_srt())), webvtt.from_string(result.to_vtt())
    assert [srt.timedelta_to_srt_timestamp(x.end) for x in first] == [
        x.end.replace(".", ",") for x in second
    ]
    assert [x.content.replace("\u2060", "") for x in first] == [
        html.unescape(x.text) for x in second
    ]
    return [(x.start.total_seconds(), x.end.total_seconds(), x.content) for x in first]


@pytest.mark.parametrize("pace", [0.1, 1.5])
def test_cues_are_short_in_order_and_hold_every_word(pace):
    words = [f"w{'o' * (i % 7)}rd{i}" for i in range(100)]
    found = cues(said(words, start=3590, pace=pace))
    assert " ".join(text for *_, text in found).split() == words
    assert found[0][0] == 3590
    assert all(a[1] <= b[0] for a, b in itertools.pairwise(found))
    for start, end, text in found:
        assert 0 < end - start <= 7.001
        assert text.count("\n") <= 1
        assert max(map(len, text.splitlines())) <= 42


def test_cues_end_with_utterances_and_rather_with_sentences():
    first, second = (
        "It was late and all of them had gone.",
        "Nobody in the house knew where they might be now.",
    )
    found = cues(said(["Yes."], f"{first} {second}".split()))
    assert [text.replace("\n", " ") for *_, text in found] == ["Yes.", first, second]


def test_an_unspaced_script_has_no_spaces_and_lines_half_as_long():
    lines = [x for *_, text in cues(said("我国" * 30, pace=0.1)) for x in text.splitlines()]
    assert "".join(lines) == "我国" * 30
    assert max(map(len, lines)) <= 21


def test_text_is_never_markup():
    result = said(["<i>a&b</i>", "-->", "{\\an8}", "\x1b[2J"])
    assert len(cues(result)) == 1
    assert "&lt;i&gt;a&amp;b&lt;/i&gt; --&gt;" in result.to_vtt()
    assert not any(x in cues(result)[0][2] for x in ("<i>", "-->", "{\\", "\x1b"))


def test_silence_has_no_cues_and_words_with_no_times_are_refused():
    assert cues(said()) == []
    with pytest.raises(tfkit.UsageError, match="Export its run again"):
        AsrResult("a", (), (Word("a", None, None, None),)).to_srt()
