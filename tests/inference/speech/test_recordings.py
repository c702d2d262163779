"""Long recordings, channels, audio as it arrives, and lists with no text."""

import io
import json

import numpy as np
import pytest
import soundfile

import tfkit
from tests import sounds

TEXTS = ["ab ca", "cab", "bc ab"]


@pytest.fixture
def call(tmp_path):
    """Two channels that speak by turns."""
    left, right = sounds.conversation(["ab", "ca"], 8000)[0], sounds.spoken("bc", 8000)
    right = np.pad(right, (6000, len(left) - len(right) - 6000))
    soundfile.write(tmp_path / "call.wav", np.c_[left, right], 8000)
    return tmp_path / "call.wav"


def test_a_recording_over_ten_minutes_has_absolute_times_even_from_an_earlier_card(
    open_run, tmp_path
):
    samples, clips = sounds.conversation(TEXTS, 8000, pause=205)
    soundfile.write(tmp_path / "long.flac", samples, 8000)
    result = open_run(cutting={}).predict(tmp_path / "long.flac")
    assert (result.text, [x.text for x in result.segments]) == (" ".join(TEXTS), TEXTS)
    np.testing.assert_allclose([(x.start, x.end) for x in result.segments], clips, atol=0.02)
    assert result.words[2].start == pytest.approx(clips[1][0] + sounds.LETTER_SECONDS, abs=0.03)


def test_an_earlier_card_takes_a_shorter_recording_whole(open_run):
    samples, _ = sounds.conversation(TEXTS)
    (segment,) = open_run(cutting={}).predict((samples, sounds.RATE)).segments
    assert (segment.start, segment.end) == (0, round(len(samples) / sounds.RATE, 2))


def test_the_pieces_of_many_recordings_share_a_batch_and_a_fault_spoils_only_its_own(run, tmp_path):
    late = sounds.conversation(["abc" * 30] * 13)[0]
    late[-1] = np.nan
    soundfile.write(tmp_path / "late.wav", late, sounds.RATE, "FLOAT")
    good = (sounds.conversation(TEXTS)[0], sounds.RATE)
    assert [x.text for x in run.predict([good, (np.zeros(99), 8000), good])] == [
        *(" ".join(TEXTS), "", " ".join(TEXTS))
    ]
    assert [rows for rows, _ in run.shapes] == [6]
    first, error, last = run.predict([good, tmp_path / "late.wav", good], errors="return")
    assert (first.text, first) == (" ".join(TEXTS), last)
    assert "late.wav: it holds NaN" in str(error)


def test_utterances_of_an_unspaced_script_are_joined_without_spaces(run):
    assert run.predict((sounds.conversation(["我国", "国", "ab"])[0], 16000)).text == "我国国 ab"


def test_a_channel_can_be_chosen_or_each_heard(run, call):
    assert run.predict(call, channel=1).text == "bc"
    for audio in (call, soundfile.read(call), (soundfile.read(call)[0].T, 8000)):
        assert [(x.channel, x.text) for x in run.predict(audio, channel="each")] == [
            *((0, "ab ca"), (1, "bc"))
        ]
    assert [(x.channel, x.text) for x in run.listen(call, channel="each")] == [
        *((0, "ab"), (1, "bc"), (0, "ca"))
    ]
    for audio in (call, soundfile.read(call)):
        with pytest.raises(tfkit.InputError, match="its last channel is 1"):
            run.predict(audio, channel=2)
    with pytest.raises(tfkit.UsageError, match="counted from 0"):
        run.predict(call, channel=-1)
    (manifest := call.with_name("m.csv")).write_text("path,channel\ncall.wav,1\n")
    assert [x.text for x in run.predict(manifest, channel="each")] == ["bc"]
    with pytest.raises(tfkit.InputError, match=r"m\.csv:2: it is listed with channel 1"):
        run.predict(manifest, channel=0)


