"""M4A and video files, and files that are read a block at a time."""

import sys

import av
import numpy as np
import pytest
import soundfile
import soxr

import tfkit
from tests import sounds
from tfkit.corpora.speech import audio
from tfkit.corpora.speech.utterance import Clip

RATE = 48000
SWEEP = (0.3 * np.sin(2000 * np.linspace(0, 4, 4 * RATE) ** 2)).astype(np.float32)


def encode(path, samples=SWEEP, codec="aac", delay=0.0, video=False):
    """The right channel is silent."""
    with av.open(path, "w") as container:
        pictures = video and container.add_stream("mpeg4", 1, width=16, height=16)
        track = codec and container.add_stream(codec, RATE, layout="stereo")
        if pictures:
            container.mux([*pictures.encode(av.VideoFrame(16, 16, "yuv420p")), *pictures.encode()])
        if track:
            both = np.stack([samples, 0 * samples]).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(both, "fltp", "stereo")
            frame.rate, frame.pts = RATE, round(delay * RATE)
            container.mux([*track.encode(frame), *track.encode()])
    return path


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.mp4", "aac"), ("a.mov", "alac")])
def test_a_stretch_and_a_channel_are_the_samples_that_were_encoded(tmp_path, name, codec):
    path = encode(tmp_path / name, codec=codec, video=name != "a.m4a")
    for start in (0, 0.5, 2.5):
        samples, rate = audio.decode(Clip(path, start, start + 1, channel=0))
        assert rate == RATE
        assert np.std(samples - SWEEP[round(start * RATE) :][:RATE]) < 0.03
    assert np.abs(audio.decode(Clip(path, channel=1))[0]).max() < 0.01
    with pytest.raises(tfkit.DataError, match=r"the recording ends at 4\.0"):
        audio.decode(Clip(path, 3, 9))


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "libopus")])
def test_sound_that_begins_after_the_picture_keeps_its_time(tmp_path, name, codec):
    path = encode(tmp_path / name, sounds.tone(400, 1, RATE), codec, delay=2, video=True)
    assert np.argmax(audio.load(Clip(path), 8000) > 0.1) / 8000 == pytest.approx(2, abs=0.02)


def test_what_is_no_recording_is_explained_and_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "real.m4a")
    (tmp_path / "list.m4a").write_text("ffconcat version 1.0\nfile real.m4a\n")
    (tmp_path / "cut.m4a").write_bytes((tmp_path / "real.m4a").read_bytes()[:999])
    encode(tmp_path / "mute.mp4", codec=None, video=True)
    for name, cause in {
        "list.m4a": "damaged",
        "cut.m4a": "damaged",
        "mute.mp4": "no audio",
    }.items():
        with pytest.raises(audio.UnreadableAudio, match=f"{name}: it .*{cause}"):
            audio.decode(Clip(tmp_path / name))


@pytest.mark.filterwarnings("ignore::tfkit.DataWarning")
def test_a_corpus_has_them_from_the_third_reading_on(tmp_path, monkeypatch):
    def names(reading):
        splits = tfkit.read_splits("asr", data=tmp_path, settings={"data.reading": reading})
        return sorted(x.clip.path.name for split in splits.values() for x in split)

    for seed, name in enumerate(["a.wav", "b.wav", "b.mp4", "c.m4a", "d.mp4"]):
        (tmp_path / name).with_suffix(".txt").write_text("ab")
        if name.endswith("wav"):
            sounds.record(tmp_path / name, seed=seed)
        else:
            encode(tmp_path / name, sounds.spoken("ab", RATE, seed))
    assert names(3) == ["a.wav", "b.wav", "c.m4a", "d.mp4"]
    (tmp_path / "d.txt").unlink()
    assert names(2) == ["a.wav", "b.wav"]
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(tfkit.DataError, match=r"c\.m4a: .*pip install .*\[video\]"):
        names(3)


@pytest.mark.parametrize("name", ["a.mp3", "a.flac"])
def test_blocks_are_the_samples_of_one_read(tmp_path, name):
    soundfile.write(tmp_path / name, SWEEP, RATE)
    with soundfile.SoundFile(tmp_path / name) as file:
        whole = soxr.resample(file.read(dtype="float32"), RATE, 16000)
    blocks = list(audio.blocks(Clip(tmp_path / name), 16000))
    assert len(blocks) > 2
    np.testing.assert_array_equal(np.concatenate(blocks), whole)


def test_what_a_codec_leaves_in_a_silent_channel_is_silence(tmp_path):
    path = encode(tmp_path / "a.mkv", codec="ac3")
    left, right = (audio.decode(Clip(path, channel=channel))[0] for channel in (0, 1))
    assert (left.any(), right.any()) == (True, False)
