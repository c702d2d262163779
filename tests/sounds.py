"""A language whose letters are tones, which a tiny model learns in seconds."""

import json
import random

import numpy as np
import soundfile

RATE = 16000
PITCHES = {"a": 400, "b": 1100, "c": 2300, "我": 600, "国": 1700, " ": 3400}
WORDS = ["ab", "ca", "bc", "cab"]
LETTER_SECONDS = 0.16


def tone(hertz, seconds, rate=RATE):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def spoken(text, rate=RATE, seed=0):
    """A letter's length of silence, each letter with a pause after it, and silence again."""
    pause = tone(0, LETTER_SECONDS / 4, rate)
    letters = [np.r_[tone(PITCHES[c], LETTER_SECONDS * 3 / 4, rate), pause] for c in text]
    sound = np.concatenate([*[pause] * 4, *letters, *[pause] * 4])
    return sound + np.random.default_rng(seed).normal(scale=0.003, size=len(sound))


def record(path, text="ab", rate=RATE, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, spoken(text, rate, seed), rate)
    return path


def write_manifest(path, texts, seed=0):
    lines = []
    for number, text in enumerate(texts):
        name = f"{path.stem}-{number}.wav"
        record(path.parent / "audio" / name, text, seed=[seed, number])
        lines.append(json.dumps({"audio_filepath": f"audio/{name}", "text": text}) + "\n")
    path.write_text("".join(lines))
    return path


def write_corpus(folder):
    draw = random.Random(0)
    for seed, (name, count) in enumerate({"train": 64, "dev": 8, "test": 8}.items()):
        texts = [" ".join(draw.choices(WORDS, k=2)) for _ in range(count)]
        write_manifest(folder / f"{name}.jsonl", texts, seed)
    return folder


def conversation(texts, rate=RATE, pause=1.0):
    """The texts with digital silence after each, and each one's start and end in seconds."""
    parts = [
        x for i, text in enumerate(texts) for x in (spoken(text, rate, i), tone(0, pause, rate))
    ]
    edges = np.cumsum([0, *map(len, parts)]) / rate
    return np.concatenate(parts).astype(np.float32), list(
        zip(edges[::2], edges[1::2], strict=False)
    )
