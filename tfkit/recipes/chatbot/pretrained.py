"""GPT-2 as a chatbot. It reads a prompt and its reply as one text, with a mark around each turn.

The mark is a line break, or for DialoGPT its end of text. Our ids are padding, that mark, and then
the model's other tokens in their order.
Shapes: B rows, S prompt steps, T reply steps, N packed steps, V tokens.
"""

import math
from collections.abc import Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfkit.corpora.records import in_chunks
from tfkit.errors import DataError, UsageError
from tfkit.features.spellers import END_ID, PADDING_ID, Speller, closed
from tfkit.ops.generation import Step
from tfkit.ops.output_softmax import sampled_log_probs, target_log_probs
from tfkit.pretrained.text import gpt2
from tfkit.pretrained.text.byte_pairs import BytePairs, alphabet
from tfkit.pretrained.transformer import Memory, Packing
from tfkit.pretrained.weights import opened_weights
from tfkit.recipes.chatbot.config import ChatModel
from tfkit.store.examples import Example
from tfkit.tasks.generation.examples import Spelling
from tfkit.tasks.generation.network import Network, first_rows, shifted

_RARE_DRAWN = 1024


class Gpt2Speller(Speller):
    """Each line of a text is a turn."""

    def __init__(self, files: gpt2.Gpt2Files) -> None:
        pairs, model, letters = gpt2.byte_pairs_of(files), files.architecture, alphabet()
        try:
            byte_pairs, line_break = BytePairs(pairs), pairs["vocab"][letters[ord("\n")]]
        except KeyError as error:
            raise DataError(f"{files.preprocessor} lacks {error}. Restore it.") from error
        mark = model.end_of_text if model.is_conversational else line_break
        order = np.array([mark, *(i for i in range(model.subwords) if i != mark)])
        byte_of = {letter: byte for byte, letter in enumerate(letters)}
        spelt = {
            number: bytes(map(byte_of.__getitem__, token))
            for token, number in pairs["vocab"].items()
            if number != model.end_of_text and byte_of.keys() >= set(token)
        }
        super().__init__([spelt.get(number, b"") for number in order[1:]])
        self.byte_pairs, self.order = byte_pairs, order  # The model's token for each id from 1.

    def encode(self, texts: tf.Tensor) -> tf.RaggedTensor:
        turns = tf.strings.split(texts, "\n")
        tokens = self.byte_pairs.as_written(turns.values)
        ours = np.argsort(self.order).astype(np.int32) + END_ID
        ids = closed(tokens.with_values(tf.gather(ours, tokens.values)))
        return turns.with_values(ids).merge_dims(1, 2)


