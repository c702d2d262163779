"""How a trained recogniser copes with real recordings: `python -m benchmarks.recordings RUN`.

It scores a corpus's test clips as they are, with silence or noise around them, and joined into one
long recording, which it also aligns with its transcript and writes as subtitles.
"""

import argparse
import concurrent.futures
import itertools
import json
import multiprocessing
import resource
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jiwer
import numpy as np
import soundfile
import srt
import webvtt

import tfkit
from tfkit.corpora.speech import audio
from tfkit.corpora.words import words

RATE = 16000
MOST_PADDING = 5.0  # Seconds on each side.
PAUSES = (0.5, 2.0)  # Seconds.
FAINT = (30, 50)  # Decibels below the clip's own level.


class Clip(NamedTuple):
    text: str
    samples: np.ndarray


class Placed(NamedTuple):
    clip: int
    start: float
    end: float


def error_rate(references: Sequence[str], texts: Sequence[str]) -> float:
    said, heard = ([" ".join(words(text)) for text in side] for side in (references, texts))
    return round(100 * float(jiwer.wer(said, heard)), 2)


def faint_noise(clip: Clip, seconds: float, random: np.random.Generator) -> np.ndarray:
    level = clip.samples.std() * 10 ** (-random.uniform(*FAINT) / 20)
    return random.normal(0, level, round(seconds * RATE)).astype(np.float32)


def padded(clips: list[Clip], noise: float) -> Iterator[tuple[np.ndarray, int]]:
    random = np.random.default_rng(0)
    for clip in clips:
        before, after = (faint_noise(clip, x, random) for x in random.uniform(0, MOST_PADDING, 2))
        yield np.concatenate([noise * before, clip.samples, noise * after]), RATE


def without_speech() -> Iterator[tuple[np.ndarray, int]]:
    """Silence, and white, pink and brown noise and hum, alone and between silences."""
    random, second = np.random.default_rng(0), np.zeros(RATE)
    for size in (RATE // 2, 5 * RATE, 60 * RATE):
        spectrum = np.fft.rfft(random.normal(size=size))
        tilt = np.arange(1, len(spectrum) + 1)
        sounds = [np.fft.irfft(spectrum / tilt**slope) for slope in (0, 0.5, 1)]
        sounds.append(np.sin(np.outer(np.arange(size) * 2 * np.pi / RATE, [50, 100, 150])).sum(1))
        yield np.zeros(size), RATE
        for sound, level in itertools.product(sounds, (1e-4, 0.1)):
            yield (scaled := level * sound / sound.std()), RATE
            yield np.concatenate([second, scaled, second]), RATE


def join(clips: list[Clip], minutes: float, path: Path) -> list[Placed]:
    """Write the clips over and over, with pauses that are silence and faint noise by turns."""
    random, placed = np.random.default_rng(0), []
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for turn, (number, clip) in enumerate(itertools.cycle(enumerate(clips))):
            if (start := file.frames / RATE) >= 60 * minutes:
                break
            file.write(clip.samples)
            placed.append(Placed(number, start, file.frames / RATE))
            file.write(turn % 2 * faint_noise(clip, random.uniform(*PAUSES), random))
    return placed


def predict_alone(run: Path, path: Path) -> tuple[Any, float, float]:
    """Return the result, the seconds that it took and this process's peak megabytes."""
    tfkit.configure_process(allocator=False)
    loaded, began = tfkit.load(run), time.monotonic()
    result = loaded.predict(path)
    # A child's `ru_maxrss` starts at its parent's, so Linux's own count is better.
    status = Path("/proc/self/status")
    if status.exists():
        peak = int(status.read_text().partition("VmHWM:")[2].split()[0])
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return result, time.monotonic() - began, peak / 1024


def in_new_process(run: Path, path: Path) -> tuple[Any, float, float]:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(predict_alone, run, path).result()


def measure(path: Path, data: Path, minutes: float, step: int) -> Iterator[tuple[str, float]]:
    splits = tfkit.read_splits("asr", data=data)
    tested = list(splits["test"])[::step]
    clips = [Clip(record.text, audio.load(record.clip, RATE)) for record in tested]
    run, references = tfkit.load(path), [clip.text for clip in clips]
    alone = [result.text for result in run.stream((clip.samples, RATE) for clip in clips)]
    yield "clips", len(clips)
    yield "wer", error_rate(references, alone)
    for name, noise in [("silence", 0), ("noise", 1)]:
        texts = [result.text for result in run.stream(padded(clips, noise))]
        yield f"wer_with_{name}", error_rate(references, texts)
    yield "words_without_speech", sum(len(x.words) for x in run.stream(without_speech()))

    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.wav"), Path(folder, "long.wav")
        join(clips, minutes / 10, short)
        placed = join(clips, minutes, long)
        said = [references[x.clip] for x in placed]
        result, seconds, peak = in_new_process(path, long)
        yield "minutes_joined", minutes
        yield "wer_separate", error_rate(said, [alone[x.clip] for x in placed])
        yield "wer_joined", error_rate([" ".join(said)], [result.text])
        yield "seconds_to_predict", round(seconds, 1)
        yield "peak_megabytes", round(peak)
        yield "peak_megabytes_for_a_tenth", round(in_new_process(path, short)[2])

        began = time.monotonic()
        with warnings.catch_warnings(action="ignore", category=tfkit.DataWarning):
            aligned = run.align(long, "\n".join(said))
        yield "seconds_to_align", round(time.monotonic() - began, 1)
    own = [x for x, text in zip(placed, said, strict=True) for _ in words(text)]
    inside = [
        word.start is not None and x.start - 0.005 <= word.start <= (word.end or 0) <= x.end + 0.005
        for word, x in zip(aligned.words, own, strict=True)
    ]
    yield "percent_aligned_inside_their_clip", round(100 * float(np.mean(inside)), 2)
    yield (
        "percent_of_utterances_in_manifest",
        round(100 * len(aligned.to_records()) / len(aligned.segments), 1),
    )

    parsed = {
        "srt": [cue.content for cue in srt.parse(result.to_srt())],
        "vtt": [cue.text for cue in webvtt.from_string(result.to_vtt())],
    }
    for form, cues in parsed.items():
        if words(" ".join(cues)) != words(result.text):
            raise SystemExit(f"The {form} subtitles do not hold the transcript.")
        yield f"{form}_cues_parsed", len(cues)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="A run folder, or an export.")
    parser.add_argument("--data", type=Path, required=True, help="A corpus with a test split.")
    parser.add_argument("--minutes", type=float, default=60, help="Of the joined recording.")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="Take every Nth clip.")
    options = parser.parse_args()
    for name, value in measure(options.run, options.data, options.minutes, options.every):
        print(json.dumps({name: value}), flush=True)


if __name__ == "__main__":
    main()