def test_each_utterance_is_given_soon_after_it_ends_and_as_predict_gives_it(run):
    samples, clips = sounds.conversation(TEXTS, 44100, pause=2)
    sent, heard = 0, []

    def chunks():
        nonlocal sent
        for sent in range(0, len(samples), 2205):
            yield samples[sent : sent + 2205]

    for result, (_, end) in zip(run.listen(chunks(), 44100), clips, strict=True):
        assert sent / 44100 < end + 1.2
        heard += result.words
    assert tuple(heard) == run.predict((samples, 44100)).words


def as_wav(samples, subtype="PCM_16", form="WAV"):
    soundfile.write(file := io.BytesIO(), samples, 8000, subtype, format=form)
    return file.getvalue()


def test_bytes_are_wav_of_any_usual_kind_or_raw_samples(run):
    samples = np.repeat(sounds.conversation(TEXTS, 8000)[0][:, None], 2, axis=1)
    plain, raw = as_wav(samples), (samples * 32767).astype("<i2").tobytes()
    of_unknown_length = [plain[:40] + size + plain[44:] for size in (b"\xff" * 4, bytes(4))]
    others = [as_wav(samples, x) for x in ("FLOAT", "ULAW")] + [as_wav(samples, "PCM_24", "WAVEX")]
    for content in [plain + b"LIST\4\0\0\0INFO", *of_unknown_length, *others]:
        assert [x.text for x in run.listen(io.BytesIO(content))] == TEXTS
    odd_chunks = (raw[i : i + 4001] for i in range(0, len(raw), 4001))
    assert [x.text for x in run.listen(odd_chunks, 8000, channels=2)] == TEXTS


@pytest.mark.parametrize(
    ("audio", "rate", "message"),
    [
        ([], 8000, "audio: it holds no sound"),
        ([bytes(99)], None, "give the rate"),
        ([as_wav(np.zeros(9))], 16000, "header says 8000 Hz"),
        ([as_wav(np.zeros(9))[:38]], None, "header is damaged"),
        ([as_wav(np.zeros(9)) * 2], None, "Send one recording"),
        ([as_wav(np.zeros(9), form="FLAC")], 8000, "neither WAV nor raw"),
        ([np.zeros(9)], None, "do not say their rate"),
        ([np.zeros(9)], 8, "the rate is 8"),
        ([np.zeros(9), np.zeros((9, 2))], 8000, "a chunk has 2 channel"),
        ([np.zeros(9), np.full(9, np.inf)], 8000, "NaN or infinity"),
        ([bytes(99), "a"], 8000, "a str follows bytes"),
        ("a.wav", 8000, "has its own rate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_chunks_are_explained(run, audio, rate, message):
    with pytest.raises((tfkit.InputError, tfkit.UsageError), match=message):
        list(run.listen(audio, rate))


@pytest.mark.parametrize(
    "files",
    [
        {"m.jsonl": '{"audio_filepath": "one.wav"}\n{"audio_filepath": "two.wav", "text": null}'},
        {"m.json": json.dumps({"x": {"wav": "one.wav"}, "y": {"wav": "two.wav"}})},
        {"m.csv": "path\none.wav\ntwo.wav"},
        {"m.tsv": "client_id\tpath\nx\tone.wav\ny\ttwo.wav"},
        {"m.csv": "path,text\none.wav,\ntwo.wav"},
        {"m.csv": "one.wav\ntwo.wav"},
        {"m.lst": "one.wav\ntwo.wav"},
        {"m.txt": "one\ntwo"},
        {"metadata.csv": "one|\ntwo|"},
        {"txt.done.data": '( one "" )\n( two "" )'},
        {"m.stm": "one 1 x 0 0.6\ntwo 1 x 0 0.6"},
        {"m.fileids": "one\ntwo"},
        {"wav.scp": "x one.wav\ny two.wav"},
        {"segments": "u x 0 0.6\nv y 0 0.6", "wav.scp": "x one.wav\ny two.wav"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_list_needs_no_text(run, tmp_path, files):
    sounds.record(tmp_path / "one.wav", "ab")
    sounds.record(tmp_path / "two.wav", "ca")
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert [x.text for x in run.predict(tmp_path / next(iter(files)))] == ["ab", "ca"]