class Gpt2Spelling(Spelling):
    target: Gpt2Speller

    def __init__(self, files: gpt2.Gpt2Files) -> None:
        super().__init__(speller := Gpt2Speller(files), speller)
        self._longest_prompt = files.architecture.positions // 2

    def sources(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return super().sources(texts)[:, -self._longest_prompt :]

    def targets(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return super().targets(tf.strings.regex_replace(texts, "\n", " "))


class Gpt2Embeddings(keras.layers.Layer):
    def __init__(self, tokens: np.ndarray, positions: np.ndarray) -> None:
        super().__init__(trainable=False)
        self.tokens = self.add_weight(tokens.shape, "zeros", name="tokens")
        self.positions = self.add_weight(positions.shape, "zeros", name="positions")
        self.set_weights([tokens, positions])
        self.built = True

    def call(self, ids: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        """Steps beyond the model's last position all take that one."""
        places = tf.minimum(places, self.positions.shape[0] - 1)
        tokens = tf.maximum(ids - END_ID, 0)  # A beam that has ended goes on with padding.
        # Once a variable itself has been gathered from, each reading of it is a copy.
        table = tf.convert_to_tensor(self.tokens)
        return tf.gather(table, tokens) + tf.gather(self.positions.value, places)


class Gpt2Network(Network):
    def __init__(self, config: ChatModel, files: gpt2.Gpt2Files, speller: Gpt2Speller) -> None:
        super().__init__(name="gpt2")
        model = files.architecture
        if config.frozen_layers >= model.depth:
            raise UsageError(
                f"model.frozen_layers is {config.frozen_layers}, which leaves none of the "
                f"{model.depth} layers to train. Give fewer, or --epochs 0."
            )
        with opened_weights(files.weights, model.family.prefix) as weights:
            tokens, positions = gpt2.load_embeddings(model, weights)
            self.embeddings = Gpt2Embeddings(tokens[speller.order], positions)
            self.decoders = gpt2.load_decoders(model, weights, config.dropout)
        for decoder in self.decoders[: config.frozen_layers]:
            decoder.trainable = False
        self._prompt_weight, self._shortlist = config.prompt_weight, config.shortlist
        self._commonest_first = np.arange(len(speller.order), dtype=np.int32)
        self._seeds = keras.random.SeedGenerator()
        # A reply is one line of text.
        is_barred = np.array([not x or b"\n" in x for x in speller.spellings()])
        is_barred[END_ID] = False
        self._barred = np.where(is_barred, -math.inf, 0).astype(np.float32)
        self.built = True

    def adapt(self, examples: Iterable[Example]) -> None:
        """Rank the subwords by their count in train."""
        counts = np.zeros(len(self._commonest_first), np.int64)
        for chunk in in_chunks(ids for example in examples for ids in example.values()):
            counts += np.bincount(np.concatenate(chunk) - END_ID, minlength=len(counts))
        self._commonest_first = np.argsort(-counts, kind="stable").astype(np.int32)

    def scores(
        self, source: tf.Tensor, target: tf.Tensor, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        prompt, rows = _prompt_to_read(source), tf.shape(source)[0]
        following = tf.concat([prompt, target], axis=1)
        packing = Packing.of(following != PADDING_ID)
        x, _ = self._read(tf.concat([shifted(prompt), shifted(target)], axis=1), packing, training)

        is_reply = packing.places[:, 1] >= tf.shape(prompt)[1]
        wanted = tf.where(is_reply | bool(training and self._prompt_weight))[:, 0]
        x, tokens, row, is_reply = (
            tf.gather(y, wanted)
            for y in (x, packing.pack(following) - END_ID, packing.places[:, 0], is_reply)
        )
        each = self._log_probs(x, tokens, training)
        of_reply, of_prompt = (
            tf.math.unsorted_segment_sum(tf.where(counted, each, 0), row, rows)
            for counted in (is_reply, ~is_reply)
        )
        return of_reply, -(of_reply + self._prompt_weight * of_prompt)

    def generator(self, source: tf.Tensor) -> tuple[Step, Any]:
        prompt = _prompt_to_read(source)
        _, prefixes = self._read(shifted(prompt), Packing.of(prompt != PADDING_ID), training=False)
        lengths = tf.math.count_nonzero(prompt, axis=1, dtype=tf.int32)

        def step(latest: tf.Tensor, caches: Any) -> tuple[tf.Tensor, Any]:
            packing, new_caches = Packing.of(tf.ones_like(latest, tf.bool)), []
            places = tf.gather(lengths, packing.places[:, 0]) + tf.shape(caches[0][0])[3]
            x = self.embeddings(packing.pack(latest), places)
            for decoder, prefix, cache in zip(self.decoders, prefixes, caches, strict=True):
                x, cache = decoder.step(x, packing, cache, prefix=first_rows(prefix, latest))
                new_caches.append(cache)
            # For a few rows, TensorFlow takes up to seven times as long to transpose the table.
            logits = tf.transpose(tf.matmul(self.embeddings.tokens, x, transpose_b=True))
            log_probs = tf.pad(tf.nn.log_softmax(logits), [[0, 0], [END_ID, 0]]) + self._barred
            return tf.reshape(
                log_probs, [*tf.unstack(tf.shape(latest)), len(self._barred)]
            ), new_caches

        return step, [decoder.empty_cache(tf.shape(source)[0]) for decoder in self.decoders]

    def _log_probs(self, x: tf.Tensor, tokens: tf.Tensor, training: bool) -> tf.Tensor:
        table = tf.convert_to_tensor(self.embeddings.tokens)
        common, rare = np.split(self._commonest_first, [self._shortlist or table.shape[0]])
        if not training or len(rare) <= _RARE_DRAWN:
            return target_log_probs(x, table, tokens)[0]
        drawn = keras.random.randint([_RARE_DRAWN], 0, len(rare), seed=self._seeds)
        classes = tf.concat([common, tf.gather(rare, drawn)], axis=0)
        counts = tf.repeat([1.0, len(rare) / _RARE_DRAWN], [len(common), _RARE_DRAWN])
        return sampled_log_probs(x, table, tokens, classes, counts)

    def _read(
        self, ids: tf.Tensor, packing: Packing, training: bool
    ) -> tuple[tf.Tensor, list[Memory]]:
        """Padding may lie between a prompt and its reply, and takes no position."""
        places = tf.cumsum(tf.cast(packing.real, tf.int32), axis=1, exclusive=True)
        x, memories = self.embeddings(packing.pack(ids), packing.pack(places)), []
        for decoder in self.decoders:
            x, memory = decoder(x, packing, training=training and decoder.trainable)
            memories.append(memory)
        return x, memories


def _prompt_to_read(source: tf.Tensor) -> tf.Tensor:
    """A prompt that is its end mark alone is none, so the reply begins the text."""
    is_empty = tf.math.count_nonzero(source, axis=1, keepdims=True) <= 1
    return tf.where(is_empty, PADDING_ID, source)
