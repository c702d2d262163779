"""The ASR model with its characters: how it is trained, decoded, scored and served."""

import functools
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from tfkit.corpora.speech.alphabet import Alphabet
from tfkit.corpora.speech.utterance import Utterance
from tfkit.errors import InputError
from tfkit.export.serving import Serving, trace
from tfkit.features.log_mel import FRAMES_PER_SECOND, LogMel
from tfkit.inference.backend import Card
from tfkit.inference.ngram.search import BeamSearch
from tfkit.inference.predictor import Given
from tfkit.inference.speech.cutting import Cutting
from tfkit.inference.speech.predictor import SpeechPredictor
from tfkit.inference.speech.results import AsrResult
from tfkit.inference.streaming import stream
from tfkit.ops.ctc import length_mask
from tfkit.ops.ctc_decoding import ctc_decode
from tfkit.recipes.asr import examples, language_model, scoring
from tfkit.recipes.asr.config import AsrConfig
from tfkit.recipes.asr.encoder import Encoder
from tfkit.recipes.asr.model import AsrNetwork
from tfkit.store.tf_data import without_autotune
from tfkit.tasks.growth import Growth, unlikely_classes
from tfkit.tasks.recipe import Evaluation, StoredRun, Task, TrainingData, Vocabularies

if TYPE_CHECKING:
    from tfkit.export.onnx.writing import OnnxForm

_log = logging.getLogger(__name__)


