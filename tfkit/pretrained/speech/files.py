"""Finds a speech encoder's files, and reads the small ones."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from tfkit.errors import DataError, UsageError
from tfkit.pretrained.files import EncoderFiles, Source, read_object
from tfkit.pretrained.speech.families import SAMPLE_RATE, Wav2Vec2, Whisper, architecture_of
from tfkit.pretrained.weights import opened_weights

SpeechFiles = EncoderFiles[Whisper | Wav2Vec2]
_PREPROCESSOR, _LABELS = "preprocessor_config.json", "vocab.json"
_FIXED = {"sampling_rate": SAMPLE_RATE, "n_fft": 400, "hop_length": 160}
_BLANKS, _SPACE = ("<pad>", "[PAD]"), "|"


def locate(name: str, revision: str | None = None) -> SpeechFiles:
    """Find the files in the folder `name` or, if there is none, on the Hugging Face hub."""
    source = Source(name, revision, _PREPROCESSOR)
    model = architecture_of(name, source.config())
    preprocessor = source.find(_PREPROCESSOR)
    for key, value in read_object(preprocessor).items():
        if value != _FIXED.get(key, value):
            raise UsageError(
                f"The encoder {name} has {key}={value!r} in its {_PREPROCESSOR}, and tfkit runs "
                f"only {_FIXED[key]}. Choose a standard Whisper or wav2vec2."
            )
    labels = source.optional(_LABELS) if isinstance(model, Wav2Vec2) and model.has_head else None
    return source.files(model, preprocessor, [labels] if labels else [])


def standardises_audio(files: SpeechFiles) -> bool:
    return bool(read_object(files.preprocessor).get("do_normalize", True))


@dataclasses.dataclass(frozen=True)
class CtcHead:
    """The output layer that an encoder was tuned with."""

    files: SpeechFiles
    classes: Mapping[str, int]  # By their spelling, where the blank's is empty.

    def weights(self, spellings: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return a kernel [D, C] and a bias [C] for the classes that have these spellings.

        A class that the head lacks gets the mean of the others, so it is never the likeliest.
        """
        with opened_weights(self.files.weights) as weights:
            kernel = weights.read("lm_head.weight", [None, self.files.architecture.size])
            rows = np.c_[kernel, weights.read("lm_head.bias", [len(kernel)])]
            if max(self.classes.values()) >= len(rows):
                raise ValueError(f"lm_head has fewer classes than {_LABELS}")
        mean = rows[list(self.classes.values())].mean(axis=0)
        found = np.stack([rows[self.classes[x]] if x in self.classes else mean for x in spellings])
        return found[:, :-1].T, found[:, -1]


def head_of(files: SpeechFiles, *, lower_case: bool) -> CtcHead | None:
    """Return the encoder's head, with its blank, its space and its single characters."""
    if not files.others:
        return None
    ids = read_object(files.others[0])
    blank = next((ids[name] for name in _BLANKS if name in ids), None)
    if blank is None or not all(isinstance(i, int) and i >= 0 for i in ids.values()):
        raise DataError(
            f"{files.others[0]} does not give an id for each label and for {_BLANKS[0]}. Restore "
            "it, or set model.encoder_head=false."
        )
    # Where a head has both cases of a letter, the lower comes last and stays.
    labels = sorted((label for label in ids if len(label) == 1), key=str.islower)
    classes = {" " if x == _SPACE else x.lower() if lower_case else x: ids[x] for x in labels}
    return CtcHead(files, {"": blank} | {x: i for x, i in classes.items() if len(x) == 1})
