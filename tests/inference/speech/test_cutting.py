import itertools
import tracemalloc

import numpy as np
import pytest
import scipy.signal

from tests import sounds
from tfkit.corpora import speech
from tfkit.corpora.speech import audio
from tfkit.inference.speech.cutting import Cutting, cut

RATE = sounds.RATE
CUTTING = Cutting(uncut_seconds=0)
SECOND = np.zeros(RATE)


def spans(samples, cutting=CUTTING, sizes=(10**9,)):
    samples = samples.astype(np.float32)
    edges = itertools.takewhile(len(samples).__gt__, itertools.accumulate(itertools.cycle(sizes)))
    pieces = list(cut(np.split(samples, list(edges)), RATE, cutting))
    found = [(piece.start, piece.start + len(piece.samples)) for piece in pieces]
    assert all(
        np.array_equal(x.samples, samples[slice(*y)]) for x, y in zip(pieces, found, strict=True)
    )
    return found


def noise(kind, seconds):
    size = round(seconds * RATE)
    if kind == "hum":
        return scipy.signal.sawtooth(2 * np.pi * 49.9 * np.arange(size) / RATE)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=size))
    slope = {"white": 0, "pink": 0.5, "brown": 1}[kind]
    return np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** slope)


@pytest.mark.parametrize("kind", ["white", "pink", "brown", "hum"])
@pytest.mark.parametrize("seconds", [0.5, 10])
def test_steady_noise_gives_no_piece_even_after_silence(kind, seconds):
    steady = noise(kind, seconds)
    assert spans(steady) == spans(np.r_[SECOND, 1e-5 * steady, SECOND]) == []


def test_silence_and_a_click_give_no_piece():
    assert spans(SECOND) == spans(SECOND[:1]) == spans(np.r_[SECOND, 1, SECOND]) == []


def test_pieces_depend_neither_on_the_chunks_nor_on_the_gain():
    samples, _ = sounds.conversation(["ab", "cab ab " * 5, "bc", "a"], pause=0.45)
    samples = samples + 1e-3 * noise("white", len(samples) / RATE)
    cutting = CUTTING._replace(max_utterance_seconds=3)
    whole = spans(samples, cutting)
    assert len(whole) > 4
    assert (
        whole == spans(samples, cutting, [1, 997, 0, 160, 5000]) == spans(samples, cutting, [800])
    )
    assert whole == spans(samples * 2.0**-20, cutting) == spans(samples * 2.0**15, cutting)


def test_a_pause_ends_an_utterance_if_it_is_long_enough_however_quiet_the_next():
    loud, quiet = sounds.spoken("cab"), 0.01 * sounds.spoken("ab")
    samples = np.r_[loud, SECOND[: RATE // 2], quiet]
    assert spans(samples) == [(0, len(loud)), (len(samples) - len(quiet), len(samples))]
    assert spans(samples, CUTTING._replace(pause_seconds=1)) == [(0, len(samples))]


def test_speech_with_no_pause_is_cut_where_it_is_quietest_and_none_is_lost():
    samples = np.r_[sounds.spoken("abc" * 7), sounds.spoken("abc" * 14)]
    found = spans(samples, CUTTING._replace(max_utterance_seconds=5))
    assert abs(found[0][1] - len(sounds.spoken("abc" * 7))) < 0.16 * RATE
    assert max(stop - start for start, stop in found) <= 5 * RATE
    assert all(one[1] <= other[0] for one, other in itertools.pairwise(found))
    lost = np.delete(samples, np.concatenate([np.arange(*span) for span in found]))
    assert np.abs(lost).max(initial=0) < 0.02  # The letters reach 0.3.


def test_a_recording_within_uncut_seconds_is_one_piece():
    samples, _ = sounds.conversation(["ab", "ca"])
    assert spans(samples, Cutting(uncut_seconds=4), [999]) == [(0, len(samples))]
    assert spans(samples, Cutting(uncut_seconds=3), [999]) == spans(samples)


def test_memory_does_not_grow_with_the_recording():
    def peak(repeats):
        tracemalloc.start()
        count = sum(1 for _ in cut(itertools.repeat(samples, repeats), RATE, CUTTING))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert count == 2 * repeats
        return found

    samples, _ = sounds.conversation(["ab", "ca"])
    assert peak(40) < 1.2 * peak(4)


@pytest.mark.parametrize(
    ("corpus", "step"),
    [
        ("fsdd/recordings-flac.zip", 25),
        ("an4/etc/an4_test.transcription", 4),
        ("speechocean762/test/text", 125),
    ],
)
@pytest.mark.slow
def test_real_speech_is_kept_alone_and_between_silence_or_noise(shared_data, corpus, step):
    high_pass = scipy.signal.butter(2, 150, "high", fs=RATE, output="sos")
    for utterance in list(speech.read_utterances(shared_data / corpus))[::step]:
        clip = audio.load(utterance.clip, RATE)
        power = scipy.signal.sosfilt(high_pass, clip) ** 2
        for side in (SECOND[:0], SECOND, 0.01 * clip.std() * noise("white", 1.3)):
            kept = np.zeros(len(clip) + 2 * len(side), bool)
            for start, stop in spans(np.r_[side, clip, side]):
                kept[start:stop] = True
            assert power @ kept[len(side) :][: len(clip)] > 0.99 * power.sum(), utterance
            assert kept.sum() < len(clip) + 0.7 * RATE, utterance
