import random

import numpy as np
import pytest
import soundfile

import tfkit
from tests import sounds
from tfkit.inference.speech.aligning.band import find_band

pytestmark = pytest.mark.filterwarnings("error::tfkit.DataWarning")


def lines(count, seed=0):
    draw = random.Random(seed)
    return [
        " ".join("".join(draw.choices("abc", k=draw.randint(2, 4))) for _ in range(3))
        for _ in range(count)
    ]


def align(run, spoken, written):
    samples, clips = sounds.conversation(spoken, pause=0.5)
    return run.align((samples, sounds.RATE), "\n".join(written)), clips


def assert_inside(words, clips):
    for word, (start, end) in zip(words, np.repeat(clips, 3, axis=0), strict=True):
        assert start < word.start < word.end < end
        assert word.confidence > 0.9


def test_the_users_own_words_get_the_times_that_predict_gives(run):
    written = ["“Ab, — CA!”", "", "[noise] Cab-ab (bc)", "「我国\uff0c国。」「我」"]
    spoken = ["ab ca", "cab ab bc", "我国国我"]
    result, _ = align(run, spoken, written)
    assert [x.word for x in result.words] == [
        *("“Ab, —", "CA!”", "[noise] Cab-ab", "(bc)", "「我", "国\uff0c", "国。」", "「我」")
    ]
    assert [x.text for x in result.segments] == list(filter(None, written))
    heard = list(run.predict((sounds.conversation(spoken, pause=0.5)[0], sounds.RATE)).words)
    del heard[3]
    assert [x.start for x in result.words] == [x.start for x in heard]


def test_a_note_or_a_replacement_of_several_words_is_read_as_the_run_reads_it(open_run):
    run = open_run(transcripts={"notes": "remove", "replace": {"New York": "cab", "%": "bc"}})
    result, _ = align(run, ["ab ca cab ab bc"], ["Ab (a door slams) ca, New York ab%"])
    assert [x.word for x in result.words] == ["Ab (a door slams)", "ca,", "New York", "ab%"]
    assert min(x.confidence for x in result.words) > 0.9


def test_labels_may_be_tokens(open_run):
    run = open_run(
        characters=["", "AH ", "B ", "K ", "x ", "y ", "z "], transcripts={"alphabet": "tokens"}
    )
    result, _ = align(run, ["cab"], ["K AH B"])
    assert result.words == run.predict((sounds.spoken("cab"), sounds.RATE)).words
    np.testing.assert_allclose([x.start for x in result.words], [0.16, 0.32, 0.48], atol=0.021)


def test_a_word_that_cannot_be_spelt_is_named_and_timed_between_its_neighbours(run):
    with pytest.warns(tfkit.DataWarning, match="cannot spell 1 word.*: 42,"):
        result, _ = align(run, ["ab cab bc", "ca"], ["ab 42, bc", "ca"])
    word = result.words[1]
    assert (result.unspellable, word.confidence) == (("42,",), 0)
    assert (word.start, word.end) == pytest.approx((0.64, 1.08), abs=0.05)
    assert [x.confidence > 0.9 for x in result.segments] == [False, True]


def test_long_stretches_may_be_unspoken_or_untranscribed(run):
    first, second, third = lines(10), lines(10, 1), lines(10, 2)
    spoken, written = first + lines(30, 3) + second + third, first + second + lines(200, 4) + third
    with pytest.warns(tfkit.DataWarning) as warned:
        result, clips = align(run, spoken, written)
    assert_inside(result.words[:60] + result.words[660:], clips[:10] + clips[40:])
    assert {(x.start, x.confidence) for x in result.words[60:660]} == {(None, 0)}
    assert [x.text for x in result.untranscribed] == lines(30, 3)
    assert "600 words that the recording seems to lack: line 21, line 22" in str(warned[0].message)
    assert "lack 30 stretches of speech" in str(warned[1].message)
    assert result.to_srt().count("-->") == 30


def test_a_transcript_that_repeats_itself_keeps_its_place_through_errors(run):
    written = lines(8) * 6
    spoken = [line.replace("ab", "cb") if i % 3 else line for i, line in enumerate(written)]
    result, clips = align(run, spoken, written)
    for word, (start, end) in zip(result.words, np.repeat(clips, 3, axis=0), strict=True):
        assert start < word.start < word.end < end
    assert min(x.confidence for x in result.words) < 0.1


@pytest.mark.parametrize("is_related", [True, False])
def test_the_search_is_narrow_however_long_the_recording(is_related):
    written, other = np.random.default_rng(0).integers(1, 27, (2, 30_000)).tolist()
    heard = written if is_related else other
    bounds = find_band(written, heard, range(1, 90_001, 3), 90_002).bounds
    assert np.diff(bounds).mean() < (210 if is_related else 3100)
    assert (bounds[0, 0], bounds[-1, 1]) == (0, 30_000)


def test_the_trusted_utterances_are_a_manifest_that_reads_back(run, tmp_path):
    spoken = lines(8)
    samples, _ = sounds.conversation(spoken)
    soundfile.write(tmp_path / "talk.wav", np.c_[0 * samples, samples], sounds.RATE)
    (tmp_path / "talk.txt").write_text("\n".join(spoken[1:]).upper())
    with pytest.warns(tfkit.DataWarning, match="talk.txt: it seems to lack 1 stretch"):
        result = run.align(tmp_path / "talk.wav", tmp_path / "talk.txt", channel=1)
    records = result.to_records()
    read = tfkit.read_splits("asr", train=records[:5], dev=records[5:])
    utterances = [*read["train"], *read["dev"]]
    assert [x.text for x in utterances] == spoken[1:]
    assert [x.text for x in run.predict([x.clip for x in utterances])] == spoken[1:]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n...", "the transcript has no word"),
        ("xyz", "no word that the model can spell"),
        ("1\n00:00:01,000 --> 00:00:02,000\nab", "transcript:2: these are subtitles"),
        (["ab"], "expected text"),
    ],
)
def test_a_bad_transcript_is_explained(run, text, message):
    with pytest.raises(tfkit.DataError, match=message):
        run.align((sounds.spoken("ab"), sounds.RATE), text)


def test_nothing_is_found_in_silence(run):
    with pytest.warns(tfkit.DataWarning, match="no time is given for 2 words"):
        assert run.align((np.zeros(8000), 8000), "ab ca").segments == ()


def test_a_line_that_lies_over_other_speech_is_named(run):
    with pytest.warns(tfkit.DataWarning, match="other words at the times of 1 line: line 2"):
        align(
            run,
            ["ab ca bc", "abcab cabca bcabc", "ca ab"],
            ["ab ca bc", "abacb cabac bcacb", "ca ab"],
        )