class AsrTask(Task):
    def __init__(self, config: AsrConfig, vocabularies: Vocabularies) -> None:
        self._config = config
        self._alphabet = Alphabet(vocabularies["characters"])
        self._encoder = encoder = Encoder(config, vocabularies) if config.model.encoder else None
        self._front = encoder or LogMel(**config.features.model_dump())
        self._search: BeamSearch | None = None
        self._search_card: Card = {}
        pretrained = (encoder.layer, encoder.head) if encoder else (None, None)
        self.model = AsrNetwork(
            config.model, config.features.bands, len(self._alphabet), *pretrained
        )

    def files(self) -> Mapping[str, Path]:
        return self._encoder.files if self._encoder else {}

    def pretrained_weights(self) -> Sequence[keras.Variable]:
        tuned = self._encoder.layer.tuned if self._encoder else None
        return list(tuned.trainable_weights) if tuned else []

    def compile(self, optimizer: keras.optimizers.Optimizer) -> None:
        self.model.compile(optimizer)

    def growths(self) -> list[Growth]:
        """The first class is the blank."""
        feedback = getattr(self.model, "feedback", None)
        guesses = [Growth(feedback.kernel, like=0)] if feedback else []
        return [*unlikely_classes(self.model.ctc), *guesses]

    def prepare_decoding(self, run: StoredRun) -> None:
        if self._config.decoding.needs_search:
            self._search, self._search_card = language_model.prepare_search(
                self._config, self._alphabet, run, self._log_probs_of
            )

    def training_data(self, records: Sequence[Utterance]) -> TrainingData:
        if self._encoder:
            _log.info("encoder: %s", self._encoder.summary)
        return examples.training_data(records, self._alphabet, self._front, self._config)

    def evaluation_batches(self, records: list[Utterance]) -> tf.data.Dataset:
        cutting = self._config.decoding.cutting
        return without_autotune(examples.evaluation_batches(records, self._front, cutting))

    def score(self, records: list[Utterance], batches: tf.data.Dataset) -> Evaluation:
        began = time.monotonic()
        found: list[list[str]] = [[] for _ in records]
        for (position, start), labels in sorted((x[0], x[2]) for x in self._decoded(batches)):
            if start != examples.NO_SPEECH:
                found[position].append(self._alphabet.decode(labels))
        if self._search:
            audio, taken = sum(record.seconds for record in records), time.monotonic() - began
            _log.info("Decoded %.0f s of audio at %.0f times real time.", audio, audio / taken)
        return scoring.evaluation(records, list(map(self._alphabet.joined, found)))

    def serving(self) -> Serving:
        inputs = [
            tf.TensorSpec([None, None], tf.float32, "audio"),
            tf.TensorSpec([None], tf.int32, "lengths"),
        ]
        rate, decoding = self._front.sample_rate, self._config.decoding
        card: Card = {
            "predictor": "speech",
            "remark": f"It takes mono audio at {rate} Hz, and decodes greedily.",
            "sample_rate": rate,
            "characters": self._alphabet.spellings,
            "cutting": decoding.cutting._asdict(),
            "step_seconds": self._config.model.stride / FRAMES_PER_SECOND,
            **self._config.data.normaliser.card(),
            **self._search_card,
        }
        if self._search or (decoding.beam_width or 1) > 1:
            card["remark"] += " Through tfkit.load it decodes as the run does."

        def predict(audio: tf.Tensor, lengths: tf.Tensor) -> dict[str, tf.Tensor]:
            return self._recognise(*self._features(audio, lengths))

        weights = [weight.value for weight in self.model.weights]
        return Serving(self._serve, inputs, [*weights, *self._front.resources], predict, card)

    def onnx(self) -> "OnnxForm":
        from tfkit.export.onnx.writing import OnnxForm  # These need the onnx extra.
        from tfkit.recipes.asr.onnx_graph import outputs_of

        decoding, rate = self._config.decoding, self._front.sample_rate
        remark = f"Its graph takes mono audio at {rate} Hz. tfkit.load decodes as the run does."
        card: Card = {"remark": remark}
        if not decoding.needs_search and (decoding.beam_width or 1) > 1:
            card |= language_model.plain_search(decoding)  # ONNX has no beam search of its own.
        return OnnxForm(lambda graph: outputs_of(graph, self.model, self._front), card=card)

    def score_export(
        self, records: list[Utterance], batches: tf.data.Dataset, predictor: Any
    ) -> Evaluation:
        texts = []
        for result in stream(predictor, [Given(x.place, x.clip) for x in records]):
            if isinstance(result, InputError):
                raise result
            assert isinstance(result, AsrResult)
            texts.append(result.text)
        return scoring.evaluation(records, texts)

    @functools.cached_property
    def predictor(self) -> SpeechPredictor:
        serving = self.serving()
        predictor = SpeechPredictor(serving.backend(), serving.card)
        predictor.search = self._search  # The language model is in memory already.
        return predictor

    def probes(self) -> list[dict[str, Any]]:
        random, batches = np.random.default_rng(0), []
        for rows, samples in [(1, 1), (1, 8000), (5, 20_000)]:
            # Noise that swells and fades moves the model more than steady noise does.
            loudness = np.abs(np.sin(np.arange(samples) / random.uniform(300, 2000, (rows, 1))))
            audio = (loudness * random.normal(size=(rows, samples))).round(3)
            lengths = random.integers(samples // 2, samples + 1, rows)
            batches.append({"audio": audio.tolist(), "lengths": lengths.tolist()})
        return batches

    def _features(self, audio: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        heard, _ = length_mask(lengths, audio, "lengths")
        lengths = tf.math.count_nonzero(heard, axis=1, dtype=tf.int32)
        # One sample of padding gives even a batch of no sound a frame.
        return self._front(tf.pad(audio, [[0, 0], [0, 1]]), lengths)

    def _serve(self, audio: tf.Tensor, lengths: tf.Tensor) -> dict[str, tf.Tensor]:
        log_probs, steps = self.model.log_probs(*self._features(audio, lengths))
        labels, _ = ctc_decode(log_probs, steps)
        text = tf.strings.reduce_join(tf.gather(self._alphabet.spellings, labels), axis=1)
        text = tf.strings.strip(tf.strings.regex_replace(text, " +", " "))
        return {"text": text, "log_probs": log_probs, "steps": steps}

    def _recognise(self, features: tf.Tensor, frames: tf.Tensor) -> dict[str, tf.Tensor]:
        log_probs, steps = self.model.log_probs(features, frames)
        width = 1 if self._config.decoding.needs_search else self._config.decoding.beam_width or 1
        labels, lengths = ctc_decode(log_probs, steps, beam_width=width)
        return {"log_probs": log_probs, "steps": steps, "labels": labels, "label_lengths": lengths}

    @functools.cached_property
    def _recognise_batch(self) -> Any:
        width = self._encoder.layer.input_size if self._encoder else self._config.features.bands
        inputs = [tf.TensorSpec([None, None, width]), tf.TensorSpec([None], tf.int32)]
        return trace(self._recognise, inputs)

    def _decoded(
        self, batches: tf.data.Dataset
    ) -> Iterator[tuple[list[int], np.ndarray, list[int]]]:
        """Each piece's place, log probabilities and best labels."""
        for places, features, frames in batches:
            out = {name: x.numpy() for name, x in self._recognise_batch(features, frames).items()}
            for row, place in enumerate(places.numpy().tolist()):
                log_probs = out["log_probs"][row, : out["steps"][row]]
                labels = out["labels"][row, : out["label_lengths"][row]].tolist()
                yield place, log_probs, self._search(log_probs) if self._search else labels

    def _log_probs_of(self, records: list[Utterance]) -> Iterator[tuple[int, np.ndarray]]:
        """Each clip is heard whole."""
        batches = examples.evaluation_batches(records, self._front, Cutting.of({}))
        return ((place[0], x) for place, x, _ in self._decoded(without_autotune(batches)))
